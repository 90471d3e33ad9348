#include "descend/online.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/finite.hpp"
#include "data/blocks.hpp"
#include "descend/names.hpp"
#include "options/saved_options.hpp"
#include "train/automatic.hpp"
#include "train/driver.hpp"
#include "train/jobs.hpp"
#include "train/migrations.hpp"
#include "train/placement.hpp"
#include "train/saved_fields.hpp"
#include "train/setup.hpp"

namespace descend {

struct OnlineLearner::Learned {
  Index steps = 0;
  double l1_total = 0;
  State state;  // Empty before the first rows.
  Units units;
  ColumnStats columns;
  Moments targets;
  Index rows = 0;
  Schema schema;
  std::vector<std::string> text_labels;

  /// What the state is laid out for.
  Job layout(const TrainOptions& options) const {
    return {schema.features, units.targets.loss, make_rule(options, options.loss)};
  }

  void add_labels(const Dataset& data, const std::vector<double>& classes,
                  const TrainOptions& options);
  void add_epoch(Backend& backend, std::shared_ptr<RowSource> source, const Units& before,
                 const TrainOptions& options);
};

namespace {

constexpr FileKind learner_file{"online learner", 2, migrate_online_learner};

/// A new length would change the rates that are already spent, so those schedules give way.
TrainOptions open_ended(TrainOptions options, bool has_classes) {
  if (options.loss == Loss::automatic)
    options.loss = has_classes ? Loss::log_loss : Loss::squared_error;
  if (options.schedule == Schedule::linear) {
    options.schedule = Schedule::invscaling;
    options.power_t = classifies(options.loss) ? 0.25 : 0.5;
  }
  check_options(options);
  if (classifies(options.loss) != has_classes)
    throw InputError(
        fmt::format("partial_fit with {} {}", name(options.loss),
                    has_classes ? "takes no classes" : "needs the list of all classes"));
  if (options.schedule == Schedule::cosine || options.schedule == Schedule::adaptive)
    throw InputError(fmt::format(
        "partial_fit does not know how long the run is, so it cannot follow the {} schedule. Use "
        "invscaling, constant or optimal.",
        name(options.schedule)));
  if (options.balance_classes)
    throw InputError(
        "partial_fit cannot balance classes that it has not seen yet. Give their weights.");
  if (!options.order.empty())
    throw InputError("partial_fit visits each row of a call once, so it takes no order of rows");
  return options;
}

/// A call is one epoch over all its rows, with nothing measured or saved on the way.
TrainOptions for_one_epoch(TrainOptions options) {
  options.epochs = 1;
  options.steps.reset();
  options.tol.reset();
  options.validation_fraction = 0;
  options.history = false;
  options.resume.clear();
  return options;
}

void add_targets(const Dataset& data, const TargetCoding& coding, Moments& moments) {
  TargetCoding unnormalised = coding;
  unnormalised.weight_factor = 1;
  for_each_label_block(*data.source(), [&](Index first, const LabelBlock& labels) {
    for (std::size_t row = 0; row < labels.targets.size(); ++row) {
      const double target = labels.targets[row];
      if (!coding.class_values.empty() && coding.class_of(target) == coding.class_values.size())
        throw InputError(fmt::format("row {} has the label {}, but the classes are {}",
                                     first + row + 1, target, fmt::join(coding.class_names, ", ")));
      moments.add(target, unnormalised.weigh(target, sample_weight_of(labels, row)));
    }
    return true;
  });
}

/// Carries the state into new units, so that it predicts as before. Only where a column's spread
/// has leapt is its weight held back: it was learned on a much narrower range.
void remap(State& state, const Job& job, const Units& before, const Units& after) {
  constexpr double most_growth = 2;
  const WeightArrays arrays = arrays_in(state.data(), job.rule, job.weight_count());
  for (double* array : {arrays.weights, arrays.average}) {
    if (array == nullptr) continue;
    const std::span<double> weights(array, job.weight_count());
    for (Index j = 0; j < job.features; ++j) {
      const double growth = before.scaling.multipliers[j] / after.scaling.multipliers[j];
      for (Index at = j; growth > most_growth && at < job.weight_count(); at += job.features + 1)
        weights[at] *= most_growth / growth;
    }
    before.unscale(weights);
    after.rescale(weights);
  }
}

/// These rows' stable rate, but no more than typical rows allow: a few may be unusually short.
double online_rate(const Problem& problem, Index batch, const TrainOptions& options) {
  Spectrum spectrum = problem.spectrum();
  if (options.scale != Scale::none) {
    const double typical_row = spectrum.row_nonzeros + 1;
    spectrum.largest_row = std::max(spectrum.largest_row, typical_row);
    spectrum.largest = std::max({spectrum.largest, typical_row / static_cast<double>(batch), 1.0});
  }
  return stable_rate(spectrum, problem.rows().rows(), batch, problem.loss(), options);
}

}  // namespace

void OnlineLearner::Learned::add_labels(const Dataset& data, const std::vector<double>& classes,
                                        const TrainOptions& options) {
  TargetCoding& coding = units.targets;
  const bool scaled = options.scale != Scale::none;
  if (state.empty()) {
    schema = data.schema();
    text_labels = data.text_labels();
    columns = ColumnStats(scaled ? data.features() : 0);
    coding.loss.kind = options.loss;
    if (!classes.empty()) coding.set_classes(classes, data.text_labels(), options);
  }
  if (data.features() != schema.features)
    throw InputError(fmt::format("the model has {} features, but these rows have {}",
                                 schema.features, data.features()));
  if (data.text_labels() != text_labels || (classes.empty() && !text_labels.empty()))
    throw InputError("text labels need a classifier, and must be the same list in every call");

  add_targets(data, coding, targets);
  rows += data.rows();
  coding.set_scale(0, 1, options);
  if (!scaled || !(targets.weight > 0)) return;
  coding.weight_factor = static_cast<double>(rows) / targets.weight;
  if (classes.empty()) coding.set_scale(targets, options);
}

/// `before` are the units that the state is in.
void OnlineLearner::Learned::add_epoch(Backend& backend, std::shared_ptr<RowSource> source,
                                       const Units& before, const TrainOptions& options) {
  const bool scaled = options.scale != Scale::none;
  Preparation how = usual_preparation(backend, units.targets, options);
  how.storage.memory.reset();
  how.units = [&](const std::shared_ptr<RowSource>& training_rows) {
    if (scaled) {
      measure_columns(backend, *training_rows, columns);
      units.scaling = standard_scaling(columns, options.intercept);
    }
    return units;
  };
  Problem problem(backend, std::move(source), how);

  Choices choices = expected_choices(problem.rows().shape(), options, problem.loss());
  choices.alpha = alpha_of(options);
  choices.lr = options.lr ? *options.lr : online_rate(problem, choices.batch_size, options);
  Plan plan = make_plan(problem, options, choices);
  Job& job = plan.stages.front();
  job.steps_before = steps;
  job.order.seed += steps;
  // A few rows may have any loss, so the mark is far off, and set by all the targets so far.
  constexpr double runaway = 1e6;
  const bool in_raw_units = !scaled && !classifies(options.loss);
  plan.runaway_loss = runaway * (in_raw_units ? std::pow(targets.root_mean_square(), 2) + 1 : 1);

  if (state.empty()) {
    state = state_at(job, plan.initial_weights);
  } else if (scaled) {
    remap(state, job, before, units);
  }
  Trainer trainer(problem, options, std::move(plan),
                  Snapshot{{.l1_total = l1_total}, std::move(state)});
  drive(trainer);
  state = trainer.run().state();
  if (!all_finite(state)) throw_diverged(problem, options, trainer.job(), trainer.steps_taken());
  steps += trainer.steps_taken();
  l1_total = trainer.position().l1_total;
}

OnlineLearner::OnlineLearner(TrainOptions options, std::vector<double> classes,
                             std::int64_t steps_taken)
    : options_(open_ended(std::move(options), !classes.empty())),
      classes_(std::move(classes)),
      learned_(new Learned{.steps = steps_taken}) {
  std::sort(classes_.begin(), classes_.end());
  classes_.erase(std::unique(classes_.begin(), classes_.end()), classes_.end());
}

OnlineLearner::OnlineLearner(OnlineLearner&&) noexcept = default;
OnlineLearner& OnlineLearner::operator=(OnlineLearner&&) noexcept = default;
OnlineLearner::~OnlineLearner() = default;

void OnlineLearner::partial_fit(const Dataset& data) {
  if (data.rows() == 0 || data.features() == 0 || !data.source()->shape().has_targets)
    throw InputError("partial_fit needs at least one row, with features and a target");
  const TrainOptions options = for_one_epoch(options_);
  const RowShape shape = expected_shape(*data.source(), data_precision(options));
  const LossFunction loss{.kind = options.loss, .outputs = outputs_for(std::ssize(classes_))};
  Learned next;
  run_on_device(data.source(), shape, loss.outputs, options,
                estimate_fit(*data.source(), shape, loss, options),
                [&](Backend& backend, std::shared_ptr<RowSource> rows) {
                  next = *learned_;
                  next.add_labels(data, classes_, options);
                  next.add_epoch(backend, std::move(rows), learned_->units, options);
                });
  *learned_ = std::move(next);
}

Model OnlineLearner::model() const {
  const Learned& learned = *learned_;
  if (learned.state.empty()) throw InputError("there is no model before the first partial_fit");
  return learned.units.to_model(learned.schema,
                                model_weights(learned.layout(options_), learned.state));
}

std::int64_t OnlineLearner::steps() const { return learned_->steps; }

std::string OnlineLearner::to_text() const {
  const Learned& learned = *learned_;
  const auto triple = [](const Moments& m) { return Json{m.weight, m.mean, m.squared_deviations}; };
  Json columns = Json::array();
  for (const Moments& column : learned.columns.stored) columns.push_back(triple(column));
  return seal(learner_file, {{"model", model().to_text()},
                             {"text_labels", learned.text_labels},
                             {"steps", learned.steps},
                             {"rows", learned.rows},
                             {"l1_total", learned.l1_total},
                             {"targets", triple(learned.targets)},
                             {"columns", columns},
                             {"nonzeros", learned.columns.nonzeros},
                             {"units", json_of(learned.units)},
                             {"options", describe_options(options_)},
                             {"state", state_to_json(learned.state, learned.layout(options_))}});
}

void OnlineLearner::restore(const std::string& text) {
  const std::string origin = "the saved learner";
  *learned_ = read_sealed(learner_file, text, origin, [&](const Json& json) {
    require_same_options(json.at("options"), describe_options(options_), origin);
    const auto moments = [](const Json& triple) {
      return Moments{triple.at(0), triple.at(1), triple.at(2)};
    };
    Learned learned{.steps = json.at("steps"),
                    .l1_total = json.at("l1_total"),
                    .targets = moments(json.at("targets")),
                    .rows = json.at("rows"),
                    .schema = Model::from_text(json.at("model")).schema,
                    .text_labels = json.at("text_labels")};
    read_json(json.at("units"), learned.units);
    learned.state = state_from_json(json.at("state"), learned.layout(options_), origin);
    learned.columns.rows = learned.rows;
    json.at("nonzeros").get_to(learned.columns.nonzeros);
    for (const Json& column : json.at("columns")) learned.columns.stored.push_back(moments(column));
    return learned;
  });
}

}  // namespace descend
