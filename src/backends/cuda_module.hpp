#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cost/kernel_choice.hpp"
#include "data/gpu_targets.hpp"
#include "descend/cuda_array.hpp"
#include "math/prediction.hpp"

namespace descend {

struct GpuInfo {
  std::string name;
  int major = 0;
  int minor = 0;
  gpu::CardLimits limits;
  Index memory_bytes = 0;
  int driver_version = 0;
  bool emulated = false;
};

/// Predictions that stay on a GPU.
struct GpuPredictions {
  /// Row after row: doubles, or 64-bit integers for classes. Any thread may free them.
  std::shared_ptr<const void> values;
  bool all_finite = true;               ///< Of the decisions.
  std::vector<double> first_decisions;  ///< Of a few rows, to check.
};

/// What the CUDA module exports, from a C function named `descend_cuda_module`. Its calls throw
/// DeviceError.
struct CudaModule {
  const char* version;  ///< The module and the library must be of one release.
  std::vector<GpuInfo> (*list_devices)();
  /// `host` makes the set-up passes over sparse rows.
  std::unique_ptr<Backend> (*open)(int device, std::unique_ptr<Backend> host, KernelChooser choose);
  /// Waits for the array's stream. Throws InputError if the array is not in that GPU's memory.
  void (*wait_for_array)(const CudaArray& array);
  /// Copies the listed rows to the host.
  std::vector<double> (*read_array)(const CudaArray& array, std::span<const Index> rows);
  /// Finds out whether a GPU can run the kernels, and leaves no context on it.
  void (*try_device)(int device);
  /// Copies an array of one column on its GPU, and sums it up.
  GpuTargets (*copy_targets)(const CudaArray& array);
  /// Of an array of several targets, where `positive` is the later class.
  std::vector<TargetSummary> (*summarise_columns)(const CudaArray& array, double positive);
  /// For rows with a gpu_array(). A predicted class is given as its entry in `class_values`.
  GpuPredictions (*predict_in_place)(const RowSource& rows, std::span<const double> weights,
                                     const PredictionRule& rule,
                                     std::span<const std::int64_t> class_values);
  /// Which GPU's memory it is. Throws InputError if it is none's.
  int (*device_holding)(const void* values);
};

}  // namespace descend
