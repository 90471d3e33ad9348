#pragma once

#include "backends/training_rows.hpp"

namespace descend {

/// What the automatic rate and length need to know of the rows. Eigenvalues are those of the mean
/// of s x xᵀ, where s is a row's weight and x includes the intercept's 1.
struct Spectrum {
  double largest = 0;
  double smallest = 0;      ///< Of those that are not zero.
  bool singular = false;    ///< Some mix of columns that are not all zero comes to zero.
  double largest_row = 0;   ///< Of s |x|².
  double row_nonzeros = 0;  ///< On average.
};

/// How many rows make a sample for estimating eigenvalues.
Index spectrum_sample_rows(Index features, double row_nonzeros);

/// Estimates the eigenvalues of a sample by Lanczos iteration.
Spectrum sample_spectrum(const Rows& sample, bool intercept);

/// The same, corrected by a pass over all the rows for what a sample can miss: rare columns and
/// rare heavy rows. It does not depend on whether the rows are stored sparse.
Spectrum measure_spectrum(const TrainingRows& rows, bool intercept);

}  // namespace descend
