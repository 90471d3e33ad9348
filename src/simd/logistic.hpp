#pragma once

#include "math/rows.hpp"

namespace descend {

/// For logistic_term(): odds = exp(−|p|) and log_sums = log(1 + odds).
void logistic_parts(const double* predictions, Index count, double* odds, double* log_sums);

/// In place, for numbers that are not above 0. None falls below exp(−40), which keeps slow,
/// denormal numbers out of later products.
void exponentiate(double* values, Index count);

void log_of_one_plus(const double* values, Index count, double* logs);

}  // namespace descend
