#include "finish/curvature_choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace descend {
namespace {

/// A matrix is used from the start if it costs no more than so many passes, and this much besides.
constexpr double passes_for_first_matrix = 6;
constexpr double negligible_cost = 3e5;
/// Under L1, a model in a matrix takes several factorisations to solve, and is not kept as long.
constexpr double lasso_builds = 4;
/// Curvature is measured again once the objective has gained this share.
constexpr double gain_for_new_curvature = 0.05;
/// Steps that cut the gap to this share need no better curvature.
constexpr double quick_progress = 0.02;
/// Under L1, a matrix covers the columns in use and this share more, or at least so many more.
constexpr double spare_columns_share = 0.5;
constexpr Index least_spare_columns = 32;

/// For each feature: infinity if it has a weight, and else its steepest gradient.
std::vector<double> claims_of(const Job& job, const Point& point) {
  std::vector<double> claims(job.features);
  for (Index first = 0; first < job.weight_count(); first += job.features + 1)
    for (Index j = 0; j < job.features; ++j)
      claims[j] =
          std::max(claims[j],
                   point.weights[first + j] != 0 ? HUGE_VAL : std::abs(point.gradient[first + j]));
  return claims;
}

}  // namespace

CurvatureCost CurvatureChoice::cost_of(const Measurement& measurement) const {
  return costs_.of(measurement.form, std::ssize(measurement.columns), state_.careful).value();
}

/// All of them, unless L1 leaves most at 0 and a matrix of all would be dear.
Index CurvatureChoice::columns_in_play() const {
  if (job_.rule.l1 == 0 || !state_.has_begun()) return job_.features;
  const auto of_all = costs_.of(costs_.exact_form(), job_.features, state_.careful);
  if (of_all && of_all->build <= passes_for_first_matrix * costs_.pass() + negligible_cost)
    return job_.features;
  Index used = 0;
  if (job_.loss.outputs == 1) {  // The usual case is worth a quicker count.
    used = job_.features -
           std::ranges::count(std::span(state_.point.weights).first(job_.features), 0.0);
  } else {
    used = std::ranges::count(claims_of(job_, state_.point), HUGE_VAL);
  }
  const auto spare = static_cast<Index>(spare_columns_share * static_cast<double>(used));
  return std::min(job_.features, used + std::max(spare, least_spare_columns));
}

std::vector<std::int32_t> CurvatureChoice::columns_for(CurvatureForm form) const {
  if (!is_matrix(form)) return {};
  if (form == CurvatureForm::leading) return state_.leading;
  if (const Index count = columns_in_play(); count < job_.features)
    return largest_places(claims_of(job_, state_.point), count);
  std::vector<std::int32_t> columns(job_.features);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

Measurement CurvatureChoice::in_form(CurvatureForm form) const {
  std::vector<std::int32_t> columns = columns_for(form);
  const std::optional<CurvatureCost> cost = costs_.of(form, std::ssize(columns), state_.careful);
  if (!cost) return in_form(CurvatureForm::diagonal);  // L1 has left too many weights.
  const double trace = rows_ * state_.point.curvature * state_.row_length;
  const double rate = cost->picks / trace;
  return {form, std::move(columns), std::isfinite(rate) ? rate : 0, cost->in_double,
          state_.smoothing.floor};
}

std::optional<Measurement> CurvatureChoice::exact_within(double allowance) const {
  const auto cost = costs_.of(costs_.exact_form(), columns_in_play(), state_.careful);
  if (!cost || cost->build > allowance) return std::nullopt;
  return in_form(cost->form);
}

Measurement CurvatureChoice::first() const {
  return exact_within(passes_for_first_matrix * costs_.pass() + negligible_cost)
      .value_or(in_form(CurvatureForm::diagonal));
}

/// What the steps have cost, or what the rest should at their pace if that is less.
double CurvatureChoice::allowance() const {
  const double done = -std::log(std::min(state_.least_gap, 0.5));
  const double left = std::log(std::max(state_.least_gap / target_, 1.0));
  return state_.work * std::min(left / done, 1.0);
}

bool CurvatureChoice::covers_all_in_play() const {
  const std::vector<std::int32_t>& columns = state_.measured.columns;
  if (std::ssize(columns) == job_.features) return true;
  std::vector<double> claims = claims_of(job_, state_.point);
  for (const std::int32_t j : columns) claims[j] = 0;
  return std::ranges::max(claims) <= job_.rule.l1;
}

bool CurvatureChoice::is_whole() const {
  return state_.measured.form == costs_.exact_form() && covers_all_in_play();
}

/// After so much more work and gain.
bool CurvatureChoice::is_stale(double work, double gain) const {
  const Measurement& measured = state_.measured;
  if (traits_of(job_.loss.kind).least_squares ||
      state_.work + work - measured.work < cost_of(measured).build)
    return false;
  const double gained = state_.gained.back() + gain - measured.gained;
  if (gained > gain_for_new_curvature * state_.point.value) return true;
  return measured.form == costs_.exact_form() && gained > 0 &&
         state_.gap > quick_progress * state_.gap_before;
}

std::optional<Measurement> CurvatureChoice::due() const {
  const CurvatureForm form = state_.measured.form;
  if (form == costs_.exact_form()) {
    // The columns chosen here and now are the most promising, even if more would like to move.
    if (state_.measured.weights != state_.point.weights && !covers_all_in_play()) return again();
  } else if (job_.rule.l1 > 0) {
    if (auto exact = exact_within(allowance() / lasso_builds)) return exact;
  } else if (auto exact = exact_within(allowance())) {
    return exact;
  } else if (form == CurvatureForm::diagonal) {
    const auto affords = [&](CurvatureForm better, Index columns) {
      const auto cost = costs_.of(better, columns, state_.careful);
      return cost && cost->build <= allowance();
    };
    if (job_.loss.outputs > 1 && affords(CurvatureForm::shared, job_.features))
      return in_form(CurvatureForm::shared);
    if (!state_.leading.empty() && affords(CurvatureForm::leading, std::ssize(state_.leading)))
      return in_form(CurvatureForm::leading);
  }
  return is_stale(0, 0) ? std::optional(again()) : std::nullopt;
}

std::optional<Measurement> CurvatureChoice::due_after(double gain) const {
  const Measurement& measured = state_.measured;
  // A step may be turned down, and what was measured there with it.
  const bool cheap = cost_of(measured).build <= 2 * costs_.pass();
  const bool same_columns =
      has_diagonal(measured.form) || std::ssize(measured.columns) == job_.features;
  if (!cheap || !same_columns || !is_stale(costs_.pass(), gain)) return std::nullopt;
  return again();
}

bool CurvatureChoice::should_give_up_sampling() const {
  const Measurement& measured = state_.measured;
  if (measured.form != costs_.exact_form() || measured.pick_rate == 0) return false;
  const double exact = costs_.of(measured.form, std::ssize(measured.columns), true).value().build;
  return state_.work - state_.work_at_form > 20 * (exact + costs_.pass());
}

}  // namespace descend
