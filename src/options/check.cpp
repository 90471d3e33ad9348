#include "options/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "math/loss.hpp"
#include "options/device_name.hpp"
#include "options/steering.hpp"
#include "options/table.hpp"
#include "options/values.hpp"
#include "options/variants.hpp"

namespace descend {
namespace {

/// Checks each number in `value`, which may be a list or a table.
template <class Options>
void check_range(const Option<Options>& option, const Json& value) {
  if (value.is_structured())
    for (const Json& item : value) check_range(option, item);
  if (!value.is_number()) return;
  const Allowed& allowed = option.allowed;
  if (value.get<double>() >= allowed.lowest && value.get<double>() <= allowed.highest) return;
  const bool each = option.default_value().is_array();
  throw OptionError(option.name, fmt::format("must {}be {}, not {}", each ? "each " : "",
                                             allowed.wording, word_of(value)));
}

template <class Options>
void check_ranges(const OptionTable<Options>& table, const Options& options) {
  for (const Option<Options>& option : table)
    if (!option.allowed.wording.empty()) check_range(option, option.field.get(options));
}

void check_for_ranks(const TrainOptions& options) {
  refuse_if(!options.order.empty() && options.sync_every > 1,
            "--order names the rows of each step, so it cannot go with --sync-every");
  refuse_if(options.kernel != Kernel::automatic && options.sync_every == 1,
            "--kernel picks a kernel that takes many steps at once, so with --distributed it needs "
            "--sync-every=2 or more");
}

void check_search(const TrainOptions& options) {
  constexpr std::size_t most_alphas = 1000;
  constexpr std::size_t most_splits = 10000;
  const Message asked = options.alpha_cv ? say("--alpha=cv") : say("a list for --alpha");
  refuse_if(cross_validates(options) && options.penalty == Penalty::none,
            "{} chooses a penalty's strength, so it cannot go with --penalty=none", asked);
  refuse_if(cross_validates(options) && traits_of(options.loss).lowest_at_zero,
            "{} compares losses, and the {}'s is least at zero weights. Use --loss=hinge.", asked,
            name(options.loss));
  refuse_if(std::ranges::count(options.alphas, 0.0) > 0,
            "each strength in a list for --alpha must be above 0[. A decimal mark is a point]");
  refuse_if(options.alphas.size() > most_alphas, "--alpha takes at most {} strengths", most_alphas);
  refuse_if(options.splits.size() > most_splits, "--folds gives {} splits, and the limit is {}",
            options.splits.size(), most_splits);
  const char* validation = "a validation set";
  refuse_if(options.validation && options.validation_fraction > 0,
            "give {} or --validation-fraction, not both", validation);
  refuse_if(!options.splits.empty() && leaves_alpha_open(options) &&
                (options.validation || options.validation_fraction > 0 || options.ordered),
            "the splits of --folds say which rows to hold out, so they cannot go with {}",
            options.validation ? validation
            : options.ordered  ? say("--ordered")
                               : say("--validation-fraction"));
}

void check_decay(const TrainOptions& options) {
  constexpr std::size_t most_decays = 1000;
  refuse_if(options.decay_at.size() > most_decays, "--decay-at takes at most {} shares",
            most_decays);
  refuse_if(
      std::ranges::adjacent_find(options.decay_at, std::greater_equal()) != options.decay_at.end(),
      "the shares of --decay-at must rise, as 0.5 and 0.75 do");
  if (!options.grow_batch) return;
  refuse_if(
      !falls_by_plan(options.schedule),
      "--grow-batch follows a rate that falls by plan, so it cannot go with --schedule={}. Use "
      "step, linear or cosine.",
      name(options.schedule));
  refuse_if(options.steps.has_value(),
            "--grow-batch changes the batch between epochs, so it cannot go with --steps. Give "
            "--epochs.");
  refuse_if(!options.order.empty(),
            "--order has no epochs to change the batch between, so it cannot go with --grow-batch");
}

}  // namespace

void check_options(const TrainOptions& options) {
  check_ranges(train_option_table(), options);
  thread_count(options.threads);
  memory_budget(options.memory);
  if (options.communicator) check_for_ranks(options);
  if (traits_of(options.loss).needs_positive_epsilon && options.epsilon == 0)
    throw OptionError("epsilon", "must be a positive number, not 0");
  for (const double weight : options.initial_weights)
    if (!std::isfinite(weight)) refuse("an initial weight must be finite, not {}", weight);
  refuse_if(options.epochs && options.steps, "give --epochs or --steps, not both");
  refuse_if(options.nesterov && options.momentum == 0, "--nesterov needs --momentum, such as 0.9");
  refuse_if(options.momentum > 0 && options.optimizer != Optimizer::sgd,
            "--momentum is for SGD, so it cannot go with --optimizer={}{}", name(options.optimizer),
            options.optimizer == Optimizer::adam ? say(". Adam's own is --beta1.") : "");
  refuse_if(options.schedule == Schedule::optimal && options.alpha == 0,
            "--schedule=optimal divides by --alpha, which must then be above 0");
  refuse_if(!options.order.empty() && options.validation_fraction > 0,
            "--order numbers all the rows, so it cannot go with --validation-fraction");
  refuse_if(options.finish == FinishMode::on && traits_of(options.loss).lowest_at_zero,
            "--finish=on seeks the least loss, and the {}'s is at zero weights. Use "
            "--loss=hinge.",
            name(options.loss));
  check_search(options);
  check_decay(options);
  const DeviceName::Kind device = DeviceName::parse(options.device).kind;
  refuse_if(options.kernel != Kernel::automatic &&
                (device == DeviceName::Kind::cpu || device == DeviceName::Kind::reference),
            "--kernel={} is a GPU kernel, so it cannot go with --device={}", name(options.kernel),
            options.device);
}

void require_one_process(const TrainOptions& options, const char* what) {
  refuse_if(static_cast<bool>(options.communicator),
            "{} runs in one process, so it takes no communicator", what);
}

void check_sweep_options(const SweepOptions& options) {
  TrainOptions train = options.train;
  require_one_process(train, "a sweep");
  train.validation_fraction = options.validation_fraction.value_or(train.validation_fraction);
  check_ranges(train_option_table(), train);
  for (Variant& variant : variants_of(options)) {
    variant.options.validation_fraction = train.validation_fraction;
    check_options(variant.options);
  }
  check_ranges(sweep_option_table(), options);
  refuse_if(train.batch_size && !options.batch_sizes.empty(),
            "give --batch-size or --batch-sizes, not both");
  refuse_if(traits_of(train.loss).lowest_at_zero,
            "a sweep ranks runs by their loss, and the {}'s is lowest at zero weights. "
            "Use --loss=hinge.",
            name(train.loss));
  refuse_if(train.validation != nullptr,
            "a sweep holds out rows of its own, and takes no validation set");
  refuse_if(
      cross_validates(train),
      "a sweep needs one objective, so it takes no --alpha=cv or list. Train with that first, and "
      "give the sweep the strength that it chose.");
  refuse_if(train.finish == FinishMode::on,
            "a sweep compares plain SGD, so it takes no --finish=on");
  refuse_if(train.lr && !options.lrs.empty(), "give --lr or --lrs, not both");
  refuse_if(options.folds && train.validation_fraction > 0,
            "give --folds or --validation-fraction, not both");
  refuse_if(options.folds && !train.order.empty(),
            "--order numbers all the rows, so it cannot go with --folds");
  if (options.race_on == RaceOn::validation) {
    refuse_if(options.validation_fraction == 0 && !options.folds,
              "--race-on=validation needs held-out rows, so it cannot go with "
              "--validation-fraction=0");
    refuse_if(!train.order.empty(),
              "--order numbers all the rows, so it cannot go with --race-on=validation");
  }
  refuse_if(train.schedule == Schedule::optimal && !options.lrs.empty(),
            "--schedule=optimal takes its rate from --alpha, so it cannot go with --lrs");
  refuse_if(!train.checkpoint.empty() || !train.resume.empty(),
            "a sweep takes no checkpoint: it goes on from its progress file");
}

Messages idle_option_notes(const TrainOptions& options) {
  Messages notes;
  for (const Option<TrainOptions>& option : train_option_table())
    if (option.applies != nullptr && option.is_given(options) && !option.applies(options))
      notes.push_back(say("--{} has no effect without {}", option.name, option.needs));
  return notes;
}

}  // namespace descend
