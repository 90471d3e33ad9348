#include "train/setup.hpp"

#include <numeric>

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "checkpoint/fingerprint.hpp"
#include "descend/names.hpp"
#include "options/saved_options.hpp"
#include "options/steering.hpp"
#include "solvers/finish.hpp"
#include "solvers/sgd/automatic.hpp"

namespace descend {
namespace {

/// A run may go on for longer than it was first given, if its rates do not depend on its length and
/// its finish has not begun. Its penalty may be named, or left to the checkpoint.
void require_options_that_suit(const Checkpoint& checkpoint, const ResolvedFit& fit) {
  Json saved = checkpoint.options;
  const Json& given = fit.given_options;
  if (!needs_length(fit.options.schedule) && !checkpoint.finishing)
    for (const char* length : {"epochs", "steps"}) saved[length] = given[length];
  const auto allow = [&, open = describe_options({})](const char* option, const Json& chosen) {
    const auto suits = [&](const Json& value) { return value == open[option] || value == chosen; };
    if (suits(saved[option]) && suits(given[option])) saved[option] = given[option];
  };
  if (!checkpoint.searching) allow("penalty", name(checkpoint.choices.penalty));
  if (checkpoint.choices.penalty != Penalty::none) allow("alpha", checkpoint.choices.alpha);
  require_same_options(saved, given, fit.options.resume);
}

Preparation preparation_for(Backend& backend, const ResolvedFit& fit,
                            const BeforeScaling& before_scaling) {
  Preparation how = usual_preparation(backend, fit.schema, fit.targets, fit.options);
  how.before_scaling = before_scaling;
  how.validation = fit.validation ? fit.validation->rows : fit.held_out;
  if (fit.wild)
    how.units = [&](const std::shared_ptr<RowSource>& rows) {
      return fit_units(backend, rows, fit.schema, fit.targets, fit.options,
                       first_steps(fit.options), fit.wild);
    };
  how.storage.precision = fit.precision;
  how.storage.on_host = fit.sgd && sums_each_step(fit.options);
  if (finishes(fit.options)) how.storage.solver_vectors = finish_vectors;
  const Index features =
      fit.schema.columns ? std::ssize(fit.schema.columns->list) : fit.schema.input.features;
  require_room_for_weights(features, fit.targets.loss.outputs, least_weight_vectors);
  if (fit.penalty.search != Search::none)
    how.storage.solver_vectors =
        finish_vectors *
        folds_in_group(features, fit.targets.loss.outputs,
                       std::max(fit.options.folds, static_cast<int>(fit.options.splits.size())));
  if (const Index vectors = how.storage.solver_vectors; vectors > 0) {
    const Index outputs = fit.targets.loss.outputs;
    how.storage.solver_vectors +=
        PassCosts::matrix_bytes(features, outputs * vectors / finish_vectors,
                                backend.traits().arithmetic) /
        (outputs * (features + 1) * Index{sizeof(double)});
  }
  if (!fit.resumed) return how;
  const Choices& choices = fit.resumed->choices;
  if (fit.began_in_format_1()) how.classes = {};
  how.units = [&](const std::shared_ptr<RowSource>&) {
    Units units = fit.resumed->units;
    units.columns = fit.schema.columns;
    return units;
  };
  how.storage.blocks = {choices.block_rows, choices.buffer_blocks};
  // Streaming has a row order of its own, so a run that began in memory stays there.
  if (choices.block_rows == 0) how.storage.memory.reset();
  return how;
}

Plan fresh_plan(const Problem& problem, const TrainOptions& options, bool sgd) {
  if (!sgd) return make_plan(problem, options, choose_finish(problem, options));
  Plan plan = make_plan(problem, options);
  plan.choices.finish = finishes(options);
  return plan;
}

Plan resumed_plan(const Problem& problem, const TrainOptions& options, const Checkpoint& saved) {
  Choices choices = saved.choices;
  choices.finish = finishes(options);
  if (saved.finishing) return make_plan(problem, options, choices, saved.huber);
  choices.planned_steps = asked_steps(problem.rows().rows(), choices.batch_size, options)
                              .value_or(choices.planned_steps);
  Plan plan = make_plan(problem, options, choices, saved.huber);
  if (const Index steps = plan.sgd.empty() ? 0 : plan.sgd.back().steps();
      steps < saved.own_sgd_steps())
    refuse("{} has already taken {} steps, more than the {} now asked for", options.resume.string(),
           saved.own_sgd_steps(), steps);
  return plan;
}

}  // namespace

Json checked_fingerprint(Backend& backend, const RowSource& rows, const ResolvedFit& fit) {
  const TrainOptions& options = fit.options;
  if (fit.checkpoint() == nullptr && options.checkpoint.empty()) return {};
  Json data = describe_data(backend, rows, fit.text_labels, options.communicator);
  if (fit.validation)
    data["validation"] =
        describe_data(backend, *fit.validation->rows, {}, options.communicator)["hash"];
  std::uint64_t splits = 0;
  for (const Fold& split : options.splits)
    for (const std::vector<Index>* side : {&split.trained, &split.held_out})
      splits =
          std::accumulate(side->begin(), side->end(), derive_key(splits, side->size()), derive_key);
  if (!options.splits.empty()) data["splits"] = fmt::format("{:016x}", splits);
  if (const Checkpoint* checkpoint = fit.checkpoint()) {
    require_same_data(checkpoint->data, data, options.resume);
    require_options_that_suit(*checkpoint, fit);
  }
  return data;
}

Preparation usual_preparation(Backend& backend, const MappedSchema& schema,
                              const TargetCoding& targets, const TrainOptions& options) {
  const auto units = [&](const std::shared_ptr<RowSource>& rows) {
    return fit_units(backend, rows, schema, targets, options, first_steps(options));
  };
  return {.held_out_share = options.validation_fraction,
          .seed = options.seed,
          .classes = targets.strata(),
          .ordered = options.ordered,
          .units = units,
          .storage = {precision_to_read(options, nullptr), memory_budget(options.memory)},
          .intercept = options.intercept,
          .ranks = options.communicator,
          .sync_every = options.sync_every};
}

std::shared_ptr<RowSource> in_form_for_finish(const Backend& backend,
                                              std::shared_ptr<RowSource> rows,
                                              const TrainOptions& options) {
  const bool may_copy = options.scale != Scale::none;
  if (!may_copy || backend.traits().name.kind != DeviceName::Kind::cpu) return rows;
  return sparse_if_quicker(std::move(rows), options.communicator);
}

Setup::Setup(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& fit,
             const BeforeScaling& before_scaling)
    : data(checked_fingerprint(backend, *rows, fit)),
      problem(backend,
              fit.sgd ? std::move(rows) : in_form_for_finish(backend, std::move(rows), fit.options),
              preparation_for(backend, fit, before_scaling)) {
  if (fit.penalty.search == Search::none) plan_for(fit);
}

void Setup::plan_for(const ResolvedFit& fit) {
  if (!fit.resumed) {
    plan = fresh_plan(problem, fit.options, fit.sgd);
    return;
  }
  plan = resumed_plan(problem, fit.options, *fit.resumed);
  resumed.emplace(SavedSolver{fit.resumed->progress, fit.options.resume});
}

}  // namespace descend
