#include "fit/fit.hpp"

#include "backends/devices.hpp"
#include "base/clock.hpp"
#include "base/refusal.hpp"
#include "cv/alpha_search.hpp"
#include "data/readers.hpp"
#include "data/shares.hpp"
#include "descend/names.hpp"
#include "fit/supervisor.hpp"
#include "model/listed_form.hpp"
#include "online/online_epoch.hpp"
#include "options/saved_options.hpp"
#include "ranks/wire.hpp"
#include "train/largest_weights.hpp"
#include "train/placement.hpp"
#include "train/setup.hpp"
#include "train/trainer.hpp"

namespace descend {
namespace {

/// It uses the dataset up, so that the rows' memory can go once they are scaled.
std::shared_ptr<RowSource> rows_to_fit(Dataset data, const ResolvedFit& fit) {
  std::shared_ptr<RowSource> rows = mapped(Dataset(std::move(data)).source(), fit.schema.columns);
  // SGD cannot reach the directions that rounding blurs, but the finish can.
  if (auto unrounded = fit.sgd ? nullptr : rows->unrounded()) return unrounded;
  return rows;
}

/// A table is read by the rules that its run began with.
Dataset as_checkpoint_read_it(Dataset data, const Checkpoint* resumed) {
  const std::shared_ptr<const TrainingFiles> files = data.summary().files;
  if (resumed == nullptr || !files || resumed->reading_rules == data.schema().reading_rules)
    return data;
  Dataset again = files->read({resumed->reading_rules});
  if (again.source()->shape().has_groups || !data.source()->shape().has_groups) return again;
  LabelBlock labels;
  data.source()->read_labels(0, data.rows(), labels);
  return again.with_groups(std::move(labels.groups));
}

/// All of a checkpoint but for how far the fit has come.
Checkpoint checkpoint_for(const Setup& setup, const ResolvedFit& resolved) {
  return {.data = setup.data,
          .options = resolved.given_options,
          .units = setup.problem.units(),
          .began_in_format_1 = resolved.began_in_format_1(),
          .data_precision = resolved.read_precision,
          .reading_rules = resolved.schema.input.reading_rules};
}

/// Runs the fit's search, and plans the fit for the strength that it chose.
ResolvedFit search_and_plan(Setup& setup, Folds folds, const ResolvedFit& given,
                            Supervisor& supervisor, Fit& fit) {
  if (folds.list.empty()) {
    ResolvedFit chosen = given.with_alpha(folds.fallback_alpha);
    fit.penalty_reason = "as there are too few rows to hold any out";
    setup.plan_for(chosen);
    return chosen;
  }
  AlphaSearcher searcher(setup.problem, std::move(folds), given);
  const auto describe = [&] {
    Checkpoint checkpoint = checkpoint_for(setup, given);
    checkpoint.searching = checkpoint.under_way = true;
    return checkpoint;
  };
  supervisor.run(searcher, describe,
                 [](const SolverStatus&) { return say("while choosing --alpha"); });
  fit.alpha_search = searcher.summary();
  ResolvedFit chosen = given.with_alpha(searcher.alpha());
  setup.plan_for(chosen);
  if (chosen.sgd) return chosen;
  supervisor.steps_before = searcher.status().steps;
  // After a thorough search the model is the very one that its strength gives. Under L1 a rough
  // fit's stray weights take longer to clear than a start from none.
  if (given.penalty.search == Search::quick && setup.plan.objective.l1 == 0 &&
      given.options.initial_weights.empty()) {
    setup.plan.start = {};
    setup.plan.start = searcher.result();
  }
  return chosen;
}

void run_to_end(Trainer& trainer, const Setup& setup, const ResolvedFit& resolved,
                Supervisor& supervisor) {
  const auto describe = [&] {
    const SolverStatus status = trainer.status();
    Checkpoint checkpoint = checkpoint_for(setup, resolved);
    checkpoint.choices = setup.plan.choices;
    checkpoint.huber = setup.plan.huber;
    checkpoint.finishing = trainer.sgd() == nullptr;
    checkpoint.under_way =
        !status.end && supervisor.steps_before + status.steps + status.passes > 0;
    return checkpoint;
  };
  supervisor.run(trainer, describe, [&](const SolverStatus& status) {
    return say("at step {} of {}{}", status.steps, trainer.sgd() == nullptr ? "about " : "",
               status.planned_steps);
  });
  trainer.throw_if_diverged();
  supervisor.save(trainer, describe);
}

void describe_run(const Trainer& trainer, Fit& fit) {
  const SolverStatus status = trainer.status();
  fit.choices = trainer.plan().choices;
  fit.choices.planned_steps = status.planned_steps;
  fit.choices.may_fall_short = status.fell_short;
  fit.stages = trainer.stages();
  fit.steps = status.steps;
  fit.passes = status.passes;
  for (const Stage& stage : fit.stages) {
    fit.epochs += stage.epochs;
    if (!stage.finish) fit.passes += stage.epochs;
  }
  fit.stop_reason = name(status.end.value());
  fit.gap = status.gap;
  fit.solver = status.method;
  fit.history = trainer.history();
  fit.placement.kernel = trainer.kernel_name();
}

Sparsity sparsity_of(const Model& model, const ObjectiveTerms& terms,
                     std::span<const double> scaled, const HashedNames* names) {
  constexpr Index most_listed = 5;
  Sparsity sparsity{std::ssize(model.coef) - std::ranges::count(model.coef, 0.0)};
  const MappedSchema schema{model.schema, model.used_columns};
  const WeightNamer name{schema, model.classes, names};
  for (const Index at : largest_first(feature_sizes(terms, scaled), most_listed))
    sparsity.largest.emplace_back(name(at), model.coef[at - at / (terms.features + 1)]);
  return sparsity;
}

/// A validation set is scored as a test file is, unless it is spread over several ranks.
Scores validation_scores(const Problem& problem, const ResolvedFit& resolved, const Model& model,
                         std::span<const double> weights) {
  const Ranks ranks(resolved.options.communicator);
  if (!resolved.validation) return problem.score(*problem.validation(), weights);
  const Dataset& data = *resolved.options.validation;
  Scores scores = ranks.are_several() ? problem.score(*problem.validation(), weights) : Scores();
  if (data.rows() == problem.validation()->rows()) return model.evaluate(data);
  scores.unknown_labels = resolved.validation->unknown_labels;
  scores.unknown_label = resolved.validation->unknown_label;
  return scores;
}

}  // namespace

Fit fit_on(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
           Supervisor& supervisor, double began, double asked) {
  Fit fit;
  fit.seconds.upload = host_clock() - asked;
  fit.penalty_reason = given.penalty.reason;
  supervisor.steps_before = 0;
  const bool searches = given.penalty.search != Search::none;
  Folds folds;
  double search_seconds = 0;
  Setup setup(backend, std::move(rows), given, [&](const Split& raw, const Units& units) {
    search_seconds -= host_clock();
    if (searches) folds = plan_folds(backend, raw, units, given);
    search_seconds += host_clock();
  });
  std::optional<ResolvedFit> chosen;
  if (searches) {
    search_seconds -= host_clock();
    chosen = search_and_plan(setup, std::move(folds), given, supervisor, fit);
    search_seconds += host_clock();
    if (fit.alpha_search) fit.alpha_search->seconds = search_seconds;
  }
  const ResolvedFit& resolved = chosen ? *chosen : given;
  const TrainOptions& options = resolved.options;
  const Problem& problem = setup.problem;
  WarmStart start = std::exchange(setup.plan.start, {});  // It may be too large to copy.
  Plan plan = setup.plan;
  plan.start = std::move(start);
  Trainer trainer(setup.problem, options, std::move(plan),
                  setup.resumed ? &*setup.resumed : nullptr);
  const double steps_began = backend.clock();
  if (const ScaledRows* own = problem.rows().own()) fit.seconds.upload += own->seconds_loading();
  fit.seconds.setup = host_clock() - began - fit.seconds.upload;
  if (fit.alpha_search) fit.seconds.setup -= fit.alpha_search->seconds;

  run_to_end(trainer, setup, resolved, supervisor);
  fit.seconds.steps = backend.clock() - steps_began;
  const std::vector<double> weights = trainer.weights();
  // partial_fit goes on gently from a model at its optimum, however few steps that took.
  const Index age = std::max(trainer.steps_taken(), finishes(options) ? settled_steps : 0);
  fit.model =
      problem.units().to_model(resolved.schema.input, weights, age, options.initial_weights);
  if (resolved.hashed_names && resolved.schema.input.targets.empty())
    fit.model.schema.hashed_names =
        merge_all(options.communicator, names_of_largest(*resolved.hashed_names, fit.model));
  fit.rows = problem.rows().rows();
  fit.few_whole_targets = problem.units().targets.few_whole_values;
  for (const std::int32_t j : problem.units().dead)
    fit.dead_columns.push_back(
        resolved.schema.input.feature_name(column_at(resolved.schema.columns, j)));
  describe_run(trainer, fit);
  if (setup.plan.objective.l1 > 0)
    fit.sparsity =
        sparsity_of(fit.model, setup.plan.objective, weights, resolved.hashed_names.get());
  fit.warnings = warnings_for(fit, trainer, options, weights);
  fit.seconds.fit = host_clock() - began;

  if (resolved.has_several_targets()) score_targets_on_device(problem, weights, options, fit);
  if (!resolved.schema.input.targets.empty()) return fit;
  if (options.score) fit.train = problem.score(problem.rows(), weights);
  if (problem.validation())
    fit.validation = validation_scores(problem, resolved, fit.model, weights);
  return fit;
}

Fit train_used_columns(Dataset data, const TrainOptions& options, const Observer& observer,
                       std::shared_ptr<const Checkpoint> loaded) {
  const double began = host_clock();
  const Ranks ranks(options.communicator);
  return ranks.together([&] {
    const auto [exchanges_before, bytes_before] = ranks.traffic();
    if (!loaded) loaded = checkpoint_to_resume(options);
    data = like_other_shares(as_checkpoint_read_it(std::move(data), loaded.get()), ranks);
    const ResolvedFit resolved(data, options, std::move(loaded));
    std::shared_ptr<RowSource> rows = rows_to_fit(std::move(data), resolved);

    const double asked = host_clock();
    Supervisor supervisor(resolved.options, observer);
    Fit fit;
    Placement placement =
        run_on_device(std::move(rows), resolved.precision, resolved.targets.loss, resolved.options,
                      estimate_fit, [&](Backend& backend, std::shared_ptr<RowSource> uploaded) {
                        supervisor.whole.reset();
                        fit = (resolved.has_several_targets() ? fit_several_on : fit_on)(
                            backend, std::move(uploaded), resolved, supervisor, began, asked);
                      });
    placement.kernel = fit.placement.kernel;
    placement.ranks = ranks.count();
    placement.exchanges = ranks.traffic().first - exchanges_before;
    placement.exchanged_bytes = ranks.traffic().second - bytes_before;
    if (!placement.warning.empty()) fit.warnings.push_back(placement.warning);
    fit.placement = std::move(placement);
    return fit;
  });
}

std::vector<std::vector<Role>> thorough_folds(const Dataset& data, TrainOptions options) {
  options.alpha_cv = true;
  options.validation_fraction = 0;
  if (options.penalty == Penalty::none) options.penalty = Penalty::l2;
  const ResolvedFit fit(data, std::move(options));
  const std::shared_ptr<RowSource> rows = rows_to_fit(data, fit);
  Backend& backend = host_backend();
  const Units units =
      fit_units(backend, rows, fit.schema, fit.targets, fit.options, Steps::full_batch);
  std::vector<std::vector<Role>> roles;
  for (Folds::Member& fold : plan_folds(backend, {rows}, units, fit).list)
    roles.push_back(std::move(fold.roles));
  return roles;
}

Fit train(Dataset data, const TrainOptions& options, const Observer& observer) {
  Fit fit = train_used_columns(std::move(data), options, observer);
  fit.model = widened(std::move(fit.model));
  return fit;
}

}  // namespace descend
