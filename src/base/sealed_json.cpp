#include "base/sealed_json.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

namespace descend {
namespace {

constexpr int deepest_nesting = 16;
constexpr std::size_t longest_indented = 4 << 20;

/// Parsing takes any depth, but writing and comparing would run out of stack.
bool nests_deeper(const Json& json, int levels) {
  const auto deeper = [&](const Json& part) { return nests_deeper(part, levels - 1); };
  return json.is_structured() && (levels == 0 || std::any_of(json.begin(), json.end(), deeper));
}

/// Over the compact form, so that other white space or line ends do no harm.
class Checksum {
 public:
  explicit Checksum(std::string_view text = "") { add(text); }
  void add(std::string_view text) {
    sum_ = ::crc32_z(sum_, reinterpret_cast<const Bytef*>(text.data()), text.size());
  }
  std::string text() const { return fmt::format("{:08x}", sum_); }
  /// In place of the closing brace.
  std::string as_last_key() const { return fmt::format(",\"crc32\":\"{}\"}}\n", text()); }

 private:
  uLong sum_ = 0;
};

std::string format_name(const FileKind& kind) { return fmt::format("descend {}", kind.noun); }

Json with_format(const FileKind& kind, Json contents) {
  Json json = roomy_object({{"format", format_name(kind)}, {"version", kind.version}});
  for (auto& [key, value] : contents.items()) json[key] = std::move(value);
  return json;
}

}  // namespace

std::string seal(const FileKind& kind, Json contents) {
  Json json = with_format(kind, std::move(contents));
  std::string compact = json.dump();
  const Checksum sum(compact);
  // No one reads so much, and a second form takes seconds.
  if (compact.size() > longest_indented) {
    compact.pop_back();
    compact += sum.as_last_key();
    return compact;
  }
  json["crc32"] = sum.text();
  return json.dump(1) + '\n';
}

void seal(const FileKind& kind, Json contents, const LongList& list,
          const std::function<void(std::string_view)>& write) {
  Checksum sum;
  const auto add = [&](const std::string& text) {
    sum.add(text);
    write(text);
  };
  const Json json = with_format(kind, std::move(contents));
  const char* before = "{";
  for (const auto& [key, value] : json.items()) {
    add(fmt::format("{}{}:", std::exchange(before, ","), Json(key).dump()));
    add(key == list.key ? "[" : value.dump());
    if (key != list.key) continue;
    for (std::int64_t at = 0; at < list.count; ++at)
      add(fmt::format("{}{}", at > 0 ? "," : "", list.item(at).dump()));
    add("]");
  }
  sum.add("}");
  write(sum.as_last_key());
}

Json unseal(const FileKind& kind, const std::string& text, const std::string& origin) {
  const auto refusal = [&](const std::string& cause) { return InputError(origin + " " + cause); };
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded())
    throw refusal(fmt::format("is cut short, damaged or not a {}: it is not complete JSON",
                              format_name(kind)));
  if (!json.is_object() || nests_deeper(json, deepest_nesting) ||
      json["format"] != format_name(kind) || !json["version"].is_number_integer())
    throw refusal("is not a " + format_name(kind));
  if (json["version"] > kind.version)
    throw refusal(
        fmt::format("is in {} format version {}, and this descend reads up to {}. Upgrade descend.",
                    kind.noun, json["version"].dump(), kind.version));
  const Json stated = json["crc32"];
  json.erase("crc32");
  if (stated != Checksum(json.dump()).text())
    throw refusal("has been altered or damaged: its checksum does not match");
  return json;
}

}  // namespace descend
