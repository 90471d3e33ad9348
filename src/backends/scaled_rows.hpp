#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "backends/backend.hpp"
#include "backends/block_stream.hpp"
#include "backends/host_rows.hpp"

namespace descend {

class CheckSample;

/// How scaled rows are to be kept.
struct Storage {
  Precision precision = Precision::f32;
  /// The budget for data. Rows that would fill too much of it, and do not fit on a GPU, go to disk.
  std::optional<Index> memory;
  /// If set, the rows are visited in blocks of these sizes, whether or not they are on disk.
  BlockSizes blocks;
  /// So many other rows like these have the first claim to the device's memory.
  Index rows_to_come = 0;
  bool on_host = false;      ///< The host keeps them even if a device could.
  Index solver_vectors = 0;  ///< So many copies of the weights also have a claim to its memory.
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
class ScaledRows {
 public:
  /// The source's labels must be coded already. If no one else holds it, its memory may go.
  ScaledRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
             const LossFunction& loss, const Storage& storage);

  /// The very same numbers, for another back end. `other` must outlive it.
  ScaledRows(Backend& backend, const ScaledRows& other);

  /// Rows that are scaled already.
  ScaledRows(Backend& backend, HostRows rows, const LossFunction& loss);

  /// The blocks that the first constructor would visit such rows in.
  static BlockSizes blocks_for(const Backend& backend, const RowSource& source,
                               const Scaling& scaling, const LossFunction& loss,
                               const Storage& storage);

  Backend& backend() const { return backend_; }
  const LossFunction& loss() const { return loss_; }
  const RowShape& shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  /// Zeros unless the rows are visited block by block.
  const BlockSizes& blocks() const { return blocks_; }
  /// Spent on giving the back end rows that were scaled on the host.
  double seconds_loading() const { return seconds_loading_; }

  /// None unless they are all in the host's memory, and are not visited in blocks.
  std::optional<Rows> in_memory() const {
    return host_ && !host_->on_disk() && all_loaded() ? std::optional(host_->view()) : std::nullopt;
  }

  /// Copies, in host memory: of at most `count` rows from all over, or of those listed.
  HostRows sample(Index count) const;
  HostRows copy_of(std::span<const Index> listed) const;

  /// Throws InputError, naming the place, if a value is not finite.
  void require_finite() const;

  /// The request's `first_row` is the number that the first of these rows has.
  Evaluation evaluate(Request request) const;

  /// Throws KernelRefused.
  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish);
  /// How many runs are worth advancing together.
  Index runs_at_once() const;
  void advance(std::span<const RunSteps> work);
  void advance(Run& run, const StepRange& range);

  /// Adds the gradient of all the rows that a range visits. The host must have the rows.
  void add_gradient_of(const StepRange& visits, std::span<const double> weights,
                       std::span<double> sum);

  /// Calls `visit` with host copies of the rows that a range visits, in order, some at a time. It
  /// is only for rows that the host has, as those made by the second constructor are.
  void for_each_visited(const StepRange& range, const std::function<void(const Rows&)>& visit);

 private:
  bool all_loaded() const { return chunk_rows_ == 0; }
  void scale(std::shared_ptr<RowSource> source, const Scaling& scaling, const Storage& storage);
  void load_host_rows(Index others);
  Index rows_in_chunk(Index bytes) const;
  Rows gather(const StepRange& range, Index position, Index count);
  void take_large_step(Run& run, const StepRange& step);
  /// Calls `visit(first_row, rows)` with all the rows, in order, in host memory.
  template <class Visit>
  void for_each_piece(Index least_bytes, Visit visit) const;
  /// Gives `loaded` these rows, in place of any that it has.
  LoadedRows& reload(std::unique_ptr<LoadedRows>& loaded, const Rows& rows) const;

  Backend& backend_;
  LossFunction loss_;
  RowShape shape_;
  BlockSizes blocks_;
  std::shared_ptr<const HostRows> host_;  ///< Null if the rows are kept on the device alone.
  Index chunk_rows_ = 0;
  double seconds_loading_ = 0;
  HostRows chunk_;
  std::optional<BlockStream> stream_;
  std::unique_ptr<LoadedRows> loaded_;
  std::unique_ptr<LoadedRows> batch_;
  mutable std::shared_ptr<CheckSample> check_sample_;
};

}  // namespace descend
