#include "solvers/stopping.hpp"

#include "solvers/objectives.hpp"

namespace descend::test {
namespace {

using Verdict = StoppingRule::Verdict;

/// The objective ½ w² + 1, whose gap is known at every w.
struct Parabola {
  explicit Parabola(const ObjectiveTerms& terms, const Goal& goal = {})
      : objective({host_backend(), {}, {}, Ranks::alone()}, terms), rule(objective, goal) {}

  /// `model_share` is how much of the true gain the model foresees. At 1 it has the whole Hessian.
  Verdict judge(double w, double model_share = 1, double slack = 0) {
    const Vector at = Vector::of(host_backend(), {w, 0});
    const double gain = model_share * w * w / 2;
    return rule.judge({at, at, w * w / 2 + 1, slack, 1},
                      {gain, at, model_share == 1, 0, [=] { return gain; }});
  }

  Objective objective;
  StoppingRule rule;
};

TEST(StoppingRule, GivesTheTrueGapOfAQuadraticWithItsHessian) {
  Parabola parabola({1});
  EXPECT_EQ(parabola.judge(2), Verdict::go_on);
  EXPECT_DOUBLE_EQ(parabola.rule.history.gap, 2.0 / 3);
  EXPECT_EQ(parabola.judge(1.5e-3), Verdict::go_on);
  EXPECT_EQ(parabola.judge(1.4e-3), Verdict::within_gap);
}

TEST(StoppingRule, HoldsAPoorModelToTheBoundThatL2Gives) {
  Parabola parabola({.features = 1, .l2 = 1});
  EXPECT_EQ(parabola.judge(0.1, 1e-9), Verdict::go_on);
  EXPECT_DOUBLE_EQ(parabola.rule.history.gap * most_understatement, 0.005 / 1.005);
}

TEST(StoppingRule, WithNoPenaltyTakesNoSmallGainsForConvergence) {
  Parabola parabola({1});
  for (int step = 0; step < 20; ++step) parabola.rule.note_step(1e-9);
  EXPECT_EQ(parabola.judge(0.1, 1e-9), Verdict::go_on);
  EXPECT_GT(parabola.rule.history.gap, 0.005 / 1.005);
}

TEST(LassoGap, BoundsTheTrueGapAndIsZeroAtTheOptimum) {
  // ½ (w − 2)² + |w| is least at 1, where it is 1.5.
  for (const double w : {-3.0, 0.0, 0.5, 1.0, 1.1, 4.0}) {
    LassoGap gap({.features = 1, .l1 = 1});
    gap.add(std::array{w, 0.0}, std::array{w - 2, 0.0}, 1);
    const double value = (w - 2) * (w - 2) / 2 + std::abs(w);
    EXPECT_GE(gap.at(value), value - 1.5) << w;
    EXPECT_EQ(gap.at(value) == 0, w == 1) << w;
  }
}

TEST(StoppingRule, CountsTheSlackAndSaysWhenItIsMostOfTheGap) {
  Parabola parabola({1, {Loss::hinge}});
  EXPECT_EQ(parabola.judge(1, 1, 0.1), Verdict::go_on);
  EXPECT_EQ(parabola.judge(0, 1, 0.1), Verdict::smoothing_dominates);
  EXPECT_DOUBLE_EQ(parabola.rule.history.gap, 0.1 / 1.1);
}

TEST(StoppingRule, NeverTakesNaNForConvergence) {
  Parabola parabola({1});
  EXPECT_EQ(parabola.judge(std::nan("")), Verdict::go_on);
  EXPECT_EQ(parabola.rule.history.gap, 1);
}

TEST(StoppingRule, IsIdleOnlyAfterManyStepsWithNoGain) {
  Parabola parabola({1});
  int steps = 0;
  for (; !parabola.rule.is_idle(); ++steps) {
    parabola.judge(1);
    parabola.rule.note_step(steps < 200 ? 0.01 : 0);
  }
  EXPECT_EQ(steps, 401);
}

TEST(StoppingRule, LetsAKinkSettleUnlessAGapWasAskedFor) {
  for (const std::optional<double> gap : {std::optional<double>(), {1e-6}}) {
    Parabola parabola({1, {Loss::hinge}}, {gap});
    parabola.judge(0, 1, 5e-5);
    EXPECT_FALSE(parabola.rule.is_out_of_passes());
    parabola.objective.passes = 500;
    parabola.objective.work = 1e9;
    EXPECT_EQ(parabola.rule.is_out_of_passes(), !gap);
    EXPECT_EQ(parabola.rule.has_settled(), !gap);
  }
}

}  // namespace
}  // namespace descend::test
