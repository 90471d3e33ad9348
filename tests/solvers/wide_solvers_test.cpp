// The solvers for wide data, against the reference's quasi-Newton solver.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct WideCase {
  std::string label;
  Method method;
  std::function<Table()> table;
  bool sparse;
  TrainOptions options;

  friend void PrintTo(const WideCase& each, std::ostream* out) { *out << each.label; }
};

Table with_weights(Table table) {
  for (std::int64_t row = 0; row < table.rows(); ++row) table.weights.push_back(row % 4 * 0.5);
  return table;
}

Table words() { return with_weights(linear_table(240, 500, 0.5, 0.03)); }
Table two_topics() { return with_classes(words(), 2); }
Table three_topics() { return with_classes(words(), 3); }
Table genes() { return linear_table(60, 700); }

Table word_counts() {
  Table table = words();
  for (double& y : table.y) y = std::max(std::round(y - 1), 0.0);
  return table;
}

/// Its columns vary together, so that steps on one row at a time are slow.
Table spectra() {
  Table table = genes();
  for (std::int64_t row = 0; row < table.rows(); ++row)
    for (std::int64_t j = 1; j < table.features; ++j)
      table.at(row, j) = table.at(row, j - 1) + 0.01 * table.at(row, j);
  return table;
}

std::vector<WideCase> wide_cases() {
  std::vector<WideCase> cases;
  const auto dual = [&](Loss loss, Table (*table)(), const std::string& more = "") {
    cases.push_back({std::string("dual_") + name(loss) + more,
                     Method::dual,
                     table,
                     true,
                     {.loss = loss, .alpha = 0.01, .solver = SolverChoice::dual}});
  };
  for (const Loss loss : {Loss::squared_error, Loss::huber, Loss::quantile,
                          Loss::epsilon_insensitive, Loss::squared_epsilon_insensitive})
    dual(loss, words);
  for (const Loss loss : {Loss::poisson, Loss::tweedie}) dual(loss, word_counts);
  for (const Loss loss : {Loss::log_loss, Loss::hinge, Loss::squared_hinge, Loss::modified_huber})
    dual(loss, two_topics);
  for (const Loss loss : {Loss::log_loss, Loss::hinge}) dual(loss, three_topics, "_classes");
  const TrainOptions lasso{.penalty = Penalty::l1, .alpha = 0.15};
  const TrainOptions net{.loss = Loss::log_loss, .penalty = Penalty::elasticnet, .alpha = 0.01};
  cases.push_back({"default_text", Method::dual, two_topics, true, {.alpha = 0.01}});
  cases.push_back({"lasso", Method::coordinate, genes, false, lasso});
  cases.push_back({"net", Method::coordinate, two_topics, true, net});
  cases.push_back({"net_classes", Method::coordinate, three_topics, true, net});
  cases.push_back({"row_space", Method::quasi_newton, spectra, false, {.alpha = 1e-4}});
  return cases;
}

class WideSolver : public testing::TestWithParam<WideCase> {
 protected:
  WideSolver() {
    options_.device = "cpu";
    options_.threads = 1;
    options_.history = true;
  }

  Fit fit(const TrainOptions& options, const Observer& observer = {}) const {
    return train(GetParam().sparse ? sparse_.dataset() : table_.dataset(), options, observer);
  }

  Table table_ = GetParam().table();
  SparseCopy sparse_{table_};
  TrainOptions options_ = GetParam().options;
};

INSTANTIATE_TEST_SUITE_P(, WideSolver, testing::ValuesIn(wide_cases()),
                         [](const auto& info) { return info.param.label; });

TEST_P(WideSolver, ReachesTheOptimumOfTheQuasiNewtonSolver) {
  for (const bool intercept : {true, false}) {
    options_.intercept = intercept;
    const Fit own = fit(options_);
    EXPECT_EQ(own.solver, GetParam().method);
    EXPECT_EQ(own.stop_reason, "converged");
    TrainOptions plain = options_;
    plain.solver = SolverChoice::quasi_newton;
    plain.gap = 1e-7;
    const Fit expected = fit(plain);
    EXPECT_EQ(expected.solver, Method::quasi_newton);
    EXPECT_NEAR(own.history.back().objective / expected.history.back().objective, 1, 10 * 1e-6);
  }
}

TEST_P(WideSolver, GivesTheSameBitsAtAnyThreadCountAndAfterAnyStop) {
  const ScratchFolder folder;
  int calls = 0;
  const Fit unbroken = fit(options_, [&](const Progress&) { return ++calls > 0; });
  for (const int stop : {1, calls / 2, calls - 1}) {
    TrainOptions options = options_;
    options.threads = 3;
    options.checkpoint = folder / "run.json";
    EXPECT_THROW(fit(options, stop_after(stop)), Interrupted);
    options.resume = options.checkpoint;
    options.threads = 2;
    const Fit resumed = fit(options);
    EXPECT_EQ(resumed.model, unbroken.model) << stop;
    EXPECT_EQ(resumed.passes, unbroken.passes) << stop;
  }
}

class WideSearch : public WideSolver {};

std::vector<WideCase> searched_cases() {
  std::vector<WideCase> cases = wide_cases();
  std::erase_if(cases, [](const WideCase& each) {
    return each.options.solver == SolverChoice::dual && !each.label.starts_with("dual_log");
  });
  return cases;
}

INSTANTIATE_TEST_SUITE_P(, WideSearch, testing::ValuesIn(searched_cases()),
                         [](const auto& info) { return info.param.label; });

TEST_P(WideSearch, FindsTheHeldOutLossesThatTheQuasiNewtonSolverDoes) {
  options_.alphas = {10 * *options_.alpha, 3 * *options_.alpha, *options_.alpha};
  options_.alpha.reset();
  const auto losses = [&] {
    std::vector<double> all;
    const Fit searched = fit(options_);
    for (const AlphaTrial& trial : searched.alpha_search.value().trials) all.push_back(trial.loss);
    return all;
  };
  const std::vector<double> own = losses();
  ASSERT_EQ(own.size(), 3);
  options_.solver = SolverChoice::quasi_newton;
  EXPECT_TRUE(is_close(own, losses(), 5e-3));
}

TEST_P(WideSearch, ResumesToTheSameBits) {
  const ScratchFolder folder;
  options_.alpha.reset();
  if (options_.penalty == Penalty::automatic) options_.penalty = Penalty::l2;
  int calls = 0;
  const Fit unbroken = fit(options_, [&](const Progress&) { return ++calls > 0; });
  ASSERT_TRUE(unbroken.alpha_search.has_value());
  for (const int stop : {calls / 4, calls / 2}) {
    TrainOptions options = options_;
    options.checkpoint = folder / "run.json";
    EXPECT_THROW(fit(options, stop_after(stop)), Interrupted);
    options.resume = options.checkpoint;
    EXPECT_EQ(fit(options).model, unbroken.model) << stop;
  }
}

TEST(DualAscent, IsRefusedWithTheCauseWhereItCannotRun) {
  const Table table = three_topics();
  const auto refusal = [&](TrainOptions options) {
    options.solver = SolverChoice::dual;
    options.alpha = 0.01;
    return message_of<InputError>([&] { train(table.dataset(), options); });
  };
  EXPECT_THAT(refusal({.penalty = Penalty::l1}),
              AllOf(HasSubstr("--solver"), HasSubstr("--penalty")));
  EXPECT_THAT(refusal({.loss = Loss::cauchy}), HasSubstr("convex"));
  EXPECT_THAT(refusal({.device = "reference"}), HasSubstr("--device"));
}

TEST(DualAscent, EndsIfRoundingForbidsTheGap) {
  const Table table = two_topics();
  const Fit fit = train(SparseCopy(table).dataset(),
                        {.alpha = 0.01, .gap = 1e-15, .solver = SolverChoice::dual});
  EXPECT_EQ(fit.stop_reason, "stalled");
}

TEST(InteriorPoint, EndsAFitWithAKinkThatTheOthersCannot) {
  const ScratchFolder folder;
  const Table table = spectra();
  TrainOptions options{.loss = Loss::quantile, .penalty = Penalty::l1, .alpha = 1e-4};
  options.device = "cpu";
  options.gap = 1e-6;
  int calls = 0;
  const Fit fit = train(table.dataset(), options, [&](const Progress&) { return ++calls > 0; });
  EXPECT_EQ(fit.solver, Method::interior_point);
  EXPECT_EQ(fit.stop_reason, "converged");
  options.checkpoint = folder / "run.json";
  EXPECT_THROW(train(table.dataset(), options, stop_after(calls - 3)), Interrupted);
  options.resume = options.checkpoint;
  EXPECT_EQ(train(table.dataset(), options).model, fit.model);
}

}  // namespace
}  // namespace descend::test
