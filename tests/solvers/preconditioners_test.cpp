#include <numeric>

#include "solvers/objectives.hpp"
#include "solvers/preconditioners/adaptive.hpp"

namespace descend::test {
namespace {

class Preconditioners : public OnBackend {
 protected:
  static HessianRequest over_all(HessianForm form, Index features) {
    std::vector<std::int32_t> columns(features);
    std::iota(columns.begin(), columns.end(), 0);
    return {form, columns, 0, true};
  }

  /// Whether it turns the gradient's change along a direction back into that direction.
  testing::AssertionResult inverts(Objective objective, const HessianRequest& request,
                                   double tolerance) const {
    const Layout layout = objective.terms.layout();
    const Vector direction = on_device(normal_numbers(layout.size()), layout.parts);
    if (uses_softmax(objective.terms.loss)) centre_outputs(direction);
    const auto gradient_at = [&](double length) {
      return objective.at(combined(length, direction, 0, direction)).point.gradient;
    };
    const Vector change = combined(5e4, gradient_at(1e-5), -5e4, gradient_at(-1e-5));
    Trial trial = objective.at(Vector::zeros(*backend_, layout), request);
    return is_close(Preconditioner(objective, trial).solve(change).to_host(), direction.to_host(),
                    tolerance);
  }
};

INSTANTIATE_TEST_SUITE_P(, Preconditioners, devices_with({Kernel::automatic}), device_label);

TEST_P(Preconditioners, TheDiagonalIsExactForUncorrelatedColumnsWhateverTheirMeans) {
  // The four corners of a rectangle that is far from the origin.
  const Table table{2, {10, -3, 12, -3, 10, 5, 12, 5}, {0, 1, 2, 1}};
  const LossFunction loss{Loss::squared_hinge, 0, 3};
  const TrainingRows rows = rows_of(table.dataset(), loss);
  EXPECT_TRUE(inverts({passes_over(rows), {2, loss, 0, 0.5}}, {HessianForm::diagonal}, 1e-8));
}

TEST_P(Preconditioners, AMatrixIsExactForCorrelatedColumns) {
  Table table = with_classes(linear_table(60, 4), 3);
  for (Index row = 0; row < table.rows(); ++row) table.at(row, 1) += 3 * table.at(row, 0) + 2;
  // At zero weights every output has the same curvature, so even one shared matrix is exact.
  for (const auto& [kind, form] : {std::pair{Loss::squared_hinge, HessianForm::by_output},
                                   {Loss::squared_hinge, HessianForm::shared},
                                   {Loss::log_loss, HessianForm::whole}}) {
    const LossFunction loss{kind, 0, 3};
    const TrainingRows rows = rows_of(table.dataset(), loss);
    EXPECT_TRUE(inverts({passes_over(rows), {4, loss, 0, 0.01}}, over_all(form, 4), 1e-4))
        << name(form);
    EXPECT_FALSE(inverts({passes_over(rows), {4, loss, 0, 0.01}}, {HessianForm::diagonal}, 0.1));
  }
}

TEST_P(Preconditioners, ThePooledFormSuitsClassesOfUnlikeSizes) {
  // At the constant model, each class's block is its own curvature times one covariance.
  Table table = with_classes(linear_table(200, 4), 3);
  for (Index row = 0; row < table.rows(); ++row) table.at(row, 1) += 3 * table.at(row, 0) + 2;
  const LossFunction loss{Loss::log_loss, 0, 3};
  const TrainingRows rows = rows_of(table.dataset(), loss);
  Objective objective(passes_over(rows), {4, loss, 0, 0.01});
  const Vector constant = on_device({0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, -3}, 3);
  const Vector direction = on_device(normal_numbers(15), 3);
  Trial pooled = objective.at(constant, over_all(HessianForm::shared, 4));
  Trial blocks = objective.at(constant, over_all(HessianForm::by_output, 4));
  const std::vector<double> expected = Preconditioner(objective, blocks).solve(direction).to_host();
  // The two larger classes share a factor.
  EXPECT_TRUE(
      is_close(Preconditioner(objective, pooled).solve(direction).to_host(), expected, 0.01));
}

TEST_P(Preconditioners, TheLeadingFormIsExactIfOnlyItsColumnsAreCorrelated) {
  // Columns 0 and 2 go together. Column 1 has a mean of 5, and is independent of both.
  const Table table{3, {1, 4, 2, 1, 6, 2, 2, 4, 3, 2, 6, 3, 4, 4, 9, 4, 6, 9}, {0, 1, 2, 3, 4, 5}};
  const TrainingRows rows = rows_of(table.dataset(), {});
  EXPECT_TRUE(inverts({passes_over(rows), {3}}, {HessianForm::leading, {0, 2}, 0, true}, 1e-8));
}

TEST_P(Preconditioners, ARepeatedColumnIsNoticedAndSharesItsStep) {
  const Table table{2, {1, 1, 2, 2, 4, 4}, {2, 4, 8}};
  const TrainingRows rows = rows_of(table.dataset(), {});
  Objective objective(passes_over(rows), {2});
  Trial trial = objective.at(on_device({0, 0, 0}), over_all(HessianForm::by_output, 2));
  const Preconditioner preconditioner(objective, trial);
  EXPECT_TRUE(preconditioner.nearly_singular());
  EXPECT_TRUE(is_close(preconditioner.solve(trial.point.gradient).to_host(), {-1, -1, 0}, 1e-2));
}

TEST(AdaptivePreconditioner, BuysADearerFormOnceTheStepsHaveCostAsMuch) {
  const ObjectiveTerms terms{400, {Loss::log_loss, 0, 4}, 0, 1e-4};
  Objective objective({host_backend(), {Precision::f32, 5000, 400, 2'000'000}, {}, Ranks::alone()},
                      terms);
  const StoppingRule stopping(objective, {});
  AdaptivePreconditioner preconditioner(objective, stopping);
  const Point point{.value = 1, .curvature = 1};
  preconditioner.state.built = preconditioner.first(point);
  EXPECT_EQ(preconditioner.state.built.form, HessianForm::diagonal);
  EXPECT_FALSE(preconditioner.due(point));
  for (const HessianForm form : {HessianForm::shared, HessianForm::whole}) {
    objective.work = objective.costs.of(form, 400, false).value().build;
    EXPECT_EQ(preconditioner.due(point).value().form, form);
  }
}

TEST(AdaptivePreconditioner, ManyClassesShareAMatrixAtAnyWidthThatMemoryAllows) {
  const auto first_form = [](Index features, Index memory) {
    const RowShape shape{Precision::f32, 1'000'000, features, 1'000'000 * features};
    const Objective objective({host_backend(), shape, {}, Ranks::alone()},
                              {features, {Loss::log_loss, 0, 1000}, 0, 1e-4}, 0, false, memory);
    const StoppingRule stopping(objective, {});
    return AdaptivePreconditioner(objective, stopping).first({.value = 1, .curvature = 1}).form;
  };
  for (const Index features : {768, 2048, 8192})
    EXPECT_EQ(first_form(features, Index{8} << 30), HessianForm::shared) << features;
  EXPECT_EQ(first_form(8192, Index{1} << 30), HessianForm::diagonal);
}

}  // namespace
}  // namespace descend::test
