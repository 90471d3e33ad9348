#include "backends/cpu/cpu_backend.hpp"

#include <optional>

#include "backends/cpu/batch_steps.hpp"
#include "backends/cpu/deferred_steps.hpp"
#include "backends/cpu/linear_algebra.hpp"
#include "base/clock.hpp"
#include "base/parallel.hpp"

namespace descend::cpu {
namespace {

template <class T>
class CpuRun final : public Run {
 public:
  CpuRun(const LoadedRows<T>& data, const Job& job, State state)
      : data_(data),
        job_(job),
        state_(std::move(state)),
        deferred_(deferred_steps_for(data, job)) {}

  /// Deferred steps settle where the job says, not where ranges end, so the bits do not depend on
  /// how a run is cut into ranges.
  void advance(const StepRange& range) override {
    if (!deferred_) return batch_steps().advance(range);
    deferred_->l1_total = range.l1_total;
    StepCursor at(job_.batching, range.first_step);
    while (at.step < range.end_step()) {
      if (!open_) deferred_->open(state_);
      const Index settle_step = job_.next_settle_after(at.step);
      window_.for_steps(
          range, at, std::min(settle_step, range.end_step()),
          [&](const Index* rows, Index end) { deferred_->take(range.job, rows, at, end, state_); });
      open_ = at.step != settle_step;
      if (!open_) deferred_->settle(state_);
    }
  }

  void accumulate() override {
    batch_steps().accumulate(StepRange::of_one_batch(job_, data_.rows.rows), 0, data_.rows.rows);
  }

  void apply(const StepFactors& step) override { batch_steps().apply(step); }

  State state() override {
    State state = state_;
    if (open_) deferred_->settle(state);
    return state;
  }

  std::string kernel() const override { return data_.rows.sparse() ? "sparse" : "simd"; }

 private:
  BatchSteps<T>& batch_steps() {
    if (!batch_steps_) batch_steps_.emplace(data_, job_, state_);
    return *batch_steps_;
  }

  const LoadedRows<T>& data_;
  Job job_;
  State state_;
  std::unique_ptr<DeferredSteps> deferred_;
  bool open_ = false;
  RowWindow window_;
  std::optional<BatchSteps<T>> batch_steps_;
};

template <class T>
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) { data_.threads = threads; }

  std::string device() const override { return "cpu"; }

  void load(const Rows& rows) override {
    data_.rows = rows;
    if (!rows.sparse()) data_.dense = DenseRows<T>::of(rows, data_.last_rows);
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, Kernel /*kernel*/) override {
    return std::make_unique<CpuRun<T>>(data_, job, state);
  }

  void advance_together(std::span<const RunSteps> work) override {
    parallel_for(std::ssize(work), data_.threads,
                 [&](Index at, int) { work[at].run->advance(work[at].range); });
  }

  Totals evaluate(const LossFunction& loss, std::span<const double> weights) override {
    return cpu::evaluate(data_.rows, loss, weights, data_.threads);
  }

  double clock() override { return host_clock(); }

 private:
  LoadedRows<T> data_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(Precision precision, int threads) {
  return with_precision(precision, [&]<class T>(T) -> std::unique_ptr<Backend> {
    return std::make_unique<CpuBackend<T>>(threads);
  });
}

}  // namespace descend::cpu
