#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/input/batches.hpp"
#include "data/input/byte_stream.hpp"

namespace descend {

/// How a table's text falls into rows.
struct RowForm {
  char separator = ',';
  Index fields = 0;
};

/// UTF-8 text, cut into chunks of whole rows. The BOM is dropped, and every line, the last one
/// too, ends in a single '\n', so parsers need no other test for the end.
class TextStream {
 public:
  explicit TextStream(ByteStream bytes);

  const Origin& origin() const { return bytes_.origin(); }
  /// The first lines, checked to be text: enough to tell what the file holds.
  std::string_view sample() const { return sample_; }
  /// Makes the first chunk start `count` bytes into the sample.
  void skip(Index count);
  /// False at the end. With a `form`, a line end inside a quoted field does not end a row.
  bool next(Chunk& chunk, std::optional<RowForm> form);

 private:
  bool take_more(std::string& text, Index count);
  void read_more(std::string& text, Index count);

  ByteStream bytes_;
  std::string head_;  ///< The sample, and the start of the line after it.
  std::string sample_;
  bool returns_end_lines_ = false;  ///< Most lines of the sample end in a CR alone.
  Index head_used_ = 0;
  std::string rest_;  ///< What was read beyond the last chunk.
  Index line_ = 1;
  char last_byte_ = '\n';
  bool ended_ = false;
};

Index count_line_ends(std::string_view text);

/// Refuses bytes that are not UTF-8 text, naming the line.
void check_utf8(std::string_view text, const Origin& origin, Index first_line);

}  // namespace descend
