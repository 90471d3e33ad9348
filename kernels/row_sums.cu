#include "row_sums.hpp"

#include "row_predictions.cuh"

namespace descend::gpu {
namespace {

// A warp predicts 32 rows, one after another, and then each lane adds in one of them.
template <class DeviceRows, class Sums>
__global__ void sum_rows_kernel(DeviceRows rows, RowPass pass, Predictions predictions,
                                Sums* by_warp) {
  const int lane = lane_in_warp();
  PredictedRow mine;
  Sums sums;
  for (Index first = thread_in_grid() - lane; first < rows.rows; first += threads_in_grid()) {
    mine.predictions =
        predictions.values + std::min(first + lane, rows.rows - 1) * pass.loss.outputs;
    mine.squared_length =
        predict_own_row(rows, first, pass.weights, predictions.are_made ? 0 : pass.loss.outputs,
                        Sums::needs_length, mine.predictions);
    if (const Index row = first + lane; row < rows.rows) {
      mine.target = rows.target(row);
      mine.sample_weight = rows.weight(row);
      sums.add_row(pass, mine);
    }
  }
  sums = add_over_lanes(sums);
  if (lane == 0) by_warp[thread_in_grid() / warp_size] = sums;
}

/// A warp takes each row.
template <class DeviceRows>
__global__ void score_rows_kernel(DeviceRows rows, const double* weights, ScoredRow* scored) {
  for (Index row = thread_in_grid() / warp_size; row < rows.rows;
       row += threads_in_grid() / warp_size) {
    const double prediction = weights != nullptr ? predict(rows, row, weights, 0) : 0;
    if (lane_in_warp() == 0) scored[row] = {prediction, rows.target(row), rows.weight(row)};
  }
}

/// A warp takes each row and output.
__global__ void predict_sparse_kernel(SparseRows<double> rows, const double* weights, int outputs,
                                      double* predictions) {
  for (Index at = thread_in_grid() / warp_size; at < rows.rows * outputs;
       at += threads_in_grid() / warp_size) {
    const double prediction = predict(rows, at / outputs, weights, static_cast<int>(at % outputs));
    if (lane_in_warp() == 0) predictions[at] = prediction;
  }
}

}  // namespace

int summing_warps(const Gpu& gpu, Index rows) {
  const LaunchShape shape = strided(gpu, rows);
  return shape.blocks * shape.threads / warp_size;
}

template <class DeviceRows, class Sums>
void sum_rows(const Gpu& gpu, const DeviceRows& rows, const RowPass& pass,
              const Predictions& predictions, Sums* by_warp) {
  launch("summing over the rows", sum_rows_kernel<DeviceRows, Sums>, strided(gpu, rows.rows), rows,
         pass, predictions, by_warp);
}

template <class DeviceRows>
void score_rows(const Gpu& gpu, const DeviceRows& rows, const double* weights, ScoredRow* scored) {
  launch("scoring the rows", score_rows_kernel<DeviceRows>, strided(gpu, rows.rows * warp_size),
         rows, weights, scored);
}

void predict_rows(const Gpu& gpu, const SparseRows<double>& rows, const double* weights,
                  int outputs, double* predictions) {
  launch("predicting", predict_sparse_kernel, strided(gpu, rows.rows * outputs * warp_size), rows,
         weights, outputs, predictions);
}

#define DESCEND_SUMS_OVER(Rows)                                                                    \
  template void score_rows(const Gpu&, const Rows&, const double*, ScoredRow*);                    \
  template void sum_rows(const Gpu&, const Rows&, const RowPass&, const Predictions&, Totals*);    \
  template void sum_rows(const Gpu&, const Rows&, const RowPass&, const Predictions&, ScoreSums*); \
  template void sum_rows(const Gpu&, const Rows&, const RowPass&, const Predictions&,              \
                         DerivativeSums*)

DESCEND_SUMS_OVER(Records<float>);
DESCEND_SUMS_OVER(Records<double>);
DESCEND_SUMS_OVER(SparseRows<float>);
DESCEND_SUMS_OVER(SparseRows<double>);
template void sum_rows(const Gpu&, const Records<float>&, const RowPass&, const Predictions&,
                       RowLengths*);
template void sum_rows(const Gpu&, const Records<double>&, const RowPass&, const Predictions&,
                       RowLengths*);

}  // namespace descend::gpu
