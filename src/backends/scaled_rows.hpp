#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "backends/training_rows.hpp"

namespace descend {

class CheckSample;

/// How scaled rows are to be kept.
struct Storage {
  Precision precision = Precision::f32;
  /// The budget for data. Rows that would fill too much of it on the host go to disk.
  std::optional<Index> memory;
  /// If set, the rows are visited in blocks of these sizes, whether or not they are on disk.
  BlockSizes blocks;
  /// So many other rows like these have the first claim to the device's memory.
  Index rows_to_come = 0;
  bool on_host = false;  ///< The host keeps them even if a device could.
};

/// Whether such rows would fill too much of a memory budget. The rest is for what a run keeps
/// beside them.
inline bool is_over_budget(const RowShape& shape, Index memory) {
  return shape.rows * shape.bytes_per_row() > memory / 4 * 3;
}

/// One process's rows, with the back end that works on them. They are loaded there once if they
/// fit. Otherwise they stay on the host or on disk and go a chunk at a time, and
/// this class adds up the chunks' sums. Its callers see no difference.
///
/// It has a GPU's kernels checked before their first use, so any call may throw WrongResult.
class ScaledRows final : public TrainingRows {
 public:
  /// The source's labels must be coded already. If no one else holds it, its memory may go.
  ScaledRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
             const LossFunction& loss, const Storage& storage);

  /// The very same numbers, for another back end. `other` must outlive it.
  ScaledRows(Backend& backend, const ScaledRows& other);

  /// Rows that are scaled already.
  ScaledRows(Backend& backend, HostRows rows, const LossFunction& loss);

  /// The blocks that the first constructor would visit such rows in.
  static BlockSizes blocks_for(const RowSource& source, const Scaling& scaling,
                               const Storage& storage);

  Backend& backend() const override { return backend_; }
  const LossFunction& loss() const override { return loss_; }
  const RowShape& shape() const override { return shape_; }
  const BlockSizes& blocks() const override { return blocks_; }
  ScaledRows* own() override { return this; }
  const ScaledRows* own() const override { return this; }
  /// Spent on giving the back end rows that were scaled on the host.
  double seconds_loading() const { return seconds_loading_; }

  HostRows sample(Index count) const override;
  std::unique_ptr<TrainingRows> loaded_sample(Index count) const override;
  /// In host memory.
  HostRows copy_of(std::span<const Index> listed) const;

  /// Throws InputError, naming the place, if a value is not finite.
  void require_finite() const;

  RowSquares squares(bool intercept, double heavy) const override;
  Totals totals(std::span<const double> weights) const override;
  ScoreSums scores(std::span<const double> weights,
                   std::span<const double> class_weights) const override;
  LossAndGradient gradient(std::span<const double> weights) const override {
    return gradient(loss_, weights);
  }
  LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) const;
  /// The request's `first_row` is the number that the first of these rows has.
  Slope slope(SlopeRequest request) const override;
  /// Visits the rows in order. The weights are one output's, or none.
  void for_each_scored(std::span<const double> weights,
                       const std::function<void(const ScoredRow&)>& visit) const;

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override;
  Index runs_at_once() const override;
  void advance(std::span<const RunSteps> work) override;
  void advance(Run& run, const StepRange& range);

  /// As in LoadedRows, on any back end. The host must have the rows.
  void add_gradient_of(const StepRange& visits, std::span<const double> weights,
                       std::span<double> sum);

  /// Calls `visit` with host copies of the rows that a range visits, in order, some at a time. It
  /// is only for rows that the host has, as those made by the second constructor are.
  void for_each_visited(const StepRange& range, const std::function<void(const Rows&)>& visit);

 private:
  bool all_loaded() const { return chunk_rows_ == 0; }
  bool fits_on_device(Index others) const;
  void scale(std::shared_ptr<RowSource> source, const Scaling& scaling, const Storage& storage);
  void load_host_rows(Index others);
  Index rows_in_chunk(Index bytes) const;
  Rows gather(const StepRange& range, Index position, Index count);
  void check_gradient() const;
  void take_large_step(Run& run, const StepRange& step);
  /// Calls `visit(first_row, rows)` with all the rows, in order, in host memory.
  template <class Visit>
  void for_each_piece(Index least_bytes, Visit visit) const;
  /// Calls `visit(loaded rows, first_row, count)` likewise.
  template <class Visit>
  void for_each_chunk(Index least_bytes, Visit visit) const;
  template <class Pass>
  auto sum_over_chunks(Pass pass) const;
  /// The same, with the number of each chunk's first row. The chunks are at least so large.
  template <class Pass>
  auto sum_over_numbered_chunks(Index least_bytes, Pass pass) const;

  Backend& backend_;
  LossFunction loss_;
  RowShape shape_;
  BlockSizes blocks_;
  std::shared_ptr<const HostRows> host_;  ///< Null if the rows are kept on the device alone.
  KeptRows* kept_ = nullptr;              ///< `loaded_`, if they are.
  Index chunk_rows_ = 0;
  double seconds_loading_ = 0;
  HostRows chunk_;
  std::optional<BlockStream> stream_;
  std::unique_ptr<LoadedRows> loaded_;
  std::unique_ptr<LoadedRows> batch_;
  mutable std::shared_ptr<CheckSample> check_sample_;
};

}  // namespace descend
