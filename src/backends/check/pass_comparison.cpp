#include "backends/check/pass_comparison.hpp"

#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <tuple>

#include "backends/cost/finish_costs.hpp"
#include "backends/finite.hpp"
#include "backends/loaded_roles.hpp"

namespace descend {
namespace {

constexpr Index most_compared_columns = 24;
constexpr int most_compared_blocks = 96;
/// A factor of 10 bits errs by up to 1e-3, and a gradient has been through two products of two.
/// That is so many times what float32 is allowed.
constexpr double coarse_leeway = 50;

LoadedRoles made_up_roles(const ScaledRows& rows, int folds) {
  std::vector<Role> roles(folds * rows.rows());
  for (Index at = 0; at < std::ssize(roles); ++at)
    roles[at] = arbitrary(at) < 0.1 ? Role::trained : at % 3 > 0 ? Role::held_out : Role::unused;
  std::vector<double> factors(folds);
  for (int fold = 0; fold < folds; ++fold) factors[fold] = 1 + arbitrary(fold);
  std::vector<std::span<const Role>> by_fold(folds);
  for (int fold = 0; fold < folds; ++fold)
    by_fold[fold] = std::span(roles).subspan(fold * rows.rows(), rows.rows());
  return {rows.backend(), by_fold, std::move(factors), 0};
}

/// A pass whose other arguments are made up, and all that it gave.
struct TrialPass {
  Evaluation result;
  std::vector<double> multipliers;
  std::vector<double> scored_rows;

  TrialPass(const ScaledRows& rows, std::span<const double> weights, Wanted wanted,
            HessianForm form, Rounding rounding, int folds, int slices) {
    const bool in_double = rounding == Rounding::none;
    LossFunction loss = wanted == Wanted::squares ? LossFunction() : rows.loss();
    const RowShape& shape = rows.shape();
    if (loss.several_targets && form != HessianForm::none) {
      loss = of_one_target(loss);
      weights = weights.first(shape.features + 1);
    }
    std::vector<double> of_folds(weights.begin(), weights.end());
    for (loss.same_target = folds > 1; loss.outputs < folds; ++loss.outputs)
      for (const double weight : weights) of_folds.push_back(weight / (loss.outputs + 1));
    const auto made_up = [&](Index size, double centre) {
      std::vector<double> values(size);
      for (Index at = 0; at < size; ++at) values[at] = centre + arbitrary(at);
      return Vector::of(rows.backend(), std::move(values));
    };
    std::vector<std::int32_t> columns(
        std::min(shape.features, most_compared_columns / divide_up(loss.outputs, 4)));
    for (Index at = 0; at < std::ssize(columns); ++at)
      columns[at] = static_cast<std::int32_t>(at * shape.features / std::ssize(columns));
    const bool smooths = wanted == Wanted::smoothed && traits_of(loss.kind).has_kink;
    // One form takes a sample of the rows, and the others take all.
    const double sample_rate = form == HessianForm::shared && in_double
                                   ? 1 / static_cast<double>(shape.values_per_row() + 1)
                                   : 0;
    const Vector class_weights = made_up(classifies(loss.kind) ? loss.outputs + 1 : 0, 1);

    Request request{
        {loss, wanted, {smooths ? 0.5 : 0, 0.1, smooths ? 1.0 : 0}, form, sample_rate},
        Vector::view(rows.backend(), of_folds, std::ssize(of_folds) / (shape.features + 1)),
        columns,
        in_double,
        made_up(smooths ? shape.rows * loss.outputs : 0, 0)};
    request.class_weights = class_weights.data();
    std::vector<Index> backwards(loss.several_targets ? loss.outputs : 0);
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    const Vector targets = list_in(rows.backend(), backwards);
    request.targets = targets.data();
    request.coarse = rounding == Rounding::coarse;
    request.most_slice_rows = divide_up<Index>(shape.rows, slices);
    std::optional<LoadedRoles> roles;
    if (folds > 0) request.roles = roles.emplace(made_up_roles(rows, folds)).from(0);
    if (wanted == Wanted::scores)
      request.each_row = [&](const Vector& some) {
        std::ranges::copy(some.to_host(), std::back_inserter(scored_rows));
      };
    result = rows.evaluate(request);
    multipliers = request.multipliers.to_host();
  }
};

}  // namespace

double arbitrary(Index index) { return static_cast<double>(derive_key(4, index)) * 0x1p-64 - 0.5; }

std::vector<double> trial_weights(const RowShape& shape, int outputs, double row_square) {
  std::vector<double> weights(outputs * (shape.features + 1));
  const double size = 3 / std::sqrt(row_square);
  for (Index at = 0; at < std::ssize(weights); ++at) weights[at] = size * arbitrary(-1 - at);
  return weights;
}

void PassComparison::note(const char* pass, const std::vector<double>& actual,
                          const std::vector<double>& expected, double least_size) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  expected_numbers_ &= all_finite(expected);
  double size = least_size;
  for (const double value : expected) size = std::max(size, std::abs(value));
  double error = actual.size() == expected.size() ? 0 : infinity;
  for (std::size_t at = 0; at < expected.size() && error < infinity; ++at) {
    const double difference = std::abs(actual[at] - expected[at]);
    if (difference != 0)
      error = std::isnan(difference) ? infinity : std::max(error, difference / size);
  }
  if (error > worst_.error) worst_ = {pass, error};
}

void PassComparison::note(const char* pass, const Matrix& actual, const Matrix& expected) {
  const auto lower_triangle = [](const Matrix& matrix) {
    std::vector<double> values;
    for (Index i = 0; i < matrix.rows; ++i)
      for (Index k = 0; k <= i; ++k) values.push_back(matrix(i, k));
    return values;
  };
  note(pass, lower_triangle(actual), lower_triangle(expected));
}

void PassComparison::add(const PassComparison& other, double leeway) {
  expected_numbers_ &= other.expected_numbers_;
  if (other.worst_.error / leeway > worst_.error)
    worst_ = {other.worst_.pass, other.worst_.error / leeway};
}

void PassComparison::note_stats(const ColumnStats& actual, const ColumnStats& expected) {
  const char* pass = "column statistics";
  note(pass, std::vector{static_cast<double>(actual.rows)}, {static_cast<double>(expected.rows)});
  note(pass, actual.nonzeros, expected.nonzeros);
  for (Index j = 0; j < expected.features() && expected.rows > 0; ++j)
    note(pass, std::vector{actual.of(j).mean, actual.of(j).deviation()},
         {expected.of(j).mean, expected.of(j).deviation()});
}

void PassComparison::note_rows(const HostRows& actual, const HostRows& expected) {
  const auto parts_of = [](const Rows& rows) {
    std::array<std::vector<double>, 3> parts;
    for (Index row = 0; row < rows.rows; ++row) {
      for_each_value(rows, row, [&](Index, double value) { parts[0].push_back(value); });
      parts[2].push_back(sample_weight_of(rows, row));
      for (int k = 0; k < rows.labels.targets; ++k) {
        parts[1].push_back(label_of(rows, row, k).target);
        parts[2].push_back(label_of(rows, row, k).weight);
      }
    }
    return parts;
  };
  const auto got = parts_of(actual.view());
  const auto wanted = parts_of(expected.view());
  for (std::size_t part = 0; part < got.size(); ++part)
    note("scaled copy", got[part], wanted[part]);
}

void ScaledPasses::compare(Wanted wanted, HessianForm form, Rounding rounding, int folds) const {
  if (is_matrix(form) && of_one_target(device.loss()).outputs > most_compared_blocks) return;
  const TrialPass got(device, weights, wanted, form, rounding, folds, slices);
  const TrialPass right(reference, weights, wanted, form, rounding, folds, slices);
  PassComparison own;
  const auto note = [&](const char* pass, auto numbers_of, double least_size = 0) {
    own.note(pass, numbers_of(got.result), numbers_of(right.result), least_size);
  };
  // Rounding may change which class wins a row, or which piece of a loss it lies on.
  const bool in_double = rounding == Rounding::none;
  const bool has_curvature = in_double || !uses_floor(traits_of(device.loss().kind));
  const char* pass = names_of(wanted)[static_cast<int>(wanted)];
  note(pass, [&](const Evaluation& of) {
    const auto& [totals, scores] = std::tie(of.sums.totals, of.sums.scores);
    return std::vector{totals.weight,
                       totals.loss,
                       in_double ? totals.error : 0,
                       scores.targets.weight,
                       scores.targets.squared_deviations,
                       in_double ? scores.error : 0,
                       scores.absolute_error,
                       scores.loss,
                       in_double ? scores.top5_error : 0};
  });
  note(pass, [](const Evaluation& of) {
    return std::vector{of.sums.feature_squares, of.sums.intercept_squares};
  });
  note(pass, [](const Evaluation& of) { return std::vector{of.sums.lengths.largest}; });
  note(pass, [](const Evaluation& of) { return std::vector{of.sums.lengths.heavy}; });
  note(pass, [](const Evaluation& of) { return std::vector{of.sums.nonzeros}; });
  note(pass, [&](const Evaluation& of) {
    return std::vector{of.smoothed.loss, of.smoothed.slack,
                       has_curvature ? of.smoothed.curvature : 0};
  });
  note(pass, [](const Evaluation& of) { return std::vector{of.smoothed.held_out.loss}; });
  note(pass, [](const Evaluation& of) { return std::vector{of.smoothed.held_out.squares}; });
  for (int part = 0; part < right.result.by_target.layout().parts; ++part)
    if (has_curvature || part != 1)
      note(pass, [&](const Evaluation& of) { return of.by_target.parts(part, 1).to_host(); });
  // The rows' gradients may cancel, and their rounding does not.
  const RowSums& sums = right.result.sums;
  note(
      pass, [](const Evaluation& of) { return of.gradient.to_host(); },
      wanted == Wanted::gradient ? std::sqrt(sums.feature_squares + sums.intercept_squares) : 1);
  own.note(pass, got.multipliers, right.multipliers, 1);
  own.note("scored rows", got.scored_rows, right.scored_rows);
  if (has_curvature) {
    if (wanted == Wanted::smoothed) pass = "Hessian";
    note(pass, [](const Evaluation& of) { return std::vector{of.smoothed.trace}; });
    note(pass, [](const Evaluation& of) { return of.intercept_column.to_host(); });
    note(pass, [](const Evaluation& of) { return of.diagonal.to_host(); });
    const auto on_host = [](const Vector& block) {
      return Matrix{block.layout().parts, block.layout().width, block.to_host()};
    };
    for (std::size_t block = 0; block < right.result.blocks.size(); ++block)
      own.note(pass, on_host(got.result.blocks.at(block)), on_host(right.result.blocks[block]));
  }
  const bool is_coarse =
      rounding == Rounding::coarse &&
      cost::uses_tensor_cores(device.shape(), std::max(folds, device.loss().outputs),
                              device.backend().traits().arithmetic);
  comparison.add(own, is_coarse ? coarse_leeway : 1);
}

void ScaledPasses::compare_step_in_parts() const {
  const Job job{device.shape().features, device.loss()};
  const auto step_on = [&](ScaledRows& rows) {
    const std::unique_ptr<Run> run = rows.start(job, weights, {});
    run->add_part(std::nullopt);
    run->add_part(StepFactors{.rate = 1, .gradient_scale = 0.5});
    std::vector<double> step = run->state();
    add_multiple(-1, weights, step);
    return step;
  };
  const RowSums sums = evaluate_at(reference, Wanted::gradient, weights).sums;
  comparison.note("gradient", step_on(device), step_on(reference),
                  std::sqrt(sums.feature_squares + sums.intercept_squares));
}

}  // namespace descend
