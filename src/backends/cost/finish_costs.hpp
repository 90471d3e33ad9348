#pragma once

// How long the parts of the finish should take on a GPU. These are estimates for an H100, from its
// specifications. Another card is taken to differ only as its Arithmetic says.

#include "backends/backend.hpp"
#include "backends/cost/kernel_choice.hpp"

namespace descend::cost {

inline constexpr double gpu_bytes_per_second = 2.8e12;

/// For dense rows in float32.
inline bool uses_tensor_cores(const RowShape& rows, int outputs, const Arithmetic& device) {
  return device.has_tensor_cores && !rows.sparse && rows.precision == Precision::f32 &&
         outputs >= least_product_outputs;
}

inline double double_flops_per_second(const Arithmetic& device) {
  return device.has_slow_double ? 1e12 : 40e12;
}

/// A plain pass.
inline double pass_seconds(const RowShape& rows, int outputs, const Arithmetic& device) {
  constexpr double launches_seconds = 30e-6;
  const auto values = static_cast<double>(rows.stored_values);
  const auto value_bytes = static_cast<double>(bytes_of(rows.precision));
  // Both copies are read, and for each value a weight and a term come through the cache.
  if (rows.sparse)
    return launches_seconds + values * (2 * value_bytes + 36 + 8 * outputs) / gpu_bytes_per_second;
  if (outputs < least_product_outputs)
    return launches_seconds +
           values * value_bytes * std::max(outputs / 2.0, 1.0) / gpu_bytes_per_second;
  const double flops_per_second = uses_tensor_cores(rows, outputs, device) ? 300e12
                                  : rows.precision == Precision::f32
                                      ? 40e12
                                      : double_flops_per_second(device);
  const double terms = static_cast<double>(rows.rows) * outputs;
  return launches_seconds + (2 * values + 4 * terms) * value_bytes / gpu_bytes_per_second +
         4 * values * outputs / flops_per_second;
}

/// With the work on the weights: some dozens of small kernels, and a few waits.
inline double finish_step_seconds(const RowShape& rows, int outputs, const Arithmetic& device) {
  constexpr double launches_seconds = 250e-6;
  constexpr double bytes_per_weight = 900;
  const double weights = static_cast<double>(rows.features + 1) * outputs;
  return pass_seconds(rows, outputs, device) + launches_seconds +
         weights * bytes_per_weight / gpu_bytes_per_second;
}

// These are for a matrix with so many rows. A factor's columns follow one another.

inline double outer_product_seconds(Index size, const Arithmetic& device) {
  const auto count = static_cast<double>(size);
  return 2 * count * count / double_flops_per_second(device) + 24 * count / gpu_bytes_per_second;
}

inline double factoring_seconds(Index size, const Arithmetic& device) {
  const auto count = static_cast<double>(size);
  return 200e-6 + count * 1.2e-6 + count * count * count / 3 / double_flops_per_second(device);
}

inline double solving_seconds(Index size, double sides, const Arithmetic& device) {
  const auto count = static_cast<double>(size);
  return 20e-6 + count * 0.3e-6 + 2 * count * count * sides / double_flops_per_second(device);
}

}  // namespace descend::cost
