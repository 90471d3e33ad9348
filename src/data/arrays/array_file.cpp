#include "data/arrays/array_file.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/wording.hpp"
#include "data/limits.hpp"
#include "data/text/words.hpp"
#include "math/value_types.hpp"

namespace descend {
namespace {

/// The items need not be aligned.
template <class From, bool Swapped, class To>
void convert_items(const char* items, Index count, To* numbers) {
  for (Index at = 0; at < count; ++at) {
    From item;
    std::memcpy(&item, items + at * sizeof(From), sizeof(From));
    if (Swapped) std::ranges::reverse(std::as_writable_bytes(std::span(&item, 1)));
    numbers[at] = widened_to<To>(item);
  }
}

template <class From, bool Swapped>
ItemType type_for() {
  ItemType type{sizeof(From), convert_items<From, Swapped, double>};
  if constexpr (sizeof(From) <= 2 || std::is_same_v<From, float>)
    type.to_float = convert_items<From, Swapped, float>;
  if constexpr (std::is_floating_point_v<From> && !Swapped) type.native = precision_of_type<From>;
  return type;
}

enum class ArrayFormat { none, npy, npz, safetensors };

ArrayFormat format_of(OpenedFile& file) {
  using namespace std::string_view_literals;
  const std::string_view start = file.bytes.peek(9);
  if (start.starts_with(npy_magic)) return ArrayFormat::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return ArrayFormat::npz;
  // It has no mark but its header's length, so a damaged one is known only by its name.
  const bool is_safetensors = (start.size() == 9 && start.ends_with("\0\0\0\0{"sv)) ||
                              file.name().ends_with(".safetensors");
  return is_safetensors ? ArrayFormat::safetensors : ArrayFormat::none;
}

void check_shape(const ArrayFile& array, bool is_labels) {
  const std::string& name = array.items.origin().name;
  if (array.type.to_double == nullptr && (!is_labels || array.by_column))
    refuse_input(name, "the array holds text. Save numbers, or give a table as CSV.");
  if (array.shape.size() != 2 && (array.shape.size() != 1 || !is_labels))
    refuse_input(
        name, "the array is {}-D. Save a 2-D array, with one row a sample.{}", array.shape.size(),
        array.shape.size() == 1 ? say(" If it holds the labels, give it to --labels.") : "");
  if (array.columns() < 1 || array.columns() > limits::columns)
    refuse_input(name, "the array has {} columns. It may have from 1 to {}.", array.columns(),
                 limits::columns);
  if (array.row_bytes() > limits::row_bytes)
    refuse_input(name, "a row of the array is over {} MB, the limit.", limits::row_bytes >> 20);
  const Index room = array.whole ? array.whole->size - array.offset.value_or(0) : Index{1} << 58;
  if (array.rows() > room / array.row_bytes()) array.refuse_short_file();
}

void append_quoted(std::string_view item, int letter_bytes, std::string& text) {
  text += '"';
  for (; !item.empty(); item.remove_prefix(letter_bytes)) {
    const auto letter = static_cast<std::int32_t>(little_endian(item.substr(0, letter_bytes)));
    if (letter == 0) break;
    std::array<utf8proc_uint8_t, 4> utf8{static_cast<utf8proc_uint8_t>(letter)};
    text.append(utf8.begin(),
                utf8.begin() + (letter_bytes == 1 ? 1 : utf8proc_encode_char(letter, utf8.data())));
    if (letter == '"') text += '"';
  }
  text += '"';
}

}  // namespace

std::optional<ItemType> ItemType::of(std::string_view code) {
  if (code.starts_with("<U") || code.starts_with("|S")) {
    const int letter_bytes = code[1] == 'U' ? 4 : 1;
    Index letters = 0;
    std::from_chars(code.data() + 2, code.data() + code.size(), letters);
    if (letters < 1 || letters > limits::category_bytes) return std::nullopt;
    return ItemType{.bytes = letters * letter_bytes, .letter_bytes = letter_bytes};
  }
  const bool swapped = code.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  std::optional<ItemType> found;
  const auto offer = [&]<class T>(std::string_view kind, T) {
    if (code.size() == 3 && code.ends_with(kind))
      found = swapped ? type_for<T, true>() : type_for<T, false>();
  };
  offer("B2", BFloat16{});
  offer("f2", Float16{});
  offer("f4", float{});
  offer("f8", double{});
  offer("i1", std::int8_t{});
  offer("i2", std::int16_t{});
  offer("i4", std::int32_t{});
  offer("i8", std::int64_t{});
  offer("u1", std::uint8_t{});
  offer("u2", std::uint16_t{});
  offer("u4", std::uint32_t{});
  offer("u8", std::uint64_t{});
  offer("b1", std::uint8_t{});
  return found;
}

void ArrayFile::refuse_short_file() const {
  refuse_input(items.origin().name,
               "the file ends before the {} rows that its header gives. Copy or write it again.",
               rows());
}

bool holds_arrays(OpenedFile& file) { return format_of(file) != ArrayFormat::none; }

void refuse_array_name(const OpenedFile& file) {
  refuse_input(file.name(), "only .safetensors and .npz files hold arrays by name. Leave out {}.",
               shown(":" + file.array));
}

ArrayFile open_array(OpenedFile file, bool is_labels) {
  const ArrayFormat format = format_of(file);
  if (format == ArrayFormat::npy && !file.array.empty()) refuse_array_name(file);
  ArrayFile array = format == ArrayFormat::npz           ? open_npz(file)
                    : format == ArrayFormat::safetensors ? open_safetensors(file)
                                                         : open_npy(std::move(file.bytes), 0);
  if (array.offset) array.whole = std::move(file.whole);
  check_shape(array, is_labels);
  return array;
}

ByteStream as_csv(ArrayFile words) {
  const Origin origin{words.items.origin().name, "row"};
  return {origin, [words = std::move(words), row = Index{0}, text = std::string()](
                      char* bytes, Index count) mutable {
            std::string item(words.type.bytes, '\0');
            for (; std::ssize(text) < count && row < words.rows(); ++row)
              for (Index j = 1; j <= words.columns(); ++j) {
                if (words.items.read(item.data(), std::ssize(item)) < std::ssize(item))
                  words.refuse_short_file();
                append_quoted(item, words.type.letter_bytes, text);
                text += j < words.columns() ? ',' : '\n';
              }
            const std::size_t copied = text.copy(bytes, count);
            text.erase(0, copied);
            return static_cast<Index>(copied);
          }};
}

std::size_t choose_array(const OpenedFile& file, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, file.array);
  if (!file.array.empty() && found != names.end()) return found - names.begin();
  if (file.array.empty() && names.size() == 1) return 0;
  if (names.empty()) refuse_input(file.name(), "the file holds no arrays.");
  const std::string listed = shown_list(names);
  if (!file.array.empty())
    refuse_input(file.name(), "there is no array named {}. It has {}.", shown(file.array), listed);
  refuse_input(file.name(), "the file holds {}: {}. Name one, as in {}:{:.200}.",
               counted(std::ssize(names), "array"), listed, file.name(), names.front());
}

}  // namespace descend
