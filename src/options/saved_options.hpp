#pragma once

// Options as checkpoints and other saved files hold them.

#include <string>

#include "base/sealed_json.hpp"
#include "descend/options.hpp"

namespace descend {

/// The options that decide the weights, by their flags on the command line.
Json describe_options(const TrainOptions& options);

/// Throws InputError, naming `origin` and the first difference. An option that `saved` lacks has
/// its default, so files from before an option was added stay good.
void require_same_options(const Json& saved, const Json& given, const std::string& origin);

}  // namespace descend
