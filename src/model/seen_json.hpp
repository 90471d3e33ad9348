#pragma once

#include "base/sealed_json.hpp"
#include "descend/seen.hpp"

namespace descend {

/// In `brief`, a feature of 0s and 1s has null as its mean and deviation, which its count implies.
Json seen_to_json(const Seen& seen, bool brief);
Seen seen_from_json(const Json& json);

}  // namespace descend
