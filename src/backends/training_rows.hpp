#pragma once

#include <memory>

#include "backends/scaled_rows.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// The scaled rows that solvers train on and are scored on. Each rank holds a share, and counts,
/// samples and sums are of all the rows. Every rank must make each call, and gets the same result.
class TrainingRows {
 public:
  /// As for ScaledRows, with this rank's share, which may be empty.
  TrainingRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
               const LossFunction& loss, Storage storage, Ranks ranks, Index sync_every = 1);
  /// A sample of so many of them, on the same back end.
  TrainingRows(const TrainingRows& all, Index count);
  /// Scaled rows of one process.
  TrainingRows(Backend& backend, HostRows rows, const LossFunction& loss);

  Backend& backend() const { return backend_; }
  const LossFunction& loss() const { return loss_; }
  const RowShape& shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  /// Of the first rank's device, so that all the ranks choose alike.
  const Arithmetic& arithmetic() const { return arithmetic_; }
  /// Zeros unless the rows are visited block by block.
  const BlockSizes& blocks() const { return blocks_; }

  const Ranks& ranks() const { return ranks_; }
  Share share() const { return {starts_[ranks_.rank()], own_ ? own_->rows() : 0, rows()}; }
  /// Those in this process. Null if it has none.
  ScaledRows* own() const { return own_.get(); }

  /// A copy, in host memory, of at most `count` rows from all over.
  HostRows sample(Index count) const;

  Evaluation evaluate(Request request) const;
  Totals totals(std::span<const double> weights) const {
    return evaluate_at(*this, Wanted::loss, weights).sums.totals;
  }

  /// The rows that a step rests on, where batches have so many. They are fewer if ranks step alone.
  Index rows_in_step(Index batch_size) const;
  /// Throws KernelRefused.
  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish);
  /// How many runs are worth advancing together.
  Index runs_at_once() const { return ranks_.are_several() ? 1 : own_->runs_at_once(); }
  void advance(std::span<const RunSteps> work);

 private:
  void agree_on_shape();
  HostRows own_part_of_sample(Index count) const;

  Backend& backend_;
  LossFunction loss_;
  Ranks ranks_;
  Index sync_every_;
  std::unique_ptr<ScaledRows> own_;
  RowShape shape_;
  Arithmetic arithmetic_;
  BlockSizes blocks_;
  std::vector<Index> starts_;  ///< Each rank's first row, and then the number of rows.
};

}  // namespace descend
