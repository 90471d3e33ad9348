#include "data/input/fields.hpp"

#include <algorithm>

#include "data/text/words.hpp"

namespace descend {
namespace {

bool is_padding(char byte, char separator) {
  return byte == ' ' || (byte == '\t' && separator != '\t');
}

/// The quote that closes the one at `opening`, or npos. A doubled quote stands for itself.
std::size_t find_closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != text.npos && at + 1 < text.size() && text[at + 1] == '"')
    at = text.find('"', at + 2);
  return at;
}

bool starts_field(std::string_view text, std::size_t at, char separator) {
  std::size_t start = at;
  while (start > 0 && is_padding(text[start - 1], separator)) --start;
  return start == 0 || text[start - 1] == '\n' || text[start - 1] == separator ||
         (separator == ' ' && start < at);
}

}  // namespace

std::string_view FieldReader::next() {
  while (is_padding(*at_, separator_)) ++at_;
  if (*at_ == '"') return next_quoted();
  const std::string_view field(at_, find_stop(at_) - at_);
  end_field(at_ + field.size());
  // Only white space and a no-break space's bytes can need trimming.
  const auto is_plain = [](char byte) { return byte > ' ' && byte < 0x7F; };
  return !field.empty() && is_plain(field.front()) && is_plain(field.back()) ? field
                                                                             : trimmed(field);
}

std::string_view FieldReader::next_quoted() {
  const std::string_view rest(at_, end_ - at_);
  const std::size_t closing = find_closing_quote(rest, 0);
  if (closing == rest.npos) {
    stray_quote_ = true;
    end_field(end_ - 1);
    return {};
  }
  const std::string_view inside = rest.substr(1, closing - 1);
  const std::string_view whole(at_, find_stop(at_ + closing + 1) - at_);
  const Index line_ends = std::count(inside.begin(), inside.end(), '\n');
  line_ += line_ends;
  end_field(at_ + whole.size());
  if (!trimmed(whole.substr(closing + 1)).empty()) {  // As in: "Big" Joe
    stray_quote_ |= line_ends > 0;
    return trimmed(whole);
  }
  if (inside.find('"') == inside.npos) return trimmed(inside);
  std::string& plain = unescaped_.emplace_front();
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == '"' ? 2 : 1) plain += inside[at];
  return trimmed(plain);
}

std::size_t find_row_end(std::string_view text, std::size_t least, char separator) {
  std::size_t end = text.find('\n', least);
  for (std::size_t at = 0; end != text.npos; ++at) {
    at = text.substr(0, end).find('"', at);
    if (at == text.npos) break;
    if (starts_field(text, at, separator)) at = find_closing_quote(text, at);
    if (at > end) end = text.find('\n', at);
  }
  return end;
}

}  // namespace descend
