#include "train/setup.hpp"

#include <fmt/format.h>

#include "base/resources.hpp"
#include "options/saved_options.hpp"
#include "train/fingerprint.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

/// A run may go on for longer than it was first given, if its rates do not depend on its length.
void require_resumable(const Checkpoint& saved, const Checkpoint& given,
                       const TrainOptions& options) {
  require_same_data(saved.data, given.data, options.resume);
  Json before = saved.options;
  if (!needs_length(options.schedule))
    for (const char* length : {"epochs", "steps"}) before[length] = given.options[length];
  require_same_options(before, given.options, options.resume);
}

void extend_length(Checkpoint& saved, Index rows, const TrainOptions& options) {
  Index& planned = saved.choices.planned_steps;
  planned = asked_steps(rows, saved.choices.batch_size, options).value_or(planned);
  if (planned < saved.position.step)
    throw InputError(fmt::format("{} has already taken {} steps, more than the {} now asked for",
                                 options.resume.string(), saved.position.step, planned));
}

}  // namespace

Precision data_precision(const TrainOptions& options) {
  if (!options.resume.empty()) return Checkpoint::load(options.resume).choices.precision;
  return options.device == "reference" ? Precision::f64 : options.precision;
}

ScaledRows::Settings store_settings(const TrainOptions& options, Precision precision) {
  return {precision, thread_count(options.threads), memory_budget(options.memory) / 4 * 3};
}

Choices choose_with_streaming(const Problem& problem, const TrainOptions& options) {
  Choices choices = choose(problem, options);
  if (!problem.rows().on_disk()) return choices;
  if (!options.order.empty())
    throw InputError(
        "--order needs every row in memory, and this data streams from disk, where rows are read "
        "only in blocks. Raise --memory.");
  BlockStream::choose_sizes(problem.rows(), memory_budget(options.memory), choices);
  return choices;
}

Setup Setup::from(Dataset data, const TrainOptions& options) {
  check_options(options);
  TargetCoding targets = identify_targets(data, options);
  const bool resumes = !options.resume.empty();
  Checkpoint start;
  if (resumes || !options.checkpoint.empty()) {
    start.data = describe_data(data, thread_count(options.threads));
    start.options = describe_options(options);
  }
  if (resumes) {
    Checkpoint saved = Checkpoint::load(options.resume);
    require_resumable(saved, start, options);
    saved.options = start.options;
    start = std::move(saved);
  }

  Schema schema = data.schema();
  Split rows{Dataset(std::move(data)).source()};
  if (options.validation_fraction > 0)
    rows = split_share(rows.kept, options.validation_fraction, options.seed);
  if (!resumes) start.units = Problem::fit_units(std::move(targets), rows.kept, options);
  ScaledRows::Settings settings =
      store_settings(options, resumes ? start.choices.precision : data_precision(options));
  // Streaming has a row order of its own, so a run that began in memory stays there.
  if (resumes && start.choices.block_rows == 0) settings.memory.reset();
  Problem problem(std::move(rows), start.units, options, settings);

  if (resumes) {
    extend_length(start, problem.rows().rows(), options);
  } else {
    start.choices = choose_with_streaming(problem, options);
  }
  const Job job = make_job(problem.rows(), start.units.targets.loss, options, start.choices);
  if (!resumes) start.state = initial_state(job, start.units, options);
  return {std::move(schema), std::move(problem), std::move(start), job};
}

}  // namespace descend
