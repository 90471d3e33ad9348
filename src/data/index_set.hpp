#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "math/rows.hpp"

namespace descend {

/// Some of the numbers below a limit, at two bits for each, with their places in rising order.
class IndexSet {
 public:
  explicit IndexSet(Index limit) : words_(limit / 64 + 1) {}

  void insert(Index number) { words_[number / 64] |= bit_of(number); }
  bool contains(Index number) const { return (words_[number / 64] & bit_of(number)) != 0; }

  /// Call it after the last insert(), and before any of the rest.
  void count() {
    before_.assign(words_.size() + 1, 0);
    for (std::size_t at = 0; at < words_.size(); ++at)
      before_[at + 1] = before_[at] + (words_[at] == 0 ? 0 : std::popcount(words_[at]));
  }

  Index size() const { return before_.back(); }

  /// How many members are below `number`.
  Index place_of(Index number) const {
    return before_[number / 64] + std::popcount(words_[number / 64] & (bit_of(number) - 1));
  }

  Index operator[](Index place) const {
    const Index at = std::ranges::upper_bound(before_, place) - before_.begin() - 1;
    std::uint64_t word = words_[at];
    for (Index skipped = before_[at]; skipped < place; ++skipped) word &= word - 1;
    return 64 * at + std::countr_zero(word);
  }

  /// Replaces places with their members. It is quickest for places that follow one another.
  void to_members(std::span<Index> places) const {
    Index previous = -2;
    Index member = 0;
    for (Index& place : places) {
      const std::uint64_t later = words_[member / 64] & (~std::uint64_t{1} << (member % 64));
      member = place == previous + 1 && later != 0 ? member / 64 * 64 + std::countr_zero(later)
                                                   : (*this)[place];
      previous = std::exchange(place, member);
    }
  }

  std::vector<std::int32_t> members() const {
    std::vector<std::int32_t> all;
    for (Index at = 0; at < std::ssize(words_); ++at)
      for (std::uint64_t word = words_[at]; word != 0; word &= word - 1)
        all.push_back(static_cast<std::int32_t>(64 * at + std::countr_zero(word)));
    return all;
  }

 private:
  static std::uint64_t bit_of(Index number) { return std::uint64_t{1} << (number % 64); }

  std::vector<std::uint64_t> words_;
  std::vector<Index> before_;  ///< The members in all earlier words.
};

}  // namespace descend
