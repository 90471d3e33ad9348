// Hugging Face's .safetensors: a length of 8 bytes, a JSON header, and then the arrays' bytes, row
// after row and little-endian. The header gives each array's dtype, shape and data_offsets.

#include <map>
#include <nlohmann/json.hpp>

#include "data/arrays/array_file.hpp"
#include "data/limits.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

[[noreturn]] void refuse_safetensors(const OpenedFile& file, const std::string& fault) {
  refuse_input(file.name(), "the safetensors header is damaged: {}. Copy or write the file again.",
               fault);
}

std::string read_safetensors_header(OpenedFile& file) {
  std::string text(8, '\0');
  const auto fill = [&] {
    if (file.bytes.read(text.data(), std::ssize(text)) < std::ssize(text))
      refuse_safetensors(file, "the file ends within it");
  };
  fill();
  const std::uint64_t length = little_endian(text);
  if (length > limits::array_header_bytes)
    refuse_safetensors(file, fmt::format("it gives its length as {} bytes, and the limit is {} MB",
                                         length, limits::array_header_bytes >> 20));
  text.resize(length);
  fill();
  return text;
}

ItemType type_named(const std::string& dtype, const std::string& place) {
  static const std::map<std::string, std::string_view> codes{
      {"BF16", "<B2"}, {"F16", "<f2"}, {"F32", "<f4"}, {"F64", "<f8"}, {"I8", "|i1"},
      {"I16", "<i2"},  {"I32", "<i4"}, {"I64", "<i8"}, {"U8", "|u1"},  {"U16", "<u2"},
      {"U32", "<u4"},  {"U64", "<u8"}, {"BOOL", "|b1"}};
  const auto found = codes.find(dtype);
  if (const auto type = found != codes.end() ? ItemType::of(found->second) : std::nullopt)
    return *type;
  refuse_input(place,
               "the array's type is {}. Save floats of 16 bits or more, integers or booleans.",
               shown(dtype));
}

/// None unless it is a list of whole numbers that a file's size could be.
std::optional<std::vector<Index>> sizes_in(const nlohmann::json& entry, const char* key) {
  if (!entry.contains(key) || !entry[key].is_array()) return std::nullopt;
  std::vector<Index> sizes;
  for (const nlohmann::json& size : entry[key]) {
    if (!size.is_number_unsigned() || size.get<std::uint64_t>() > 1ULL << 58) return std::nullopt;
    sizes.push_back(size.get<Index>());
  }
  return sizes;
}

}  // namespace

ArrayFile open_safetensors(OpenedFile& file) {
  const std::string text = read_safetensors_header(file);
  const auto header = nlohmann::json::parse(text, nullptr, false);
  if (!header.is_object()) refuse_safetensors(file, "it is not a JSON object");
  std::vector<std::string> names;
  for (const auto& entry : header.items())
    if (entry.key() != "__metadata__") names.push_back(entry.key());
  const std::string& name = names[choose_array(file, names)];

  const nlohmann::json& entry = header[name];
  const auto shape = sizes_in(entry, "shape");
  const auto ends = sizes_in(entry, "data_offsets");
  if (!shape || !ends || ends->size() != 2 || !entry.contains("dtype") ||
      !entry["dtype"].is_string())
    refuse_safetensors(file, shown(name) + " lacks a dtype, a shape or two data_offsets");
  const ItemType type = type_named(entry["dtype"], file.bytes.origin().name);
  Index bytes = type.bytes;
  bool overflows = false;
  for (const Index size : *shape) overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  if (overflows || bytes != ends->back() - ends->front())
    refuse_safetensors(file, "the shape of " + shown(name) + " does not fit its data_offsets");
  file.bytes.skip(ends->front());
  return {.items = std::move(file.bytes),
          .type = type,
          .shape = *shape,
          .ends_stream = false,
          .offset = 8 + std::ssize(text) + ends->front()};
}

}  // namespace descend
