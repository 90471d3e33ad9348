#pragma once

#include <cstdint>

namespace descend::linalg {

/// A view of a row-major matrix.
struct View {
  double* values;
  std::int64_t rows;
  std::int64_t columns;
};

/// The work behind matrix.hpp, for one instruction set. Each writes its last arguments, and leaves
/// the others alone.
struct Routines {
  void (*product)(View left, View right, View out);
  void (*triangular_product)(View left, View right, View out);
  void (*add_outer_products)(double factor, View rows, View sums);
  void (*eigensystem)(View symmetric, double* values, View vectors);
  bool (*inverse_cholesky_factor)(View symmetric, View out);
  void (*triangular_factor)(View matrix, View out);
  void (*least_squares)(View matrix, const double* wanted, double* out);
  /// It calls `pause` now and then, which may throw.
  bool (*cholesky)(View symmetric, double raise, void (*pause)(), View out);
  void (*solve_by_cholesky)(View factor, View sides);
  void (*inverse_of_factor)(View factor, View out);
  double (*dot)(const double* left, const double* right, std::int64_t size);
  void (*add_multiple)(double factor, const double* from, std::int64_t size, double* to);
};

extern const Routines baseline_routines;
extern const Routines avx2_routines;  ///< Only on x86-64.

}  // namespace descend::linalg
