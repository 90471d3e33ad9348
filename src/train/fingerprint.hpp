#pragma once

#include <string>

#include "base/sealed_json.hpp"
#include "descend/dataset.hpp"

namespace descend {

/// The shape of the data and a hash of its values, to tell whether a run may go on with it.
Json describe_data(const Dataset& data, int threads);

/// The options that decide the iterates, by their names on the command line.
Json describe_options(const TrainOptions& options);

/// Throw InputError, naming `origin` and the first difference.
void require_same_data(const Json& saved, const Json& given, const std::string& origin);
void require_same_options(const Json& saved, const Json& given, const std::string& origin);

}  // namespace descend
