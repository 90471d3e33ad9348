#pragma once

#include <vector>

#include "descend/generate.hpp"

namespace descend {

struct GridCase {
  GenerateOptions data;
  TrainOptions options;
  bool weighted = false;
  int targets = 1;

  Dataset dataset() const;
};

/// Small jobs that between them reach every branch of every kernel.
std::vector<GridCase> verification_grid(bool quick);

/// Jobs for the finish, with each kind of pass and of preconditioner.
std::vector<GridCase> finish_grid(bool quick);

}  // namespace descend
