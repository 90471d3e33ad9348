#pragma once

#include <bit>
#include <forward_list>
#include <string>
#include <string_view>

#include "math/rows.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace descend {

/// Splits rows into fields. A quote is special only at the start of a field. The separator ' '
/// stands for any run of spaces and tabs. The text must end in '\n'.
class FieldReader {
 public:
  FieldReader(std::string_view text, char separator, Index first_line)
      : at_(text.data()), end_(at_ + text.size()), separator_(separator), line_(first_line) {}

  /// Call it before each row. False at the end of the text.
  bool start_row() {
    row_ended_ = false;
    return at_ != end_;
  }
  bool row_ended() const { return row_ended_; }
  /// The next field, without its quotes and outer spaces. Valid for as long as this reader is.
  std::string_view next();
  /// Whether a quote was never closed, or ran over lines to the middle of a field.
  bool stray_quote() const { return stray_quote_; }
  Index line() const { return line_; }

  /// For callers that read a field by themselves. It runs from position() to `stop`, which is a
  /// separator or a line end.
  const char* position() const { return at_; }
  void end_field(const char* stop) {
    if (separator_ == ' ') {
      while (*stop == ' ' || *stop == '\t') ++stop;
      if (*stop != '\n') --stop;
    }
    row_ended_ = *stop == '\n';
    line_ += row_ended_;
    at_ = stop + 1;
  }

  /// The separator or line end that ends a field with no quotes.
  [[gnu::always_inline]] const char* find_stop(const char* from) const {
    const char other_separator = separator_ == ' ' ? '\t' : separator_;
#ifdef __SSE2__
    for (; end_ - from >= 16; from += 16) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
      const auto equal = [&](char byte) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)); };
      if (const unsigned found =
              _mm_movemask_epi8(equal(separator_) | equal('\n') | equal(other_separator)))
        return from + std::countr_zero(found);
    }
#endif
    while (*from != separator_ && *from != '\n' && *from != other_separator) ++from;
    return from;
  }

 private:
  std::string_view next_quoted();

  const char* at_;
  const char* end_;
  char separator_;
  Index line_;
  bool row_ended_ = false;
  bool stray_quote_ = false;
  std::forward_list<std::string> unescaped_;
};

/// The first line end at or after `least` that is outside quotes, or npos. `text` starts a row.
std::size_t find_row_end(std::string_view text, std::size_t least, char separator);

}  // namespace descend
