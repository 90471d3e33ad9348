#include "data/table/category_finder.hpp"

#include <algorithm>

#include "data/text/words.hpp"

namespace descend {
namespace {

std::string loose_key(std::string_view word) {
  while (looks_like_code(word)) word.remove_prefix(1);
  return caseless(word);
}

}  // namespace

std::optional<Index> CategoryFinder::find(const std::string& word) const {
  const std::vector<std::string>& categories = column_.categories;
  if (const auto found = std::ranges::lower_bound(categories, word);
      found != categories.end() && *found == word)
    return found - categories.begin();
  if (column_.as_written) return std::nullopt;
  std::call_once(keyed_, [&] {
    for (Index at = 0; at < std::ssize(categories); ++at)
      by_key_.emplace(loose_key(categories[at]), at);
  });
  const auto [first, end] = by_key_.equal_range(loose_key(word));
  if (first == end || std::next(first) != end) return std::nullopt;
  return first->second;
}

}  // namespace descend
