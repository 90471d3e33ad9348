#include "fit/shared_finish.hpp"

#include "cv/target_folds.hpp"
#include "descend/names.hpp"
#include "prepare/several_targets/columns.hpp"

namespace descend {
namespace {

/// A target that needs more is left to a fit of its own, which has a better Hessian.
constexpr Index most_shared_passes = 300;
/// With 10 bits to a factor, the true gap levels off between 5e-7 and 3e-6.
constexpr double gap_on_tensor_cores = 1e-6;
constexpr Index most_passes_on_tensor_cores = 60;
/// If a column spreads this many times less over a target's rows than over all, the shared centre
/// and Hessian are too far from its own to bound its gap.
constexpr double most_spread_ratio = 4;
constexpr double least_gap_in_float32 = 1e-7;
constexpr Index shares_of_memory_for_factors = 8;  ///< They may take one.

bool has_penalty(const SharedTargets& plan) {
  return !plan.searched.empty() || plan.alphas[plan.targets.front()] > 0;
}

/// What the set-up and the folds go by.
ResolvedFit fit_for_set_up(ResolvedFit fit, const SharedTargets& plan) {
  fit.options.penalty = has_penalty(plan) ? Penalty::l2 : Penalty::none;
  fit.penalty.search = plan.search;
  return fit;
}

Scaling scaling_of_rows(const RawRows& all, const RowSource& rows, bool intercept) {
  ColumnStats stats(rows.shape().features);
  measure_columns(all.backend, rows, stats, all.ranks);
  return standard_scaling(stats, intercept);
}

/// The rate that picks about so many rows. See RowPass::sample_rate.
double rate_of_picks(const TrainingRows& rows, double picks) {
  if (picks == 0) return 0;
  const HostRows few = rows.sample(32);
  const double sum = evaluate_on_host(few.view(), RowPass::of_squares(true)).sums.lengths.heavy;
  const double rate = picks * static_cast<double>(few.rows()) / static_cast<double>(rows.rows()) /
                      rows.ranks().as_on_first(sum);
  return std::isfinite(rate) ? rate : 0;
}

/// For Goal::unit(), which needs only its size.
double loss_near_zero(const TargetCoding& target, bool intercept) {
  if (!target.class_values.empty()) return loss_value(target.loss, 0, 1);
  const Moments& moments = target.summary.value().moments;
  const bool is_centred = intercept && !target.needs_positive_mean();
  const double offset = is_centred ? 0 : std::abs(target.encode(moments.mean));
  return loss_value(target.loss, 0, offset + moments.deviation() / target.spread);
}

}  // namespace

SharedFinish::SharedFinish(Backend& backend, const std::shared_ptr<RowSource>& rows,
                           const ResolvedFit& fit, SharedTargets plan)
    : fit_(fit_for_set_up(fit, plan)),
      plan_(std::move(plan)),
      setup_(backend, rows, fit_,
             [&](const Split& raw, const Units& units) { before_scaling(backend, raw, units); }),
      rows_(setup_.problem.rows(), plan_.in_row_space),
      shared_(shared_fit()),
      models_(first_weights()),
      objective_(shared_.objective) {
  if (folds_.list.empty()) {
    for (const Index target : plan_.searched) plan_.alphas[target] = folds_.fallback_alpha;
    enter(on_products);
    return;
  }
  searcher_.emplace(shared_, fit_, std::move(folds_), plan_.searched, start_from_shares());
}

void SharedFinish::before_scaling(Backend& backend, const Split& rows, const Units& units) {
  const RawRows kept{backend, clipped(rows.kept, units.wild), fit_.options.communicator};
  if (!plan_.searched.empty()) folds_ = plan_folds(backend, rows, units, fit_);
  if (!folds_.list.empty())
    for (const Index target :
         ill_served_targets(folds_, rows, units.targets, plan_.searched, kept.ranks))
      unsuited_.insert(target);
  compare_own_rows(kept, units);
}

/// Under a penalty the scaling matters, and a target's own fit would scale by the rows that have
/// it.
void SharedFinish::compare_own_rows(const RawRows& rows, const Units& units) {
  std::vector<double> common = units.scaling.multipliers;
  const bool is_scaled = !common.empty();
  const std::size_t width = rows.source->shape().features + 1;
  TargetColumns columns(rows.source);
  for (const Index target : plan_.targets) {
    if (units.targets.each[target].summary.value().rows == units.targets.summarised_rows) continue;
    if (common.empty())
      common = scaling_of_rows(rows, *rows.source, fit_.options.intercept).multipliers;
    if (is_scaled) target_ratios_.resize(units.targets.each.size() * width, 1);
    const Scaling own =
        scaling_of_rows(rows, *columns.rows_of(static_cast<int>(target)), fit_.options.intercept);
    for (std::size_t j = 0; j < common.size(); ++j) {
      const double ratio = own.multipliers[j] * ops::Invert::of(common[j]);
      if (is_scaled) target_ratios_[target * width + j] = ratio;
      // Scaling takes out a column that is constant over the target's rows.
      const bool has_no_spread = !is_scaled && ratio == 0 && common[j] > 0 && own.centres[j] != 0;
      if (ratio > most_spread_ratio || has_no_spread) unsuited_.insert(target);
    }
  }
}

SharedFit SharedFinish::shared_fit() {
  setup_.plan_for(fit_);
  const Problem& problem = setup_.problem;
  const TrainingRows& rows = rows_.used();
  TargetGoal goal{.goal = goal_of(fit_.options), .intercept = fit_.options.intercept};
  goal.goal.most_passes = most_shared_passes;
  // An unscaled target may be mostly offset, and with no penalty rounding is magnified.
  const bool needs_double = rows.shape().precision == Precision::f64 || !has_penalty(plan_) ||
                            goal.goal.target() < least_gap_in_float32 ||
                            (!goal.goal.scaled && !classifies(rows.loss().kind));
  goal.digits = needs_double ? Digits::all : Digits::single;
  for (const TargetCoding& own : problem.units().targets.each)
    goal.losses_at_zero.push_back(loss_near_zero(own, goal.intercept));

  TargetObjective objective(rows);
  objective.target_ratios = Vector::of(rows.backend(), target_ratios_, rows.loss().outputs);
  Vector sums;
  if (plan_.by_products) {
    sums = objective.products.emplace(TargetProducts::of(rows, {}, goal.digits)).hessian;
    passes_ += 2;
  } else {
    sums = moment_sums(rows, {}, rate_of_picks(rows, plan_.picks), goal.goal.seed, needs_double);
    passes_ += 1;
  }
  const Index memory = rows.arithmetic().on_gpu ? rows.arithmetic().memory_bytes : goal.goal.memory;
  hessian_.emplace(rows, sums, plan_.by_products, goal.intercept,
                   memory / shares_of_memory_for_factors);
  return {problem, rows_, objective, *hessian_, goal};
}

/// Zero weights, with the intercept that a label's share gives. Rare labels would take many steps
/// to find it.
Vector SharedFinish::start_from_shares() const {
  const ObjectiveTerms& terms = setup_.plan.objective;
  const Index width = rows_.used().shape().features + 1;
  std::vector<double> weights(terms.loss.outputs * width);
  const bool is_logistic = terms.traits().probabilities == Probabilities::softmax;
  for (const Index target : plan_.targets) {
    const TargetCoding& own = setup_.problem.units().targets.each[target];
    const TargetSummary& summary = own.summary.value();
    if (!is_logistic || !terms.intercept) continue;
    const double log_odds =
        std::log(own.weigh(own.class_values[1], summary.positive_weight) /
                 own.weigh(own.class_values[0], summary.moments.weight - summary.positive_weight));
    if (std::isfinite(log_odds)) weights[(target + 1) * width - 1] = log_odds;
  }
  return Vector::of(setup_.problem.rows().backend(), std::move(weights), terms.loss.outputs);
}

Vector SharedFinish::first_weights() {
  WarmStart start = std::exchange(setup_.plan.start, {});
  if (start.is_zero()) return start_from_shares();
  for (std::size_t at = 0; at < target_ratios_.size(); ++at)
    start.weights[at] *= ops::Invert::of(target_ratios_[at]);
  return rows_.reduce(Vector::of(setup_.problem.rows().backend(), std::move(start.weights),
                                 setup_.problem.loss().outputs));
}

void SharedFinish::end_search() {
  for (const Index target : plan_.searched) plan_.alphas[target] = searcher_->alpha_of(target);
  passes_ += searcher_->status().passes;
  if (plan_.search == Search::quick && fit_.options.initial_weights.empty())
    models_.point.weights.write(searcher_->result().weights);
}

void SharedFinish::enter(int phase) {
  run_.reset();
  searcher_.reset();
  const TrainingRows& rows = rows_.used();
  const bool may_be_coarse =
      shared_.goal.digits == Digits::single && !plan_.by_products &&
      cost::uses_tensor_cores(rows.shape(), rows.loss().outputs, rows.arithmetic());
  if (phase == on_products && !plan_.by_products) ++phase;
  if (phase == on_tensor_cores && !may_be_coarse) ++phase;
  phase_ = phase;
  if (phase == ended) return return_to_real_rows();

  goal_ = shared_.goal;
  if (phase == on_tensor_cores) {
    goal_.digits = Digits::coarse;
    goal_.goal.is_rough = true;
    goal_.goal.gap = std::max(goal_.goal.target(), gap_on_tensor_cores);
    goal_.goal.most_passes = most_passes_on_tensor_cores;
  }
  if (phase != on_products) objective_.products.reset();
  models_.point.gradient = {};  // Values compare only at one precision.
  run_.emplace(objective_, *hessian_, goal_, models_, plan_.targets,
               gathered(plan_.alphas, plan_.targets));
}

/// The way back from a basis may round, and what that changes counts as a gap too.
void SharedFinish::return_to_real_rows() {
  real_weights_ = rows_.expand(models_.point.weights);
  if (!rows_.is_reduced()) return;
  const auto values_at = [&](const TrainingRows& rows, const Vector& all) {
    const Vector weights = all.gather_parts(list_in(all.space(), plan_.targets));
    std::vector<double> values =
        TargetObjective(rows).at(weights, plan_.targets, Digits::all).losses;
    const std::vector<double> squares =
        weights.sum_by_part(ops::Norms{weights.data(), 1, 0, 0}).to_host();
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] += plan_.alphas[plan_.targets[at]] / 2 * squares[at];
    return values;
  };
  const std::vector<double> real = values_at(setup_.problem.rows(), real_weights_);
  const std::vector<double> reduced = values_at(rows_.used(), models_.point.weights);
  ++passes_;
  for (std::size_t at = 0; at < real.size(); ++at) {
    const Index target = plan_.targets[at];
    const double rounding =
        std::abs(real[at] - reduced[at]) /
        goal_.goal.unit(setup_.problem.loss(), real[at], goal_.losses_at_zero[target]);
    if (!(rounding <= models_.gaps[target])) models_.gaps[target] = rounding;
  }
}

void SharedFinish::advance() {
  ++steps_;
  if (searcher_) {
    searcher_->advance();
    if (!searcher_->done()) return;
    end_search();
  } else {
    run_->advance();
    if (!run_->done()) return;
    passes_ += run_->passes();
  }
  enter(phase_ + 1);
}

SolverStatus SharedFinish::status() const {
  return {.steps = steps_,
          .planned_steps = steps_,
          .passes = passes_,
          .end = phase_ == ended ? std::optional(StopReason::converged) : std::nullopt};
}

WarmStart SharedFinish::result() const {
  std::vector<double> weights = real_weights_.to_host();
  for (std::size_t at = 0; at < target_ratios_.size(); ++at) weights[at] *= target_ratios_[at];
  return {std::move(weights)};
}

std::optional<TargetFit> SharedFinish::fit_of(Index target) const {
  const double gap = models_.gaps[target];
  if (!(gap <= shared_.goal.goal.target())) return std::nullopt;
  return TargetFit{static_cast<Index>(setup_.problem.units().targets.each[target].summary->rows),
                   plan_.alphas[target], static_cast<Index>(models_.passes[target]),
                   name(StopReason::converged), gap};
}

Json SharedFinish::save() const {
  Json saved = roomy_object({{"phase", phase_}, {"steps", steps_}, {"passes", passes_}});
  saved["targets"] = plan_.targets;
  saved["by_products"] = plan_.by_products;
  saved["in_row_space"] = plan_.in_row_space;
  saved["alphas"] = plan_.alphas;
  saved["models"] = models_.save();
  saved["run"] = searcher_ ? searcher_->save() : run_ ? run_->save() : Json();
  return saved;
}

void SharedFinish::restore(const SavedSolver& saved) {
  // Another device may have planned otherwise. It then starts again.
  if (saved.state.at("targets") != Json(plan_.targets) ||
      saved.state.at("by_products") != plan_.by_products ||
      saved.state.at("in_row_space") != plan_.in_row_space)
    return;
  const int phase = saved.state.at("phase");
  saved.require(phase >= phase_ && phase < ended);
  steps_ = saved.state.at("steps");
  passes_ = saved.state.at("passes");
  plan_.alphas = saved.numbers("alphas", std::ssize(plan_.alphas));
  const SavedSolver run{saved.state.at("run"), saved.origin};
  if (phase == searching) return searcher_->restore(run);
  enter(phase);
  models_.restore({saved.state.at("models"), saved.origin});
  if (phase_ == phase) return run_->restore(run);
  enter(phase_);
}

}  // namespace descend
