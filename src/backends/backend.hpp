#pragma once

// All that reference, cpu and cuda implement: the passes over the rows, and the steps.
//
// Weights are laid out as in a Job. A pass works in double unless it says otherwise, and gives the
// same bits each time.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backends/column_stats.hpp"
#include "backends/evaluation.hpp"
#include "backends/row_scans.hpp"
#include "backends/scaling.hpp"
#include "data/row_source.hpp"
#include "descend/errors.hpp"
#include "math/job.hpp"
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
  Index runs = 1;  ///< So many like it will advance together.
};

/// One run's weights on a device. It trains on the LoadedRows that started it, which must outlive
/// it. Calls may return before the work is done; state() waits for it.
class Run {
 public:
  virtual ~Run() = default;

  virtual void advance(const StepRange& range) = 0;

  /// For a batch that is too large to load at once: adds the gradient of all the loaded rows to a
  /// sum. With the batch's last part it is given the step, and applies that sum.
  virtual void add_part(const std::optional<StepFactors>& step) = 0;

  virtual State state() = 0;

  /// For people to read.
  const std::string& kernel_name() const { return kernel_name_; }
  /// Differs between runs whose steps take other code or another launch shape.
  std::string launch_name() const { return kernel_name_ + " " + launch_shape_; }
  /// Whether it works out a range's steps in another way than one after another.
  bool regroups_steps() const { return regroups_steps_; }

 protected:
  std::string kernel_name_;
  std::string launch_shape_;
  bool regroups_steps_ = false;
};

struct RunSteps {
  Run* run = nullptr;
  StepRange range;
};

/// Scaled rows that a back end holds: all of a problem's, or one chunk after another.
class LoadedRows {
 public:
  virtual ~LoadedRows() = default;

  /// Takes other rows of the same form. Their memory must stay as it is while they are in use.
  virtual void replace(const Rows& rows) = 0;

  /// Adds the rows to `sums`, which began as Evaluation::zeros().
  virtual void evaluate(const Request& request, Evaluation& sums) = 0;

  /// Throws KernelRefused.
  virtual std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) = 0;

  /// Advances independent runs, side by side where the device can.
  virtual void advance_together(std::span<const RunSteps> work) {
    for (const auto& [run, range] : work) run->advance(range);
  }

  /// For rows from Backend::scale_and_keep: copies some to the host, until the next call.
  virtual Rows fetch(std::span<const Index> /*rows*/) { return {}; }
};

/// Takes the rows that a back end makes.
struct RowSink {
  /// Takes blocks that follow one another. Dense rows may come in any order, from several threads
  /// at once. Sparse ones come in order.
  std::function<void(Index first_row, std::span<const MatrixView> blocks)> write;
  /// All the rows before `end` have been written.
  std::function<void(Index end)> done_before;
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

/// What a solver must know of a device, to price its choices and to allow for its rounding.
struct Arithmetic {
  bool on_gpu = false;
  bool has_tensor_cores = false;  ///< It has a use for Request::coarse.
  bool has_slow_double = false;   ///< As on a consumer card.
  Index memory_bytes = 0;         ///< All of a GPU's.
};

struct DeviceTraits {
  DeviceName name;
  bool emulated = false;
  int calling_threads = 1;  ///< How many may make passes at the same time.
  Index runs_at_once = 1;   ///< How many keep the device busy in advance_together.
  /// Of the rows for a range of steps, where not all are loaded. A CPU trains on a chunk while it
  /// is still in cache. A GPU needs more to hide its launches.
  Index chunk_bytes = 1 << 20;
  /// Whether it takes Request::batch. Other back ends need a batch's rows gathered for them.
  bool sums_batches = false;
  Arithmetic arithmetic;
};

/// A device. It must outlive all that it returns.
class Backend : public VectorSpace {
 public:
  Backend(const DeviceTraits& traits, bool in_host_memory)
      : VectorSpace(in_host_memory), traits_(traits) {}

  const DeviceTraits& traits() const { return traits_; }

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
  virtual void scan(const RowSource& source, const RowScan& scan) = 0;
  /// rows × outputs
  virtual std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                                      int outputs) = 0;
  /// Writes the scaled features to the host, dense or sparse as `shape` is.
  virtual void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
                     const RowSink& sink) = 0;

  /// Scales rows into the device's own memory alone, and makes the count of values in `shape`
  /// exact. They must be within capacity(). Null if it has no memory of its own, or leaves them to
  /// the host.
  virtual std::unique_ptr<LoadedRows> scale_and_keep(const RowSource& /*source*/,
                                                     const Scaling& /*scaling*/,
                                                     RowShape& /*shape*/) {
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
  std::vector<Kernel> kernels_for(const RowShape& shape) const {
    if (in_host_memory() || shape.sparse) return {Kernel::automatic};
    return {Kernel::gemv, Kernel::fused, Kernel::scan, Kernel::warp};
  }

  /// Waits for the work queued so far, and reads the device's own clock, in seconds.
  virtual double clock() = 0;

  // A GPU's work is held against the reference before it is trusted. See check/self_check.hpp.

  bool is_checking() const { return checking_; }
  void set_checking(bool checking) { checking_ = checking; }

  /// True once for each kind of work, if checking is on.
  bool is_due_for_check(const std::string& work) {
    return checking_ && checked_.insert(work).second;
  }

 private:
  DeviceTraits traits_;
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
