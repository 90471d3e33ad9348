#include "base/sealed_json.hpp"

#include <fmt/format.h>
#include <zlib.h>

namespace descend {
namespace {

constexpr int deepest_nesting = 16;

/// Over the compact form, so that other white space or line ends do no harm.
std::string checksum(const Json& json) {
  const std::string text = json.dump();
  return fmt::format("{:08x}",
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::string format_name(const FileKind& kind) { return fmt::format("descend {}", kind.noun); }

}  // namespace

std::string seal(const FileKind& kind, const Json& contents) {
  Json json{{"format", format_name(kind)}, {"version", kind.version}};
  json.update(contents);
  json["crc32"] = checksum(json);
  return json.dump(1) + '\n';
}

Json unseal(const FileKind& kind, const std::string& text, const std::string& origin) {
  const auto refusal = [&](const std::string& cause) { return InputError(origin + " " + cause); };
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > deepest_nesting) throw refusal("is not a " + format_name(kind));
    return true;
  };
  Json json = Json::parse(text, limit_depth, false);
  if (json.is_discarded())
    throw refusal(fmt::format("is cut short, damaged or not a {}: it is not complete JSON",
                              format_name(kind)));
  if (!json.is_object() || json["format"] != format_name(kind) ||
      !json["version"].is_number_integer())
    throw refusal("is not a " + format_name(kind));
  if (json["version"] > kind.version)
    throw refusal(
        fmt::format("is in {} format version {}, and this descend reads up to {}. Upgrade descend.",
                    kind.noun, json["version"].dump(), kind.version));
  const Json stated = json["crc32"];
  json.erase("crc32");
  if (stated != checksum(json))
    throw refusal("has been altered or damaged: its checksum does not match");
  return json;
}

}  // namespace descend
