#include "cv/copies.hpp"

#include <algorithm>
#include <cmath>

#include "backends/check/self_check.hpp"
#include "backends/devices.hpp"
#include "data/blocks.hpp"
#include "data/subset.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

constexpr Index sampled_keys = 2048;
/// Fewer repeats than this share of the rows do no harm.
constexpr double least_repeats = 0.02;
/// Copies have the same target. Some sets of equal rows may not, as they also met by chance.
constexpr double most_sets_in_conflict = 0.25;
/// The information in a value that is more than a yes or no, at a low guess, in nats.
constexpr double nats_in_number = 2;

/// A random projection tells rows apart, and the back end can make one wherever they are.
struct Projection {
  std::vector<double> centres;
  std::vector<double> weights;  ///< With an intercept, which does the centring.

  explicit Projection(const ColumnStats& stats)
      : centres(stats.features()), weights(stats.features() + 1) {
    for (Index j = 0; j < stats.features(); ++j) {
      const Moments column = stats.of(j);
      if (!(column.squared_deviations > 0)) continue;
      centres[j] = column.mean;
      weights[j] = (static_cast<double>(derive_key(7, j)) * 0x1p-64 - 0.5) / column.deviation();
      weights.back() -= weights[j] * column.mean;
    }
  }
};

std::vector<std::int64_t> row_keys(const RawRows& rows, const Projection& projection) {
  constexpr Index rows_at_once = 1 << 20;
  std::vector<std::int64_t> keys;
  const Index count = rows.source->shape().rows;
  keys.reserve(count);
  for (Index first = 0; first < count; first += rows_at_once) {
    const auto some = row_range(rows.source, first, std::min(rows_at_once, count - first));
    for (const double value : rows.backend.predict(*some, projection.weights, 1))
      keys.push_back(key_of_row(value));
  }
  return keys;
}

/// The keys and targets of the rows whose keys hash to at most `highest`. A GPU that holds the rows
/// sends only those. Otherwise `keys` gets all of them.
std::vector<std::pair<std::int64_t, double>> sample_by_key(const RawRows& rows,
                                                           const Projection& projection,
                                                           std::uint64_t highest,
                                                           std::vector<std::int64_t>& keys) {
  std::vector<std::pair<std::int64_t, double>> sample;
  LabelBlock labels;
  const auto take = [&](Index row, std::int64_t key) {
    rows.source->read_labels(row, 1, labels);
    sample.emplace_back(key, labels.targets.front());
  };
  if (rows.source->gpu_array() != nullptr) {
    std::vector<SiftedRow> passed;
    const Sieve sieve{Sieve::by_key, projection.centres.data(), projection.weights.data(), highest};
    checked_scan(rows.backend, *rows.source, SieveScan{sieve, passed});
    for (const auto [row, measure] : passed) take(row, key_of_row(measure));
    return sample;
  }
  keys = row_keys(rows, projection);
  for (Index row = 0; row < std::ssize(keys); ++row)
    if (derive_key(0, keys[row]) <= highest) take(row, keys[row]);
  return sample;
}

/// Whether the columns could form far more rows than there are.
bool rows_are_unlikely(const ColumnStats& stats, double distinct_rows) {
  const double needed = std::log(distinct_rows) + nats_in_number;
  double nats = 0;
  for (Index j = 0; j < stats.features() && nats <= needed; ++j) {
    const double share = stats.nonzeros[j] / static_cast<double>(stats.rows);
    if (share > 0) nats += share * ((stats.is_indicator(j) ? 0 : nats_in_number) - std::log(share));
  }
  return nats > needed;
}

}  // namespace

std::optional<std::vector<std::int64_t>> keys_of_copies(const RawRows& given,
                                                        const ColumnStats& stats, int threads) {
  if (!rows_are_unlikely(stats, 2)) return std::nullopt;
  // Rows that a GPU does not hold are sooner multiplied than sent there.
  const bool stays = given.backend.in_host_memory() || given.source->gpu_array() != nullptr;
  const std::unique_ptr<Backend> host =
      stays ? nullptr : open_backend({DeviceName::Kind::cpu}, threads);
  const RawRows rows{stays ? given.backend : *host, given.source, given.ranks};
  const Projection projection(stats);
  // Sampling by key takes all of a row's copies, or none.
  const Index one_in = divide_up(rows.ranks.sum(rows.source->shape().rows), sampled_keys);
  const std::uint64_t highest = std::numeric_limits<std::uint64_t>::max() / one_in;
  std::vector<std::int64_t> keys;
  auto sample = joined(rows.ranks, sample_by_key(rows, projection, highest, keys));
  std::ranges::sort(sample);

  double repeats = 0;
  double sets = 0;
  double in_conflict = 0;
  for (std::size_t first = 0, end = 1; first < sample.size(); first = end++) {
    while (end < sample.size() && sample[end].first == sample[first].first) ++end;
    repeats += static_cast<double>(end - first - 1);
    sets += end - first > 1;
    in_conflict += sample[first].second != sample[end - 1].second;
  }
  const auto count = static_cast<double>(sample.size());
  if (repeats <= least_repeats * count || in_conflict > most_sets_in_conflict * sets ||
      !rows_are_unlikely(stats, (count - repeats) * static_cast<double>(one_in)))
    return std::nullopt;
  if (keys.empty()) keys = row_keys(rows, projection);
  return keys;
}

}  // namespace descend
