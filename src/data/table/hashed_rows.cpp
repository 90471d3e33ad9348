#include "data/table/hashed_rows.hpp"

#include <algorithm>
#include <cmath>

#include "data/columns/distinct_counter.hpp"
#include "data/hashed_names.hpp"
#include "data/text/hashing.hpp"

namespace descend {

HashedRowWriter::HashedRowWriter(const ColumnMapping& mapping, HashedRows& rows)
    : mapping_(mapping),
      rows_(rows),
      has_rows_(mapping.has_hashed_rows()),
      crossed_words_(mapping.crosses.empty() ? 0 : mapping.slots.size()) {
  rows.block.clear();
  rows.block.starts.push_back(0);
  rows.block.features = Index{1} << mapping.hash_bits;
  rows.names.clear();
  rows.sampled.clear();
}

template <class Name>
std::int32_t HashedRowWriter::feature_of(std::uint64_t hash, Name name) {
  const std::int32_t feature = feature_of_hash(hash, mapping_.hash_bits);
  if (mapping_.hashed_names != nullptr && mapping_.hashed_names->wants(feature))
    rows_.names.emplace_back(feature, name());
  return feature;
}

void HashedRowWriter::start_row() {
  row_.clear();
  for (const auto& [first, second] : mapping_.crosses)
    crossed_words_[first] = crossed_words_[second] = {};
}

std::int32_t HashedRowWriter::feature_of_category(Index slot, std::string_view word) {
  const ColumnMapping::Slot& of = mapping_.slots[slot];
  const std::uint64_t hash = hash_category(word, of.seed);
  if (mapping_.training && DistinctCounter::may_keep(hash)) rows_.sampled.emplace_back(slot, hash);
  return feature_of(hash, [&] { return fmt::format("{}={}", of.name, word); });
}

void HashedRowWriter::add_document(Index slot, std::string_view text) {
  const ColumnMapping::Slot& of = mapping_.slots[slot];
  const std::string lowered = caseless(text, mapping_.rules.knows_more_spellings());
  split_words(lowered, std::get<TextColumn>(of.reader).punctuation, words_);
  const Index before = std::ssize(row_);
  std::uint64_t previous = 0;
  for (std::size_t at = 0; at < words_.size(); ++at) {
    const std::uint64_t hash = hash_text(words_[at], of.seed);
    row_.emplace_back(feature_of(hash, [&] { return fmt::format("{}:{}", of.name, words_[at]); }),
                      0);
    const auto name_of_pair = [&] {
      return fmt::format("{}:{} {}", of.name, words_[at - 1], words_[at]);
    };
    if (at > 0) row_.emplace_back(feature_of(hash_pair(previous, hash), name_of_pair), 0);
    previous = hash;
  }
  std::sort(row_.begin() + before, row_.end());
  row_.erase(std::unique(row_.begin() + before, row_.end()), row_.end());
  const auto value =
      static_cast<float>(1 / std::sqrt(static_cast<double>(std::ssize(row_) - before)));
  for (auto entry = row_.begin() + before; entry != row_.end(); ++entry) entry->second = value;
}

void HashedRowWriter::keep_row(const double* slots) {
  if (!has_rows_) return;
  const auto is_word = [&](Index slot) { return !crossed_words_[slot].empty(); };
  const auto is_there = [&](Index slot) { return is_word(slot) || !std::isnan(slots[slot]); };
  const auto hash_of = [&](Index slot) {
    const std::uint64_t seed = mapping_.slots[slot].seed;
    if (!is_word(slot)) return hash_number(slots[slot], seed);
    // 1.50 in a file is 1.5 in a frame.
    const std::string_view word = crossed_words_[slot];
    const std::optional<double> number = parse_number(word, mapping_.decimal);
    return number && std::abs(*number) < 0x1p53 ? hash_number(*number, seed)
                                                : hash_category(word, seed);
  };
  const auto name_of = [&](Index slot) {
    return fmt::format(
        "{}={}", mapping_.slots[slot].name,
        is_word(slot) ? std::string(crossed_words_[slot]) : shortest_spelling(slots[slot]));
  };
  for (const std::pair<Index, Index>& cross : mapping_.crosses) {
    if (!is_there(cross.first) || !is_there(cross.second)) continue;
    const auto name = [&] { return name_of(cross.first) + " & " + name_of(cross.second); };
    // The sum does not depend on which column comes first in a file.
    row_.emplace_back(feature_of(hash_pair(hash_of(cross.first) + hash_of(cross.second), 0), name),
                      1);
  }
  std::ranges::sort(row_);
  RowBlock& block = rows_.block;
  for (std::size_t at = 0; at < row_.size(); ++at) {
    // Features that share a hash count once, at the larger value, which is the later.
    if (at + 1 < row_.size() && row_[at + 1].first == row_[at].first) continue;
    block.columns.push_back(row_[at].first);
    block.values.push_back(row_[at].second);
  }
  block.starts.push_back(std::ssize(block.values));
  ++block.rows;
}

}  // namespace descend
