#pragma once

#include "descend/options.hpp"

namespace descend {

/// Gives this rank its share of the machine, and the first rank's seed. Throws InputError if its
/// options differ from the first rank's in any way that matters. In one process it does nothing.
void agree_on_options(TrainOptions& options);

}  // namespace descend
