#pragma once

// Exchanges of containers and structs, through cereal. A struct that is more than plain bytes lists
// its members in a function named `serialize`.

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "descend/message.hpp"
#include "ranks/ranks.hpp"

// cereal would otherwise take it for a plain string.
CEREAL_SPECIALIZE_FOR_ALL_ARCHIVES(descend::Message, cereal::specialization::non_member_serialize);

namespace descend {

void serialize(auto& archive, Advice& advice) {
  archive(advice.start, advice.size, advice.option, advice.value);
}

void serialize(auto& archive, Message& message) {
  archive(static_cast<std::string&>(message), message.advice);
}

template <class T>
std::string to_wire(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

template <class T>
T from_wire(std::string bytes) {
  T value{};
  std::istringstream stream(std::move(bytes));
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

/// Every rank's value.
template <class T>
std::vector<T> gather_from_all(const Ranks& ranks, T own) {
  std::vector<T> all;
  if (!ranks.are_several()) {
    all.push_back(std::move(own));
    return all;
  }
  for (std::string& bytes : ranks.gather_bytes(to_wire(own)))
    all.push_back(from_wire<T>(std::move(bytes)));
  return all;
}

/// Every rank's items, one after another.
template <class T>
std::vector<T> joined(const Ranks& ranks, std::vector<T> own) {
  if (!ranks.are_several()) return own;
  std::vector<T> all;
  for (const std::vector<T>& part : gather_from_all(ranks, std::move(own)))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Every rank's summary, merged in order.
template <class T>
T merge_all(const Ranks& ranks, T own) {
  std::vector<T> all = gather_from_all(ranks, std::move(own));
  for (T& later : std::span(all).subspan(1)) all.front().merge(later);
  return std::move(all.front());
}

}  // namespace descend
