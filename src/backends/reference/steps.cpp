// The step of SGD, and the pass over scaled rows.

#include "backends/reference/steps.hpp"

#include <algorithm>
#include <utility>

#include "backends/host_philox.hpp"
#include "backends/host_vectors.hpp"
#include "math/one_row.hpp"

namespace descend::reference {
namespace {

Index row_at(const StepRange& range, Index position) {
  if (range.staged) return position - range.first_position();
  if (range.listed != nullptr) return range.listed[position];
  const Index pass_rows = range.job.batching.pass_rows;
  return range.job.order.at(position / pass_rows, position % pass_rows, HostPhilox{});
}

/// gradient += s g x, where g = ∂loss/∂p and s is the row's weight.
void add_gradient(const Rows& rows, Index row, const LossFunction& loss, const double* weights,
                  double* gradient) {
  std::vector<double> g = predict_row(rows, row, weights, loss.outputs);
  differentiate_row(rows, row, loss, g.data());
  for (int k = 0; k < loss.outputs; ++k, gradient += rows.features + 1) {
    for_each_value(rows, row, [&](Index j, double x) { gradient[j] += g[k] * x; });
    gradient[rows.features] += g[k];
  }
}

/// Adds a picked row's z zᵀ to each matrix. `x` has the request's columns.
void add_to_blocks(const Request& request, const std::vector<double>& x, double pick,
                   const std::vector<double>& factors, double curvature, Evaluation& sums) {
  for (int block = 0; block < request.blocks(); ++block) {
    std::vector<double> z;
    for (int repeat = 0; repeat < request.repeats(); ++repeat) {
      const double root = request.root(pick, factors[block + repeat], curvature);
      for (const double value : x) z.push_back(root * value);
      z.push_back(root);
    }
    for (Index i = 0; i < std::ssize(z); ++i)
      for (Index k = 0; z[i] != 0 && k <= i; ++k)
        HostSquare(sums.blocks[block])(i, k) += z[i] * z[k];
  }
}

/// Replaces a row's predictions for its several targets with their derivatives.
void add_targets(const Rows& rows, Index row, const Request& request, double squared_length,
                 std::vector<double>& predictions, Evaluation& sums) {
  const RowPass pass = of_one_target(request);
  std::vector<ScoredRow> scored;
  for (int k = 0; k < request.loss.outputs; ++k) {
    const PredictedTarget own{row, predictions[k], label_of(rows, row, pass.target_of(k)),
                              squared_length};
    scored.push_back(own.scored(pass));
    TargetSums terms;
    predictions[k] =
        sums.by_target.empty() ? add_target(pass, own, sums.sums) : add_target(pass, own, terms);
    if (!sums.by_target.empty()) terms.add_to(sums.by_target.data(), k, request.loss.outputs);
  }
  if (request.each_row) request.each_row(scored_view(request.weights.space(), scored));
}

/// Adds a row to whatever the request asks for.
void evaluate_row(const Rows& rows, Index row, const Request& request, Evaluation& sums) {
  const int outputs = request.loss.outputs;
  std::vector<double> derivatives(outputs);  // They hold the predictions at first.
  if (request.predicts()) derivatives = predict_row(rows, row, request.weights.data(), outputs);
  PredictedRow<> own{derivatives.data(), target_of(rows, row), sample_weight_of(rows, row)};
  if (request.wanted != Wanted::smoothed) own.sample_weight = request.weigh(row, own.sample_weight);
  std::vector<double> listed(request.columns.size());
  for_each_value(rows, row, [&](Index j, double x) {
    own.squared_length += x * x;
    own.nonzeros += x != 0;
    const auto place = std::ranges::lower_bound(request.columns, j);
    if (place != request.columns.end() && *place == j) listed[place - request.columns.begin()] = x;
  });
  if (request.each_row && !request.loss.several_targets)
    request.each_row(
        scored_view(request.weights.space(),
                    std::array{ScoredRow{derivatives[0], own.target, own.sample_weight}}));

  std::vector<double> factors(outputs, own.sample_weight);
  if (request.loss.several_targets) {
    add_targets(rows, row, request, own.squared_length, derivatives, sums);
  } else if (request.wanted == Wanted::smoothed) {
    double* multipliers = request.multipliers.data();
    if (multipliers != nullptr) multipliers += (request.first_row + row) * outputs;
    SmoothedSums terms = to_smoothed_terms(
        request, RowDerivatives<>{derivatives.data(), factors.data(), multipliers, row}, own.target,
        own.sample_weight);
    terms.trace = request.trace(terms.curvature, own.squared_length);
    sums.smoothed.add(terms);
    const double pick = request.pick(row, terms.curvature, own.squared_length);
    if (is_matrix(request.form) && pick > 0)
      add_to_blocks(request, listed, pick, factors, terms.curvature, sums);
  } else {
    sums.sums.add_row(request, own);
  }

  const auto add_value = [&](Index j, double x) {
    for (Index k = 0, at = j; k < outputs; ++k, at += rows.features + 1) {
      if (!sums.gradient.empty()) sums.gradient.data()[at] += derivatives[k] * x;
      if (!sums.intercept_column.empty()) sums.intercept_column.data()[at] += factors[k] * x;
      if (!sums.diagonal.empty()) sums.diagonal.data()[at] += factors[k] * x * x;
    }
  };
  for_each_value(rows, row, add_value);
  add_value(rows.features, 1);
}

class ReferenceRun final : public Run {
 public:
  ReferenceRun(const Rows& rows, const Job& job, State state)
      : rows_(rows), job_(job), state_(std::move(state)), gradient_(job.weight_count()) {
    kernel_name_ = "reference";
  }

  void advance(const StepRange& range) override {
    StepFactors step{.l1_total = range.l1_total};
    const Batching& batching = range.job.batching;
    for (StepCursor at(batching, range.first_step); at.step < range.end_step(); at.next(batching)) {
      for (Index i = 0; i < at.size; ++i) add_row(row_at(range, at.position + i));
      step = range.job.factors(at, step.l1_total);
      apply(step);
    }
  }

  void add_part(const std::optional<StepFactors>& step) override {
    for (Index row = 0; row < rows_.rows; ++row) add_row(row);
    if (step) apply(*step);
  }

  State state() override { return state_; }

 private:
  void add_row(Index row) { add_gradient(rows_, row, job_.loss, state_.data(), gradient_.data()); }

  void apply(const StepFactors& step) {
    const WeightArrays arrays = arrays_in(state_.data(), job_.rule, job_.weight_count());
    for (Index at = 0; at < job_.weight_count();)
      for (Index j = 0; j <= job_.features; ++j, ++at)
        update_weight(job_.rule, step, arrays, at, std::exchange(gradient_[at], 0),
                      j == job_.features);
  }

  const Rows& rows_;
  Job job_;
  State state_;
  std::vector<double> gradient_;
};

class ReferenceRows final : public LoadedRows {
 public:
  explicit ReferenceRows(const Rows& rows) : rows_(rows) {}

  void replace(const Rows& rows) override { rows_ = rows; }

  void evaluate(const Request& request, Evaluation& sums) override {
    for (Index row = 0; row < rows_.rows; ++row) evaluate_row(rows_, row, request, sums);
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish /*wish*/) override {
    return std::make_unique<ReferenceRun>(rows_, job, state);
  }

 private:
  Rows rows_;
};

}  // namespace

std::unique_ptr<LoadedRows> load_rows(const Rows& rows) {
  return std::make_unique<ReferenceRows>(rows);
}

}  // namespace descend::reference
