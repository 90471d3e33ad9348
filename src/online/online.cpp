#include "descend/online.hpp"

#include "backends/clipped_rows.hpp"
#include "backends/finite.hpp"
#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "descend/names.hpp"
#include "model/listed_form.hpp"
#include "model/predictor.hpp"
#include "online/online_epoch.hpp"
#include "options/check.hpp"
#include "prepare/seen.hpp"
#include "solvers/sgd/jobs.hpp"
#include "train/placement.hpp"

namespace descend {
namespace {

/// A new length would change the rates that are already spent, so those schedules give way.
TrainOptions open_ended(TrainOptions options, bool has_classes) {
  if (options.loss == Loss::automatic) options.loss = usual_loss(has_classes);
  if (options.schedule == Schedule::linear && options.optimizer == Optimizer::adagrad) {
    options.schedule = Schedule::constant;  // Its steps shrink by themselves.
  } else if (options.schedule == Schedule::linear) {
    options.schedule = Schedule::invscaling;
    options.power_t = classifies(options.loss) || options.optimizer == Optimizer::adam ? 0.25 : 0.5;
  }
  check_options(options);
  require_one_process(options, "partial_fit");
  if (classifies(options.loss) != has_classes)
    refuse("partial_fit with {} {}", name(options.loss),
           has_classes ? "takes no classes" : "needs the list of all classes");
  if (needs_length(options.schedule) || options.schedule == Schedule::adaptive)
    refuse(
        "partial_fit does not know how long the run is, so it cannot follow the {} schedule. Use "
        "invscaling, constant or optimal.",
        name(options.schedule));
  refuse_if(options.grow_batch,
            "partial_fit takes one epoch at a time, so it cannot go with --grow-batch. Set "
            "--batch-size between the calls.");
  if (options.balance_classes)
    refuse("partial_fit cannot balance classes that it has not seen yet. Give their weights.");
  if (cross_validates(options))
    refuse("partial_fit cannot cross-validate rows that it has not seen. Give --alpha a number.");
  if (!options.order.empty())
    refuse("partial_fit visits each row of a call once, so it takes no order of rows");
  return options;
}

/// A call is one epoch over all its rows, with nothing measured or saved on the way.
TrainOptions for_one_epoch(TrainOptions options) {
  options.epochs = 1;
  options.steps.reset();
  options.tol.reset();
  options.validation_fraction = 0;
  options.validation = nullptr;
  options.history = false;
  options.finish = FinishMode::off;
  options.resume.clear();
  options.initial_weights = {};
  options.initial_seen = {};
  return options;
}

void check_call(const Learned& learned, const Dataset& data, bool has_classes) {
  if (data.features() != learned.schema.features)
    refuse("the model has {} features, but these rows have {}", learned.schema.features,
           data.features());
  if (data.schema().target_count() != learned.schema.target_count())
    refuse("the model has {}, but these rows have {}",
           counted(learned.schema.target_count(), "target"), data.schema().target_count());
  if (data.text_labels() != learned.text_labels || (!has_classes && !data.text_labels().empty()))
    refuse("text labels need a classifier, and must be the same list in every call");
}

/// One epoch. If it throws, `learned` is as it was.
Placement learn(Learned& learned, std::shared_ptr<RowSource> rows, const TrainOptions& options) {
  std::shared_ptr<const ColumnMap> map;
  if (const RowSource::Shape raw = rows->shape();
      raw.sparse && raw.features >= least_mapped_width &&
      !(learned.state.empty() && options.init == Init::ones)) {
    map = std::make_shared<ColumnMap>(learned.features_in_play(*rows, options), raw.features);
    require_finite(*rows);
  }
  Learned next;
  double decay = 1;
  Placement placement = run_on_device(
      mapped(std::move(rows), map), data_precision(options), learned.coding.loss, options,
      estimate_fit, [&](Backend& backend, std::shared_ptr<RowSource> uploaded) {
        next = map ? learned.part(*map) : learned;
        decay = add_epoch(next, backend, std::move(uploaded), options);
      });
  if (map) {
    learned.take_back(next, *map, decay, options);
  } else {
    learned = std::move(next);
  }
  return placement;
}

}  // namespace

struct OnlineLearner::Parts {
  TrainOptions options;
  TrainOptions for_call = for_one_epoch(options);
  std::vector<double> classes;
  /// What it starts from. Without weights it starts afresh.
  std::vector<double> start = options.initial_weights;
  Seen seen;
  std::vector<FeatureBounds> bounds;
  Learned learned;
  std::string warning;

  Learned before_first_rows(const Dataset& data) const;
  const Learned& require_begun() const {
    if (!learned.has_begun()) refuse("there is no model before the first partial_fit");
    return learned;
  }
};

Learned OnlineLearner::Parts::before_first_rows(const Dataset& data) const {
  Learned first{.steps = seen.steps, .schema = data.schema(), .text_labels = data.text_labels()};
  if (!bounds.empty()) first.schema.bounds = bounds;
  first.coding.loss = loss_function(options.loss, options);
  if (!classes.empty()) first.coding.set_classes(classes, data.text_labels(), options);
  if (const int count = data.schema().target_count(); count > 1) {
    refuse_if(classes.size() > 2, "several targets need two classes, such as 0 and 1, not {}",
              classes.size());
    first.coding.repeat_for(count);
    first.each_target.resize(count);
  }
  const Job job = first.layout(options);
  if (!start.empty()) {
    first.state = state_at(
        job, checked_warm_start(ObjectiveTerms::of(job.features, job.loss, job.rule), start));
    // Weights of unknown age are taken to be good ones.
    if (first.steps == 0 && has_automatic_rate(options)) first.steps = settled_steps;
  }
  if (options.scale == Scale::none || seen.measured_rows > 0) first.rows = seen.rows;
  if (options.scale == Scale::none) return first;
  first.targets = targets_in(seen);
  if (seen.targets.size() == first.each_target.size())
    std::ranges::transform(seen.targets, first.each_target.begin(), moments_in);
  first.columns = columns_in(seen, job.features);
  first.list_centred();
  return first;
}

OnlineLearner::OnlineLearner(TrainOptions options, std::vector<double> classes)
    : parts_(new Parts{.options = open_ended(std::move(options), !classes.empty())}) {
  std::sort(classes.begin(), classes.end());
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  parts_->classes = std::move(classes);
}

OnlineLearner::OnlineLearner(OnlineLearner&&) noexcept = default;
OnlineLearner& OnlineLearner::operator=(OnlineLearner&&) noexcept = default;
OnlineLearner::~OnlineLearner() = default;

void OnlineLearner::start_from(const Model& given) {
  const Model model = widened(given);
  if (model.classes.size() != parts_->classes.size())
    refuse("the model has {} classes, but the learner has {}", model.classes.size(),
           parts_->classes.size());
  parts_->start = ModelView::of(model).with_intercepts(model.coef);
  parts_->seen = model.seen;
  parts_->bounds = model.schema.bounds;
  parts_->learned = {};
}

void OnlineLearner::partial_fit(const Dataset& data) {
  if (data.rows() == 0 || data.features() == 0 || !data.source()->shape().has_targets)
    refuse("partial_fit needs at least one row, with features and a target");
  Parts& parts = *parts_;
  std::optional<Learned> first;
  Learned& learned =
      parts.learned.has_begun() ? parts.learned : first.emplace(parts.before_first_rows(data));
  check_call(learned, data, !parts.classes.empty());
  parts.warning =
      learn(learned, clipped(data.source(), learned.schema.bounds), parts.for_call).warning;
  if (!first) return;
  parts.learned = *std::move(first);
  parts.start = std::vector<double>();
  parts.seen = {};
}

Model OnlineLearner::model() const { return parts_->require_begun().model(parts_->options); }

std::span<const double> OnlineLearner::weights() const {
  const Learned& learned = parts_->require_begun();
  return model_weights(learned.layout(parts_->options), learned.state);
}

std::int64_t OnlineLearner::steps() const {
  return parts_->learned.has_begun() ? parts_->learned.steps : parts_->seen.steps;
}

std::string OnlineLearner::warning() const { return parts_->warning; }

std::string OnlineLearner::to_text() const {
  return parts_->require_begun().to_text(parts_->options);
}

void OnlineLearner::restore(const std::string& text) {
  parts_->learned = Learned::from_text(text, parts_->options);
}

}  // namespace descend
