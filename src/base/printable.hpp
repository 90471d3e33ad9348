#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace descend {

/// Text for a terminal: control characters other than line ends and tabs are spelled out, as \x1b.
inline std::string printable(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte == 0xC2 && at + 1 < text.size() &&
        (text[at + 1] & 0xE0) == 0x80) {  // U+0080 to U+009F
      plain += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++at]));
    } else if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7F) {
      plain += fmt::format("\\x{:02x}", byte);
    } else {
      plain += text[at];
    }
  }
  return plain;
}

}  // namespace descend
