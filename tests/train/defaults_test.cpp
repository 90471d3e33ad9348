// With no options, training must come to the exact optimum.

#include <Eigen/QR>

#include "math/loss.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

double exact_r2(const Table& table, bool intercept) {
  Eigen::MatrixXd x =
      Eigen::MatrixXd::Map(table.x.data(), table.features, table.rows()).transpose();
  Eigen::VectorXd y = Eigen::VectorXd::Map(table.y.data(), table.rows());
  const double total = (y.array() - y.mean()).square().sum();
  if (intercept) y.array() -= y.mean();
  for (Eigen::Index j = 0; j < x.cols(); ++j) {
    if (intercept) x.col(j).array() -= x(0, j);
    if (intercept) x.col(j).array() -= x.col(j).mean();
    x.col(j).normalize();
  }
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> solver;
  const Eigen::VectorXd weights = solver.setThreshold(1e-12).compute(x).solve(y);
  return 1 - (y - x * weights).squaredNorm() / total;
}

/// The finish must leave the least error to five digits, and plain SGD the best R² to three.
void expect_least_squares(const Table& table) {
  for (const bool intercept : {true, false}) {
    SCOPED_TRACE(intercept ? "with an intercept" : "without an intercept");
    const auto r2 = [&](FinishMode finish) {
      const TrainOptions options{.loss = Loss::squared_error,
                                 .penalty = Penalty::none,
                                 .intercept = intercept,
                                 .finish = finish};
      return train(table.dataset(), options).model.evaluate(table.dataset()).r2.value();
    };
    const double exact = exact_r2(table, intercept);
    EXPECT_NEAR(r2(FinishMode::automatic), exact, 1e-5 * (1 - exact) + 1e-10);
    EXPECT_NEAR(r2(FinishMode::off), exact, 0.001);
  }
}

/// A linear table whose values `change(row's values)` has replaced.
template <class Change>
Table changed_table(std::int64_t rows, std::int64_t features, Change change) {
  Table table = linear_table(rows, features);
  for (std::int64_t row = 0; row < rows; ++row) change(std::span(&table.at(row, 0), features));
  return table;
}

TEST(Defaults, FitColumnsOfVeryDifferentUnits) {
  expect_least_squares(changed_table(500, 3, [](auto x) {
    x[0] *= 1e6;
    x[2] *= 1e-6;
  }));
}

TEST(Defaults, FitLargeOffsetsWithSmallSpreads) {
  expect_least_squares(changed_table(500, 3, [](auto x) {
    x[0] += 1.7e9;
    x[1] += 1e6;
  }));
}

TEST(Defaults, FitConstantAndRepeatedColumns) {
  expect_least_squares(changed_table(500, 5, [](auto x) {
    x[1] = 0.1;
    x[2] = 0;
    x[3] = x[0];
  }));
}

TEST(Defaults, FitStronglyCorrelatedColumns) {
  expect_least_squares(changed_table(500, 6, [](auto x) {
    for (std::size_t j = 1; j < x.size(); ++j) x[j] = x[0] + 1e-4 * x[j];
  }));
}

TEST(Defaults, FitYearsAndTheirSquares) {
  Table table = linear_table(500, 2);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    const double year = 1990 + static_cast<double>(row % 31);
    table.at(row, 0) = year;
    table.at(row, 1) = year * year;
    table.y[row] += (year - 2005) * (year - 2005) / 50;
  }
  expect_least_squares(table);
}

TEST(Defaults, FitACubicInYears) {
  const ScratchFolder folder;
  for (const std::int64_t rows : {500, 60000}) {
    Table table = linear_table(rows, 3);
    Table centred = table;
    std::string text;
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto since = static_cast<double>(row % 31 - 15);
      table.y[row] = centred.y[row] += std::pow(since, 3) / 500;
      for (int j = 0; j < 3; ++j) {
        centred.at(row, j) = std::pow(since, j + 1);
        table.at(row, j) = std::pow(2005 + since, j + 1);
        text += std::to_string(table.at(row, j)) + ",";
      }
      text += std::to_string(table.y[row]) + "\n";
    }
    const double exact = exact_r2(centred, true);
    for (const Dataset& data : {table.dataset(), read_dataset(folder.write("years.csv", text))})
      EXPECT_NEAR(train(data).model.evaluate(table.dataset()).r2.value(), exact, 1e-5 * (1 - exact))
          << rows;
  }
}

TEST(Defaults, FitMostlyZeroColumnsWithHeavyTails) {
  Table table = linear_table(5000, 6, 0.5, 0.02);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    for (std::int64_t j = 0; j < table.features; ++j) {
      double& x = table.at(row, j);
      if (x != 0) x = std::exp(3 * x);
      table.y[row] += x / 100;
    }
  }
  expect_least_squares(table);
}

TEST(Defaults, FitColumnsThatDifferInRowsThatASampleMisses) {
  Table table = changed_table(50000, 2, [](auto x) { x[1] = x[0]; });
  table.at(777, 1) += 1;
  table.y[777] += 300;
  expect_least_squares(table);
}

TEST(Defaults, FitVeryFewRows) {
  for (const auto& [rows, features] : {std::pair{3, 1}, {4, 2}, {12, 10}, {10, 40}})
    expect_least_squares(linear_table(rows, features));
}

TEST(Defaults, FitAConstantTarget) {
  const Table table{1, {1, 2, 3}, {5, 5, 5}};
  EXPECT_EQ(weights_of(train(table.dataset()).model), (std::vector<double>{0, 5}));
}

TEST(Defaults, FitWithAnyOneOptionChanged) {
  const Table table = linear_table(2000, 10, 2);
  const double exact = exact_r2(table, true);
  int turn = 0;
  for (const TrainOptions& options : std::vector<TrainOptions>{{.loss = Loss::mse},
                                                               {.batch_size = 1},
                                                               {.batch_size = 1999},
                                                               {.batch_size = full_batch},
                                                               {.sampling = Sampling::replacement},
                                                               {.sampling = Sampling::sequential},
                                                               {.schedule = Schedule::constant},
                                                               {.schedule = Schedule::invscaling},
                                                               {.schedule = Schedule::adaptive},
                                                               {.momentum = 0.99},
                                                               {.momentum = 0.9, .nesterov = true},
                                                               {.average = true},
                                                               {.scale = Scale::none},
                                                               {.precision = Precision::f64}})
    EXPECT_NEAR(train(table.dataset(), options).train->r2.value(), exact, 0.001)
        << "options " << turn++;
}

TEST(Defaults, TakeSampleWeightsOfAnySizeAsRepeatedRows) {
  Table weighted = linear_table(200, 4, 2);
  Table repeated{4};
  for (std::int64_t row = 0; row < weighted.rows(); ++row) {
    const int copies = row == 0 ? 500 : static_cast<int>(row % 3);
    weighted.weights.push_back(1e9 * copies);
    for (int copy = 0; copy < copies; ++copy) {
      repeated.x.insert(repeated.x.end(), &weighted.at(row, 0), &weighted.at(row, 0) + 4);
      repeated.y.push_back(weighted.y[row]);
    }
  }
  const Fit fit = train(weighted.dataset());
  EXPECT_NEAR(fit.train->r2.value(), exact_r2(repeated, true), 0.001);
  EXPECT_NEAR(fit.model.evaluate(repeated.dataset()).r2.value(), fit.train->r2.value(), 1e-6);
}

TEST(Defaults, FitEveryRegressionLossWhateverTheTargetsUnits) {
  for (std::size_t index = 1; !classifies(static_cast<Loss>(index)); ++index) {
    for (const double unit : {1e-9, 1e9}) {
      Table table = linear_table(1000, 4, 0.2);
      for (double& y : table.y) y = (y + 1000) * unit;
      const Fit fit = train(table.dataset(), {.loss = static_cast<Loss>(index)});
      EXPECT_NEAR(fit.train->r2.value(), exact_r2(table, true), 0.001)
          << name(fit.model.loss) << " " << unit;
    }
  }
}

TEST(Defaults, RobustLossesIgnoreGrossOutliers) {
  for (const double size : {50.0, 1e6}) {
    Table table = linear_table(2000, 4, 0.1);
    for (std::int64_t row = 0; row < table.rows(); row += 20)
      table.y[row] += size * (1 + table.at(row, 0));
    const std::vector<double> slopes{0.5, -0.25, 0.5, -0.25};
    for (const Loss loss : {Loss::huber, Loss::cauchy})
      EXPECT_TRUE(is_close(train(table.dataset(), {.loss = loss}).model.coef, slopes, 0.03))
          << name(loss);
    EXPECT_FALSE(is_close(train(table.dataset()).model.coef, slopes, 1));
  }
}

TEST(Defaults, RobustLossesReachALargeWeightThatFewRowsAskFor) {
  Table table = linear_table(2000, 3, 0.1);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.at(row, 2) = row % 100 == 0;
    table.y[row] += 5000 * table.at(row, 2);
  }
  for (const Loss loss : {Loss::huber, Loss::epsilon_insensitive, Loss::cauchy})
    EXPECT_NEAR(train(table.dataset(), {.loss = loss}).model.coef[2], 5000, 1) << name(loss);
}

TEST(Defaults, GiveARareClassItsTrueProbability) {
  Table table = linear_table(400000, 1);
  for (std::int64_t row = 0; row < table.rows(); ++row) table.y[row] = row % 20000 == 0;
  const std::vector<double> shares = train(table.dataset()).model.predict_proba(table.dataset());
  double positives = 0;
  for (std::size_t at = 1; at < shares.size(); at += 2) positives += shares[at];
  EXPECT_NEAR(positives, 20, 1);
}

TEST(Defaults, IgnoreWhatRowsOfWeightZeroHold) {
  Table table = linear_table(300, 3, 0.5, 0.4);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.weights.push_back(row < 20 ? 0 : 1);
    if (row < 20) table.at(row, 0) = -999999;
  }
  const SparseCopy sparse(table);
  const Model without = train(table.slice(20, 280), {.alpha = 0.1}).model;
  for (const Dataset& data : {table.dataset(), sparse.dataset()})
    EXPECT_TRUE(is_close(train(data, {.alpha = 0.1}).model, without, 1e-3));
}

TEST(Defaults, FitTheDifferenceOfTwoTimestamps) {
  Random random;
  std::string text = "start,end,y\n";
  for (int row = 0; row < 1000; ++row) {
    const auto start = static_cast<std::int64_t>(1.7e9 + 3e7 * random.uniform());
    const auto length = static_cast<std::int64_t>(600 * random.uniform());
    text += std::to_string(start) + "," + std::to_string(start + length) + "," +
            std::to_string(length) + "\n";
  }
  const ScratchFolder folder;
  const auto path = folder.write("times.csv", text);
  EXPECT_GT(train(read_dataset(path, {.target = "y"})).model.evaluate_file(path).r2.value(), 0.999);
}

TEST(Defaults, DoNotFitTheRoundingOfAColumnOfTotals) {
  Random random;
  std::string text;
  for (int row = 0; row < 500; ++row) {
    const double a = 1000 + std::round(100 * random.normal()) / 100;
    const double b = 1000 + std::round(100 * random.normal()) / 100;
    for (const double value : {a, b, a + b}) text += std::to_string(value) + ",";
    text += std::to_string(a + b + random.normal()) + "\n";
  }
  const ScratchFolder folder;
  EXPECT_THAT(train(read_dataset(folder.write("totals.csv", text))).model.coef,
              testing::Each(testing::DoubleNear(0.5, 0.2)));
}

TEST(Defaults, FitDiabetesScaledOrRaw) {
  for (const auto& [file, exact] :
       {std::pair{"data/diabetes_train.csv", 0.53237}, {"data/diabetes_raw.csv", 0.51775}})
    EXPECT_NEAR(train(read_dataset(source_file(file), {.target = "target"})).train->r2.value(),
                exact, 0.001);
}

TEST(Defaults, FitPublicDataAsItIs) {
  if (!std::filesystem::exists(public_data("housing.csv")))
    GTEST_SKIP() << "the public data sets are not here";
  const auto scores = [](const char* file, const char* target) {
    return train(read_dataset(public_data(file), {.target = target})).train.value();
  };
  EXPECT_NEAR(scores("winequality-red.csv", "quality").r2.value(), 0.36055, 0.001);
  EXPECT_NEAR(scores("housing.csv", "median_house_value").r2.value(), 0.64547, 0.001);
  EXPECT_NEAR(scores("penguins.csv", "body_mass_g").r2.value(), 0.87387, 0.001);
  EXPECT_NEAR(scores("penguins.csv", "species").accuracy.value(), 1, 0.01);
  EXPECT_NEAR(scores("heart_scale", "").log_loss.value(), 0.3326, 0.005);
  EXPECT_NEAR(scores("heart_scale", "").accuracy.value(), 0.8556, 0.01);
  const Model mushrooms = train(read_dataset(public_data("agaricus.train"))).model;
  EXPECT_NEAR(mushrooms.evaluate_file(public_data("agaricus.test")).accuracy.value(), 1, 0.01);
}

TEST(Defaults, StreamAFileSortedByItsTargetToTheSameFit) {
  Table table = linear_table(100000, 8);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    const double rising = static_cast<double>(row) / 25000;
    table.at(row, 0) += (rising - table.y[row]) * 2;
    table.y[row] = rising;
  }
  for (const Sampling sampling : {Sampling::shuffle, Sampling::replacement}) {
    const Fit fit = train(table.dataset(), {.sampling = sampling, .memory = 1 << 20});
    EXPECT_GT(fit.choices.block_rows, 0);
    EXPECT_NEAR(fit.train->r2.value(), exact_r2(table, true), 0.001) << name(sampling);
  }
}

}  // namespace
}  // namespace descend::test
