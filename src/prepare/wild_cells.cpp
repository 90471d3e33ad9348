#include "prepare/wild_cells.hpp"

#include <algorithm>
#include <cmath>

#include "backends/check/self_check.hpp"
#include "data/blocks.hpp"
#include "data/subset.hpp"

namespace descend {
namespace {

/// A wild value is this many times the range of the rest away from them,
constexpr double wild_distance = 100;
/// or this many if it is all nines, as codes for "unknown" are.
constexpr double wild_code_distance = 10;
/// At most one row, or this share of them, can be wild, unless they are one code of nines.
constexpr double most_wild_share = 0.01;
/// More far cells than this may well be real, and tell the classes apart, unless they are all
/// nines.
constexpr Index most_uncoded_cells = 3;
/// Among fewer rows, the range of the rest means little.
constexpr Index least_rows_for_wild = 20;
/// A column is searched if its deviation is this many times what a sample without its ends shows.
constexpr double suspect_deviation = 2;
constexpr Index wild_sample_rows = 128;

/// Calls `visit(item, column)` for each item whose feature is a numeric column of a table.
template <class Items, class AnySchema, class Visit>
void for_numeric_columns(Items& items, AnySchema& schema, Visit visit) {
  auto item = items.begin();
  Index feature = 0;
  for (auto& column : schema.columns) {
    while (item != items.end() && item->feature < feature) ++item;
    if (item == items.end()) return;
    if (item->feature == feature && column.categories.empty() && column.features() > 0)
      visit(*item, column);
    feature += column.features();
  }
}

bool is_all_nines(double value) {
  const double next = std::abs(value) + 1;
  return next >= 1000 && next == std::pow(10.0, std::round(std::log10(next)));
}

/// Whether the first `count` values stand well apart from the rest.
bool stand_apart(const Lowest& side, int count, double range) {
  Index uncoded = 0;
  for (int at = 0; at < count; ++at) {
    const bool is_code = is_all_nines(side.value(at));
    const double distance = is_code ? wild_code_distance : wild_distance;
    if (!(side.value(count) - side.value(at) > distance * range)) return false;
    if (!is_code) uncoded += side.count_before(at + 1) - side.count_before(at);
  }
  return uncoded <= most_uncoded_cells;
}

/// The most cells that can be called wild.
std::optional<WildColumn> judge(const Ends& ends) {
  const double most_cells = std::max(most_wild_share * static_cast<double>(ends.count), 1.0);
  WildColumn wild{ends.feature};
  for (int below = 0; below < Lowest::kept; ++below) {
    for (int above = 0; above < Lowest::kept; ++above) {
      const double least = ends.low.value(below);
      const double most = -ends.negated_high.value(above);
      const Index cells = ends.low.count_before(below) + ends.negated_high.count_before(above);
      const bool are_codes =
          below + above == 1 &&
          is_all_nines(below > 0 ? ends.low.value(0) : ends.negated_high.value(0));
      if (least < most && cells > wild.cells &&
          static_cast<double>(cells) <=
              (are_codes ? static_cast<double>(ends.count) / 4 : most_cells) &&
          stand_apart(ends.low, below, most - least) &&
          stand_apart(ends.negated_high, above, most - least))
        wild = {ends.feature, least, most,
                below > 0 ? ends.low.value(0) : -ends.negated_high.value(0), cells};
    }
  }
  if (!std::isnan(ends.fill)) wild.spoiled_fill = ends.fill;
  return wild.cells > 0 ? std::optional(wild) : std::nullopt;
}

/// Only columns with many values are looked at: a few cannot show what is usual.
std::vector<Ends> suspect_columns(const RowSource& rows, const ColumnStats& stats,
                                  const Ranks& ranks) {
  const double least_nonzeros = static_cast<double>(stats.rows) / 16;
  std::vector<std::int32_t> candidates;
  for (std::int32_t j = 0; j < stats.features(); ++j)
    if (stats.nonzeros[j] >= least_nonzeros && !stats.is_indicator(j)) candidates.push_back(j);
  if (candidates.empty()) return {};

  const RowBlock sample = read_sample(rows, wild_sample_rows, ranks);
  const Index size = sample.rows;
  std::vector<double> by_column(candidates.size() * size);
  for (Index row = 0; row < size; ++row) {
    std::size_t at = 0;
    for_each_value(sample.view(), row, [&](Index j, double value) {
      while (at < candidates.size() && candidates[at] < j) ++at;
      if (at < candidates.size() && candidates[at] == j) by_column[at * size + row] = value;
    });
  }
  std::vector<Ends> suspects;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    const Moments all = stats.of(candidates[at]);
    // A wild cell lies many deviations out, so this leaves it out of the sample's spread.
    const double far = 4 * all.deviation();
    Moments usual;
    for (const double value : std::span(by_column).subspan(at * size, size))
      if (std::abs(value - all.mean) < far) usual.add(value);
    const std::span sampled = std::span(by_column).subspan(at * size, size);
    const auto is_code = [&](double value) {
      return std::abs(value - all.mean) > all.deviation() && is_all_nines(value);
    };
    if (all.deviation() > suspect_deviation * usual.deviation() ||
        std::ranges::any_of(sampled, is_code))
      suspects.push_back({candidates[at]});
  }
  return suspects;
}

/// `counts` are those of each column's usual values.
void find_fills(const RowSource& rows, std::span<const Index> counts, std::vector<WildColumn>& wild,
                const Ranks& ranks) {
  if (!has_spoiled_fills(wild)) return;
  for_cells_that_count(rows, wild, [](WildColumn& column, double value) {
    if (value >= column.least && value <= column.most && !column.is_spoiled_fill(value))
      column.fill += value;
  });
  for (std::size_t at = 0; at < wild.size(); ++at) {
    ranks.add_up({&wild[at].fill, 1});
    wild[at].fill /= static_cast<double>(counts[at]);
  }
}

}  // namespace

std::vector<WildColumn> find_wild_columns(Backend& backend, const RowSource& rows,
                                          const ColumnStats& stats, const Schema& schema,
                                          const Ranks& ranks) {
  if (stats.rows < least_rows_for_wild) return {};
  std::vector<Ends> suspects = suspect_columns(rows, stats, ranks);
  if (suspects.empty()) return {};
  for_numeric_columns(suspects, schema,
                      [](Ends& ends, const Column& column) { ends.fill = column.fill; });
  checked_scan(backend, rows, EndsScan{suspects});
  std::vector<WildColumn> wild;
  std::vector<Index> usual_counts;
  for (Ends& ends : suspects) {
    ends = ranks.total(ends, &Ends::merge);
    ends.add(0, stats.rows - ends.count - ends.filled);
    const std::optional<WildColumn> column = judge(ends);
    if (!column) continue;
    wild.push_back(*column);
    usual_counts.push_back(ends.count - column->cells);
  }
  find_fills(rows, usual_counts, wild, ranks);
  return wild;
}

void mend_fills(const std::vector<WildColumn>& wild, Schema& schema) {
  for_numeric_columns(wild, schema, [](const WildColumn& found, Column& column) {
    if (found.spoiled_fill) column.fill = found.fill;
  });
}

}  // namespace descend
