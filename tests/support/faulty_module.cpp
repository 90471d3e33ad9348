// A stand-in for the CUDA module that is wrong on purpose, as DESCEND_TEST_FAULT says: in one pass,
// or in the steps from the third epoch on, or throughout a shorter run.

#include <cmath>
#include <cstdlib>
#include <string_view>

#include "backends/cuda_module.hpp"
#include "backends/reference/reference.hpp"

namespace descend {
namespace {

bool has_fault(std::string_view name) { return name == std::getenv("DESCEND_TEST_FAULT"); }

/// 1, or slightly more if this is the fault.
double factor_for(std::string_view name) { return has_fault(name) ? 1.01 : 1; }

class FaultyRun final : public Run {
 public:
  explicit FaultyRun(std::unique_ptr<Run> right) : right_(std::move(right)) {
    kernel_name_ = "faulty";
  }

  void advance(const StepRange& range) override {
    right_->advance(range);
    wrong_ = range.end_step() > 2 * range.job.epoch_steps ||
             (range.job.schedule.total_steps <= 2 * range.job.epoch_steps);
  }
  void add_part(const std::optional<StepFactors>& step) override { right_->add_part(step); }

  State state() override {
    static int calls = 0;
    State state = right_->state();
    if (wrong_ && has_fault("one_weight")) state[0] += 0.002;
    if (wrong_ && has_fault("nan")) state[0] = std::nan("");
    if (wrong_ && has_fault("unrepeatable") && ++calls % 2 == 0)
      state[0] = std::nextafter(state[0], 9.0);
    return state;
  }

 private:
  std::unique_ptr<Run> right_;
  bool wrong_ = false;
};

class FaultyRows final : public LoadedRows {
 public:
  explicit FaultyRows(std::unique_ptr<LoadedRows> right) : right_(std::move(right)) {}

  void replace(const Rows& rows) override { right_->replace(rows); }
  void evaluate(const Request& request, Evaluation& sums) override {
    Request changed = request;
    if (request.each_row)
      changed.each_row = [&](const Vector& rows) {
        const Vector wrong = rows.copy();
        wrong.data()[0] *= factor_for("scored rows");
        request.each_row(wrong);
      };
    right_->evaluate(changed, sums);
    sums.sums.lengths.largest *= factor_for("squares");
    sums.sums.scores.error *= factor_for("scores");
    if (request.wanted == Wanted::gradient && has_fault("gradient"))
      sums.gradient.data()[0] = std::nan("");
    for (const Vector& block : sums.blocks) block.data()[block.size() - 1] *= factor_for("Hessian");
  }
  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override {
    return std::make_unique<FaultyRun>(right_->start(job, state, wish));
  }

 private:
  std::unique_ptr<LoadedRows> right_;
};

class FaultyBackend final : public Backend {
 public:
  FaultyBackend() : Backend({{DeviceName::Kind::cuda}}, true) {}

  std::shared_ptr<double[]> allocate(Index size) override { return right_->allocate(size); }
  void run(const ops::Any& op, Layout layout, double* sums) override {
    right_->run(op, layout, sums);
    if (sums != nullptr) sums[0] *= factor_for("vectors");
    if (const auto* solved = std::get_if<ops::SolveCholesky>(&op))
      solved->x[0] *= factor_for("preconditioner");
  }
  void add_column_stats(const RowSource& source, ColumnStats& stats) override {
    right_->add_column_stats(source, stats);
    stats.stored[0].squared_deviations *= factor_for("column statistics");
  }
  Products products(const RowSource& source, const Scaling& scaling) override {
    Products products = right_->products(source, scaling);
    products.sums(0, 0) *= factor_for("second moments");
    return products;
  }
  std::uint64_t hash(const RowSource& source) override {
    return right_->hash(source) + has_fault("hash");
  }
  void scan(const RowSource& source, const RowScan& scan) override { scan_on_host(source, scan); }
  std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                              int outputs) override {
    std::vector<double> predictions = right_->predict(source, weights, outputs);
    predictions.back() *= factor_for("predictions");
    return predictions;
  }
  void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
             const RowSink& sink) override {
    Scaling used = scaling;
    if (!used.identity()) used.multipliers[0] *= factor_for("scaled copy");
    right_->scale(source, used, shape, sink);
  }
  std::unique_ptr<LoadedRows> load(const Rows& rows) override {
    return std::make_unique<FaultyRows>(right_->load(rows));
  }
  double clock() override { return right_->clock(); }

 private:
  std::unique_ptr<Backend> right_ = reference::open_backend();
};

}  // namespace
}  // namespace descend

extern "C" const descend::CudaModule* descend_cuda_module() {
  using namespace descend;
  static const CudaModule module{
      DESCEND_VERSION, [] { return std::vector<GpuInfo>{{"faulty"}}; },
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the module's interface says so.
      [](int, std::unique_ptr<Backend>, KernelChooser) -> std::unique_ptr<Backend> {
        return std::make_unique<FaultyBackend>();
      },
      nullptr, nullptr, [](int) {}};
  return &module;
}
