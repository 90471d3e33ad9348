#include "row_terms.cuh"

namespace descend::gpu {
namespace {

/// So many `lanes` share each row. Leaving out the other losses halves a softmax's registers.
template <class S, class Sums, bool only_softmax>
__global__ void terms_kernel(PredictedRows rows, RowPass pass, RowTerms<S> terms, RowNotes notes,
                             int lanes, Sums* by_warp) {
  Sums sums;
  const int lane = lane_in_warp();
  const Index stride = threads_in_grid() / lanes;
  for (Index first = (thread_in_grid() - lane) / lanes; first < rows.rows; first += stride) {
    // Lanes past the last row must still shuffle. They go along with it, and take no output.
    const bool is_spare = first + lane / lanes >= rows.rows;
    if (is_spare && lanes == 1) continue;
    const Index row = is_spare ? rows.rows - 1 : first + lane / lanes;
    const RowSize size = rows.sizes != nullptr ? rows.sizes[row] : RowSize();
    const PredictedRow<S, RowLanes> own{
        terms.derivatives + row * terms.stride,
        rows.label(row, 0),
        as_result(rows.layout.weighted ? rows.label(row, rows.layout.targets) : 1),
        size.squared_length,
        size.nonzeros,
        {is_spare ? pass.loss.outputs : lane % lanes, lanes}};
    add_row<only_softmax>(pass, notes, row, own,
                          terms.factors != nullptr ? terms.factors + row * terms.stride : nullptr,
                          sums);
  }
  add_to_own_warp(sums, by_warp);
}

/// A warp takes each row.
template <class DeviceRows>
__global__ void measure_rows_kernel(DeviceRows rows, RowSize* sizes) {
  for (Index row = thread_in_grid() / warp_size; row < rows.rows;
       row += threads_in_grid() / warp_size) {
    double square = 0;
    int nonzeros = 0;
    rows.for_each_value(row, lane_in_warp(), [&](int column, double value) {
      if (column == rows.features) return;
      square += value * value;
      nonzeros += value != 0;
    });
    const RowSize size{as_result(sum_over_lanes(square)),
                       static_cast<double>(sum_over_lanes(nonzeros))};
    if (lane_in_warp() == 0) sizes[row] = size;
  }
}

/// For one block.
template <class Sums>
__global__ void add_warps_kernel(const Sums* by_warp, int warps, Sums* total) {
  DESCEND_SHARED_MEMORY(shared);
  auto* of_own_warps = reinterpret_cast<Sums*>(shared);
  Sums sums;
  for (Index warp = thread_in_grid(); warp < warps; warp += threads_in_grid())
    sums.add(by_warp[warp]);
  sums = add_over_lanes(sums);
  if (lane_in_warp() == 0) of_own_warps[threadIdx.x / warp_size] = sums;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (unsigned warp = 1; warp < blockDim.x / warp_size; ++warp) sums.add(of_own_warps[warp]);
  *total = sums;
}

}  // namespace

template <class DeviceRows>
void measure_rows(const Gpu& gpu, const DeviceRows& rows, RowSize* sizes) {
  launch("measuring the rows", measure_rows_kernel<DeviceRows>, strided(gpu, rows.rows * warp_size),
         rows, sizes);
}

template <class S, class Sums>
void find_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                const RowTerms<S>& terms, const RowNotes& notes, WarpSums<Sums> by_warp) {
  // Each lane gets a few outputs, up to a warp for the row.
  const int lanes = std::clamp<int>(std::bit_floor<unsigned>(pass.loss.outputs / 4), 1, warp_size);
  LaunchShape shape = strided(gpu, rows.rows * lanes);
  shape.blocks = std::min(shape.blocks, by_warp.warps * warp_size / shape.threads);
  auto* kernel = terms_kernel<S, Sums, false>;
  if constexpr (std::is_same_v<Sums, SmoothedSums>)
    if (uses_softmax(pass.loss)) kernel = terms_kernel<S, Sums, true>;
  launch("summing over the rows", kernel, shape, rows, pass, terms, notes, lanes, by_warp.sums);
}

template <class Sums>
void add_warps(const Gpu& gpu, WarpSums<Sums> by_warp, Sums* total) {
  LaunchShape shape = strided(gpu, by_warp.warps / 16);
  shape.blocks = 1;
  shape.shared_bytes = shape.threads / warp_size * sizeof(Sums);
  launch("summing over the rows", add_warps_kernel<Sums>, shape, by_warp.sums, by_warp.warps,
         total);
}

#define DESCEND_TERMS_FOR(Sums)                                                       \
  template void find_terms(const Gpu&, const PredictedRows&, const RowPass&,          \
                           const RowTerms<float>&, const RowNotes&, WarpSums<Sums>);  \
  template void find_terms(const Gpu&, const PredictedRows&, const RowPass&,          \
                           const RowTerms<double>&, const RowNotes&, WarpSums<Sums>); \
  template void add_warps(const Gpu&, WarpSums<Sums>, std::add_pointer_t<Sums>)

DESCEND_TERMS_FOR(RowSums);
DESCEND_TERMS_FOR(SmoothedSums);
template void measure_rows(const Gpu&, const Records<float>&, RowSize*);
template void measure_rows(const Gpu&, const Records<double>&, RowSize*);
template void measure_rows(const Gpu&, const SparseRows<float>&, RowSize*);
template void measure_rows(const Gpu&, const SparseRows<double>&, RowSize*);

}  // namespace descend::gpu
