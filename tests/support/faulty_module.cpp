// A stand-in for the CUDA module that is wrong on purpose, as DESCEND_TEST_FAULT says, from the
// third epoch on, or throughout a shorter run.

#include <cmath>
#include <cstdlib>

#include "backends/reference/reference.hpp"

namespace descend {
namespace {

class FaultyRun final : public Run {
 public:
  explicit FaultyRun(std::unique_ptr<Run> right) : right_(std::move(right)) {}

  void advance(const StepRange& range) override {
    right_->advance(range);
    wrong_ = range.end_step() > 2 * range.job.epoch_steps ||
             (range.job.schedule.total_steps <= 2 * range.job.epoch_steps);
  }
  void accumulate() override { right_->accumulate(); }
  void apply(const StepFactors& step) override { right_->apply(step); }
  std::string kernel() const override { return "faulty"; }

  State state() override {
    static int calls = 0;
    State state = right_->state();
    const std::string fault = std::getenv("DESCEND_TEST_FAULT");
    if (wrong_ && fault == "one_weight") state[0] += 0.002;
    if (wrong_ && fault == "nan") state[0] = std::nan("");
    if (wrong_ && fault == "unrepeatable" && ++calls % 2 == 0)
      state[0] = std::nextafter(state[0], 9.0);
    return state;
  }

 private:
  std::unique_ptr<Run> right_;
  bool wrong_ = false;
};

class FaultyBackend final : public Backend {
 public:
  std::string device() const override { return "cuda:0"; }
  void load(const Rows& rows) override { right_->load(rows); }
  std::unique_ptr<Run> start(const Job& job, const State& state, Kernel kernel) override {
    return std::make_unique<FaultyRun>(right_->start(job, state, kernel));
  }
  Totals evaluate(const LossFunction& loss, std::span<const double> weights) override {
    return right_->evaluate(loss, weights);
  }
  double clock() override { return right_->clock(); }

 private:
  std::unique_ptr<Backend> right_ = open_reference();
};

}  // namespace
}  // namespace descend

extern "C" const descend::CudaModule* descend_cuda_module() {
  using namespace descend;
  static const CudaModule module{DESCEND_VERSION, [] { return std::vector<GpuInfo>{{"faulty"}}; },
                                 [](int, Precision, int) -> std::unique_ptr<Backend> {
                                   return std::make_unique<FaultyBackend>();
                                 }};
  return &module;
}
