#pragma once

// Passes over scaled rows, in double. `DeviceRows` is Records or SparseRows.

#include "device_rows.hpp"
#include "gpu.hpp"
#include "math/sums.hpp"

namespace descend::gpu {

/// The warps that sum_rows and find_terms use for so many rows.
int summing_warps(const Gpu& gpu, Index rows);

/// Queues each warp's sums over its share of the rows.
template <class DeviceRows, class Sums>
void sum_rows(const Gpu& gpu, const DeviceRows& rows, const RowPass& pass,
              const Predictions& predictions, Sums* by_warp);

/// Queues each row's labels, and its prediction by one output's weights unless those are null.
template <class DeviceRows>
void score_rows(const Gpu& gpu, const DeviceRows& rows, const double* weights, ScoredRow* scored);

/// predictions[row][k] = w_k · x_row + c_k
void predict_rows(const Gpu& gpu, const SparseRows<double>& rows, const double* weights,
                  int outputs, double* predictions);

}  // namespace descend::gpu
