// The pass behind a full-batch step, against differences and against the reference.

#include "backends/devices.hpp"
#include "backends/scaled_rows.hpp"
#include "support/devices.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class Slopes : public OnDevice {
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

  static std::vector<double> lower_triangles(const Slope& slope) {
    std::vector<double> values;
    for (const Matrix& block : slope.blocks)
      for (Index i = 0; i < block.rows; ++i)
        for (Index j = 0; j <= i; ++j) values.push_back(block(i, j));
    return values;
  }

  std::unique_ptr<Backend> backend_;
};

INSTANTIATE_TEST_SUITE_P(, Slopes, devices_with({Kernel::automatic}), device_label);

TEST_P(Slopes, CurvatureIsTheChangeInTheGradient) {
  Table table = linear_table(70, 5, 0.5, 0.5);
  for (double& y : table.y) y = y > 2 ? 1 : -1;
  const std::vector<std::int32_t> columns{0, 1, 2, 3, 4};
  for (const Loss kind : {Loss::squared_error, Loss::mse, Loss::log_loss, Loss::squared_hinge}) {
    const LossFunction loss{kind};
    const ScaledRows rows(*backend_, table.dataset().source(), {}, loss, {Precision::f64});
    std::vector<double> weights = some_weights(6);
    const Slope slope = rows.slope({{loss, {}, CurvatureForm::by_output}, weights, columns});
    EXPECT_TRUE(is_close(slope.gradient, rows.gradient(weights).gradient, 1e-12));
    std::vector<double> differences;
    for (Index i = 0; i < 6; ++i) {
      std::vector<double> moved = weights;
      moved[i] += 1e-7;
      const std::vector<double> gradient = rows.gradient(moved).gradient;
      for (Index j = 0; j <= i; ++j)
        differences.push_back((gradient[j] - slope.gradient[j]) / 1e-7);
    }
    EXPECT_TRUE(is_close(lower_triangles(slope), differences, 1e-5)) << name(kind);
  }
}

TEST_P(Slopes, EveryFormAgreesWithTheReference) {
  using enum CurvatureForm;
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
        std::vector<double> multipliers(loss.kind == Loss::hinge ? 301 * 5 : 0);
        std::vector<double> expected_multipliers = multipliers;
        for (const CurvatureForm form : {leading, shared, uses_softmax(loss) ? whole : by_output}) {
          SlopeRequest request{{loss, {0.5, 0.1, 1}, form, form == shared ? 0.1 : 0, 7},
                               weights,
                               columns,
                               false,
                               multipliers};
          const Slope found = rows.slope(request);
          request.multipliers = expected_multipliers;
          const Slope expected = plain.slope(request);
          SCOPED_TRACE(std::string(name(loss.kind)) + " " + name(form));
          EXPECT_NEAR(found.sums.loss / expected.sums.loss, 1, tolerance);
          EXPECT_TRUE(is_close(found.gradient, expected.gradient, tolerance));
          EXPECT_TRUE(is_close(found.firsts, expected.firsts, tolerance));
          EXPECT_TRUE(is_close(found.squares, expected.squares, tolerance));
          EXPECT_TRUE(is_close(lower_triangles(found), lower_triangles(expected), tolerance));
          EXPECT_TRUE(is_close(multipliers, expected_multipliers, tolerance));
        }
      }
    }
}

}  // namespace
}  // namespace descend::test
