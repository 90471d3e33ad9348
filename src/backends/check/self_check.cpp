#include "backends/check/self_check.hpp"

#include <fmt/format.h>

#include <numeric>

#include "backends/check/small_comparisons.hpp"
#include "backends/check/step_comparison.hpp"
#include "backends/cost/speeds.hpp"
#include "backends/cuda_module.hpp"
#include "backends/reference/reference.hpp"
#include "data/array_source.hpp"
#include "data/subset.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

/// Whitening and a column's offset can magnify rounding, so raw rows get float32's tolerance.
constexpr double raw_tolerance = tolerance_of(Precision::f32);

/// Raw rows may be slow to fetch, and their kernels treat each alike.
Index raw_rows_with(Index row_values) {
  return std::min(checked_rows(values_for_pass_check, row_values), most_checked_raw_rows);
}

void require_within(double error, double tolerance, const std::string& what) {
  if (error <= tolerance) return;
  throw WrongResult(fmt::format(
      "the GPU's {} differs from the reference on a piece of this job, by {:.1e} where {:.0e} is "
      "allowed",
      what, error, tolerance));
}

void require_within(const PassComparison& comparison, double tolerance = raw_tolerance) {
  if (comparison.expected_numbers())
    require_within(comparison.worst().error, tolerance,
                   "kernel for the " + comparison.worst().pass);
}

void check_passes(const ScaledRows& rows, const std::string& kind,
                  std::shared_ptr<CheckSample>& sample,
                  const std::function<void(const ScaledPasses&)>& make) {
  if (!rows.backend().is_due_for_check(kind)) return;
  const PausedChecks paused(rows.backend());
  if (!sample) sample = std::make_shared<CheckSample>(rows, values_for_pass_check);
  const auto [pass, error] = sample->error_of_passes(make);
  const bool of_finish = pass == name(Wanted::smoothed) || pass == "Hessian";
  require_within(error, tolerance_of(rows.shape().precision),
                 fmt::format("{}kernel for the {}",
                             of_finish ? std::string(cost::finish_kernel) + " " : "", pass));
}

/// Rules of one kind take the same path through a kernel.
std::string kind_of(const UpdateRule& rule) {
  std::string kind = fmt::format("{} {}", rule.nesterov, rule.separate_l2);
  for (int slot = 0; slot < all_slots; ++slot)
    kind += rule.uses(static_cast<Slot>(slot)) ? '1' : '0';
  return kind;
}

}  // namespace

void check_steps(const ScaledRows& rows, const Run& run, const Job& job, KernelWish wish) {
  Backend& backend = rows.backend();
  if (!backend.is_checking() ||
      !backend.is_due_for_check(fmt::format("{} {} {}", run.launch_name(),
                                            static_cast<int>(job.loss.kind), kind_of(job.rule))))
    return;
  const PausedChecks paused(backend);
  require_within(error_of_steps(rows, job, wish), tolerance_of(rows.shape().precision),
                 run.kernel_name() + " kernel");
}

void check_pass(const ScaledRows& rows, const Request& request,
                std::shared_ptr<CheckSample>& sample) {
  Backend& backend = rows.backend();
  if (!backend.is_checking()) return;
  const int folds = !request.roles.any() ? 0 : request.loss.same_target ? request.loss.outputs : 1;
  const auto check = [&](Rounding rounding) {
    const std::string kind = fmt::format("{} {} {} {}", name(request.wanted), name(request.form),
                                         static_cast<int>(rounding), folds);
    check_passes(rows, kind, sample, [&](const ScaledPasses& passes) {
      passes.compare(request.wanted, request.form, rounding, folds);
    });
  };
  if (!request.in_double) check(request.coarse ? Rounding::coarse : Rounding::single);
  if (request.in_double || request.form != HessianForm::none) check(Rounding::none);

  PassComparison comparison;
  if (request.wanted == Wanted::smoothed && backend.is_due_for_check("vectors"))
    compare_vectors(backend, comparison);
  if (is_matrix(request.form) && backend.is_due_for_check("preconditioner"))
    compare_cholesky(backend, comparison);
  require_within(comparison, tolerance_of(Precision::f64));
}

void check_parts(const ScaledRows& rows, std::shared_ptr<CheckSample>& sample) {
  // It is in the rows' precision, where rounding may tip a row over a kink.
  if (!traits_of(rows.loss().kind).has_kink)
    check_passes(rows, "parts", sample, &ScaledPasses::compare_step_in_parts);
}

void check_column_stats(Backend& backend, const RowSource& source) {
  const RowSource::Shape shape = source.shape();
  if (!backend.is_due_for_check("column statistics")) return;
  RowBlock block = read_sample(source, raw_rows_with(shape.values_per_row()), Ranks::alone());
  if (shape.sparse) block.features = std::max<Index>(number_used_columns(block.columns), 1);
  const ArraySource sample(block.view(), {}, {});
  ColumnStats stats(block.features);
  ColumnStats expected = stats;
  backend.add_column_stats(sample, stats);
  reference::open_backend()->add_column_stats(sample, expected);
  PassComparison comparison;
  comparison.note_stats(stats, expected);
  require_within(comparison);
}

void check_target_summaries(const CudaModule& module, CudaArray targets) {
  targets.rows = std::min(targets.rows, raw_rows_with(targets.columns));
  std::vector<Index> rows(targets.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<double> values = module.read_array(targets, rows);
  std::vector<SummarySums> expected(targets.columns);
  for (Index at = 0; at < std::ssize(values); ++at)
    expected[at % targets.columns].add(values[at], 1, values.front());
  const auto numbers_of = [](const TargetSummary& own) {
    if (own.rows == 0) return std::array<std::vector<double>, 2>{{{0, 0, 0}, {0, 0, 0, 0}}};
    return std::array{std::vector{own.rows, own.moments.weight, own.positive_rows},
                      std::vector{own.least, own.most, own.moments.mean, own.moments.deviation()}};
  };
  PassComparison comparison;
  for (Index k = 0; const TargetSummary& own : module.summarise_columns(targets, values.front())) {
    const auto [counts, sizes] = numbers_of(expected[k++].summary());
    comparison.note("targets", numbers_of(own)[0], counts);
    comparison.note("targets", numbers_of(own)[1], sizes);
  }
  require_within(comparison);
}

void check_sorting(Backend& backend, const LossFunction& loss) {
  if (!backend.is_due_for_check("sorting")) return;
  PassComparison comparison;
  compare_sorting(backend, loss, comparison);
  require_within(comparison, tolerance_of(Precision::f64));
}

void checked_scan(Backend& backend, const RowSource& source, const RowScan& scan) {
  const RowSource::Shape shape = source.shape();
  if (shape.rows == 0) return;
  if (source.gpu_array() != nullptr && backend.is_due_for_check("scans")) {
    const std::shared_ptr<RowSource> borrowed(std::shared_ptr<void>(),
                                              const_cast<RowSource*>(&source));
    PassComparison comparison;
    compare_scans(backend, *sample_rows(borrowed, raw_rows_with(shape.features), Ranks::alone()),
                  comparison);
    require_within(comparison);
  }
  backend.scan(source, scan);
}

void check_predictions(Backend& backend, const RowSource& source, std::span<const double> weights,
                       int outputs, std::span<const double> predictions) {
  const RowSource::Shape shape = source.shape();
  if (shape.rows == 0 || !backend.is_due_for_check("predictions")) return;
  const RowBlock block =
      read_sample(source, raw_rows_with(shape.values_per_row() * outputs), Ranks::alone());
  std::vector<double> sampled;
  for (Index row = 0; row < block.rows; ++row) {
    const auto own =
        predictions.subspan(sampled_row(shape.rows, block.rows, row) * outputs, outputs);
    sampled.insert(sampled.end(), own.begin(), own.end());
  }
  PassComparison comparison;
  // A prediction's terms may cancel, and their rounding does not.
  comparison.note(
      "predictions", sampled,
      reference::open_backend()->predict(ArraySource(block.view(), {}, {}), weights, outputs),
      1e-6 * largest_size(weights) * largest_size(block.values));
  require_within(comparison);
}

ScalingCheck::ScalingCheck(Backend& backend, const std::shared_ptr<RowSource>& source,
                           const Scaling& scaling, const RowShape& shape) {
  if (source->shape().sparse || !backend.is_due_for_check("scaled copy")) return;
  const Index row_work = shape.features + std::ssize(scaling.whitening.values) / 16;
  const std::shared_ptr<RowSource> sample =
      sample_rows(source, raw_rows_with(row_work), Ranks::alone());
  const HostRows scaled = HostRows::scale(*reference::open_backend(), sample, scaling,
                                          scaling.shape_of(sample->shape(), shape.precision));
  expected_ = HostRows(scaled.shape());
  expected_.append_rows(scaled, 0, scaled.rows());  // A copy, which does not hold the source.
}

void ScalingCheck::check(const ScaledRows& scaled) const {
  if (expected_.rows() == 0) return;
  PassComparison comparison;
  comparison.note_rows(scaled.sample(expected_.rows()), expected_);
  require_within(comparison);
}

}  // namespace descend
