#pragma once

#include "backends/cuda/context.hpp"
#include "backends/scaling.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// A Scaling on the device.
class ChunkScaler {
 public:
  ChunkScaler(Context& context, const Scaling& scaling) : context_(context), scaling_(scaling) {
    map_.centres = context.upload(centres_, scaling.centres);
    map_.multipliers = context.upload(multipliers_, scaling.multipliers);
    context.upload(whitened_, scaling.whitened);
    context.upload(whitening_, scaling.whitening.values);
  }

  /// The whitened columns, each row times its factor if there are any. They last until the next
  /// call.
  StridedMatrix whitened(StridedMatrix chunk, const double* row_factors) {
    const Index size = std::ssize(scaling_.whitened);
    const Index width = scaling_.whitened_width();
    CellMap map = map_;
    map.from_columns = whitened_.data();
    map.row_factors = row_factors;
    chunk.columns = size;
    double* values = before_.reserve(chunk.rows * size, context_.stream());
    copy_cells(context_.gpu(), chunk, map, values, size);
    if (!scaling_.whitening.empty()) {
      values = after_.reserve(chunk.rows * width, context_.stream());
      context_.blas().multiply(before_.data(), chunk.rows, size, whitening_.data(), width, values);
    }
    return {values, CudaArray::Type::f64, chunk.rows, width, width};
  }

  template <class T>
  void scale(const StridedMatrix& chunk, T* to, Index stride) {
    copy_cells(context_.gpu(), chunk, map_, to, stride);
    if (scaling_.whitening.empty()) return;
    copy_cells(context_.gpu(), whitened(chunk, nullptr), {.to_columns = whitened_.data()}, to,
               stride);
  }

 private:
  Context& context_;
  const Scaling& scaling_;
  CellMap map_;
  DeviceArray<double> centres_;
  DeviceArray<double> multipliers_;
  DeviceArray<std::int32_t> whitened_;
  DeviceArray<double> whitening_;
  DeviceArray<double> before_;
  DeviceArray<double> after_;
};

}  // namespace descend::gpu
