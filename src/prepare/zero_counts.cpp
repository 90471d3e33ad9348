#include "prepare/zero_counts.hpp"

#include <algorithm>
#include <array>

#include "data/blocks.hpp"
#include "data/subset.hpp"
#include "prepare/problem.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

/// How the columns' values that are not 0 fall among the rows. Arrays by count have the rows whose
/// target is 0 first.
struct Occurrences {
  explicit Occurrences(Index features)
      : counts{std::vector<double>(features), std::vector<double>(features)},
        values(features),
        earlier(features, -1) {}

  std::array<std::vector<double>, 2> counts;
  std::vector<double> values;  ///< How many are not 1.
  std::vector<Index> earlier;  ///< The nearest earlier column that shares a row with it.

  void add(const MatrixView& block, Index row, bool is_positive) {
    Index last = -1;
    for_each_value(block, row, [&](Index j, double value) {
      if (value == 0) return;
      ++counts[is_positive][j];
      values[j] += value != 1;
      earlier[j] = std::max(earlier[j], std::exchange(last, j));
    });
  }
};

/// A column with no zeros holds no category. Nor does one with some other value than 1 beside a
/// target above 0, which also shows that its weight reaches such a target.
bool sample_clears_every_column(const std::shared_ptr<RowSource>& rows, const Ranks& ranks) {
  constexpr Index sampled = 128;
  const std::shared_ptr<RowSource> sample = sample_rows(rows, sampled, ranks);
  const Index features = rows->shape().features;
  std::vector<double> zeros(features);
  std::vector<double> witnesses(features);
  LabelBlock labels;
  for_each_block(*sample, 1, [&](Index first, const RowBlock& block, int) {
    sample->read_labels(first, block.rows, labels);
    for (Index row = 0; row < block.rows; ++row) {
      const bool is_event = labels.targets[row] > 0 && sample_weight_of(labels, row) > 0;
      for_each_value(block.view(), row, [&](Index j, double value) {
        zeros[j] += value == 0;
        witnesses[j] += is_event && value != 0 && value != 1;
      });
    }
  });
  ranks.add_up(zeros);
  ranks.add_up(witnesses);
  for (Index j = 0; j < features; ++j)
    if (zeros[j] > 0 && witnesses[j] == 0) return false;
  return true;
}

}  // namespace

bool isolates_zero_counts(const std::shared_ptr<RowSource>& rows, const Ranks& ranks) {
  std::array<double, 2> totals{};
  if (const GpuTargets* known = rows->gpu_targets(); known != nullptr && known->least > 0) {
    totals[1] = static_cast<double>(rows->shape().rows);
  } else {
    for_each_target(*rows,
                    [&](double target, double, double counted) { totals[target > 0] += counted; });
  }
  ranks.add_up(totals);
  const Index features = rows->shape().features;
  if (totals[0] == 0) return false;
  if (totals[1] <= static_cast<double>(features)) return true;
  if (!rows->shape().sparse && sample_clears_every_column(rows, ranks)) return false;

  Occurrences found(features);
  const std::shared_ptr<RowSource> source = sparse_if_quicker(rows, ranks);
  LabelBlock labels;
  deal_blocks(
      source->shape().rows, rows_to_fetch(source->shape()), 1,
      [&](Index first, Index count, int, RowBlock& spare) {
        const MatrixView block = view_or_read(*source, first, count, spare);
        source->read_labels(first, count, labels);
        for (Index row = 0; row < count; ++row)
          if (sample_weight_of(labels, row) > 0) found.add(block, row, labels.targets[row] > 0);
      },
      [](Index, int) {});
  for (std::vector<double>* sums : {&found.counts[0], &found.counts[1], &found.values})
    ranks.add_up(*sums);
  for (const std::vector<Index>& of_rank : gather_from_all(ranks, found.earlier))
    for (Index j = 0; j < features; ++j) found.earlier[j] = std::max(found.earlier[j], of_rank[j]);

  // A run of 0-or-1 columns that share no row is one column of categories.
  Index first = 0;
  std::array<double, 2> in_run{};
  for (Index j = 0; j < features; ++j) {
    if (found.counts[1][j] == 0 && found.counts[0][j] > 0) return true;
    if (found.earlier[j] >= first || found.values[j] > 0) {
      first = found.values[j] > 0 ? j + 1 : j;
      in_run = {};
    }
    if (found.values[j] > 0) continue;
    for (const int side : {0, 1}) in_run[side] += found.counts[side][j];
    const bool ends_run =
        j + 1 == features || found.earlier[j + 1] >= first || found.values[j + 1] > 0;
    if (ends_run && in_run[1] == totals[1] && in_run[0] < totals[0]) return true;
  }
  return false;
}

}  // namespace descend
