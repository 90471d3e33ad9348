#pragma once

// The kinds of value that options take. Each turns JSON or a word of the command line into a C++
// value, and throws OptionError if it cannot.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fields.hpp"
#include "options/option.hpp"

namespace descend {

[[noreturn]] void refuse_type(const std::string& option, const std::string& expected,
                              const Json& value);

/// A JSON value as a word of the command line.
std::string word_of(const Json& value);

std::string lower_case(std::string text);

template <class T>
struct NumberValue {
  using Type = T;
  static constexpr bool whole = std::is_integral_v<T>;
  static constexpr const char* placeholder = whole ? "N" : "X";
  static constexpr const char* plural = whole ? "whole numbers" : "numbers";
  static constexpr const char* expected = !whole                ? "a number"
                                          : std::is_signed_v<T> ? "a whole number"
                                                                : "a whole number from 0";

  static Json to_json(T value) { return value; }

  static T from_json(const Json& value, const std::string& option) {
    if (!(whole ? value.is_number_integer() : value.is_number()))
      refuse_type(option, expected, value);
    return whole ? parse(value.dump(), option) : value.get<T>();
  }

  static T parse(const std::string& word, const std::string& option) {
    T value{};
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, value);
    if (error == std::errc::result_out_of_range)
      throw OptionError(option, word + " is out of range");
    if (error != std::errc{} || stop != end)
      throw OptionError(option, fmt::format("needs {}, not \"{}\"", expected, word));
    return value;
  }
};

/// A number of rows, or "full".
struct BatchSizeValue : NumberValue<std::int64_t> {
  static Json to_json(std::int64_t rows) { return rows == full_batch ? Json("full") : Json(rows); }
  static std::int64_t from_json(const Json& value, const std::string& option) {
    return value == "full" ? full_batch : NumberValue::from_json(value, option);
  }
  static std::int64_t parse(const std::string& word, const std::string& option) {
    return word == "full" ? full_batch : NumberValue::parse(word, option);
  }
};

/// Bytes, as in 500000, 256M or 1.5GB. The units are powers of 1024.
struct BytesValue : NumberValue<std::int64_t> {
  static constexpr const char* placeholder = "SIZE";

  static std::int64_t from_json(const Json& value, const std::string& option) {
    return value.is_string() ? parse(value, option) : NumberValue::from_json(value, option);
  }
  static std::int64_t parse(const std::string& word, const std::string& option);
};

struct SwitchValue {
  using Type = bool;
  static constexpr const char* placeholder = "";
  static Json to_json(bool value) { return value; }
  static bool from_json(const Json& value, const std::string& option) {
    if (!value.is_boolean()) refuse_type(option, "True or False", value);
    return value;
  }
  static bool parse(const std::string& word, const std::string& /*option*/) {
    return word == "true";
  }
};

struct TextValue {
  using Type = std::string;
  static constexpr const char* placeholder = "NAME";
  static constexpr const char* plural = "strings";
  static Json to_json(const std::string& text) { return text; }
  static std::string from_json(const Json& value, const std::string& option) {
    if (!value.is_string()) refuse_type(option, "a string", value);
    return value;
  }
  static std::string parse(const std::string& word, const std::string& option) {
    if (word.empty()) throw OptionError(option, "cannot be empty");
    return word;
  }
};

struct PathValue : TextValue {
  static constexpr const char* placeholder = "FILE";
};

/// Text that may be empty.
struct SpellingValue : TextValue {
  static constexpr const char* placeholder = "LIST";
  static std::string parse(const std::string& word, const std::string& /*option*/) { return word; }
};

/// A column of a table, by name or number.
struct ColumnValue : TextValue {
  static constexpr const char* placeholder = "COLUMN";
};

struct CrossValue : TextValue {
  static constexpr const char* placeholder = "A:B";
};

template <class Enum>
struct ChoiceValue {
  using Type = Enum;
  static constexpr const char* placeholder = "NAME";
  static Json to_json(Enum value) { return name(value); }

  static Enum from_json(const Json& value, const std::string& option) {
    const std::string word = word_of(value);
    const auto names = names_of(Enum{});
    const auto found = std::find(names.begin(), names.end(), word);
    if (found == names.end())
      throw OptionError(option,
                        fmt::format("cannot be \"{}\". Choose from {}.", word, all_names<Enum>()));
    return static_cast<Enum>(found - names.begin());
  }

  static Enum parse(const std::string& word, const std::string& option) {
    return from_json(lower_case(word), option);
  }
};

/// The kind of value that a C++ type has, unless the table names another.
template <class T>
auto usual_value() {
  if constexpr (is_a<T, std::optional> || is_a<T, std::vector>) {
    return usual_value<typename T::value_type>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return SwitchValue{};
  } else if constexpr (std::is_enum_v<T>) {
    return ChoiceValue<T>{};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return NumberValue<T>{};
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return PathValue{};
  } else {
    return TextValue{};
  }
}

/// A member that holds one value, a list of them, or an optional one, which "auto" or null unsets.
template <class Options, class T, class Value = decltype(usual_value<T>())>
Field<Options> field(T Options::*member, Value /*kind*/ = {}) {
  constexpr bool is_list = is_a<T, std::vector>;
  constexpr bool is_optional = is_a<T, std::optional>;
  Field<Options> made{Value::placeholder, is_list};
  if constexpr (is_list && std::is_arithmetic_v<typename Value::Type>) made.placeholder = "LIST";
  if constexpr (std::is_enum_v<T>)
    for (const char* choice : names_of(T{})) made.choices.emplace_back(choice);

  made.get = [member](const Options& options) -> Json {
    const T& held = options.*member;
    if constexpr (is_list) {
      Json list = Json::array();
      for (const auto& item : held) list.push_back(Value::to_json(item));
      return list;
    } else if constexpr (is_optional) {
      return held ? Value::to_json(*held) : Json();
    } else {
      return Value::to_json(held);
    }
  };
  made.set = [member](Options& options, const Json& value, const std::string& option) {
    T& held = options.*member = T{};
    if constexpr (is_list) {
      try {
        for (const Json& item : value) held.push_back(Value::from_json(item, option));
      } catch (const OptionError&) {
        refuse_type(option, std::string("a list of ") + Value::plural, value);
      }
    } else if (!is_optional || !value.is_null()) {
      held = Value::from_json(value, option);
    }
  };
  made.parse = [member](Options& options, const std::string& word, const std::string& option) {
    if constexpr (is_list) {
      (options.*member).push_back(Value::parse(word, option));
    } else {
      options.*member = is_optional && word == "auto" ? T{} : T{Value::parse(word, option)};
    }
  };
  made.words = [get = made.get](const Options& options) {
    std::vector<std::string> words;
    for (const Json& item : get(options)) words.push_back(word_of(item));
    return words;
  };
  return made;
}

/// "balanced", weights by label, or both. It stands for two members.
Field<TrainOptions> class_weight_field();

/// A number, a list of them, or "cv". It stands for three members.
Field<TrainOptions> alpha_field();

}  // namespace descend
