#pragma once

#include <functional>
#include <memory>

#include "backends/backend.hpp"
#include "backends/block_stream.hpp"
#include "backends/host_rows.hpp"
#include "ranks/ranks.hpp"

namespace descend {

class ScaledRows;

/// The scaled rows that runs train on and are scored on. ScaledRows holds them in one process, and
/// SharedRows over several ranks. Counts, samples and sums are of all the rows.
class TrainingRows {
 public:
  virtual ~TrainingRows() = default;

  virtual Backend& backend() const = 0;
  virtual const LossFunction& loss() const = 0;
  virtual const RowShape& shape() const = 0;
  Index rows() const { return shape().rows; }
  /// Zeros unless the rows are visited block by block.
  virtual const BlockSizes& blocks() const = 0;

  virtual Ranks ranks() const { return {}; }
  virtual Share share() const { return {0, rows(), rows()}; }
  /// Those in this process. Null if it has none.
  virtual ScaledRows* own() = 0;
  virtual const ScaledRows* own() const = 0;

  /// A copy, in host memory, of at most `count` rows from all over.
  virtual HostRows sample(Index count) const = 0;
  /// The same rows, on the same back end.
  virtual std::unique_ptr<TrainingRows> loaded_sample(Index count) const = 0;

  // Passes, as in LoadedRows.
  virtual RowSquares squares(bool intercept, double heavy) const = 0;
  virtual Totals totals(std::span<const double> weights) const = 0;
  virtual ScoreSums scores(std::span<const double> weights,
                           std::span<const double> class_weights) const = 0;
  virtual LossAndGradient gradient(std::span<const double> weights) const = 0;
  virtual Slope slope(SlopeRequest request) const = 0;

  /// The rows that a step rests on, where batches have so many. They are fewer if ranks step alone.
  virtual Index rows_in_step(Index batch_size) const { return batch_size; }
  /// Throws KernelRefused.
  virtual std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) = 0;
  /// How many runs are worth advancing together.
  virtual Index runs_at_once() const { return 1; }
  virtual void advance(std::span<const RunSteps> work) = 0;
};

}  // namespace descend
