#include <fmt/format.h>

#include <cmath>

#include "backends/devices.hpp"
#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "descend/errors.hpp"
#include "descend/names.hpp"
#include "descend/train.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

template <class Value>
void require(bool holds, const char* option, const std::string& rule, Value value) {
  if (!holds) throw InputError(fmt::format("{} must be {}, not {}", option, rule, value));
}

void require_positive(const char* option, std::optional<double> value) {
  if (value) require(*value > 0 && std::isfinite(*value), option, "a positive number", *value);
}

void require_not_negative(const char* option, std::optional<double> value) {
  if (value) require(*value >= 0 && std::isfinite(*value), option, "0 or more", *value);
}

void require_count(const char* option, std::optional<std::int64_t> value, std::int64_t most) {
  if (value)
    require(*value >= 1 && *value <= most, option, fmt::format("from 1 to {}", most), *value);
}

void require_share(const char* option, double value) {
  require(value >= 0 && value < 1, option, "at least 0 and below 1", value);
}

void check_ranges(const TrainOptions& options) {
  if (options.batch_size != full_batch)
    require_count("--batch-size", options.batch_size, 1LL << 40);
  require_count("--epochs", options.epochs, most_visits);
  require_count("--steps", options.steps, most_visits);
  require_count("--patience", options.patience, 1 << 30);
  require_positive("--lr", options.lr);
  require_not_negative("--alpha", options.alpha);
  require_not_negative("--epsilon", options.epsilon);
  if (traits_of(options.loss).needs_positive_epsilon)
    require_positive("--epsilon", options.epsilon);
  require_not_negative("--power-t", options.power_t);
  require_not_negative("--tol", options.tol);
  require(options.l1_ratio >= 0 && options.l1_ratio <= 1, "--l1-ratio", "from 0 to 1",
          options.l1_ratio);
  require_share("--momentum", options.momentum);
  require_share("--validation-fraction", options.validation_fraction);
  for (const auto& [label, weight] : options.class_weights)
    require_positive("--class-weight", weight);
  for (const double weight : options.initial_weights)
    require(std::isfinite(weight), "an initial weight", "finite", weight);
  thread_count(options.threads);
  memory_budget(options.memory);
}

}  // namespace

void check_options(const TrainOptions& options) {
  check_ranges(options);
  refuse_if(options.epochs && options.steps, "give --epochs or --steps, not both");
  refuse_if(options.nesterov && options.momentum == 0, "--nesterov needs --momentum, such as 0.9");
  refuse_if(options.schedule == Schedule::optimal && options.alpha == 0,
            "--schedule optimal divides by --alpha, which must then be above 0");
  refuse_if(!options.order.empty() && options.validation_fraction > 0,
            "--order numbers all the rows, so it cannot go with --validation-fraction");
  const DeviceName::Kind device = DeviceName::parse(options.device).kind;
  refuse_if(options.kernel != Kernel::automatic &&
                (device == DeviceName::Kind::cpu || device == DeviceName::Kind::reference),
            fmt::format("--kernel {} is a GPU kernel, so it cannot go with --device {}",
                        name(options.kernel), options.device));
}

}  // namespace descend
