#pragma once

#include <memory>
#include <vector>

#include "backends/backend.hpp"

namespace descend::reference {

/// p = w·x + c, for each output.
std::vector<double> predict_row(const MatrixView& rows, Index row, const double* weights,
                                int outputs);

/// Replaces those with the derivatives of its weighted loss.
void differentiate_row(const Rows& rows, Index row, const LossFunction& loss, double* predictions);

std::unique_ptr<LoadedRows> load_rows(const Rows& rows);

}  // namespace descend::reference
