#include "train/resolved_fit.hpp"

#include "base/atomic_file.hpp"
#include "base/refusal.hpp"
#include "options/device_name.hpp"
#include "options/saved_options.hpp"

namespace descend {
namespace {

void map_warm_start(const ColumnMap& map, TrainOptions& options) {
  options.initial_weights = map.gather(options.initial_weights, 1);
  for (std::int32_t& j : options.initial_seen.features)
    j = j >= 0 && j < map.width && map.set.contains(j)
            ? static_cast<std::int32_t>(map.set.place_of(j))
            : -1;
}

}  // namespace

ResolvedFit::ResolvedFit(const Dataset& data, TrainOptions given,
                         std::shared_ptr<const Checkpoint> loaded, Index least_mapped)
    : options(std::move(given)),
      schema{data.schema()},
      text_labels(data.text_labels()),
      hashed_names(data.summary().hashed_names) {
  const Ranks ranks(options.communicator);
  agree_on_options(options);
  check_options(options);
  targets = identify_targets(data, options);
  resumed = loaded ? std::move(loaded) : checkpoint_to_resume(options);

  // A run goes on at the width that it began with.
  const bool began_with_all = resumed && resumed->data.value("features", 0L) == data.features();
  if (data.features() >= least_mapped && !began_with_all)
    schema.columns = fit_columns(data, options);
  if (schema.columns) map_warm_start(*schema.columns, options);
  given_options = describe_options(options);

  if (options.validation) validation.emplace(options, schema, targets);
  // All that a search has settled is in its own state.
  if (resumed && resumed->searching) resumed_search = std::exchange(resumed, nullptr);

  // A resumed run keeps to what it began as, unless the options say otherwise.
  if (options.finish == FinishMode::automatic)
    options.finish =
        (resumed ? resumed->choices.finish : finishes(options)) ? FinishMode::on : FinishMode::off;
  sgd = resumed ? resumed->has_sgd() : !only_finishes(options);
  if (resumed) {
    options.penalty = resumed->choices.penalty;
    options.alpha = resumed->choices.alpha;
    if (given_options["alpha"] != options.alpha.value() && options.penalty != Penalty::none)
      penalty.reason = "as in the checkpoint";
  } else {
    penalty =
        settle_penalty(mapped(data.source(), schema.columns), data.schema(), targets, options);
  }
  if (resumed_search && penalty.search == Search::none && !has_several_targets())
    refuse(
        "{} is from the middle of choosing --alpha, which these options leave out. Resume it with "
        "the options that it began with.",
        options.resume.string());
  precision = read_precision = precision_to_read(options, checkpoint());
  if (resumed) {
    precision = resumed->choices.precision;
  } else if (!sgd) {
    precision = precision_for_finish(*mapped(data.source(), schema.columns), targets.loss.kind,
                                     precision, ranks);
  }
  if (resumed && has_several_targets() && finishes(options))
    refuse("{} is plain SGD on several targets, and cannot go on with --finish=on",
           options.resume.string());
  if (resumed && resumed->finishing && !finishes(options))
    refuse("{} has begun its finish, and cannot go on as plain SGD. Pass --finish=on.",
           options.resume.string());
}

ResolvedFit ResolvedFit::with_alpha(double alpha) const {
  ResolvedFit chosen = *this;
  chosen.options.alpha = alpha;
  return chosen;
}

void agree_on_options(TrainOptions& options) {
  const Ranks ranks(options.communicator);
  if (!ranks.are_several()) return;
  ranks.share_machine(options.threads, options.memory);
  options.seed = ranks.as_on_first(options.seed);  // It may have been drawn at random.

  // Besides those that steer the weights, these decide which exchanges there are.
  Json own = describe_options(options);
  own["device"] = options.device.substr(0, options.device.find(':'));
  own["kernel"] = options.kernel != Kernel::automatic;
  own["checkpoint"] = !options.checkpoint.empty();
  own["resume"] = !options.resume.empty();
  own["history"] = options.history;
  own["validation"] = options.validation != nullptr;
  own["splits"] = options.splits.size();
  const Json first = Json::parse(ranks.bytes_from(0, own.dump()));
  for (const auto& [name, value] : own.items())
    if (const Json other = first.value(name, Json()); other != value)
      refuse("--{} is {} here, and {} on rank 0. Every rank needs the same options.", name,
             value.dump(), other.dump());
}

std::shared_ptr<const Checkpoint> checkpoint_to_resume(const TrainOptions& options) {
  if (options.resume.empty()) return nullptr;
  const Ranks ranks(options.communicator);
  const std::string text = ranks.together(
      [&] { return ranks.bytes_from(0, ranks.is_first() ? read_file(options.resume) : ""); });
  return std::make_shared<const Checkpoint>(Checkpoint::from_text(text, options.resume));
}

Precision precision_to_read(const TrainOptions& options, const Checkpoint* resumed) {
  if (resumed != nullptr) return resumed->data_precision.value_or(resumed->choices.precision);
  const bool reference = DeviceName::parse(options.device).kind == DeviceName::Kind::reference;
  return reference ? Precision::f64 : options.precision;
}

Precision data_precision(const TrainOptions& options) {
  return precision_to_read(options, checkpoint_to_resume(options).get());
}

Precision precision_for_finish(const RowSource& rows, Loss loss, Precision asked,
                               const Ranks& ranks) {
  // The finish keeps so few values in float64 at no cost, and a tiny objective needs it.
  constexpr Index most_values_in_double = 1 << 17;
  // With few rows for each feature, most of them lie on a loss's kink. Rounding them then moves the
  // objective by as much, and not by its square.
  constexpr Index most_values_on_kink = 1 << 25;
  constexpr Index few_rows_for_feature = 8;
  const RowShape shape = Scaling().shape_of(rows.shape(), asked);
  const bool is_on_kink =
      traits_of(loss).has_kink && ranks.sum(shape.rows) < few_rows_for_feature * shape.features;
  const Index values = ranks.sum(shape.stored_values);
  return values <= (is_on_kink ? most_values_on_kink : most_values_in_double) ? Precision::f64
                                                                              : asked;
}

}  // namespace descend
