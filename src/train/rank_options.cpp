#include "train/rank_options.hpp"

#include <fmt/format.h>

#include "descend/errors.hpp"
#include "options/saved_options.hpp"
#include "ranks/ranks.hpp"

namespace descend {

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
  const Json first = Json::parse(ranks.bytes_from(0, own.dump()));
  for (const auto& [name, value] : own.items())
    if (const Json other = first.value(name, Json()); other != value)
      throw InputError(
          fmt::format("--{} is {} here, and {} on rank 0. Every rank needs the same options.", name,
                      value.dump(), other.dump()));
}

}  // namespace descend
