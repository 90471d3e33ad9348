#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backends/vector.hpp"
#include "math/roles.hpp"

namespace descend {

/// The roles of one process's rows in some folds, in a back end's memory.
class LoadedRoles {
 public:
  /// Each fold has its roles and a factor. See RowRoles.
  LoadedRoles(VectorSpace& space, const std::vector<std::span<const Role>>& roles,
              std::vector<double> factors, Index first_row)
      : first_row_(first_row), rows_(std::ssize(roles.front())) {
    // A Vector only carries them.
    std::vector<double> words(roles.size() * rows_ / sizeof(double) + 1);
    auto next = std::as_writable_bytes(std::span(words)).begin();
    for (const std::span<const Role> of_fold : roles)
      next = std::ranges::copy(std::as_bytes(of_fold), next).out;
    words_ = Vector::of(space, std::move(words));
    factors_ = Vector::of(space, std::move(factors));
  }

  /// For a pass whose first fold is this one.
  RowRoles from(int fold, Role counted = Role::trained) const {
    return {reinterpret_cast<const Role*>(words_.data()) + fold * rows_, factors_.data() + fold,
            first_row_, rows_, counted};
  }

 private:
  Index first_row_;
  Index rows_;
  Vector words_;
  Vector factors_;
};

}  // namespace descend
