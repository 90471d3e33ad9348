#pragma once

#include "base/sealed_json.hpp"
#include "descend/model.hpp"

namespace descend {

/// `features`, `coef` and `intercept`, and any `classes` and `target_names`, as users see them.
Json weights_to_json(const Model& model);

Json schema_to_json(const Schema& schema);
Schema schema_from_json(const Json& json, std::int64_t features, const std::string& origin);

/// A saved list of features. Throws InputError unless they rise from 0 or more to below `width`.
std::shared_ptr<const ColumnMap> columns_from_json(const Json& list, std::int64_t width,
                                                   const std::string& origin);

/// As Model::from_text, but a very wide model keeps to its used columns.
Model model_as_listed(const std::string& text, const std::string& origin);

}  // namespace descend
