#pragma once

// All that reference, cpu and cuda implement: the passes over the rows, and the steps.
//
// Arguments and results are in host memory, and weights are laid out as in a Job. A pass works in
// double unless it says otherwise, is done when it returns, and gives the same bits each time.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/column_stats.hpp"
#include "backends/scaling.hpp"
#include "backends/slope.hpp"
#include "data/row_source.hpp"
#include "descend/errors.hpp"
#include "math/job.hpp"
#include "math/sums.hpp"
#include "options/device_name.hpp"

namespace descend {

/// A run's numbers, the same on every back end: the slots of its UpdateRule, one after another.
using State = std::vector<double>;

/// The kernel that was asked for cannot take the job.
class KernelRefused : public InputError {
 public:
  using InputError::InputError;
};

struct KernelWish {
  Kernel kernel = Kernel::automatic;
  bool among_others = false;  ///< The run will advance together with other runs.
};

/// One run's weights on a device. It trains on the LoadedRows that started it, which must outlive
/// it. Calls may return before the work is done; state() waits for it.
class Run {
 public:
  virtual ~Run() = default;

  virtual void advance(const StepRange& range) = 0;

  /// The two halves of a step, for a batch that is too large to load at once: add the gradient of
  /// all the loaded rows to a sum, and then apply that sum.
  virtual void accumulate() = 0;
  virtual void apply(const StepFactors& step) = 0;

  virtual State state() = 0;

  /// For people to read.
  virtual std::string kernel_name() const = 0;
  /// Whether it works out a range's steps in another way than one after another.
  virtual bool regroups_steps() const { return false; }
};

struct RunSteps {
  Run* run = nullptr;
  StepRange range;
};

struct RowSquares {
  std::vector<double> by_column;  ///< Σ s x², where s is a row's weight.
  double nonzeros = 0;
  RowLengths lengths;

  void add(const RowSquares& other) {
    by_column.resize(std::max(by_column.size(), other.by_column.size()));
    for (std::size_t j = 0; j < other.by_column.size(); ++j) by_column[j] += other.by_column[j];
    nonzeros += other.nonzeros;
    lengths.add(other.lengths);
  }
};

struct LossAndGradient {
  DerivativeSums sums;
  std::vector<double> gradient;  ///< Of sums.totals.loss: a sum over rows, with no penalty.

  void add(const LossAndGradient& other) {
    sums.add(other.sums);
    gradient.resize(std::max(gradient.size(), other.gradient.size()));
    for (std::size_t at = 0; at < other.gradient.size(); ++at) gradient[at] += other.gradient[at];
  }
};

/// Scaled rows that a back end holds: all of a problem's, or one chunk after another.
class LoadedRows {
 public:
  virtual ~LoadedRows() = default;

  /// Takes other rows of the same form. Their memory must stay as it is while they are in use.
  virtual void replace(const Rows& rows) = 0;

  /// See RowPass for the arguments.
  virtual RowSquares squares(bool intercept, double heavy) = 0;
  virtual Totals totals(const LossFunction& loss, std::span<const double> weights) = 0;
  virtual ScoreSums scores(const LossFunction& loss, std::span<const double> weights,
                           std::span<const double> class_weights) = 0;
  /// The gradient may be summed in the rows' precision, as a step's is.
  virtual LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) = 0;
  virtual Slope slope(const SlopeRequest& request) = 0;

  /// Throws KernelRefused.
  virtual std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) = 0;

  /// Advances independent runs, side by side where the device can.
  virtual void advance_together(std::span<const RunSteps> work) {
    for (const auto& [run, range] : work) run->advance(range);
  }
};

/// Takes the rows that a back end makes.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Dense blocks may come in any order, from several threads at once. Sparse ones come in order.
  virtual void write(Index first_row, const MatrixView& block) = 0;
  /// All the rows before `end` have been written.
  virtual void done_before(Index /*end*/) {}
};

/// Dense rows that were scaled in a device's own memory. The host has no copy.
class KeptRows : public LoadedRows {
 public:
  /// Copies some to the host. The view holds until the next call.
  virtual Rows fetch(std::span<const Index> rows) = 0;
};

/// Of z, a row's whitened columns, and s, its weight.
struct Products {
  Matrix sums;             ///< Σ s z zᵀ. Only the lower triangle need be set.
  double largest_row = 0;  ///< Of s |z|².

  void add(const Products& other) {
    sums.add(other.sums);
    largest_row = std::max(largest_row, other.largest_row);
  }
};

struct DeviceTraits {
  DeviceName name;
  bool emulated = false;
  int calling_threads = 1;  ///< How many may make passes at the same time.
  Index runs_at_once = 1;   ///< How many keep the device busy in advance_together.
  /// Of the rows for a range of steps, where not all are loaded. A CPU trains on a chunk while it
  /// is still in cache. A GPU needs more to hide its launches.
  Index chunk_bytes = 1 << 20;
};

/// A device. It must outlive all that it returns.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DeviceTraits traits() const = 0;

  // Passes over raw rows, in the user's units. They take any source, of any size.

  /// The same rows with a copy on the device, which spares each pass reading them from the host. If
  /// there is no room for them and their `scaled` copy, or no gain, it returns `source`.
  virtual std::shared_ptr<RowSource> upload(std::shared_ptr<RowSource> source,
                                            const RowShape& /*scaled*/, int /*outputs*/) {
    return source;
  }

  /// Leaves out rows of weight 0.
  virtual void add_column_stats(const RowSource& source, ColumnStats& stats) = 0;
  virtual Products products(const RowSource& source, const Scaling& scaling) = 0;
  /// The sum of hash_cell() over the features.
  virtual std::uint64_t hash(const RowSource& source) = 0;
  /// rows × outputs
  virtual std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                                      int outputs) = 0;
  /// Writes the scaled features to the host, dense or sparse as `shape` is.
  virtual void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
                     RowSink& sink) = 0;

  /// Scales rows into the device's own memory. They must be within capacity(). Null if it has no
  /// memory of its own, or leaves such rows to the host.
  virtual std::unique_ptr<KeptRows> scale_and_keep(const RowSource& /*source*/,
                                                   const Scaling& /*scaling*/,
                                                   const RowShape& /*shape*/) {
    return nullptr;
  }

  // Scaled rows.

  /// How many rows like these there is now room to load, besides the needs of a run.
  virtual Index capacity(const RowShape& /*like*/, int /*outputs*/) const {
    return std::numeric_limits<Index>::max();
  }

  /// Their memory must stay as it is while they are in use.
  virtual std::unique_ptr<LoadedRows> load(const Rows& rows) = 0;

  /// The kernels that there are for such rows.
  virtual std::vector<Kernel> kernels_for(const RowShape& /*shape*/) const {
    return {Kernel::automatic};
  }

  /// Waits for the work queued so far, and reads the device's own clock, in seconds.
  virtual double clock() = 0;
};

}  // namespace descend
