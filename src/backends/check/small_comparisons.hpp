#pragma once

#include "backends/check/pass_comparison.hpp"

namespace descend {

// These hold a device's work on made-up vectors against the host's.
void compare_vectors(VectorSpace& device, PassComparison& comparison);
void compare_cholesky(VectorSpace& device, PassComparison& comparison);
void compare_sorting(VectorSpace& device, const LossFunction& loss, PassComparison& comparison);

/// The same for each kind of RowScan.
void compare_scans(Backend& device, const RowSource& rows, PassComparison& comparison);

}  // namespace descend
