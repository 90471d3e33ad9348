#pragma once

#include "base/sealed_json.hpp"
#include "descend/model.hpp"

namespace descend {

/// `features`, `classes` (for a classifier), `coef` and `intercept`, as users see them.
Json weights_to_json(const Model& model);

Json scores_to_json(const Scores& scores);

}  // namespace descend
