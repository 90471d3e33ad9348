#include "math/lazy_penalty.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <vector>

namespace descend {
namespace {

TEST(LazyPenalty, AdaGradsGainHasNoSeamWhereItsSeriesEnds) {
  for (int power = -120; power < 12; ++power) {
    const double l2_sum = 3 * std::exp2(power / 4.0);
    EXPECT_DOUBLE_EQ(gain_under_decay(3, l2_sum), -std::expm1(-l2_sum / 3) / l2_sum) << l2_sum;
  }
  EXPECT_EQ(gain_under_decay(4, 0), 0.25);
}

RC_GTEST_PROP(LazyPenalty, CatchesUpToWhereEachStepWouldLead, ()) {
  const auto share = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 1000)) / 1000.0; };
  const bool adagrad = *rc::gen::arbitrary<bool>();
  const UpdateRule rule{.l2 = share(),
                        .l1 = 0.001 + share() / 10,
                        .separate_l2 = adagrad,
                        .optimizer = adagrad ? Optimizer::adagrad : Optimizer::sgd};
  const Index touched = *rc::gen::inRange(1, 10);
  std::vector<double> state{4 * share() - 2, 0, share()};
  std::vector<double> when_touched;
  std::vector<PenaltySoFar> table(1);
  for (Index step = 1; step <= 60; ++step) {
    const double rate = share();
    const StepFactors factors{rate, 1, rule.l2, table.back().l1_total + rate * rule.l1};
    table.push_back(table.back().after(factors));
    update_weight(rule, factors, arrays_in(state.data(), rule, 1), 0, step == touched ? 1 : 0,
                  false);
    if (step == touched) when_touched = state;
    if (step < touched) continue;
    const LazyWeight caught =
        caught_up(rule, arrays_in(when_touched.data(), rule, 1), 0, table.data(), touched, step);
    RC_ASSERT(std::abs(caught.weight - state[0]) < 1e-12);
    RC_ASSERT(std::abs(caught.l1_applied - state[1]) < 1e-12);
  }
}

}  // namespace
}  // namespace descend
