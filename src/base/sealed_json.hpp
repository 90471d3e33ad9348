#pragma once

// Files that we write and read back: JSON with a format name, a version and a checksum.

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "descend/errors.hpp"

namespace descend {

using Json = nlohmann::ordered_json;

/// An object with room for many keys. One that has to grow copies all its values.
inline Json roomy_object(Json first = Json::object()) {
  first.get_ref<Json::object_t&>().reserve(64);
  return first;
}

struct FileKind {
  const char* noun;  ///< "model"
  int version;       ///< The one that is written, and the latest that can be read.
  void (*migrate)(Json& contents) = nullptr;  ///< From an earlier version, if there is one.
};

std::string seal(const FileKind& kind, Json contents);

/// A value of the contents that is too large to hold as JSON: a list that is made item by item.
struct LongList {
  std::string key;
  std::int64_t count;
  std::function<Json(std::int64_t)> item;
};

/// The same in pieces, with no white space. `contents` must have the list's key.
void seal(const FileKind& kind, Json contents, const LongList& list,
          const std::function<void(std::string_view)>& write);

/// Throws InputError, naming `origin`, unless `text` is a whole, unaltered file of this kind.
Json unseal(const FileKind& kind, const std::string& text, const std::string& origin);

/// Unseals, and then turns the contents into a value with `read`.
template <class Read>
auto read_sealed(const FileKind& kind, const std::string& text, const std::string& origin,
                 Read read) {
  Json contents = unseal(kind, text, origin);
  try {
    if (kind.migrate != nullptr) kind.migrate(contents);
    return read(contents);
  } catch (const Json::exception& error) {
    throw InputError(origin + " is not a valid " + kind.noun + ": " + error.what());
  }
}

template <class T>
std::optional<T> optional_from(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
}

}  // namespace descend
