#include "backends/check/small_comparisons.hpp"

#include <iterator>
#include <limits>

#include "backends/devices.hpp"
#include "backends/vector_scorer.hpp"

namespace descend {
namespace {

std::vector<double> numbers_in(const OrderSums& sums, const ScoreSums& pass) {
  std::vector numbers{sums.ordered_pairs,
                      sums.precisions,
                      sums.called.weight,
                      sums.called.positive,
                      sums.absolute_error,
                      sums.loss,
                      pass.targets.weight,
                      pass.targets.squared_deviations,
                      pass.error,
                      pass.absolute_error,
                      pass.loss};
  numbers.insert(numbers.end(), sums.class_sizes.begin(), sums.class_sizes.end());
  return numbers;
}

}  // namespace

void compare_vectors(VectorSpace& device, PassComparison& comparison) {
  // Parts that take one warp, and parts that take several.
  for (const Layout layout : {Layout{5, 37}, Layout{2, 300}}) {
    std::vector<double> values(layout.size());
    for (Index at = 0; at < layout.size(); ++at) values[at] = arbitrary(at);
    const auto results_on = [&](VectorSpace& space) {
      const Vector x = Vector::of(space, values, layout.parts);
      const Vector y = combined(2, x, 3, x);
      y.run(ops::SubtractByPart{y.data(), x.sum_by_part(ops::Norms{x.data(), 1, 2, 3}).data(),
                                x.data()});
      std::vector<double> results = y.to_host();
      results.push_back(dot(x, y) / static_cast<double>(layout.size()));
      return results;
    };
    comparison.note("vectors", results_on(device), results_on(host_backend()));
  }
}

void compare_cholesky(VectorSpace& device, PassComparison& comparison) {
  const auto results_on = [](VectorSpace& space) {
    // What lies above the diagonal must not count.
    const Vector matrix = Vector::of(space, {4, 9, 9, 2, 10, 9, -2, 5, 21}, 3);
    const Vector x = Vector::of(space, {3, -2, 1, 1, 4, 2}, 2);
    const Vector factor = matrix.like();
    const Vector pivot(space, {1, 1});
    x.run(ops::AddOuterProducts{matrix.data(), x.data(), 0.5});
    space.run(ops::FactorCholesky{factor.data(), matrix.data(), 0.25}, matrix.layout(),
              pivot.data());
    x.run(ops::SolveCholesky{x.data(), factor.data()});
    matrix.run(ops::FillUpperTriangle{matrix.data(), 3});
    const Vector product = x.like();
    x.run(ops::MultiplyByMatrix{product.data(), x.data(), matrix.data()});
    std::vector<double> results = x.to_host();
    std::ranges::copy(product.to_host(), std::back_inserter(results));
    results.push_back(pivot.to_host().front());
    return results;
  };
  const std::vector<double> actual = results_on(device);
  const std::vector<double> expected = results_on(host_backend());
  for (std::size_t at = 0; at < expected.size(); ++at)
    comparison.note("preconditioner", std::vector{actual[at]}, {expected[at]});
}

void compare_sorting(VectorSpace& device, const LossFunction& loss, PassComparison& comparison) {
  constexpr Index count = 300;
  const int classes = std::max(loss.outputs, 2);
  Scorer on_host(loss, 1 << 20, Ranks::alone());
  ScoreSums sums;
  std::vector<double> scored;
  for (Index at = 0; at < count; ++at) {
    const double prediction = std::round(100 * arbitrary(at)) / 16;  // Many tie.
    const double target = classifies(loss.kind)
                              ? target_of_class(loss, static_cast<int>(at % classes))
                              : 1 + arbitrary(-at);
    const double weight = static_cast<double>(at % 7) / 4;
    scored.insert(scored.end(), {prediction, target, weight});
    on_host.add({prediction, target, weight});
    sums.targets.add(target, weight);
  }
  VectorScorer on_device(device, loss, count, {});
  on_device.add(Vector::of(device, scored));
  // As for one of several targets.
  const auto sums_on = [&](VectorSpace& space) {
    const Vector some(space, {1, count / 2 * ScoredRow::size});
    some.run(ops::PickScored{some.data(), Vector::view(space, scored).data(), 2});
    return loss.outputs == 1 ? sums_of_scored(some, loss, {}, 1).first : ScoreSums();
  };
  const std::vector<double> actual =
      numbers_in(on_device.order_sums(sums).value_or(OrderSums()), sums_on(device));
  const std::vector<double> expected =
      numbers_in(on_host.order_sums(sums), sums_on(host_backend()));
  for (std::size_t at = 0; at < expected.size(); ++at)
    comparison.note("sorted scores", std::vector{at < actual.size() ? actual[at] : HUGE_VAL},
                    {expected[at]});
}

void compare_scans(Backend& device, const RowSource& rows, PassComparison& comparison) {
  const Index features = rows.shape().features;
  const auto ends_on = [&](Backend& backend) {
    std::vector<Ends> columns{{0}, {static_cast<std::int32_t>(features - 1)}};
    columns.resize(std::min<Index>(features, 2));
    backend.scan(rows, EndsScan{columns});
    std::vector<double> numbers;
    for (const Ends& ends : columns)
      for (const Lowest& side : {ends.low, ends.negated_high})
        for (int at = 0; at < Lowest::kept && side.value(at) < HUGE_VAL; ++at)
          numbers.push_back(side.value(at) * static_cast<double>(side.count_before(at + 1)));
    return numbers;
  };
  comparison.note("ends of the columns", ends_on(device), ends_on(host_backend()));

  std::vector<double> centres(features);
  std::vector<double> weights(features);
  for (Index j = 0; j < features; ++j) {
    centres[j] = arbitrary(j);
    weights[j] = 1 + arbitrary(-j);
  }
  for (const Sieve::Kind kind : {Sieve::far, Sieve::by_key}) {
    const auto measures_on = [&](Backend& backend) {
      std::vector<SiftedRow> passed;
      backend.scan(rows, SieveScan{{kind, centres.data(), weights.data(),
                                    std::numeric_limits<std::uint64_t>::max()},
                                   passed});
      std::vector<double> measures(rows.shape().rows);
      for (const auto [row, measure] : passed) measures.at(row) = measure;
      return measures;
    };
    comparison.note("sieve", measures_on(device), measures_on(host_backend()), 1);
  }
}

}  // namespace descend
