#pragma once

#include "base/sealed_json.hpp"
#include "descend/model.hpp"

namespace descend {

/// `features`, `classes` (for a classifier), `coef` and `intercept`, as users see them.
Json weights_to_json(const Model& model);

Json schema_to_json(const Schema& schema);
Schema schema_from_json(const Json& json, std::int64_t features, const std::string& origin);

/// A saved list of features. Throws InputError unless they rise from 0 or more to below `limit`.
std::vector<std::int32_t> rising_below(const Json& list, std::int64_t limit,
                                       const std::string& origin);

// As Model's own two, but a very wide model stays narrowed.
Model model_as_listed(const std::string& text, const std::string& origin);
Model load_model_as_listed(const std::filesystem::path& path);

}  // namespace descend
