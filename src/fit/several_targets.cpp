// A fit of several targets. Plain SGD takes them as the outputs of one job. Otherwise those that
// can share their passes do, and each of the rest gets a fit of its own.

#include <algorithm>

#include "base/clock.hpp"
#include "base/wording.hpp"
#include "checkpoint/saved_fields.hpp"
#include "data/blocks.hpp"
#include "descend/names.hpp"
#include "fit/fit.hpp"
#include "fit/shared_finish.hpp"
#include "fit/supervisor.hpp"
#include "model/target_scores.hpp"
#include "online/online_epoch.hpp"
#include "prepare/several_targets/coding.hpp"
#include "ranks/wire.hpp"
#include "solvers/sgd/jobs.hpp"
#include "train/largest_weights.hpp"

namespace descend {
namespace {

/// The targets that are done.
struct FittedTargets {
  std::vector<double> weights;  ///< In the user's units, laid out as in a Job.
  std::vector<TargetFit> fits;  ///< One that is not done has no reason to stop.
  Index steps = 0;
  Index passes = 0;
  bool has_shared = false;  ///< Any targets that share their passes have had them.
  Choices choices;          ///< Those of the latest, as are the next two.
  std::string kernel;
  std::string penalty_reason;
  std::vector<Index> doubted;  ///< Those whose fits gave a warning.
  std::string first_warning;
};

void list_fields(FittedTargets& fitted, auto field) {
  field("weights", fitted.weights);
  field("fits", fitted.fits);
  field("steps", fitted.steps);
  field("passes", fitted.passes);
  field("has_shared", fitted.has_shared);
  field("choices", fitted.choices);
  field("kernel", fitted.kernel);
  field("penalty_reason", fitted.penalty_reason);
  field("doubted", fitted.doubted);
  field("first_warning", fitted.first_warning);
}

std::string names_of_targets(const Schema& schema, std::span<const Index> targets) {
  std::vector<std::string> names;
  for (const Index target : targets) names.push_back('"' + schema.targets[target].name + '"');
  return first_few(names);
}

double alpha_in_use(const Choices& choices) {
  return choices.penalty == Penalty::none ? 0 : choices.alpha;
}

/// Takes a fit's targets through their shared passes, and then one by one.
class TargetFitter {
 public:
  TargetFitter(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
               Supervisor& supervisor)
      : backend_(backend),
        rows_(std::move(rows)),
        given_(given),
        supervisor_(supervisor),
        data_(checked_fingerprint(backend, *rows_, given)),
        width_(rows_->shape().features + 1),
        fitted_{std::vector<double>(given.targets.each.size() * width_),
                std::vector<TargetFit>(given.targets.each.size())} {
    unsaved_.options.checkpoint.clear();
    unsaved_.resumed_search = nullptr;
  }

  Fit fit() {
    const double began = host_clock();
    supervisor_.whole = {
        [this] { return progress(); }, [this] { return checkpoint(); },
        [this] { return say("with {} of {} targets done", done_, fitted_.fits.size()); }};
    try {
      if (given_.resumed_search) restore();
      if (!fitted_.has_shared) fit_shared();
    } catch (const Json::exception& error) {
      refuse("{} is not valid: {}", given_.options.resume.string(), error.what());
    }
    if (!units_)
      units_ = fit_units(backend_, rows_, given_.schema, given_.targets, given_.options,
                         first_steps(given_.options));
    fit_the_rest();
    supervisor_.save([this] { return checkpoint(); });
    Fit fit = described();
    fit.seconds.steps = host_clock() - began;
    if (shared_) {
      units_->rescale(fitted_.weights);
      score_targets_on_device(shared_->setup().problem, fitted_.weights, given_.options, fit);
    }
    return fit;
  }

 private:
  SavedSolver saved(const char* part) const {
    return {given_.resumed_search->progress.at(part), given_.options.resume};
  }

  void restore() {
    const FittedTargets fresh = fitted_;
    const SavedSolver targets = saved("targets");
    read_json(targets.state, fitted_);
    const auto is_target = [&](Index at) { return at >= 0 && at < std::ssize(fresh.fits); };
    targets.require(fitted_.weights.size() == fresh.weights.size() &&
                    fitted_.fits.size() == fresh.fits.size() &&
                    std::ranges::all_of(fitted_.doubted, is_target));
    first_warning_ = fitted_.first_warning;
    done_ = std::ranges::count_if(fitted_.fits,
                                  [](const TargetFit& fit) { return !fit.stop_reason.empty(); });
  }

  Progress progress() const {
    constexpr Index usual_steps = 40;
    if (!shared_ || fitted_.has_shared) return {done_, std::ssize(fitted_.fits)};
    const Index steps = shared_->status().steps;
    return {steps, std::max(usual_steps, steps + steps / 4)};
  }

  Checkpoint checkpoint() const {
    Checkpoint checkpoint{.data = data_,
                          .options = given_.given_options,
                          .progress = roomy_object({{"targets", json_of(fitted_)}}),
                          .finishing = true,
                          .under_way = done_ < std::ssize(fitted_.fits),
                          .data_precision = given_.read_precision,
                          .searching = true,
                          .reading_rules = given_.schema.input.reading_rules};
    if (shared_ && !fitted_.has_shared) checkpoint.progress["shared"] = shared_->save();
    return checkpoint;
  }

  void keep(Index target, std::span<const double> weights, TargetFit fit) {
    std::ranges::copy(weights, fitted_.weights.begin() + target * width_);
    fitted_.fits[target] = std::move(fit);
    ++done_;
  }

  void fit_shared() {
    if (SharedTargets plan = plan_shared_targets(backend_, rows_, given_); !plan.targets.empty()) {
      SharedFinish& shared = shared_.emplace(backend_, rows_, unsaved_, std::move(plan));
      if (given_.resumed_search && given_.resumed_search->progress.contains("shared"))
        shared.restore(saved("shared"));
      supervisor_.run(shared, {}, {});
      keep_shared(shared);
    }
    fitted_.has_shared = true;
  }

  void keep_shared(const SharedFinish& shared) {
    const Units& units = units_.emplace(shared.setup().problem.units());
    const std::vector<double> weights =
        units.in_user_units(shared.result().weights, given_.options.initial_weights);
    for (const Index target : shared.plan().targets) {
      if (!shared.suits(target)) continue;
      // One that has not converged keeps the strength that was chosen for it.
      fitted_.fits[target].alpha = shared.plan().alphas[target];
      if (std::optional<TargetFit> fit = shared.fit_of(target))
        keep(target, std::span(weights).subspan(target * width_, width_), *std::move(fit));
    }
    fitted_.steps = fitted_.passes = shared.status().passes;
    fitted_.choices = shared.setup().plan.choices;
    fitted_.kernel = cost::finish_kernel;
    fitted_.penalty_reason =
        shared.plan().searched.empty() ? shared.plan().reason : chosen_for_each;
  }

  void fit_the_rest() {
    if (done_ == std::ssize(fitted_.fits)) return;
    ResolvedFit bare = without_targets(unsaved_);
    bare.wild = units_->wild;
    bare.options.history = false;
    TargetColumns columns(rows_);
    // Held-out rows matter to a fit only if they choose its strength or end it.
    TargetColumns held_out(bare.validation ? bare.validation->rows : bare.held_out);
    const bool holds_out = bare.validation || (bare.held_out && bare.options.tol);
    bare.held_out = nullptr;
    for (int target = 0; target < std::ssize(fitted_.fits); ++target) {
      if (!fitted_.fits[target].stop_reason.empty()) continue;
      if (is_one_class(units_->targets.each[target])) {
        fit_constant(target);
        continue;
      }
      shared_.reset();  // Its rows would take as much room again.
      ResolvedFit own = bare;
      if (holds_out) hold_out_for(own, held_out.rows_of(target));
      fit_alone(target, columns.rows_of(target), std::move(own));
    }
  }

  /// A target that no held-out row has goes by its training rows.
  static void hold_out_for(ResolvedFit& own, std::shared_ptr<RowSource> rows) {
    if (Ranks(own.options.communicator).any(first_row_that_counts(*rows).has_value())) {
      (own.validation ? own.validation->rows : own.held_out) = std::move(rows);
    } else {
      own.validation.reset();
    }
  }

  /// Log loss has no optimum then, so it gets the odds of half a row against all the others.
  void fit_constant(Index target) {
    const TargetCoding& own = units_->targets.each[target];
    const TargetSummary& summary = own.summary.value();
    const bool is_logistic = traits_of(own.loss.kind).probabilities == Probabilities::softmax;
    std::vector<double> weights(width_);
    if (given_.options.intercept)
      weights.back() =
          own.encode(summary.most) * (is_logistic ? std::log(2 * summary.counted + 1) : 1);
    keep(target, weights,
         {.rows = static_cast<Index>(summary.rows), .stop_reason = name(StopReason::converged)});
  }

  void fit_alone(Index target, std::shared_ptr<RowSource> rows, ResolvedFit own) {
    TrainOptions& options = own.options;
    own.targets = given_.targets.each[target];
    own.targets.summary.reset();
    if (const std::vector<double>& start = given_.options.initial_weights; !start.empty())
      options.initial_weights.assign(&start[target * width_], &start[target * width_] + width_);
    if (const double chosen = fitted_.fits[target].alpha; chosen > 0) {
      options.penalty = Penalty::l2;
      options.alpha = chosen;
      options.alphas = {};
      options.alpha_cv = false;
    }
    own.penalty = settle_penalty(rows, own.schema.input, own.targets, options);
    const double now = host_clock();
    const Fit fit = fit_on(backend_, std::move(rows), own, supervisor_, now, now);

    std::vector<double> weights = fit.model.coef;
    weights.push_back(fit.model.intercept.front());
    keep(target, weights,
         {fit.rows, alpha_in_use(fit.choices), fit.passes, fit.stop_reason, fit.gap});
    fitted_.steps += fit.steps;
    fitted_.passes += fit.passes;
    fitted_.choices = fit.choices;
    fitted_.kernel = fit.placement.kernel;
    if (fitted_.penalty_reason != chosen_for_each)
      fitted_.penalty_reason = fit.alpha_search ? chosen_for_each : fit.penalty_reason;
    if (fit.warnings.empty()) return;
    if (fitted_.doubted.empty()) fitted_.first_warning = first_warning_ = fit.warnings.front();
    fitted_.doubted.push_back(target);
  }

  Messages warnings() const {
    const Schema& schema = given_.schema.input;
    Messages warnings;
    if (const std::span<const Index> doubted = fitted_.doubted; !doubted.empty())
      warnings.push_back(say(
          "for {}, {}{}", names_of_targets(schema, doubted.first(1)), first_warning_,
          doubted.size() > 1
              ? fmt::format(" ({} had a warning too)", names_of_targets(schema, doubted.subspan(1)))
              : ""));
    std::vector<Index> constant;
    for (Index target = 0; target < std::ssize(fitted_.fits); ++target)
      if (is_one_class(units_->targets.each[target])) constant.push_back(target);
    if (!constant.empty())
      warnings.push_back(
          say("the training rows have only one class of {}, so the model always predicts it",
              names_of_targets(schema, constant)));
    return warnings;
  }

  Fit described() {
    const TrainOptions& options = given_.options;
    Fit fit{
        .model = units_->with_weights(given_.schema.input, fitted_.weights,
                                      finishes(options) ? settled_steps : fitted_.steps / done_),
        .rows = units_->seen.rows,
        .choices = fitted_.choices,
        .epochs = fitted_.passes,
        .steps = fitted_.steps,
        .stop_reason = name(StopReason::converged),
        .warnings = warnings(),
        .passes = fitted_.passes,
        .penalty_reason = fitted_.penalty_reason,
        .targets = std::move(fitted_.fits)};
    fit.placement.kernel = fitted_.kernel;
    fit.stages = {{given_.targets.loss.kind, fit.choices.epsilon, fit.choices.lr, fit.epochs,
                   fit.steps, fit.choices.finish}};
    std::vector<double> alphas;
    for (const TargetFit& own : fit.targets) {
      if (own.alpha > 0) alphas.push_back(own.alpha);
      fit.gap = std::max(fit.gap, own.gap);
      if (own.stop_reason != name(StopReason::converged)) fit.stop_reason = own.stop_reason;
    }
    fit.choices.planned_steps = fit.steps;
    fit.choices.may_fall_short = fit.choices.finish &&
                                 fit.stop_reason != name(StopReason::converged) &&
                                 !fitted_.doubted.empty();
    if (!alphas.empty()) {
      std::ranges::sort(alphas);
      fit.choices.alpha = alphas[alphas.size() / 2];
      if (fit.choices.penalty == Penalty::none) fit.choices.penalty = Penalty::l2;
    }
    if (!units_->wild.empty())
      fit.warnings.emplace_back(wild_cells_warning(units_->wild, fit.model));
    for (const std::int32_t j : units_->dead)
      fit.dead_columns.push_back(given_.schema.input.feature_name(column_at(units_->columns, j)));
    return fit;
  }

  static constexpr const char* chosen_for_each = "chosen for each target on held-out rows";

  Backend& backend_;
  std::shared_ptr<RowSource> rows_;
  const ResolvedFit& given_;
  ResolvedFit unsaved_ = given_;  ///< For the parts, which have no checkpoints of their own.
  Supervisor& supervisor_;
  Json data_;
  Index width_;
  FittedTargets fitted_;
  Index done_ = 0;
  Message first_warning_;
  std::optional<SharedFinish> shared_;
  std::optional<Units> units_;
};

Fit fit_by_steps(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
                 Supervisor& supervisor, double began, double asked) {
  Fit fit = fit_on(backend, std::move(rows), given, supervisor, began, asked);
  for (const TargetCoding& own : given.targets.each)
    fit.targets.push_back({static_cast<Index>(own.summary.value().rows), alpha_in_use(fit.choices),
                           fit.passes, fit.stop_reason});
  return fit;
}

/// `rows` have the columns that the model uses.
Scores scores_on(const Model& model, std::shared_ptr<RowSource> rows, const Backend& backend,
                 const TrainOptions& options) {
  Model narrow = model;
  narrow.used_columns = nullptr;
  narrow.schema = {.features = rows->shape().features, .targets = model.schema.targets};
  for (FeatureBounds bounds : model.schema.bounds) {
    if (model.used_columns)
      bounds.feature = static_cast<std::int32_t>(model.used_columns->set.place_of(bounds.feature));
    narrow.schema.bounds.push_back(bounds);
  }
  return score_targets(narrow, {std::move(rows), narrow.schema}, backend.traits().name.text(),
                       options.memory, options.communicator, options.threads);
}

}  // namespace

void score_targets_on_device(const Problem& problem, std::span<const double> scaled_weights,
                             const TrainOptions& options, Fit& fit) {
  if (options.score && can_sort_on_device(problem.rows()))
    fit.train = problem.score(problem.rows(), scaled_weights);
  if (const TrainingRows* held_out = problem.validation();
      held_out != nullptr && can_sort_on_device(*held_out))
    fit.validation = problem.score(*held_out, scaled_weights);
}

Fit fit_several_on(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
                   Supervisor& supervisor, double began, double asked) {
  const double uploaded = host_clock();
  const TrainOptions& options = given.options;
  if (!options.initial_weights.empty())
    checked_warm_start({rows->shape().features, given.targets.loss}, options.initial_weights);
  // All the targets hold out the same rows.
  const Split split =
      hold_out(std::move(rows), usual_preparation(backend, given.schema, given.targets, options));
  ResolvedFit on_kept = given;
  on_kept.options.validation_fraction = 0;
  on_kept.held_out = split.held_out;
  summarise_again(on_kept.targets, *split.kept, options.communicator);

  const double ready = host_clock();
  Fit fit;
  if (steps_together(given)) {
    fit = fit_by_steps(backend, split.kept, on_kept, supervisor, began, asked);
  } else {
    fit = TargetFitter(backend, split.kept, on_kept, supervisor).fit();
    supervisor.whole.reset();
    fit.seconds.upload = uploaded - asked;
    fit.seconds.fit = ready - began + fit.seconds.steps;
  }
  if (given.hashed_names)
    fit.model.schema.hashed_names =
        merge_all(options.communicator, names_of_largest(*given.hashed_names, fit.model));
  if (options.score && !fit.train) fit.train = scores_on(fit.model, split.kept, backend, options);
  if (const auto held_out = given.validation ? given.validation->rows : split.held_out;
      held_out && !fit.validation)
    fit.validation = scores_on(fit.model, held_out, backend, options);
  return fit;
}

}  // namespace descend
