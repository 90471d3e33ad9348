#pragma once

// Structs as JSON objects, from one list of named fields for both writing and reading:
//
//   void list_fields(Point& point, auto field) { field("x", point.x); field("y", point.y); }
//
// A field that an object lacks keeps its default, so a field can be added without a new format.

#include <optional>
#include <type_traits>
#include <vector>

#include "base/sealed_json.hpp"
#include "descend/names.hpp"

namespace descend {

template <class T>
concept HasFields = requires(T& value) {
  list_fields(value, [](const char*, auto&) {});
};

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Parts, template <class...> class Template>
inline constexpr bool is_a<Template<Parts...>, Template> = true;

template <class T>
concept ListWithFields = is_a<T, std::vector> && HasFields<typename T::value_type>;

template <class T>
Json json_of(const T& value) {
  if constexpr (HasFields<T>) {
    Json object = Json::object();
    std::size_t count = 0;
    list_fields(const_cast<T&>(value), [&](const char*, const auto&) { ++count; });
    object.get_ref<Json::object_t&>().reserve(count);  // Growing would copy every value.
    // The list takes a mutable struct because reading shares it. Nothing is changed here.
    list_fields(const_cast<T&>(value),
                [&](const char* key, const auto& field) { object[key] = json_of(field); });
    return object;
  } else if constexpr (ListWithFields<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(json_of(item));
    return list;
  } else if constexpr (is_a<T, std::optional>) {
    return value ? json_of(*value) : Json();
  } else if constexpr (std::is_enum_v<T>) {
    return name(value);
  } else {
    return value;
  }
}

template <class T>
void read_json(const Json& json, T& value) {
  if constexpr (HasFields<T>) {
    list_fields(value, [&](const char* key, auto& field) {
      if (json.contains(key)) read_json(json[key], field);
    });
  } else if constexpr (ListWithFields<T>) {
    value.clear();
    for (const Json& item : json) read_json(item, value.emplace_back());
  } else if constexpr (is_a<T, std::optional>) {
    value.reset();
    if (!json.is_null()) read_json(json, value.emplace());
  } else if constexpr (std::is_enum_v<T>) {
    value = from_name<T>(json.get<std::string>(), "a saved name");
  } else if constexpr (std::is_same_v<T, Json>) {
    value = json;
  } else {
    json.get_to(value);
  }
}

}  // namespace descend
