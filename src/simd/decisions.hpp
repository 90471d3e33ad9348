#pragma once

// Work on a finished model's decisions, which lie row after row.

#include "math/rows.hpp"

namespace descend {

/// The largest |decision − centres[k]| × scales[k], or NaN if a decision is not finite.
double farthest_decision(const double* decisions, Index rows, Index outputs, const double* centres,
                         const double* scales);

/// The first place of the largest of some finite values.
Index place_of_largest(const double* values, Index count);

/// How many values are within `margin` of `centre`.
Index count_near(const double* values, Index count, double centre, double margin);

// However small, these probabilities keep their digits. `out` may be `decisions`.

void softmax_of_rows(const double* decisions, Index rows, Index outputs, double* out);
/// 1 / (1 + exp(−decision))
void chances_of_yes(const double* decisions, Index count, double* out);

}  // namespace descend
