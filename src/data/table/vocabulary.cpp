#include "data/table/vocabulary.hpp"

#include <algorithm>
#include <numeric>

#include "data/text/words.hpp"

namespace descend {
namespace {

/// Too common, beside the commonest spelling, to be a slip.
bool is_frequent(Index count, Index commonest) {
  return (count >= 3 && 4 * count >= commonest) || (count >= 20 && 8 * count >= commonest);
}

}  // namespace

std::int32_t Vocabulary::add(const TablePiece::Word& word) {
  const auto [found, is_new] = codes_.try_emplace(word.text, words_.size());
  if (is_new) {
    words_.push_back(word);
  } else {
    words_[found->second].count += word.count;
  }
  cells_ += word.count;
  return found->second;
}

Vocabulary::Sorted Vocabulary::sorted(bool as_written) const {
  std::vector<std::int32_t> by_text(words_.size());
  std::iota(by_text.begin(), by_text.end(), 0);
  std::ranges::sort(
      by_text, {}, [&](std::int32_t code) -> auto& { return words_[code].text; });

  std::vector<std::int32_t> read_as(words_.size());
  std::iota(read_as.begin(), read_as.end(), 0);
  if (!as_written) {
    std::unordered_map<std::string, std::int32_t> commonest;
    for (const std::int32_t code : by_text) {
      std::int32_t& leader = commonest.try_emplace(caseless(words_[code].text), code).first->second;
      if (words_[code].count > words_[leader].count) leader = code;
    }
    for (std::size_t code = 0; code < words_.size() && commonest.size() < words_.size(); ++code) {
      const std::int32_t leader = commonest.at(caseless(words_[code].text));
      if (!is_frequent(words_[code].count, words_[leader].count)) read_as[code] = leader;
    }
  }
  Sorted sorted{.places = std::vector<std::int32_t>(words_.size())};
  for (const std::int32_t code : by_text) {
    if (read_as[code] != code) continue;
    sorted.places[code] = static_cast<std::int32_t>(sorted.words.size());
    sorted.words.push_back(words_[code].text);
  }
  for (std::size_t code = 0; code < words_.size(); ++code)
    sorted.places[code] = sorted.places[read_as[code]];
  return sorted;
}

}  // namespace descend
