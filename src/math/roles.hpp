#pragma once

#include <cstdint>

#include "math/host_device.hpp"

namespace descend {

/// What a row is to the model of one fold.
enum class Role : std::uint8_t { unused, trained, held_out };

/// A view of the rows' roles, in a back end's memory. Folds then need no copy of their rows.
struct RowRoles {
  const Role* values = nullptr;     ///< Fold after fold. If null, every row counts in full.
  const double* factors = nullptr;  ///< For each fold, what multiplies its training rows' weights.
  std::int64_t first_row = 0;       ///< The number, among all the rows, of the first with a role.
  std::int64_t rows = 0;
  Role counted = Role::trained;  ///< The rows that a pass adds up.

  DESCEND_HOST_DEVICE bool any() const { return values != nullptr; }

  DESCEND_HOST_DEVICE const Role* at(int fold, std::int64_t row) const {
    return values + fold * rows + (row - first_row);
  }

  DESCEND_HOST_DEVICE double factor(int fold) const {
    return counted == Role::trained ? factors[fold] : 1;
  }

  /// What a row counts for in a pass, given its sample weight.
  DESCEND_HOST_DEVICE double weigh(int fold, std::int64_t row, double weight) const {
    return !any() ? weight : *at(fold, row) == counted ? weight * factor(fold) : 0;
  }

  DESCEND_HOST_DEVICE bool holds_out(int fold, std::int64_t row) const {
    return any() && *at(fold, row) == Role::held_out;
  }
};

}  // namespace descend
