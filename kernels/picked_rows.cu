#include "picked_rows.hpp"

#include "launch.cuh"

namespace descend::gpu {
namespace {

/// A warp takes each listed row.
template <class DeviceRows, class S>
__global__ void gather_picked_kernel(DeviceRows rows, RowPass pass, RowTerms<S> terms,
                                     RowNotes notes, PickedRows picked, int block, double* z) {
  for (Index at = thread_in_grid() / warp_size; at < picked.count;
       at += threads_in_grid() / warp_size) {
    const Index row = picked.list[at];
    for (int repeat = 0; repeat < pass.repeats(); ++repeat) {
      const double root =
          as_result(pass.root(notes.picks[row], terms.factors[row * terms.stride + block + repeat],
                              notes.curvatures[row]));
      double* to = z + (at * pass.repeats() + repeat) * picked.width;
      rows.for_each_value(row, lane_in_warp(), [&](int column, double value) {
        if (const int place = picked.places[column]; place >= 0) to[place] = root * value;
      });
    }
  }
}

}  // namespace

template <class DeviceRows, class S>
void gather_picked(const Gpu& gpu, const DeviceRows& rows, const RowPass& pass,
                   const RowTerms<S>& terms, const RowNotes& notes, const PickedRows& picked,
                   int block, double* z) {
  launch("gathering picked rows", gather_picked_kernel<DeviceRows, S>,
         strided(gpu, picked.count * warp_size), rows, pass, terms, notes, picked, block, z);
}

#define DESCEND_PICKS_OF(Rows, S)                                                          \
  template void gather_picked(const Gpu&, const Rows&, const RowPass&, const RowTerms<S>&, \
                              const RowNotes&, const PickedRows&, int, double*)

DESCEND_PICKS_OF(Records<float>, float);
DESCEND_PICKS_OF(Records<float>, double);
DESCEND_PICKS_OF(Records<double>, double);
DESCEND_PICKS_OF(SparseRows<float>, double);
DESCEND_PICKS_OF(SparseRows<double>, double);

}  // namespace descend::gpu
