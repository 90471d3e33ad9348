#pragma once

#include <memory>

#include "backends/scaled_rows.hpp"

namespace descend {

/// Rows of which each rank holds a share. Every rank must make each call, and gets the same result.
class SharedRows final : public TrainingRows {
 public:
  /// As for ScaledRows, with this rank's share, which may be empty.
  SharedRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
             const LossFunction& loss, Storage storage, Ranks ranks, Index sync_every);
  /// A sample of so many of them.
  SharedRows(const SharedRows& all, Index count);

  Backend& backend() const override { return backend_; }
  const LossFunction& loss() const override { return loss_; }
  const RowShape& shape() const override { return shape_; }
  const BlockSizes& blocks() const override { return blocks_; }
  Ranks ranks() const override { return ranks_; }
  Share share() const override;
  ScaledRows* own() override { return own_.get(); }
  const ScaledRows* own() const override { return own_.get(); }

  HostRows sample(Index count) const override;
  std::unique_ptr<TrainingRows> loaded_sample(Index count) const override;

  RowSquares squares(bool intercept, double heavy) const override;
  Totals totals(std::span<const double> weights) const override;
  ScoreSums scores(std::span<const double> weights,
                   std::span<const double> class_weights) const override;
  LossAndGradient gradient(std::span<const double> weights) const override;
  Slope slope(SlopeRequest request) const override;

  Index rows_in_step(Index batch_size) const override;
  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override;
  void advance(std::span<const RunSteps> work) override;

 private:
  void agree_on_shape();
  HostRows own_part_of_sample(Index count) const;

  Backend& backend_;
  LossFunction loss_;
  Ranks ranks_;
  Index sync_every_;
  std::unique_ptr<ScaledRows> own_;
  RowShape shape_;
  BlockSizes blocks_;
  std::vector<Index> starts_;  ///< Each rank's first row, and then the number of rows.
};

}  // namespace descend
