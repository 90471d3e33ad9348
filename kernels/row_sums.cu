#include "row_sums.hpp"

#include "row_predictions.cuh"

namespace descend::gpu {
namespace {

/// The bits of sizes order as the sizes do, with NaN above all.
__device__ __forceinline__ void raise_to(unsigned long long& largest, const double* values,
                                         int count) {
  for (int k = 0; k < count; ++k)
    largest = std::max(largest, std::bit_cast<unsigned long long>(std::abs(values[k])));
}

__device__ __forceinline__ void add_row(const RowPass& pass, const RowTerms& terms, Index row,
                                        PredictedRow own, RowSums& sums) {
  own.sample_weight = pass.weigh(row, own.sample_weight);
  if (terms.scored != nullptr)
    terms.scored[row] = {own.predictions[0], own.target, own.sample_weight};
  sums.add_row(pass, own);
}

__device__ __forceinline__ void add_row(const RowPass& pass, const RowTerms& terms, Index row,
                                        const PredictedRow& own, SmoothedSums& sums) {
  const Index at = row * pass.loss.outputs;
  SmoothedSums of_row =
      to_smoothed_terms(pass,
                        {own.predictions, terms.factors.values + at,
                         terms.multipliers != nullptr ? terms.multipliers + at : nullptr, row},
                        own.target, own.sample_weight);
  if (is_matrix(pass.form)) {
    terms.curvatures[row] = of_row.curvature;
    terms.picks[row] = pass.pick(row, of_row.curvature, own.squared_length);
    of_row.trace = pass.trace(of_row.curvature, own.squared_length);
  }
  sums.add(of_row);
}

/// A warp predicts 32 rows, one after another, and then each lane adds in one of them.
template <class DeviceRows, class Sums>
__global__ void terms_kernel(DeviceRows rows, RowPass pass, const double* weights, RowTerms terms,
                             Sums* by_warp) {
  const int outputs = pass.loss.outputs;
  Sums sums;
  unsigned long long largest_derivative = 0;
  unsigned long long largest_factor = 0;
  for (Index first = thread_in_grid() - lane_in_warp(); first < rows.rows;
       first += threads_in_grid()) {
    const Index row = first + lane_in_warp();
    PredictedRow own{terms.derivatives.values + std::min(row, rows.rows - 1) * outputs};
    predict_own_row(rows, first, weights, pass.predicts() && !terms.are_predicted ? outputs : 0,
                    pass.needs_lengths(), own);
    if (row >= rows.rows) continue;
    own.target = rows.target(row);
    own.sample_weight = as_result<double>(rows.weight(row));
    add_row(pass, terms, row, own, sums);
    raise_to(largest_derivative, own.predictions, outputs);
    if (has_diagonal(pass.form))
      raise_to(largest_factor, terms.factors.values + row * outputs, outputs);
  }
  sums = add_over_lanes(sums);
  largest_derivative = all_lanes().largest(largest_derivative);
  largest_factor = all_lanes().largest(largest_factor);
  if (lane_in_warp() != 0) return;
  by_warp[thread_in_grid() / warp_size].add(sums);
  atomicMax(terms.derivatives.largest, largest_derivative);
  atomicMax(terms.factors.largest, largest_factor);
}

/// For one warp.
template <class Sums>
__global__ void add_warps_kernel(const Sums* by_warp, int warps, Sums* total) {
  Sums sums;
  for (int warp = lane_in_warp(); warp < warps; warp += warp_size) sums.add(by_warp[warp]);
  sums = add_over_lanes(sums);
  if (lane_in_warp() == 0) *total = sums;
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
void find_terms(const Gpu& gpu, const DeviceRows& rows, const RowPass& pass, const double* weights,
                const RowTerms& terms, Sums* by_warp) {
  launch("summing over the rows", terms_kernel<DeviceRows, Sums>, strided(gpu, rows.rows), rows,
         pass, weights, terms, by_warp);
}

template <class Sums>
void add_warps(const Gpu& gpu, const Sums* by_warp, int warps, Sums* total) {
  launch("summing over the rows", add_warps_kernel<Sums>, strided(gpu, warp_size), by_warp, warps,
         total);
}

void predict_rows(const Gpu& gpu, const SparseRows<double>& rows, const double* weights,
                  int outputs, double* predictions) {
  launch("predicting", predict_sparse_kernel, strided(gpu, rows.rows * outputs * warp_size), rows,
         weights, outputs, predictions);
}

#define DESCEND_SUMS_OVER(Rows)                                                    \
  template void find_terms(const Gpu&, const Rows&, const RowPass&, const double*, \
                           const RowTerms&, RowSums*);                             \
  template void find_terms(const Gpu&, const Rows&, const RowPass&, const double*, \
                           const RowTerms&, SmoothedSums*)

DESCEND_SUMS_OVER(Records<float>);
DESCEND_SUMS_OVER(Records<double>);
DESCEND_SUMS_OVER(SparseRows<float>);
DESCEND_SUMS_OVER(SparseRows<double>);
template void add_warps(const Gpu&, const RowSums*, int, RowSums*);
template void add_warps(const Gpu&, const SmoothedSums*, int, SmoothedSums*);

}  // namespace descend::gpu
