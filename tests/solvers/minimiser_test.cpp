#include "solvers/smooth/minimiser.hpp"

#include "solvers/objectives.hpp"
#include "solvers/smooth/line_search.hpp"
#include "support/emulator.hpp"

namespace descend::test {
namespace {

using Outcome = Minimiser::Outcome;

struct Minimisation {
  Minimisation(const RowPasses& rows, const ObjectiveTerms& terms, const std::vector<double>& start,
               double gap = 1e-12)
      : objective(rows, terms), stopping(objective, {gap}) {
    preconditioner.state.row_length = static_cast<double>(rows.shape.values_per_row());
    minimiser.move_to(objective.at(Vector::of(rows.space, start, terms.loss.outputs),
                                   preconditioner.first({.curvature = 1})));
  }

  Outcome run() {
    Outcome outcome = Outcome::going;
    while (outcome == Outcome::going) outcome = minimiser.advance();
    return outcome;
  }

  std::vector<double> weights() const { return minimiser.point.weights.to_host(); }

  Objective objective;
  StoppingRule stopping;
  AdaptivePreconditioner preconditioner{objective, stopping};
  Minimiser minimiser{objective, preconditioner, stopping};
};

/// Its traits are those of any smooth loss whose curvature changes.
constexpr LossFunction curved{Loss::log_loss};

Matrix correlated() { return {3, 3, {4, 3, 1, 3, 4, 0, 1, 0, 2}}; }

class Minimising : public OnBackend {};

INSTANTIATE_TEST_SUITE_P(, Minimising, devices_with({Kernel::automatic}), device_label);

TEST_P(Minimising, AQuadraticTakesOneStep) {
  Minimisation fit(as_rows(*backend_, 2, quadratic(correlated(), {1, -2, 3})), {2}, {0, 0, 0});
  EXPECT_EQ(fit.run(), Outcome::converged);
  EXPECT_EQ(fit.stopping.history.steps, 1);
  EXPECT_TRUE(is_close(fit.weights(), {1, -2, 3}, 1e-12));
}

TEST_P(Minimising, FollowsRosenbrocksValley) {
  Minimisation fit(as_rows(*backend_, 1, rosenbrock), {1, curved}, {-1.2, 1});
  EXPECT_EQ(fit.run(), Outcome::converged);
  EXPECT_TRUE(is_close(fit.weights(), {1, 1}, 1e-5));
  EXPECT_LT(fit.objective.passes, 100);
}

TEST_P(Minimising, PenaltiesShrinkAndThresholdAsTheirFormulasSay) {
  const Matrix identity{4, 4, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
  Minimisation fit(as_rows(*backend_, 3, quadratic(identity, {3, -0.5, -2, 5})), {3, {}, 1, 3},
                   {0, 1, 0, 0});
  EXPECT_EQ(fit.run(), Outcome::converged);
  EXPECT_TRUE(is_close(fit.weights(), {0.5, 0, -0.25, 5}, 1e-12));
  EXPECT_EQ(fit.weights()[1], 0);
}

TEST_P(Minimising, StallsWhenTheGradientIsWrong) {
  const auto wrong = [](const std::vector<double>& weights) {
    Derivatives at = rosenbrock(weights);
    for (double& slope : at.gradient) slope = -slope;
    return at;
  };
  Minimisation fit(as_rows(*backend_, 1, wrong), {1, curved}, {-1.2, 1});
  EXPECT_EQ(fit.run(), Outcome::stalled);
  EXPECT_TRUE(is_close(fit.weights(), {-1.2, 1}, 1e-9));
}

TEST_P(Minimising, LbfgsSolvesAQuadraticInAsManyStepsAsItHasWeights) {
  Objective objective(as_rows(*backend_, 2, quadratic(correlated(), {1, -2, 3})), {2});
  Trial first = objective.at(on_device({0, 0, 0}), {HessianForm::diagonal});
  const Preconditioner diagonal(objective, first);
  Point point = first.point;
  std::vector<CurvaturePair> pairs;
  for (int step = 0; step < 3; ++step) {
    LineSearch line(objective, point,
                    lbfgs_step(objective.terms, diagonal, pairs, point.gradient, point.weights), 1,
                    false);
    Point next = objective.at(line.weights()).point;
    line.slide_to_least(next);
    pairs.push_back({combined(1, next.weights, -1, point.weights),
                     combined(1, next.gradient, -1, point.gradient)});
    point = next;
    EXPECT_EQ(bool{is_close(point.weights.to_host(), {1, -2, 3}, 1e-10)}, step == 2);
  }
}

TEST_P(Minimising, TheLineSearchShortensAStepThatIsFarTooLong) {
  Objective objective(as_rows(*backend_, 2, quadratic(correlated(), {1, -2, 3})), {2});
  const Point from = objective.at(on_device({0, 0, 0})).point;
  LineSearch line(objective, from, on_device({100, -200, 300}), 1, false);
  EXPECT_FALSE(line.judge(objective.at(line.weights()).point).gains_enough);
  EXPECT_NEAR(line.length(), 0.01, 1e-12);
  EXPECT_TRUE(line.judge(objective.at(line.weights()).point).is_last);
}

class BusTraffic : public OnBackend {
 protected:
  static long bytes_so_far() {
    return emulator_count("bytes_sent_to_host") + emulator_count("bytes_sent_to_device");
  }

  /// The most that a pass moves, with the work on the weights around it, unless it builds a matrix.
  long most_bytes_a_pass(const Dataset& data, const LossFunction& loss) {
    const TrainingRows rows = rows_of(data, loss);
    const ObjectiveTerms terms{data.features(), loss, 0, 0.01};
    backend_->set_checking(false);
    bool built_matrix = false;
    const auto evaluate = [&](const Request& request) {
      built_matrix |= is_matrix(request.form);
      return rows.evaluate(request);
    };
    Minimisation fit({*backend_, rows.shape(), evaluate, Ranks::alone()}, terms,
                     std::vector<double>(terms.weight_count()), 1e-6);
    long most = 0;
    for (Outcome outcome = Outcome::going;
         outcome == Outcome::going && fit.stopping.history.steps < 9;) {
      const long bytes = bytes_so_far();
      const Index passes = fit.objective.passes;
      built_matrix = false;
      outcome = fit.minimiser.advance();
      if (built_matrix) continue;
      most = std::max(most,
                      (bytes_so_far() - bytes) / std::max<Index>(fit.objective.passes - passes, 1));
    }
    return most;
  }
};

INSTANTIATE_TEST_SUITE_P(, BusTraffic, testing::Values(Device{"emulator"}), device_label);

TEST_P(BusTraffic, OfAStepWithL2DoesNotGrowWithTheWeights) {
  // At most 13 numbers, two of which are for held-out rows, from 15 to 18,009 weights.
  for (const auto& [kind, classes] : {std::pair{Loss::log_loss, 3}, {Loss::squared_hinge, 9}})
    for (const Index features : {4, 100, 2000}) {
      const Table table = with_classes(linear_table(40, features, 0.5, 0.5), classes);
      const SparseCopy sparse(table);
      for (const Dataset& data : {table.dataset(), sparse.dataset()})
        EXPECT_THAT(most_bytes_a_pass(data, {kind, 0, classes}),
                    testing::AllOf(testing::Ge(16), testing::Le(104)))
            << name(kind) << " " << features;
    }
}

TEST_P(BusTraffic, OfAWholeFitsStepsIsNoMoreAtTwiceTheWidth) {
  const auto usual_bytes = [&](Index features, Loss loss) {
    std::vector<long> by_step;
    long before = 0;
    Index steps = 0;
    train(with_classes(linear_table(24, features), 2).dataset(),
          here({.loss = loss, .alpha = 0.1, .history = true, .gap = 1e-3}),
          [&](const Progress& progress) {
            if (std::exchange(steps, progress.done) < progress.done)
              by_step.push_back(bytes_so_far() - before);
            before = bytes_so_far();
            return true;
          });
    std::ranges::sort(by_step);
    return by_step.at(by_step.size() / 2);
  };
  for (const Loss loss : {Loss::log_loss, Loss::hinge}) {
    const long bytes = usual_bytes(2100, loss);
    EXPECT_GE(bytes, usual_bytes(4200, loss)) << name(loss);
    EXPECT_LT(bytes, 500) << name(loss);
  }
}

}  // namespace
}  // namespace descend::test
