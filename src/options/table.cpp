#include "options/table.hpp"

#include <bit>
#include <cmath>

#include "base/refusal.hpp"
#include "math/loss.hpp"
#include "math/row_order.hpp"
#include "options/steering.hpp"
#include "options/values.hpp"
#include "options/variants.hpp"

namespace descend {
namespace {

constexpr double largest = std::numeric_limits<double>::max();

Allowed any_value() { return {}; }
Allowed positive() { return {std::nextafter(0.0, 1.0), largest, "a positive number"}; }
Allowed not_negative() { return {0, largest, "0 or more"}; }
Allowed below_one() { return {0, std::nextafter(1.0, 0.0), "at least 0 and below 1"}; }
Allowed shares() {
  return {std::nextafter(0.0, 1.0), std::nextafter(1.0, 0.0), "above 0 and below 1"};
}
Allowed gaps() { return {1e-15, 1, "from 1e-15 to 1"}; }

Allowed between(std::int64_t lowest, std::int64_t highest) {
  return {static_cast<double>(lowest), static_cast<double>(highest),
          fmt::format("from {} to {}", lowest, highest)};
}

template <class Number>
Json hash_of(const std::vector<Number>& values) {
  std::uint64_t hash = values.size();
  for (const Number value : values) hash = derive_key(hash, std::bit_cast<std::uint64_t>(value));
  return values.empty() ? Json() : Json(fmt::format("{:016x}", hash));
}

Json order_digest(const TrainOptions& options) { return hash_of(options.order); }

/// A warm start stands in for the option.
Json init_digest(const TrainOptions& options) {
  if (options.initial_weights.empty()) return name(options.init);
  return hash_of(options.initial_weights);
}

bool has_epsilon(const TrainOptions& options) { return traits_of(options.loss).epsilon > 0; }
template <double TrainOptions::*parameter>
bool loss_takes(const TrainOptions& options) {
  return traits_of(options.loss).parameter == parameter;
}
bool holds_rows_out(const TrainOptions& options) {
  return leaves_alpha_open(options) || options.validation_fraction > 0;
}
bool is_elastic_net(const TrainOptions& options) { return options.penalty == Penalty::elasticnet; }
bool takes_rate(const TrainOptions& options) { return options.schedule != Schedule::optimal; }
bool has_power(const TrainOptions& options) { return options.schedule == Schedule::invscaling; }
bool has_decay(const TrainOptions& options) { return options.schedule == Schedule::step; }

bool is_sgd(const TrainOptions& options) { return options.optimizer == Optimizer::sgd; }
bool is_distributed(const TrainOptions& options) { return static_cast<bool>(options.communicator); }
bool is_adam(const TrainOptions& options) { return options.optimizer == Optimizer::adam; }

bool uses_alpha(const TrainOptions& options) {
  return options.penalty != Penalty::none || options.schedule == Schedule::optimal ||
         options.alpha == 0;
}

bool watches_stalls(const TrainOptions& options) {
  return options.tol || options.schedule == Schedule::adaptive;
}

}  // namespace

// clang-format off
const OptionTable<TrainOptions>& train_option_table() {
  using enum Heading;
  using T = TrainOptions;
  static const OptionTable<T> table{
      {"loss", "loss", field(&T::loss), objective, "Loss"},
      {"epsilon", "epsilon", field(&T::epsilon), objective,
       "Width of the huber, cauchy and insensitive losses [auto]", not_negative(),
       Effect::weights, has_epsilon, say("a huber, cauchy or insensitive --loss")},
      {"tweedie-power", "tweedie_power", field(&T::tweedie_power), objective,
       "From 1, which is Poisson, to 2, which is gamma", between(1, 2),
       Effect::weights, loss_takes<&T::tweedie_power>, say("--loss=tweedie")},
      {"quantile", "quantile", field(&T::quantile), objective,
       "Share of targets to lie below the prediction", shares(),
       Effect::weights, loss_takes<&T::quantile>, say("--loss=quantile")},
      {"penalty", "penalty", field(&T::penalty), objective, "Penalty"},
      {"alpha", "alpha", alpha_field(), objective,
       "Strength of the penalty; cv or a list cross-validates it [auto]", not_negative(),
       Effect::weights, uses_alpha, say("a --penalty")},
      {"folds", "cv", field(&T::folds), objective, "Folds for choosing the strength", between(2, 100),
       Effect::weights, leaves_alpha_open, say("a strength to choose, as by --alpha=cv")},
      {"choose-by", "choose_by", field(&T::choose_by), objective,
       "What held-out rows judge a strength by", any_value(),
       Effect::weights, leaves_alpha_open, say("a strength to choose, as by --alpha=cv")},
      {"ordered", "ordered", field(&T::ordered), objective,
       "Hold out rows that come after their training rows", any_value(),
       Effect::weights, holds_rows_out, say("rows to hold out, as by --alpha=cv")},
      {"l1-ratio", "l1_ratio", field(&T::l1_ratio), objective,
       "L1's share of the elastic net", between(0, 1),
       Effect::weights, is_elastic_net, say("--penalty=elasticnet")},
      {"class-weight", "class_weight", class_weight_field(), objective,
       "balanced, or a list of LABEL=WEIGHT", positive()},
      {"intercept", "fit_intercept", field(&T::intercept), objective, "Fit no intercept"},
      {"scale", "scale", field(&T::scale), objective, "Scaling"},

      {"finish", "finish", field(&T::finish), finish,
       "Full-batch steps to the optimum; auto is off if you steer the steps", any_value(),
       Effect::placement},
      {"gap", "gap", field(&T::gap), finish,
       "Stop within this share of the least objective [1e-06]", gaps(),
       Effect::placement, finishes, say("the finish. Add --finish=on")},
      {"solver", "solver", field(&T::solver), finish, "The method; auto picks it by the data",
       any_value(), Effect::placement, finishes, say("the finish. Add --finish=on")},

      {"batch-size", "batch_size", field(&T::batch_size, BatchSizeValue{}), steps,
       "Rows a step: auto, a number or full [auto]", between(1, 1LL << 40)},
      {"sampling", "sampling", field(&T::sampling), steps, "Row order"},
      {.name = "order", .field = field(&T::order), .digest = order_digest},
      {"epochs", "max_iter", field(&T::epochs), steps,
       "Length in epochs [auto]", between(1, most_visits)},
      {"steps", "max_steps", field(&T::steps), steps,
       "Length in steps [auto]", between(1, most_visits)},
      {"lr", "eta0", field(&T::lr), steps, "Initial rate [auto]", positive(),
       Effect::weights, takes_rate, say("a --schedule other than optimal")},
      {"schedule", "learning_rate", field(&T::schedule), steps, "Rate schedule"},
      {"power-t", "power_t", field(&T::power_t), steps, "Exponent of invscaling", not_negative(),
       Effect::weights, has_power, say("--schedule=invscaling")},
      {"decay", "decay", field(&T::decay), steps, "What the step schedule multiplies the rate by",
       shares(), Effect::weights, has_decay, say("--schedule=step")},
      {"decay-at", "decay_at", field(&T::decay_at), steps,
       "Shares of the run after which it does so [0.5,0.75]", shares(),
       Effect::weights, has_decay, say("--schedule=step")},
      {"grow-batch", "grow_batch", field(&T::grow_batch), steps,
       "Grow the batch where the schedule would lower the rate"},
      {"warmup", "warmup", field(&T::warmup), steps,
       "Steps over which the rate rises from 0", between(0, 1LL << 40)},
      {"optimizer", "optimizer", field(&T::optimizer), steps, "Update rule"},
      {"beta1", "beta1", field(&T::beta1), steps, "Decay of Adam's mean gradient", below_one(),
       Effect::weights, is_adam, say("--optimizer=adam")},
      {"beta2", "beta2", field(&T::beta2), steps, "Decay of Adam's squared gradient", below_one(),
       Effect::weights, is_adam, say("--optimizer=adam")},
      {"momentum", "momentum", field(&T::momentum), steps, "Momentum", below_one(),
       Effect::weights, is_sgd, say("--optimizer=sgd")},
      {"nesterov", "nesterov", field(&T::nesterov), steps, "Use Nesterov's momentum"},
      {"average", "average", field(&T::average), steps, "Return the mean of the iterates"},
      {.name = "init", .python = "init", .field = field(&T::init), .heading = steps,
       .help = "Starting weights", .digest = init_digest},
      {"seed", "random_state", field(&T::seed), steps, "Seed of the row order"},
      {"tol", "tol", field(&T::tol), steps,
       "Stop when the objective gains less than this [never]", not_negative()},
      {"patience", "n_iter_no_change", field(&T::patience), steps,
       "Epochs to wait for such a gain", between(1, 1 << 30),
       Effect::weights, watches_stalls, say("--tol")},
      {"validation-fraction", "validation_fraction", field(&T::validation_fraction), steps,
       "Share of rows to hold out and watch", below_one()},

      {"threads", "n_jobs", field(&T::threads), reading,
       "Threads [all that the process may use]", any_value(), Effect::output},
      {"memory", "memory", field(&T::memory, BytesValue{}), reading,
       "Memory for data, such as 256M; more streams from disk [half of all]", any_value(),
       Effect::placement},

      {"device", "device", field(&T::device), device,
       "auto, cpu, cuda, cuda:N or reference", any_value(), Effect::placement},
      {"kernel", "kernel", field(&T::kernel), device, "GPU kernel", any_value(), Effect::placement},
      {"precision", "precision", field(&T::precision), device, "Precision of data and sums"},

      {"sync-every", "sync_every", field(&T::sync_every), Heading::ranks,
       "Steps that each rank takes alone, before the weights are averaged", between(1, 1LL << 40),
       Effect::weights, is_distributed, say("--distributed")},

      {"checkpoint", "", field(&T::checkpoint), files,
       "Save the run's state as it goes", any_value(), Effect::output},
      {"resume", "", field(&T::resume), files,
       "Go on from a checkpoint, with the same options", any_value(), Effect::output},
      {.name = "history", .python = "history", .field = field(&T::history),
       .effect = Effect::output},
  };
  return table;
}

const OptionTable<SweepOptions>& sweep_option_table() {
  using T = SweepOptions;
  constexpr Heading sweep = Heading::sweep;
  static const OptionTable<T> table{
      {"batch-sizes", "batch_sizes", field(&T::batch_sizes, BatchSizeValue{}), sweep,
       "Numbers or full [1, 2, 4, ..., full]", {1, 0x1p40, "full or from 1 to 2^40"}},
      {"lrs", "eta0s", field(&T::lrs), sweep,
       "Initial rates [searched for each batch size]", positive()},
      {"seeds", "seeds", field(&T::seeds), sweep, "Seeds of the row order [0,1,2]"},
      {"vary", "vary", vary_field(), sweep,
       "Compare the values of an option of the steps, such as momentum=0,0.9"},
      {"target-loss", "target_loss", field(&T::target_loss), sweep,
       "Mean loss to reach [99% of the way to the lowest]", not_negative()},
      {"race-on", "race_on", field(&T::race_on), sweep, "The rows whose loss the target is of"},
      {"validation-fraction", "validation_fraction", field(&T::validation_fraction), sweep,
       "Share of rows to score on [0.2, or 0 if a length is given and they are not raced on]", below_one()},
      {"folds", "cv", field(&T::folds), sweep,
       "Cross-validate with this many folds", {2, largest, "2 or more"}},
  };
  return table;
}

const OptionTable<ReadOptions>& read_option_table() {
  using enum Heading;
  using T = ReadOptions;
  static const OptionTable<T> table{
      {"target", "", field(&T::target, ColumnValue{}), columns,
       "What to predict; A,B,C for several [the last, if there is no header]"},
      {"labels", "", field(&T::labels), files,
       "Targets in a file of their own, a row for each row of DATA"},
      {"ignore", "", field(&T::ignore, ColumnValue{}), columns, "Columns to leave out"},
      {"categorical", "", field(&T::categorical, ColumnValue{}), columns,
       "Columns to one-hot encode though numeric"},
      {"numeric", "", field(&T::numeric, ColumnValue{}), columns,
       "Columns to read as numbers though they look like codes"},
      {"text", "text", field(&T::text, ColumnValue{}), columns,
       "Columns whose words and word pairs are hashed"},
      {"punctuation", "punctuation", field(&T::punctuation), columns,
       "Leave punctuation marks out of a text's words"},
      {"cross", "cross", field(&T::cross, CrossValue{}), columns,
       "Pairs of columns whose pairs of values are hashed"},
      {"hash-bits", "hash_bits", field(&T::hash_bits), columns, "There are 2^N hashed features"},
      {"weight", "", field(&T::weight, ColumnValue{}), columns, "Sample weights"},
      {"group", "", field(&T::group, ColumnValue{}), columns,
       "Rows that share its value are held out together"},
      {"missing", "", field(&T::missing, SpellingValue{}), reading,
       "Spellings of a missing value, in place of NA, null, ? and the like"},
      {"encoding", "", field(&T::encoding), reading, "Text encoding, as iconv names it"},
      {"decimal", "", field(&T::decimal), reading, "Decimal mark: auto, point, comma"},
      {"date-order", "date_order", field(&T::date_order), reading, "How to read 01/02/2024"},
      {"calendar", "calendar", field(&T::calendar), columns,
       "Which months, weekdays and hours of a date are features"},
      {"keep", "", field(&T::keep, ColumnValue{}), none, "Columns to copy, before the prediction"},
  };
  return table;
}
// clang-format on

}  // namespace descend
