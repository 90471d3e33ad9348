// The step of SGD, and the passes over scaled rows.

#include "backends/reference/steps.hpp"

#include <algorithm>
#include <utility>

#include "backends/host_philox.hpp"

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
  to_derivatives(loss, g.data(), target_of(rows, row), sample_weight_of(rows, row));
  for (int k = 0; k < loss.outputs; ++k, gradient += rows.features + 1) {
    for_each_value(rows, row, [&](Index j, double x) { gradient[j] += g[k] * x; });
    gradient[rows.features] += g[k];
  }
}

/// Adds a picked row's z zᵀ to each matrix. `x` has the request's columns.
void add_to_blocks(const SlopeRequest& request, const std::vector<double>& x, double pick,
                   const std::vector<double>& factors, double curvature, Slope& slope) {
  for (int block = 0; block < request.blocks(); ++block) {
    std::vector<double> z;
    for (int repeat = 0; repeat < request.repeats(); ++repeat) {
      const double root = request.root(pick, factors[block + repeat], curvature);
      for (const double value : x) z.push_back(root * value);
      z.push_back(root);
    }
    for (Index i = 0; i < std::ssize(z); ++i)
      for (Index k = 0; z[i] != 0 && k <= i; ++k) slope.blocks[block](i, k) += z[i] * z[k];
  }
}

void add_slope(const Rows& rows, Index row, const SlopeRequest& request, Slope& slope) {
  const int outputs = request.loss.outputs;
  std::vector<double> slopes = predict_row(rows, row, request.weights.data(), outputs);
  std::vector<double> factors(outputs);
  double* multipliers = request.multipliers.empty()
                            ? nullptr
                            : &request.multipliers[(request.first_row + row) * outputs];
  SlopeSums sums = to_slopes(request, {slopes.data(), factors.data(), multipliers},
                             target_of(rows, row), sample_weight_of(rows, row));
  const auto add_value = [&](Index j, double x) {
    for (Index k = 0, at = j; k < outputs; ++k, at += rows.features + 1) {
      slope.gradient[at] += slopes[k] * x;
      if (!has_diagonal(request.form)) continue;
      slope.firsts[at] += factors[k] * x;
      slope.squares[at] += factors[k] * x * x;
    }
  };
  for_each_value(rows, row, add_value);
  add_value(rows.features, 1);

  if (is_matrix(request.form)) {
    std::vector<double> x(request.columns.size());
    double square = 0;
    for_each_value(rows, row, [&](Index j, double value) {
      square += value * value;
      const auto place = std::ranges::lower_bound(request.columns, j);
      if (place != request.columns.end() && *place == j) x[place - request.columns.begin()] = value;
    });
    sums.trace = request.trace(sums.curvature, square);
    if (const double pick = request.pick(row, sums.curvature, square); pick > 0)
      add_to_blocks(request, x, pick, factors, sums.curvature, slope);
  }
  slope.sums.add(sums);
}

class ReferenceRun final : public Run {
 public:
  ReferenceRun(const Rows& rows, const Job& job, State state)
      : rows_(rows), job_(job), state_(std::move(state)), gradient_(job.weight_count()) {}

  void advance(const StepRange& range) override {
    StepFactors step{.l1_total = range.l1_total};
    const Batching& batching = range.job.batching;
    for (StepCursor at(batching, range.first_step); at.step < range.end_step(); at.next(batching)) {
      for (Index i = 0; i < at.size; ++i) add_row(row_at(range, at.position + i));
      step = range.job.factors(at, step.l1_total);
      apply(step);
    }
  }

  void accumulate() override {
    for (Index row = 0; row < rows_.rows; ++row) add_row(row);
  }

  void apply(const StepFactors& step) override {
    const WeightArrays arrays = arrays_in(state_.data(), job_.rule, job_.weight_count());
    for (Index at = 0; at < job_.weight_count();)
      for (Index j = 0; j <= job_.features; ++j, ++at)
        update_weight(job_.rule, step, arrays, at, std::exchange(gradient_[at], 0),
                      j == job_.features);
  }

  State state() override { return state_; }
  std::string kernel_name() const override { return "reference"; }

 private:
  void add_row(Index row) { add_gradient(rows_, row, job_.loss, state_.data(), gradient_.data()); }

  const Rows& rows_;
  Job job_;
  State state_;
  std::vector<double> gradient_;
};

class ReferenceRows final : public LoadedRows {
 public:
  explicit ReferenceRows(const Rows& rows) : rows_(rows) {}

  void replace(const Rows& rows) override { rows_ = rows; }

  RowSquares squares(bool intercept, double heavy) override {
    RowSquares squares{std::vector<double>(rows_.features)};
    squares.lengths =
        sum<RowLengths>({.loss = {.outputs = 0}, .intercept = intercept, .heavy = heavy});
    for (Index row = 0; row < rows_.rows; ++row)
      for_each_value(rows_, row, [&](Index j, double x) {
        squares.by_column[j] += sample_weight_of(rows_, row) * x * x;
        squares.nonzeros += x != 0;
      });
    return squares;
  }

  Totals totals(const LossFunction& loss, std::span<const double> weights) override {
    return sum<Totals>({loss, weights.data()});
  }

  ScoreSums scores(const LossFunction& loss, std::span<const double> weights,
                   std::span<const double> class_weights) override {
    return sum<ScoreSums>(
        {loss, weights.data(), class_weights.empty() ? nullptr : class_weights.data()});
  }

  void score_each(std::span<const double> weights, Index first,
                  std::span<ScoredRow> scored) override {
    for (Index row = first; row < first + std::ssize(scored); ++row)
      scored[row - first] = {weights.empty() ? 0 : predict_row(rows_, row, weights.data(), 1)[0],
                             target_of(rows_, row), sample_weight_of(rows_, row)};
  }

  LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) override {
    LossAndGradient result{sum<DerivativeSums>({loss, weights.data()}),
                           std::vector<double>(weights.size())};
    for (Index row = 0; row < rows_.rows; ++row)
      add_gradient(rows_, row, loss, weights.data(), result.gradient.data());
    return result;
  }

  Slope slope(const SlopeRequest& request) override {
    Slope slope = Slope::zeros(request);
    for (Index row = 0; row < rows_.rows; ++row) add_slope(rows_, row, request, slope);
    return slope;
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish /*wish*/) override {
    return std::make_unique<ReferenceRun>(rows_, job, state);
  }

 private:
  template <class Sums>
  Sums sum(const RowPass& pass) const {
    Sums sums;
    for (Index row = 0; row < rows_.rows; ++row) {
      std::vector<double> p = predict_row(rows_, row, pass.weights, pass.loss.outputs);
      double square = 0;
      for_each_value(rows_, row, [&](Index, double x) { square += x * x; });
      sums.add_row(pass, {p.data(), target_of(rows_, row), sample_weight_of(rows_, row), square});
    }
    return sums;
  }

  Rows rows_;
};

}  // namespace

std::vector<double> predict_row(const MatrixView& rows, Index row, const double* weights,
                                int outputs) {
  std::vector<double> p(outputs);
  for (int k = 0; k < outputs; ++k) {
    const double* w = weights + k * (rows.features + 1);
    for_each_value(rows, row, [&](Index j, double x) { p[k] += w[j] * x; });
    p[k] += w[rows.features];
  }
  return p;
}

std::unique_ptr<LoadedRows> load_rows(const Rows& rows) {
  return std::make_unique<ReferenceRows>(rows);
}

}  // namespace descend::reference
