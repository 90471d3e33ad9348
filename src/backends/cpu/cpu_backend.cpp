#include "backends/cpu/cpu_backend.hpp"

#include <optional>

#include "backends/cpu/passes.hpp"
#include "backends/cpu/steps/batch_steps.hpp"
#include "backends/cpu/steps/deferred_steps.hpp"
#include "backends/host_vectors.hpp"
#include "base/clock.hpp"
#include "base/huge_pages.hpp"
#include "base/parallel.hpp"

namespace descend::cpu {
namespace {

template <class T>
class CpuRun final : public Run {
 public:
  CpuRun(const StepRows<T>& data, const Job& job, const State& state)
      : data_(data),
        job_(job),
        state_(copy_on_huge_pages(state)),
        deferred_(deferred_steps_for(data, job)) {
    kernel_name_ = data.rows.sparse() ? "sparse" : "simd";
  }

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
          [&](const Index* rows, Index end) { deferred_->take(range.job, rows, at, end, state_); },
          deferred_->steps_at_once);
      open_ = at.step != settle_step;
      if (!open_) deferred_->settle(state_);
    }
  }

  void add_part(const std::optional<StepFactors>& step) override {
    batch_steps().accumulate(StepRange::of_one_batch(job_, data_.rows.rows), 0, data_.rows.rows);
    if (step) batch_steps().apply(*step);
  }

  State state() override {
    State state = state_;
    if (open_) deferred_->settle(state);
    return state;
  }

 private:
  BatchSteps<T>& batch_steps() {
    if (!batch_steps_) batch_steps_.emplace(data_, job_, state_);
    return *batch_steps_;
  }

  const StepRows<T>& data_;
  Job job_;
  State state_;
  std::unique_ptr<DeferredSteps> deferred_;
  bool open_ = false;
  RowWindow window_;
  std::optional<BatchSteps<T>> batch_steps_;
};

template <class T>
class CpuRows final : public LoadedRows {
 public:
  CpuRows(VectorSpace& space, const Rows& rows, int threads) : space_(space) {
    data_.threads = threads;
    replace(rows);
  }

  void replace(const Rows& rows) override {
    data_.rows = rows;
    if (!rows.sparse()) data_.dense = DenseRows<T>::of(rows, data_.last_rows);
  }

  void evaluate(const Request& request, Evaluation& sums) override {
    if (request.batch == nullptr)
      return cpu::evaluate(space_, data_.rows, request, data_.threads, sums);
    add_batch(*request.batch, host_span(request.weights), host_span(sums.gradient));
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish /*wish*/) override {
    return std::make_unique<CpuRun<T>>(data_, job, state);
  }

  void advance_together(std::span<const RunSteps> work) override {
    parallel_for(std::ssize(work), data_.threads,
                 [&](Index at, int) { work[at].run->advance(work[at].range); });
  }

 private:
  /// By the kernel of a step, in the rows' precision.
  void add_batch(const StepRange& range, std::span<const double> weights, std::span<double> sum) {
    const Index position = range.first_position();
    const Index count = range.end_position() - position;
    if (!summer_ || !summer_->has_loss(range.job.loss)) {
      summed_at_.assign(weights.begin(), weights.end());
      Job job = range.job;
      job.batching.batch_size = count;
      summer_.emplace(data_, job, summed_at_);
    }
    summer_->set_weights(weights);
    summer_->accumulate(range, position, count);
    summer_->move_sums_to(sum);
  }

  VectorSpace& space_;
  StepRows<T> data_;
  State summed_at_;
  std::optional<BatchSteps<T>> summer_;
};

class CpuBackend final : public Backend {
 public:
  static constexpr Index runs_per_thread = 8;

  explicit CpuBackend(int threads)
      : Backend({.name = {DeviceName::Kind::cpu},
                 .calling_threads = threads,
                 .runs_at_once = runs_per_thread * threads,
                 .sums_batches = true},
                true),
        threads_(threads) {}

  std::shared_ptr<double[]> allocate(Index size) override { return allocate_on_host(size); }
  void run(const ops::Any& op, Layout layout, double* sums) override {
    run_on_host(op, layout, sums);
  }

  void add_column_stats(const RowSource& source, ColumnStats& stats) override {
    cpu::add_column_stats(source, stats, threads_);
  }

  Products products(const RowSource& source, const Scaling& scaling) override {
    return cpu::products(source, scaling, threads_);
  }

  std::uint64_t hash(const RowSource& source) override { return cpu::hash(source, threads_); }

  void scan(const RowSource& source, const RowScan& scan) override { scan_on_host(source, scan); }

  std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                              int outputs) override {
    return cpu::predict(source, weights, outputs, threads_);
  }

  void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
             const RowSink& sink) override {
    cpu::scale(source, scaling, shape, sink, threads_);
  }

  std::unique_ptr<LoadedRows> load(const Rows& rows) override {
    return with_precision(rows.precision, [&]<class T>(T) -> std::unique_ptr<LoadedRows> {
      return std::make_unique<CpuRows<T>>(*this, rows, threads_);
    });
  }

  double clock() override { return host_clock(); }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(int threads) { return std::make_unique<CpuBackend>(threads); }

}  // namespace descend::cpu
