#include "prepare/whitening.hpp"

#include <numeric>

#include "backends/cpu/linear_algebra.hpp"
#include "data/blocks.hpp"
#include "data/subset.hpp"
#include "prepare/decompositions.hpp"
#include "prepare/spectrum.hpp"

namespace descend {
namespace {

constexpr Index most_whitened = 1024;
constexpr double worst_condition = 30;
/// With columns of spread 1, a direction with less variance than this is rounding, and is dropped.
constexpr double least_variance = 1e-11;
/// Beside an eigenvalue above this, those near least_variance cannot be told from zero.
constexpr double largest_resolvable = 2 * most_whitened;

/// All columns if the rows can afford to be dense, else those that are anyway.
std::vector<std::int32_t> columns_to_whiten(const ColumnStats& stats, const Scaling& scaling) {
  const double cells = static_cast<double>(stats.rows) * static_cast<double>(stats.features());
  const double nonzeros = std::accumulate(stats.nonzeros.begin(), stats.nonzeros.end(), 0.0);
  for (const bool all : {cells <= std::max(0x1p25, 16 * nonzeros), false}) {
    std::vector<std::int32_t> columns;
    for (std::int32_t j = 0; j < stats.features(); ++j)
      if (scaling.multipliers[j] > 0 && (all || !stats.mostly_zero(j))) columns.push_back(j);
    if (std::ssize(columns) <= most_whitened) return columns;
  }
  return {};
}

bool is_ill_conditioned(const Scaling& scaling, const std::shared_ptr<RowSource>& source,
                        const ColumnStats& stats, const TargetCoding& targets, bool intercept) {
  const auto rows = static_cast<double>(stats.rows);
  const double nonzeros = std::accumulate(stats.nonzeros.begin(), stats.nonzeros.end(), 0.0);
  ScaledRows sample = ScaledRows::scale(
      sample_rows(source, spectrum_sample_rows(stats.features(), nonzeros / rows)), scaling,
      targets, {});
  if (sample.on_device() != nullptr) sample = sample.sample(sample.rows());
  Spectrum spectrum = sample_spectrum(sample.view(), intercept);
  // A mostly-zero column's mean square is its share of non-zeros, even if the sample has none.
  for (Index j = 0; j < stats.features(); ++j)
    if (stats.mostly_zero(j) && stats.nonzeros[j] > 0)
      spectrum.smallest = std::min(spectrum.smallest, stats.nonzeros[j] / rows);
  return spectrum.singular || spectrum.largest > worst_condition * spectrum.smallest;
}

std::vector<double> root_weights(const RowSource& source, Index first, Index count,
                                 const TargetCoding& targets) {
  LabelBlock labels;
  source.read_labels(first, count, labels);
  std::vector<double> roots(count);
  for (Index row = 0; row < count; ++row)
    roots[row] = std::sqrt(targets.weigh(labels.targets[row], sample_weight_of(labels, row)));
  return roots;
}

/// The weighted mean of z zᵀ over the whitened columns. It takes all the rows: a sample can miss
/// the few that tell two columns apart.
std::vector<double> second_moments(const Scaling& scaling, const RowSource& source,
                                   const TargetCoding& targets, int threads) {
  const Index size = std::ssize(scaling.whitened);
  const Index stride = scaling.whitening_stride();
  const std::vector<std::int32_t> filled = scaling.filled_columns();
  BySlot<std::vector<double>> slots;
  const auto add_block = [&](Index first, RowBlock& block, int slot) {
    scaling.apply(block, filled);
    std::vector<double> z = scaling.gather_whitened(block);
    const std::vector<double> roots = root_weights(source, first, block.rows, targets);
    for (Index row = 0; row < block.rows; ++row)
      for (Index i = 0; roots[row] != 1 && i < size; ++i) z[row * stride + i] *= roots[row];
    slots[slot].resize(size * stride);
    cpu::multiply_add(z.data(), 1, stride, z.data(), slots[slot].data(), size, block.rows, stride);
  };
  if (const DeviceMatrix* matrix = source.on_device()) {
    slots[0] =
        matrix->sum_products(scaling.view(), root_weights(source, 0, matrix->rows(), targets));
  } else {
    for_each_block(source, values_per_row(source) + size, threads, add_block, [](Index, int) {});
  }
  std::vector<double> moments(size * stride);
  for (const std::vector<double>& slot : slots)
    for (std::size_t at = 0; at < slot.size(); ++at)
      moments[at] += slot[at] / static_cast<double>(source.shape().rows);
  return moments;
}

/// Follows the whitening so far with one that stretches each eigenvector by `stretch(eigenvalue)`.
template <class Stretch>
void stretch_directions(Scaling& scaling, const EigenSystem& eigen, Stretch stretch) {
  const Index size = std::ssize(scaling.whitened);
  const Index stride = scaling.whitening_stride();
  std::vector<double> stretched(size * stride);
  for (Index k = 0; k < size; ++k) {
    const double factor = stretch(eigen.values[k]);
    for (Index j = 0; j < size; ++j)
      stretched[k * stride + j] = factor * eigen.vectors[k * size + j];
  }
  std::vector<double> step(size * stride);
  cpu::multiply_add(eigen.vectors.data(), 1, size, stretched.data(), step.data(), size, size,
                    stride);
  if (!scaling.whitening.empty()) {
    std::vector<double> both(size * stride);
    cpu::multiply_add(scaling.whitening.data(), stride, 1, step.data(), both.data(), size, size,
                      stride);
    step = std::move(both);
  }
  scaling.whitening = std::move(step);
}

}  // namespace

void whiten_if_needed(Scaling& scaling, const std::shared_ptr<RowSource>& source,
                      const ColumnStats& stats, const TargetCoding& targets, bool intercept,
                      int threads) {
  std::vector<std::int32_t> columns = columns_to_whiten(stats, scaling);
  if (columns.empty() || !is_ill_conditioned(scaling, source, stats, targets, intercept)) return;
  scaling.whitened = std::move(columns);
  for (const std::int32_t j : scaling.whitened) {
    const Moments column = stats.of(j);
    if (intercept) scaling.centres[j] = column.mean;
    if (column.deviation() > 0) scaling.multipliers[j] = 1 / column.deviation();
  }
  // Uncentred columns with large offsets give one huge eigenvalue. A first round shrinks it.
  for (int rounds_left = 3;; --rounds_left) {
    const EigenSystem eigen = eigensystem(second_moments(scaling, *source, targets, threads).data(),
                                          std::ssize(scaling.whitened), scaling.whitening_stride());
    const bool last = eigen.values.back() <= largest_resolvable || rounds_left == 0;
    stretch_directions(scaling, eigen, [&](double variance) {
      if (last) return variance > least_variance ? 1 / std::sqrt(variance) : 0;
      return variance > largest_resolvable ? 1 / std::sqrt(variance) : 1;
    });
    if (last) return;
  }
}

}  // namespace descend
