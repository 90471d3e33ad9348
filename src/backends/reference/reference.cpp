#include "backends/reference/reference.hpp"

#include "backends/host_philox.hpp"
#include "base/clock.hpp"

namespace descend {
namespace {

/// p = w·x + c, for each output.
std::vector<double> predict(const Rows& rows, Index row, const double* weights, int outputs) {
  std::vector<double> p(outputs);
  for (int k = 0; k < outputs; ++k) {
    const double* w = weights + k * (rows.features + 1);
    for_each_value(rows, row, [&](Index j, double x) { p[k] += w[j] * x; });
    p[k] += w[rows.features];
  }
  return p;
}

Index row_at(const StepRange& range, Index position) {
  if (range.staged) return position - range.first_position();
  if (range.listed != nullptr) return range.listed[position];
  const Index pass_rows = range.job.batching.pass_rows;
  return range.job.order.at(position / pass_rows, position % pass_rows, HostPhilox{});
}

class ReferenceRun final : public Run {
 public:
  ReferenceRun(const Rows& rows, const Job& job, State state)
      : rows_(rows), job_(job), state_(std::move(state)), gradient_(job.weight_count()) {}

  void advance(const StepRange& range) override {
    StepFactors step{.l1_total = range.l1_total};
    const Batching& batching = range.job.batching;
    for (StepCursor at(batching, range.first_step); at.step < range.end_step(); at.next(batching)) {
      for (Index i = 0; i < at.size; ++i) add_gradient(row_at(range, at.position + i));
      step = range.job.factors(at, step.l1_total);
      apply(step);
    }
  }

  void accumulate() override {
    for (Index row = 0; row < rows_.rows; ++row) add_gradient(row);
  }

  void apply(const StepFactors& step) override {
    const WeightArrays arrays = arrays_in(state_.data(), job_.rule, job_.weight_count());
    for (Index at = 0; at < job_.weight_count(); ++at) {
      const bool is_intercept = at % (job_.features + 1) == job_.features;
      update_weight(job_.rule, step, arrays, at, gradient_[at], is_intercept);
      gradient_[at] = 0;
    }
  }

  State state() override { return state_; }
  std::string kernel() const override { return "reference"; }

 private:
  /// gradient += s g x, where g = ∂loss/∂p and s is the row's weight.
  void add_gradient(Index row) {
    std::vector<double> g = predict(rows_, row, state_.data(), job_.loss.outputs);
    to_derivatives(job_.loss, g.data(), target_of(rows_, row), sample_weight_of(rows_, row));
    for (int k = 0; k < job_.loss.outputs; ++k) {
      double* gradient = gradient_.data() + k * (job_.features + 1);
      for_each_value(rows_, row, [&](Index j, double x) { gradient[j] += g[k] * x; });
      gradient[job_.features] += g[k];
    }
  }

  const Rows& rows_;
  Job job_;
  State state_;
  std::vector<double> gradient_;
};

class Reference final : public Backend {
 public:
  std::string device() const override { return "reference"; }
  void load(const Rows& rows) override { rows_ = rows; }

  std::unique_ptr<Run> start(const Job& job, const State& state, Kernel /*kernel*/) override {
    return std::make_unique<ReferenceRun>(rows_, job, state);
  }

  Totals evaluate(const LossFunction& loss, std::span<const double> weights) override {
    Totals totals;
    for (Index row = 0; row < rows_.rows; ++row)
      totals.add_row(loss, predict(rows_, row, weights.data(), loss.outputs).data(),
                     target_of(rows_, row), sample_weight_of(rows_, row));
    return totals;
  }

  double clock() override { return host_clock(); }

 private:
  Rows rows_;
};

}  // namespace

std::unique_ptr<Backend> open_reference() { return std::make_unique<Reference>(); }

}  // namespace descend
