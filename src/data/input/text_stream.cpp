#include "data/input/text_stream.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstring>
#include <limits>
#include <utility>

#include "data/input/fields.hpp"
#include "data/limits.hpp"

namespace descend {
namespace {

/// Turns CRLF into LF in place, from `start` on.
void drop_returns_before_line_feeds(std::string& text, std::size_t start) {
  std::size_t to = text.find("\r\n", start);
  if (to == std::string::npos) return;
  for (std::size_t from = to + 1; from < text.size();) {
    const std::size_t stop = std::min(text.find("\r\n", from), text.size());
    std::memmove(text.data() + to, text.data() + from, stop - from);
    to += stop - from;
    from = stop + 1;
  }
  text.resize(to);
}

/// The fewest fields that a row of the text has, leaving out empty rows.
Index fewest_fields(std::string_view text, char separator) {
  Index fewest = std::numeric_limits<Index>::max();
  for (FieldReader reader(text, separator, 1); reader.start_row();) {
    Index count = 0;
    bool filled = false;
    for (; !reader.row_ended(); ++count) filled |= !reader.next().empty();
    if (filled) fewest = std::min(fewest, count);
  }
  return fewest;
}

/// pandas puts no quotes around text with a lone CR. So a CR is text where it would otherwise cut a
/// whole row short, and else a line end.
void settle_returns(std::string& text, const RowForm& form) {
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view rest = std::string_view(text).substr(start);
    const std::string_view row =
        rest.substr(0, std::min(find_row_end(rest, 0, form.separator), rest.size() - 1) + 1);
    if (row.find('\r') != row.npos) {
      std::string cut(row);
      std::ranges::replace(cut, '\r', '\n');
      if (fewest_fields(cut, form.separator) >= form.fields ||
          fewest_fields(row, form.separator) != form.fields)
        std::ranges::copy(cut, &text[start]);
    }
    start += row.size();
  }
}

[[noreturn]] void refuse_long_row(const Origin& origin, Index line) {
  refuse_input(origin.at(line),
               "a row that starts here or soon after is longer than the limit of {} MB. Look for "
               "missing line ends, or a quote that is never closed.",
               limits::row_bytes >> 20);
}

}  // namespace

Index count_line_ends(std::string_view text) {
  // Counting in bytes, a block at a time, lets the compiler use whole vectors.
  constexpr std::size_t block = 240;
  Index count = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    std::uint8_t in_block = 0;
    for (std::size_t at = 0; at < block; ++at) in_block += text[at] == '\n';
    count += in_block;
  }
  return count + std::count(text.begin(), text.end(), '\n');
}

void check_utf8(std::string_view text, const Origin& origin, Index first_line) {
  std::uint8_t bits = 0;  // The top one is set by NUL and by all that is not ASCII.
  for (const std::uint8_t byte : text) bits |= byte | std::uint8_t(byte - 1);
  if (bits < 0x80) return;
  namespace utf = boost::locale::utf;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = at;
    const utf::code_point code = utf::utf_traits<char>::decode(at, text.end());
    if (code == 0 || code == utf::illegal || code == utf::incomplete)
      refuse_input(origin.at(first_line + std::count(text.begin(), start, '\n')),
                   "byte 0x{:02X} is not UTF-8 text. Name the file's encoding, such as --encoding "
                   "windows-1252 or --encoding UTF-16.",
                   std::uint8_t(*start));
  }
}

TextStream::TextStream(ByteStream bytes) : bytes_(std::move(bytes)) {
  constexpr Index sample_bytes = 256 << 10;
  constexpr Index sample_lines = 8;
  if (char mark[3]; bytes_.peek(3) == "\xEF\xBB\xBF") bytes_.read(mark, 3);
  while (!ended_ && std::ssize(head_) <= limits::row_bytes &&
         (std::ssize(head_) < sample_bytes ||
          count_line_ends(head_) + std::ranges::count(head_, '\r') < sample_lines))
    read_more(head_, std::max<Index>(4 << 10, std::ssize(head_) / 4));
  returns_end_lines_ = std::ranges::count(head_, '\r') > count_line_ends(head_);
  if (returns_end_lines_) std::ranges::replace(head_, '\r', '\n');
  sample_ = head_.substr(0, head_.rfind('\n') + 1);
  std::ranges::replace(sample_, '\r', '\n');
  if (sample_.empty() && !ended_) refuse_long_row(origin(), 1);
  check_utf8(sample(), origin(), 1);
}

void TextStream::read_more(std::string& text, Index count) {
  const Index held = std::ssize(text);
  text.resize(held + count);
  const Index got = bytes_.read(text.data() + held, count);
  text.resize(held + got);
  ended_ = got < count;
  const char before = got > 0 ? std::exchange(last_byte_, text.back()) : last_byte_;
  if (returns_end_lines_ && before == '\r' && got > 0 && text[held] == '\n') text.erase(held, 1);
  if (ended_ && last_byte_ != '\n' && !(returns_end_lines_ && last_byte_ == '\r'))
    text.push_back('\n');
  drop_returns_before_line_feeds(text, std::max<Index>(held - 1, 0));
  if (returns_end_lines_) std::replace(text.begin() + held, text.end(), '\r', '\n');
}

/// From the head while that lasts, then from the file. False at the end.
bool TextStream::take_more(std::string& text, Index count) {
  if (head_used_ < std::ssize(head_)) {
    text.append(head_, head_used_, count);
    head_used_ += count;
    if (head_used_ >= std::ssize(head_)) std::string().swap(head_);
    return true;
  }
  if (ended_) return false;
  read_more(text, count);
  return true;
}

void TextStream::skip(Index count) {
  line_ = 1 + count_line_ends(sample().substr(0, count));
  head_used_ = count;
}

bool TextStream::next(Chunk& chunk, std::optional<RowForm> form) {
  constexpr Index slack = 4 << 10;  // Most often holds the rest of the chunk's last row.
  std::string& text = chunk.bytes;
  text.assign(rest_);
  std::size_t end = std::string::npos;
  for (;;) {
    end = form ? find_row_end(text, chunk_bytes, form->separator) : text.find('\n', chunk_bytes);
    if (end != std::string::npos) break;
    const Index held = std::ssize(text);
    if (held > chunk_bytes + limits::row_bytes) refuse_long_row(origin(), line_);
    if (!take_more(text, std::max(chunk_bytes + slack - held, held / 4))) break;
  }
  const std::size_t size = end == std::string::npos ? text.size() : end + 1;
  rest_.assign(text, size);
  text.resize(size);
  if (text.find('\r') != std::string::npos) {
    if (form) {
      settle_returns(text, *form);
    } else {
      std::ranges::replace(text, '\r', '\n');
    }
  }
  chunk.first_line = line_;
  line_ += count_line_ends(text);
  return size > 0;
}

}  // namespace descend
