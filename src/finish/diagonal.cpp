#include "finish/diagonal.hpp"

#include <algorithm>

namespace descend {
namespace {

/// Sums in float32 cannot show a centred curvature below this share of the uncentred one.
constexpr double least_centred_share = 1e-6;
constexpr double least_diagonal = 1e-200;

}  // namespace

DiagonalCurvature::DiagonalCurvature(const Job& job, Index rows, Slope& slope)
    : means_(std::move(slope.firsts)), inverses_(std::move(slope.squares)) {
  const double share = 1 / static_cast<double>(rows);
  const double l2 = job.rule.l2;
  const auto inverse = [](double value) { return value > least_diagonal ? 1 / value : 0; };
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    double* means = &means_[first];
    double* inverses = &inverses_[first];
    const double per_total = job.rule.intercept ? inverse(means[job.features]) : 0;
    for (Index j = 0; j < job.features; ++j) {
      const double squares = inverses[j];
      const double centred = squares - means[j] * means[j] * per_total;
      means[j] *= per_total;
      inverses[j] = inverse(std::max(centred, least_centred_share * squares) * share + l2);
    }
    inverses[job.features] = per_total / share;
    ends_.push_back(first + job.features + 1);
  }
}

DiagonalCurvature DiagonalCurvature::restricted(std::span<const Index> kept) const {
  DiagonalCurvature part;
  part.means_ = gathered(means_, kept);
  part.inverses_ = gathered(inverses_, kept);
  for (const Index end : ends_)
    part.ends_.push_back(std::ranges::lower_bound(kept, end) - kept.begin());
  return part;
}

void DiagonalCurvature::solve(std::span<double> vector) const {
  Index first = 0;
  for (const Index end : ends_) {
    const Index count = end - 1 - first;
    double* values = &vector[first];
    const double* means = &means_[first];
    const double* inverses = &inverses_[first];
    const double intercept = values[count];
    double shift = 0;
#pragma omp simd reduction(+ : shift)
    for (Index j = 0; j < count; ++j) {
      values[j] = (values[j] - means[j] * intercept) * inverses[j];
      shift += means[j] * values[j];
    }
    values[count] = intercept * inverses[count] - shift;
    first = end;
  }
}

std::vector<std::int32_t> leading_columns(const Job& job, const Slope& slope) {
  constexpr Index count = 256;
  constexpr double least_values_per_row = 3;
  if (job.features < 4 * count) return {};
  std::vector<double> curvatures(job.features);
  for (Index first = 0; first < job.weight_count(); first += job.features + 1)
    add_multiple(1, std::span(slope.squares).subspan(first, job.features), curvatures);
  std::vector<std::int32_t> columns = largest_places(curvatures, count);
  double total = 0;
  for (const std::int32_t j : columns) total += curvatures[j];
  if (!(total > least_values_per_row * slope.sums.curvature)) columns.clear();
  return columns;
}

}  // namespace descend
