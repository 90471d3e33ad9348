#include "descend/online.hpp"

#include <fmt/format.h>

#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "descend/names.hpp"
#include "options/saved_options.hpp"
#include "train/checkpoint.hpp"
#include "train/fingerprint.hpp"
#include "train/placement.hpp"
#include "train/plan.hpp"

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
};

namespace {

constexpr FileKind learner_file{"online learner", 1};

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
  return stable_rate(spectrum, problem.rows().rows(), batch, problem.units().targets.loss, options);
}

}  // namespace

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
  Learned next = *learned_;
  TargetCoding& targets = next.units.targets;
  const bool first = next.state.empty();
  const bool scaled = options_.scale != Scale::none;
  if (first) {
    next.schema = data.schema();
    next.text_labels = data.text_labels();
    next.columns = ColumnStats(scaled ? data.features() : 0);
    targets.loss.kind = options_.loss;
    if (!classes_.empty()) targets.set_classes(classes_, data.text_labels(), options_);
  }
  if (data.features() != next.schema.features)
    throw InputError(fmt::format("the model has {} features, but these rows have {}",
                                 next.schema.features, data.features()));
  if (data.text_labels() != next.text_labels || (classes_.empty() && !next.text_labels.empty()))
    throw InputError("text labels need a classifier, and must be the same list in every call");

  const int threads = thread_count(options_.threads);
  add_targets(data, targets, next.targets);
  next.rows += data.rows();
  targets.set_scale(0, 1, options_);
  if (scaled) {
    next.columns.add(*data.source(), threads);
    next.units.scaling = Scaling::from(next.columns, options_.intercept);
    if (next.targets.weight > 0) {
      targets.weight_factor = static_cast<double>(next.rows) / next.targets.weight;
      if (classes_.empty()) targets.set_scale(next.targets, options_);
    }
  }

  const Problem problem({data.source()}, next.units, options_, {data_precision(options_), threads});
  Choices choices{.alpha = alpha_of(options_),
                  .batch_size = choose_batch_size(data.rows(), options_)};
  choices.lr = options_.lr ? *options_.lr : online_rate(problem, choices.batch_size, options_);
  choices.planned_steps = divide_up(data.rows(), choices.batch_size);
  Job job = make_job(problem.rows(), targets.loss, options_, choices);
  job.steps_before = next.steps;
  job.order.seed += next.steps;
  if (first) next.state = initial_state(job, next.units, options_);
  if (!first && scaled) remap(next.state, job, learned_->units, next.units);

  const StepRange range{job, 0, job.epoch_steps, next.l1_total};
  const State before = next.state;
  run_on_device(placed_with(data, options_), problem.rows().layout().precision,
                estimate(problem.rows(), problem.probe().view(), job, threads),
                [&](Backend& backend) {
                  Feed feed(problem, backend, job, choices);
                  const std::unique_ptr<Run> run = backend.start(job, before, options_.kernel);
                  feed.advance(*run, range);
                  next.state = run->state();
                });
  next.steps += range.steps;
  next.l1_total = range.followed_until(range.steps).l1_total;

  // A few rows may have any loss, so the mark is far off, and set by all the targets so far.
  constexpr double runaway = 1e6;
  const double typical =
      scaled || !classes_.empty() ? 1 : std::pow(next.targets.root_mean_square(), 2) + 1;
  const Totals totals = problem.evaluate(problem.probe(), model_weights(job, next.state));
  if (!all_finite(next.state) || totals.loss > runaway * typical * totals.weight)
    throw_diverged(problem, options_, job, range.steps);
  *learned_ = std::move(next);
}

Model OnlineLearner::model() const {
  const Learned& learned = *learned_;
  if (learned.state.empty()) throw InputError("there is no model before the first partial_fit");
  const Job job{.features = learned.schema.features,
                .loss = learned.units.targets.loss,
                .rule = {.average = options_.average}};
  return learned.units.to_model(learned.schema, model_weights(job, learned.state));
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
                             {"units", units_to_json(learned.units)},
                             {"options", describe_options(options_)},
                             {"state", learned.state}});
}

void OnlineLearner::restore(const std::string& text) {
  const std::string origin = "the saved learner";
  *learned_ = read_sealed(learner_file, text, origin, [&](const Json& json) {
    require_same_options(json.at("options"), describe_options(options_), origin);
    const auto moments = [](const Json& triple) {
      return Moments{triple.at(0), triple.at(1), triple.at(2)};
    };
    Learned learned{json.at("steps"),      json.at("l1_total"),
                    json.at("state"),      units_from_json(json.at("units")),
                    ColumnStats(),         moments(json.at("targets")),
                    json.at("rows"),       Model::from_text(json.at("model")).schema,
                    json.at("text_labels")};
    learned.columns.rows = learned.rows;
    json.at("nonzeros").get_to(learned.columns.nonzeros);
    for (const Json& column : json.at("columns")) learned.columns.stored.push_back(moments(column));
    return learned;
  });
}

}  // namespace descend
