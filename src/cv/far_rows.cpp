#include "cv/far_rows.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "backends/check/self_check.hpp"
#include "data/blocks.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

/// A far value has this share of its column's squared deviations,
constexpr double least_far_share = 0.25;
/// and lies so many of the other values' deviations out.
constexpr double least_far_deviations = 10;
/// Fewer values cannot show what is usual.
constexpr double least_usual_values = 5;
/// More rows than this share, or than a few, are a heavy tail that new rows will have too.
constexpr double most_far_share = 0.01;
constexpr Index few_far_rows = 3;

/// Measures how far out a value is, where 1 is just far enough.
struct FarBound {
  double centre = 0;
  double inverse_square = 0;

  static FarBound of(double centre, double squares, double values) {
    if (values < least_usual_values || !(squares > 0)) return {};
    constexpr double ratio = least_far_deviations * least_far_deviations;
    // A far value also pulls the centre towards itself.
    const double share = (values - 1) / values * ratio / (ratio + values);
    return {centre, 1 / (squares * std::max(least_far_share, share))};
  }

  double distance(double value) const {
    return (value - centre) * (value - centre) * inverse_square;
  }
};

FarBound bound_of(const ColumnStats& stats, Index j) {
  const Moments column = stats.of(j);
  if (!stats.mostly_zero(j))
    return stats.is_indicator(j)
               ? FarBound()
               : FarBound::of(column.mean, column.squared_deviations, column.weight);
  return FarBound::of(0, column.squared_deviations + column.weight * column.mean * column.mean,
                      stats.nonzeros[j]);
}

/// The target is judged as a column is, so a rare event among zeros is not far.
FarBound bound_of_targets(const RowSource& rows, const Ranks& ranks) {
  ColumnStats stats(1);
  for_each_label(rows, [&](Index, double target, double weight) {
    if (!(weight > 0)) return;
    stats.add_value(0, target);
    ++stats.rows;
  });
  stats.rows = ranks.sum(stats.rows);
  stats.stored[0] = ranks.total(stats.stored[0], &Moments::merge);
  ranks.add_up(stats.nonzeros);
  return bound_of(stats, 0);
}

/// A GPU reads all of its rows sooner than the host could list those that are judged.
std::vector<SiftedRow> sift_judged(const RawRows& raw, const std::vector<bool>& judged,
                                   const Sieve& sieve) {
  const RowSource& rows = *raw.source;
  std::vector<SiftedRow> passed;
  if (rows.gpu_array() != nullptr) {
    checked_scan(raw.backend, rows, SieveScan{sieve, passed});
    return passed;
  }
  const std::optional<MatrixView> all = rows.view();
  const Index block_rows = rows_in_cache(rows.shape().values_per_row());
  RowBlock block;
  std::vector<Index> some;
  for (Index next = 0; next < std::ssize(judged); some.clear()) {
    for (; next < std::ssize(judged) && std::ssize(some) < block_rows; ++next)
      if (judged[next]) some.push_back(next);
    if (some.empty()) break;
    if (!all) rows.read_listed(some, block);
    for (Index at = 0; at < std::ssize(some); ++at) {
      const double measure = measure_of(sieve, all ? *all : block.view(), all ? some[at] : at);
      if (sieve.passes(measure)) passed.push_back({some[at], measure});
    }
  }
  return passed;
}

}  // namespace

std::vector<Index> find_far_rows(const RawRows& raw, const std::vector<bool>& judged,
                                 const ColumnStats& stats, bool has_numeric_target) {
  const RowSource& rows = *raw.source;
  const Ranks& ranks = raw.ranks;
  std::map<Index, double> distances;
  const auto note = [&](Index row, double distance) {
    if (distance > 1) distances[row] = std::max(distances[row], distance);
  };
  if (has_numeric_target) {
    const FarBound bound = bound_of_targets(rows, ranks);
    for_each_label(rows, [&](Index row, double target, double) {
      if (judged[row]) note(row, bound.distance(target));
    });
  }

  std::vector<double> centres(stats.features());
  std::vector<double> weights(stats.features());
  for (Index j = 0; j < stats.features(); ++j) {
    const FarBound bound = bound_of(stats, j);
    centres[j] = bound.centre;
    weights[j] = bound.inverse_square;
  }
  for (const auto [row, distance] :
       sift_judged(raw, judged, {Sieve::far, centres.data(), weights.data()}))
    if (judged[row]) note(row, distance);

  std::vector<double> far;
  far.reserve(distances.size());
  for (const auto& [row, distance] : distances) far.push_back(distance);
  far = joined(ranks, std::move(far));
  std::ranges::sort(far, std::greater());
  const Index most =
      std::max(few_far_rows, static_cast<Index>(most_far_share * static_cast<double>(stats.rows)));
  const double least = std::ssize(far) > most ? far[most] : 1;
  std::vector<Index> found;
  for (const auto& [row, distance] : distances)
    if (distance > least) found.push_back(row);
  return found;
}

}  // namespace descend
