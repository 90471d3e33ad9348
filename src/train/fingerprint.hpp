#pragma once

#include <string>

#include "base/sealed_json.hpp"
#include "descend/dataset.hpp"

namespace descend {

/// The shape of the data and a hash of its values, to tell whether a run may go on with it.
Json describe_data(const Dataset& data, int threads);

/// Throws InputError, naming `origin` and the difference.
void require_same_data(const Json& saved, const Json& given, const std::string& origin);

}  // namespace descend
