#include "prepare/held_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "data/blocks.hpp"
#include "math/row_order.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

std::vector<std::int64_t> groups_of(const RowSource& rows) {
  std::vector<std::int64_t> groups;
  for_each_label_block(rows, [&](Index, const LabelBlock& labels) {
    groups.insert(groups.end(), labels.groups.begin(), labels.groups.end());
    return true;
  });
  return groups;
}

}  // namespace

RowSets::RowSets(const RowSource& rows, std::span<const double> classes, const Ranks& ranks)
    : RowSets(rows, groups_of(rows), classes, ranks) {}

RowSets::RowSets(const RowSource& rows, std::vector<std::int64_t> keys,
                 std::span<const double> classes, const Ranks& ranks)
    : keys_(std::move(keys)), classes_(std::max<Index>(std::ssize(classes), 1)) {
  std::unordered_map<std::int64_t, Index> places;
  const auto add = [&](const Set& set) {
    if (std::ssize(sets_) > most_listed) return;
    const auto [found, is_new] = places.try_emplace(set.key, std::ssize(sets_));
    if (is_new) return sets_.push_back(set);
    sets_[found->second].rows += set.rows;
  };
  const Index first = ranks.share(rows.shape().rows).first;
  for_each_class(rows, classes, [&](Index row, Index k) { add({keys_[row], first + row, 1, k}); });
  if (ranks.are_several()) {
    places.clear();
    for (const Set& set : joined(ranks, std::exchange(sets_, {}))) add(set);
  }
  is_listed_ = std::ssize(sets_) <= most_listed;
  if (!is_listed_) return;
  for (std::int64_t& key : keys_) key = places.at(key);
}

std::vector<std::uint8_t> RowSets::deal(std::span<const double> shares, std::uint64_t seed) const {
  const Index parts = std::ssize(shares);
  std::vector<std::uint8_t> dealt(keys_.size());
  if (!is_listed_) {
    std::ranges::transform(keys_, dealt.begin(), [&](std::int64_t key) {
      double draw = static_cast<double>(derive_key(seed, key) >> 11) * 0x1p-53;
      std::uint8_t part = 0;
      while (part + 1 < parts && (draw -= shares[part]) >= 0) ++part;
      return part;
    });
    return dealt;
  }

  // The largest go first, each to the part that is least full.
  std::vector<std::tuple<Index, std::uint64_t, std::size_t>> order;
  for (std::size_t at = 0; at < sets_.size(); ++at)
    order.emplace_back(-sets_[at].rows, derive_key(seed, sets_[at].first_row), at);
  std::ranges::sort(order);
  std::vector<double> of_class(classes_ * parts);
  std::vector<double> of_all(parts);
  std::vector<std::uint8_t> part_of(sets_.size());
  for (const auto& entry : order) {
    const Set& set = sets_[std::get<2>(entry)];
    double* own = &of_class[set.label * parts];
    const auto rows = static_cast<double>(set.rows);
    const auto fullness = [&](Index part) {
      return std::pair((own[part] + rows / 2) / shares[part], of_all[part] / shares[part]);
    };
    Index best = 0;
    for (Index part = 1; part < parts; ++part)
      if (fullness(part) < fullness(best)) best = part;
    // No part goes empty while there are sets left for it.
    if (const Index left = &order.back() - &entry + 1;
        left <= parts && left <= std::ranges::count(of_all, 0.0))
      best = std::ranges::find(of_all, 0.0) - of_all.begin();
    own[best] += rows;
    of_all[best] += rows;
    part_of[std::get<2>(entry)] = static_cast<std::uint8_t>(best);
  }
  std::ranges::transform(keys_, dealt.begin(), [&](std::int64_t at) { return part_of[at]; });
  return dealt;
}

std::vector<Role> roles_in_order(const RowSource& rows, double from, double to,
                                 const Ranks& ranks) {
  const Share share = ranks.share(rows.shape().rows);
  const auto own_row = [&](double place) {
    const Index row = std::llround(place * static_cast<double>(share.all));
    return std::clamp<Index>(row - share.first, 0, share.count);
  };
  const Index first = own_row(from);
  const Index end = own_row(to);
  std::vector<Role> roles(share.count, Role::unused);
  std::fill(roles.begin(), roles.begin() + first, Role::trained);
  std::fill(roles.begin() + first, roles.begin() + end, Role::held_out);
  if (!rows.shape().has_groups) return roles;

  const std::vector<std::int64_t> groups = groups_of(rows);
  std::vector<std::int64_t> trained(groups.begin(), groups.begin() + first);
  std::ranges::sort(trained);
  trained.erase(std::unique(trained.begin(), trained.end()), trained.end());
  trained = joined(ranks, std::move(trained));
  std::ranges::sort(trained);
  for (Index row = first; row < end; ++row)
    if (std::ranges::binary_search(trained, groups[row])) roles[row] = Role::unused;
  return roles;
}

std::vector<Role> roles_for_part(std::span<const std::uint8_t> parts, int part) {
  std::vector<Role> roles(parts.size());
  std::ranges::transform(parts, roles.begin(), [&](std::uint8_t own) {
    return own == part ? Role::held_out : Role::trained;
  });
  return roles;
}

}  // namespace descend
