#pragma once

// All that reference, cpu and cuda implement: the passes over the rows, and the steps.
//
// Arguments and results are in host memory, and weights are laid out as in a Job. A pass works in
// double unless it says otherwise, is done when it returns, and gives the same bits each time.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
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

/// The device ran, and its result differs from the reference's.
class WrongResult : public DeviceError {
 public:
  explicit WrongResult(const std::string& finding)
      : DeviceError(finding + ". Use --device cpu, and see descend verify --device cuda."),
        finding_size_(finding.size()) {}

  /// Without the way out.
  std::string finding() const { return std::string(what()).substr(0, finding_size_); }

 private:
  std::size_t finding_size_;
};

struct KernelWish {
  Kernel kernel = Kernel::automatic;
  Index runs = 1;  ///< So many like it will advance together.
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
  /// Differs between runs whose steps take other code or another launch shape.
  virtual std::string launch_name() const { return kernel_name(); }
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
  /// Fills `scored` with the rows from `first` on. The weights are one output's, or none.
  virtual void score_each(std::span<const double> weights, Index first,
                          std::span<ScoredRow> scored) = 0;
  /// The gradient may be summed in the rows' precision, as a step's is.
  virtual LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) = 0;
  virtual Slope slope(const SlopeRequest& request) = 0;

  /// Throws KernelRefused.
  virtual std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) = 0;

  /// Adds the gradient of a range's loss over all the rows that it visits, as a step would sum it.
  /// False if the back end can do that only for rows that have been gathered.
  virtual bool add_gradient_of(const StepRange& /*visits*/, std::span<const double> /*weights*/,
                               std::span<double> /*sum*/) {
    return false;
  }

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
  /// Sparse blocks that follow one another. It may write them on several threads.
  virtual void write_all(Index first_row, std::span<const RowBlock> blocks, int /*threads*/) {
    for (const RowBlock& block : blocks)
      write(std::exchange(first_row, first_row + block.rows), block.view());
  }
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

  /// The bytes a second that its memory moves, measured on about so many.
  virtual double measure_bandwidth(Index /*bytes*/) { return 0; }

  // A GPU's work is held against the reference before it is trusted. See check/self_check.hpp.

  bool is_checking() const { return checking_; }
  void set_checking(bool checking) { checking_ = checking; }

  /// True once for each kind of work, if checking is on.
  bool is_due_for_check(const std::string& work) {
    return checking_ && checked_.insert(work).second;
  }

 private:
  bool checking_ = false;
  std::set<std::string> checked_;
};

/// For work that is itself a check.
class PausedChecks {
 public:
  explicit PausedChecks(Backend& backend) : backend_(backend), before_(backend.is_checking()) {
    backend.set_checking(false);
  }
  PausedChecks(const PausedChecks&) = delete;
  PausedChecks& operator=(const PausedChecks&) = delete;
  ~PausedChecks() { backend_.set_checking(before_); }

 private:
  Backend& backend_;
  bool before_;
};

}  // namespace descend
