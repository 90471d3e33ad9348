#include "options/steering.hpp"

#include <algorithm>

#include "math/loss.hpp"
#include "options/table.hpp"

namespace descend {

bool steers(const TrainOptions& options) {
  if (!options.order.empty()) return true;  // It may be too long to look at as JSON.
  if (options.communicator && options.sync_every > 1) return true;
  return std::ranges::any_of(train_option_table(), [&](const Option<TrainOptions>& option) {
    return std::ranges::count(steering_options, option.name) > 0 && option.is_given(options);
  });
}

bool finishes(const TrainOptions& options) {
  if (options.finish != FinishMode::automatic) return options.finish == FinishMode::on;
  return !traits_of(options.loss).lowest_at_zero && !steers(options);
}

}  // namespace descend
