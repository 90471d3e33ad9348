#include "fit/target_plans.hpp"

#include "solvers/preconditioners/costs.hpp"
#include "solvers/sgd/jobs.hpp"
#include "solvers/weight_memory.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

/// About what a fit of one target takes, without a search and with one.
constexpr double passes_alone = 10;
constexpr double passes_alone_with_search = 50;
/// A target that fewer of the rows have is quicker alone, and shared folds would hold out too few.
constexpr double least_share_of_rows = 0.25;

/// The outputs of a job share one epsilon in scaled units, which each would have its own of.
bool has_own_epsilon(const ResolvedFit& fit) {
  return fit.options.epsilon && traits_of(fit.targets.loss.kind).epsilon > 0;
}

bool suits_shared_finish(const ResolvedFit& fit) {
  const TrainOptions& options = fit.options;
  const LossTraits traits = traits_of(fit.targets.loss.kind);
  return !fit.sgd && traits.convex && !traits.has_kink && !has_own_epsilon(fit) &&
         make_rule(options, fit.targets.loss.kind).l1 == 0 &&
         options.solver != SolverChoice::dual && options.choose_by == Criterion::loss;
}

/// Each target must have a penalty, and the scaling of all the rows.
bool suits_row_space(const SharedTargets& shared, const RowShape& shape, const ResolvedFit& fit) {
  const auto suits = [&](Index target) {
    return fit.targets.each[target].summary.value().rows == fit.targets.summarised_rows &&
           (shared.alphas[target] > 0 || std::ranges::binary_search(shared.searched, target));
  };
  return !shape.sparse && 5 * shape.rows <= 4 * shape.features &&
         std::ranges::all_of(shared.targets, suits);
}

/// Prices the matrix that the targets would share, against fitting each alone. False if it loses.
bool choose_matrix(SharedTargets& shared, const Backend& backend, const RowSource& rows,
                   const ResolvedFit& fit) {
  const Ranks ranks(fit.options.communicator);
  RowShape shape = ranks.as_on_first(Scaling().shape_of(rows.shape(), fit.precision));
  shape.stored_values = shape.values_per_row() * ranks.sum(rows.shape().rows);
  shape.rows = ranks.sum(rows.shape().rows);
  const auto costs_of_one = [&] {
    return PassCosts(shape, {shape.features, of_one_target(fit.targets.loss), 0, 1},
                     goal_of(fit.options).memory, ranks.as_on_first(backend.traits().arithmetic));
  };
  const double pass_alone = costs_of_one().pass();
  const bool has_room =
      ranks.all(has_room_for_weights(shape.features, fit.targets.loss.outputs, finish_vectors));
  shared.in_row_space =
      !ranks.are_several() && backend.in_host_memory() && suits_row_space(shared, shape, fit);
  if (shared.in_row_space)
    shape = {Precision::f64, shape.rows, shape.rows, shape.rows * shape.rows};
  const PassCosts one = costs_of_one();
  const auto usual = one.of(HessianForm::by_output, shape.features, false);
  const auto exact = one.of(HessianForm::by_output, shape.features, true);
  if (!usual || !exact || !has_room) return false;
  const double passes = shared.searched.empty() ? passes_alone : passes_alone_with_search;
  const double alone = static_cast<double>(shared.targets.size()) * passes * pass_alone;
  // A search factors the matrix for each strength.
  // Alone, each would need a basis too.
  if (!shared.in_row_space &&
      usual->build * (shared.searched.empty() ? 1 : 3) > 2 * alone + one.cheap_build())
    return false;
  shared.by_products =
      traits_of(fit.targets.loss.kind).least_squares && !fit.targets.weighs_each &&
      (shared.in_row_space || exact->build <= alone / 2 + one.cheap_build() + usual->build);
  shared.picks = usual->picks;
  return true;
}

}  // namespace

bool steps_together(const ResolvedFit& fit) {
  const TrainOptions& options = fit.options;
  // A run that watches its loss ends or slows where that of its own target says.
  const bool watches_loss = options.tol || options.schedule == Schedule::adaptive;
  return fit.resumed || (!finishes(options) && !leaves_alpha_open(options) && !watches_loss &&
                         !has_own_epsilon(fit));
}

ResolvedFit without_targets(ResolvedFit fit) {
  fit.targets = {};
  fit.options.initial_weights = {};
  fit.options.initial_seen.targets = {};
  fit.schema.input.targets.resize(1);
  return fit;
}

SharedTargets plan_shared_targets(const Backend& backend, const std::shared_ptr<RowSource>& rows,
                                  const ResolvedFit& fit) {
  if (!suits_shared_finish(fit)) return {};
  const TrainOptions bare = without_targets(fit).options;
  SharedTargets shared{.alphas = std::vector<double>(fit.targets.each.size())};
  for (Index target = 0; target < std::ssize(fit.targets.each); ++target) {
    const TargetCoding& own = fit.targets.each[target];
    if (is_one_class(own) || own.summary->rows < least_share_of_rows * fit.targets.summarised_rows)
      continue;
    TrainOptions options = bare;
    const PenaltyPlan plan = settle_penalty(rows, fit.schema.input, own, options);
    shared.targets.push_back(target);
    shared.reason = plan.reason;
    if (plan.search == Search::none) {
      shared.alphas[target] = make_rule(options, own.loss.kind).l2;
    } else {
      shared.searched.push_back(target);
      shared.search = plan.search;
    }
  }
  if (shared.targets.empty() || !choose_matrix(shared, backend, *rows, fit)) return {};
  // With no penalty there is no duality gap, so only an exact Hessian can end a fit.
  if (!shared.by_products)
    std::erase_if(shared.targets, [&](Index target) {
      return shared.alphas[target] == 0 && !std::ranges::binary_search(shared.searched, target);
    });
  return shared;
}

}  // namespace descend
