#pragma once

#include <string>

#include "descend/errors.hpp"

namespace descend {

inline void refuse_if(bool wrong, const std::string& message) {
  if (wrong) throw InputError(message);
}

}  // namespace descend
