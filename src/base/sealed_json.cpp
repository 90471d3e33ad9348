#include "base/sealed_json.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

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
std::string checksum(const std::string& text) {
  return fmt::format("{:08x}",
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::string format_name(const FileKind& kind) { return fmt::format("descend {}", kind.noun); }

}  // namespace

std::string seal(const FileKind& kind, Json contents) {
  Json json = roomy_object({{"format", format_name(kind)}, {"version", kind.version}});
  for (auto& [key, value] : contents.items()) json[key] = std::move(value);
  std::string compact = json.dump();
  const std::string sum = checksum(compact);
  if (compact.size() >
      longest_indented) {  // No one reads so much, and a second form takes seconds.
    compact.pop_back();
    return compact.append(fmt::format(R"(,"crc32":"{}"}})", sum)).append("\n");
  }
  json["crc32"] = sum;
  return json.dump(1) + '\n';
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
  if (stated != checksum(json.dump()))
    throw refusal("has been altered or damaged: its checksum does not match");
  return json;
}

}  // namespace descend
