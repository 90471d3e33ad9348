#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "descend/host_array.hpp"

namespace descend {

/// A matrix in a GPU's memory, such as one from cudaMalloc, PyTorch or CuPy.
struct CudaArray {
  using Type = ValueType;

  const void* values = nullptr;
  Type type = Type::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = columns;  ///< In values, as is the next.
  std::int64_t column_stride = 1;
  int device = 0;
  /// The cudaStream_t whose work so far writes the values. Null is the legacy default stream.
  void* stream = nullptr;
};

/// Waits for the array's stream, and views the array. It must outlive the dataset, as must the
/// labels, which are in host memory. Training and prediction run on the array's GPU, and copy only
/// samples of its rows to the host, if the GPU has room for a scaled copy.
Dataset cuda_dataset(const CudaArray& features, std::span<const double> targets = {},
                     std::span<const double> sample_weights = {});

/// The same with targets that are on the same GPU. One column is copied there, and several are
/// viewed. They come to the host only if a fit needs them row by row, as it does to hold some out.
Dataset cuda_dataset_with_targets(const CudaArray& features, const CudaArray& targets);

/// A row-major copy in host memory, for labels that are on the GPU.
std::vector<double> copy_to_host(const CudaArray& array);

}  // namespace descend
