#pragma once

#include <cmath>
#include <vector>

#include "data/table/piece.hpp"

namespace descend {

/// The sum, count and ends of each slot's numbers.
class NumberTotals {
 public:
  explicit NumberTotals(Index slots = 0)
      : sums_(slots), counts_(slots), least_(slots, HUGE_VAL), most_(slots, -HUGE_VAL) {}

  void measure(const TablePiece& piece) {
    const RowBlock& block = piece.block;
    *this = NumberTotals(block.features + piece.targets);
    const Index targets = piece.labels.targets.empty() ? 0 : piece.targets;
    for (Index row = 0; row < block.rows; ++row) {
      const double* values = block.values.data() + row * block.features;
#pragma omp simd
      for (Index j = 0; j < block.features; ++j) add(j, values[j]);
      for (Index t = 0; t < targets; ++t)
        add(block.features + t, piece.labels.targets[row * targets + t]);
    }
  }

  void merge(const NumberTotals& other) {
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      sums_[j] += other.sums_[j];
      counts_[j] += other.counts_[j];
      least_[j] = std::min(least_[j], other.least_[j]);
      most_[j] = std::max(most_[j], other.most_[j]);
    }
  }

  Index count(Index slot) const { return static_cast<Index>(counts_[slot]); }
  double mean(Index slot) const {
    return count(slot) > 0 ? sums_[slot] / counts_[slot] / scale : 0;
  }

  ValueRange range(Index slot) const {
    return {{counts_[slot], mean(slot)}, least_[slot], most_[slot]};
  }

  void serialize(auto& archive) { archive(sums_, counts_, least_, most_); }

  bool is_sum_of_others(Index slot, double value) const {
    return is_half_of(mean(slot) * counts_[slot], value);
  }
  static bool is_half_of(double sum, double value) {
    return std::abs(value) > 1 && std::abs(sum - 2 * value) < 1e-6 * std::abs(value);
  }

 private:
  static constexpr double scale = 0x1p-40;  // Exact, and keeps sums of huge numbers finite.

  void add(Index slot, double value) {
    sums_[slot] += std::isnan(value) ? 0 : value * scale;
    counts_[slot] += std::isnan(value) ? 0.0 : 1.0;
    least_[slot] = value < least_[slot] ? value : least_[slot];
    most_[slot] = value > most_[slot] ? value : most_[slot];
  }

  std::vector<double> sums_;
  std::vector<double> counts_;
  std::vector<double> least_;
  std::vector<double> most_;
};

}  // namespace descend
