#include <gmock/gmock.h>

#include <random>

#include "descend/descend.hpp"
#include "support/files.hpp"

namespace descend::test {
namespace {

struct TargetsCase {
  const char* name;
  TrainOptions options;
  std::int64_t features = 6;
  bool are_labels = false;
};

void PrintTo(const TargetsCase& own, std::ostream* out) { *out << own.name; }

class SeveralTargets : public testing::TestWithParam<TargetsCase> {
 protected:
  static constexpr std::int64_t rows = 60;
  static constexpr std::int64_t targets = 3;

  SeveralTargets() : x_(rows * GetParam().features), y_(rows * targets) {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    for (double& value : x_) value = normal(random);
    for (std::int64_t at = 0; at < rows * targets; ++at) {
      const double value = x_[at / targets * GetParam().features + at % targets] + normal(random);
      y_[at] = GetParam().are_labels ? value > 0 : value;
    }
  }

  Dataset data() const {
    return Dataset::dense(std::span(x_), GetParam().features)
        .with_targets(Dataset::dense(std::span(y_), targets), {"a", "b", "c"});
  }

 private:
  std::vector<double> x_;
  std::vector<double> y_;
};

TEST_P(SeveralTargets, AFitThatIsStoppedAnywhereResumesToTheSameBits) {
  const ScratchFolder folder;
  TrainOptions options = GetParam().options;
  int calls = 0;
  const Fit whole = train(data(), options, [&](const Progress&) { return ++calls > 0; });
  ASSERT_EQ(whole.targets.size(), targets);
  ASSERT_GT(calls, 0);
  for (int stop = 1; stop <= calls; stop += 1 + calls / 12) {
    options.checkpoint = folder / "checkpoint";
    options.resume.clear();
    int seen = 0;
    EXPECT_THROW(train(data(), options, [&](const Progress&) { return ++seen < stop; }),
                 Interrupted);
    options.resume = options.checkpoint;
    const Fit resumed = train(data(), options);
    EXPECT_EQ(resumed.model.coef, whole.model.coef) << "stopped at " << stop;
    EXPECT_EQ(resumed.targets[1].alpha, whole.targets[1].alpha);
    EXPECT_EQ(train(data(), options).model.coef, whole.model.coef) << "from its end";
  }
}

TEST_P(SeveralTargets, ASavedModelPredictsEachOfThem) {
  const ScratchFolder folder;
  const Fit fit = train(data(), GetParam().options);
  fit.model.save(folder / "model.json");
  const Model model = Model::load(folder / "model.json");
  EXPECT_EQ(model.schema.targets.at(2).name, "c");
  EXPECT_EQ(model.predict(data()).size(), rows * targets);
  EXPECT_EQ(model.decision_function(data()), fit.model.decision_function(data()));
  const auto score = GetParam().are_labels ? &Scores::auc : &Scores::r2;
  EXPECT_THAT(model.evaluate(data()).targets.at(1).*score,
              testing::Optional(
                  testing::DoubleNear((fit.train.value().targets.at(1).*score).value(), 1e-9)));
}

TrainOptions targets_options(Penalty penalty, std::optional<std::int64_t> epochs = {}) {
  TrainOptions options;
  options.penalty = penalty;
  options.epochs = epochs;
  options.device = "cpu";
  return options;
}

INSTANTIATE_TEST_SUITE_P(
    ByEachRoute, SeveralTargets,
    testing::Values(TargetsCase{"ridge", targets_options(Penalty::l2)},
                    TargetsCase{"wide_ridge", targets_options(Penalty::l2), 100},
                    TargetsCase{"labels", targets_options(Penalty::l2), 6, true},
                    TargetsCase{"wide_labels", targets_options(Penalty::l2), 100, true},
                    TargetsCase{"one_by_one", targets_options(Penalty::l1)},
                    TargetsCase{"sgd", targets_options(Penalty::none, 20)}),
    [](const auto& own) { return own.param.name; });

}  // namespace
}  // namespace descend::test
