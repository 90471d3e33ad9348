// The pass over the scaled rows, against differences, a step of SGD and the reference.

#include "backends/devices.hpp"
#include "backends/scaled_rows.hpp"
#include "support/devices.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class Evaluate : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped()) backend_ = open_backend(DeviceName::parse(here({}).device), 2);
  }

  static std::vector<double> some_weights(Index count) {
    Random random;
    std::vector<double> weights(count);
    for (double& weight : weights) weight = 0.3 * random.normal();
    return weights;
  }

  static std::vector<double> lower_triangles(const Evaluation& sums) {
    std::vector<double> values;
    for (const Vector& block : sums.blocks)
      for (Index i = 0; i < block.layout().parts; ++i)
        std::ranges::copy(block.parts(i, 1).slice(0, i + 1).to_host(), std::back_inserter(values));
    return values;
  }

  std::unique_ptr<Backend> backend_;
};

INSTANTIATE_TEST_SUITE_P(, Evaluate, devices_with({Kernel::automatic}), device_label);

TEST_P(Evaluate, TheHessianIsTheChangeInTheGradient) {
  Table table = linear_table(70, 5, 0.5, 0.5);
  for (double& y : table.y) y = y > 2 ? 1 : -1;
  const std::vector<std::int32_t> columns{0, 1, 2, 3, 4};
  for (const Loss kind : {Loss::squared_error, Loss::mse, Loss::log_loss, Loss::squared_hinge}) {
    const LossFunction loss{kind};
    const ScaledRows rows(*backend_, table.dataset().source(), {}, loss, {Precision::f64});
    std::vector<double> weights = some_weights(6);
    const Evaluation found = rows.evaluate({{loss, Wanted::smoothed, {}, HessianForm::by_output},
                                            Vector::view(*backend_, weights),
                                            columns});
    const std::vector<double> gradient =
        evaluate_at(rows, Wanted::gradient, weights).gradient.to_host();
    EXPECT_TRUE(is_close(found.gradient.to_host(), gradient, 1e-12));
    std::vector<double> differences;
    for (Index i = 0; i < 6; ++i) {
      std::vector<double> moved = weights;
      moved[i] += 1e-7;
      const std::vector<double> there =
          evaluate_at(rows, Wanted::gradient, moved).gradient.to_host();
      for (Index j = 0; j <= i; ++j) differences.push_back((there[j] - gradient[j]) / 1e-7);
    }
    EXPECT_TRUE(is_close(lower_triangles(found), differences, 1e-5)) << name(kind);
  }
}

TEST_P(Evaluate, TheGradientIsThatOfAStepOverAllTheRows) {
  Table table = with_classes(linear_table(70, 5, 0.5, 0.5), 9);
  for (Index row = 0; row < table.rows(); ++row) table.weights.push_back(row % 3 * 0.5);
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()})
    for (const LossFunction loss :
         {LossFunction{Loss::poisson}, {Loss::log_loss, 0, 9}, {Loss::hinge, 0, 9}}) {
      ScaledRows rows(*backend_, data.source(), {}, loss, {Precision::f64});
      const Job job{
          5, loss, {}, {Schedule::constant, 1, 0, 0, 1}, {70, 70}, {Sampling::sequential, 70}};
      std::vector<double> weights = some_weights(job.weight_count());
      const std::unique_ptr<descend::Run> run = rows.start(job, weights, {});
      rows.advance(*run, {job, 0, 1});
      add_multiple(-1.0 / 70, evaluate_at(rows, Wanted::gradient, weights).gradient.to_host(),
                   weights);
      EXPECT_TRUE(is_close(run->state(), weights, 1e-12)) << name(loss.kind);
    }
}

TEST_P(Evaluate, EveryFormAgreesWithTheReference) {
  using enum HessianForm;
  const std::unique_ptr<Backend> reference = open_backend({DeviceName::Kind::reference}, 1);
  Table table = with_classes(linear_table(301, 37, 0.5, 0.2), 5);
  for (Index row = 0; row < table.rows(); ++row) table.weights.push_back(row % 3 * 0.5);
  const SparseCopy sparse(table);
  const std::vector<std::int32_t> columns{1, 2, 8, 20, 36};
  for (const Dataset& data : {table.dataset(), sparse.dataset()})
    for (const LossFunction loss :
         {LossFunction{Loss::huber, 0.5}, {Loss::log_loss, 0, 5}, {Loss::hinge, 0, 5}}) {
      const ScaledRows plain(*reference, data.source(), {}, loss, {Precision::f64});
      // Blocks make the rows go a chunk at a time.
      for (const Storage& storage : {Storage{Precision::f32}, {Precision::f64, {}, {16, 8}}}) {
        const ScaledRows rows(*backend_, data.source(), {}, loss, storage);
        const double tolerance = tolerance_for(storage.precision);
        const std::vector<double> weights = some_weights(Index{38} * loss.outputs);
        const std::vector<double> zeros(loss.kind == Loss::hinge ? 301 * 5 : 0);
        const Vector multipliers = Vector::of(*backend_, zeros);
        const Vector expected_multipliers = Vector::of(*reference, zeros);
        for (const HessianForm form : {leading, shared, uses_softmax(loss) ? whole : by_output}) {
          const RowPass pass{loss, Wanted::smoothed,         {0.5, 0.1, 1},
                             form, form == shared ? 0.1 : 0, 7};
          const Evaluation found = rows.evaluate(
              {pass, Vector::view(*backend_, weights, loss.outputs), columns, false, multipliers});
          const Evaluation expected =
              plain.evaluate({pass, Vector::view(*reference, weights, loss.outputs), columns, false,
                              expected_multipliers});
          SCOPED_TRACE(std::string(name(loss.kind)) + " " + name(form));
          EXPECT_NEAR(found.smoothed.loss / expected.smoothed.loss, 1, tolerance);
          for (const auto vector : Evaluation::vectors)
            EXPECT_TRUE(
                is_close((found.*vector).to_host(), (expected.*vector).to_host(), tolerance));
          EXPECT_TRUE(is_close(lower_triangles(found), lower_triangles(expected), tolerance));
          EXPECT_TRUE(is_close(multipliers.to_host(), expected_multipliers.to_host(), tolerance));
        }
      }
    }
}

}  // namespace
}  // namespace descend::test
