// The CUDA module's entry point.

#include "backends/cuda/cuda_backend.hpp"
#include "backends/cuda/labels.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "backends/cuda/raw_passes.hpp"
#include "backends/cuda_module.hpp"
#include "gpu.hpp"
#include "step_tables.hpp"

namespace descend::gpu {
namespace {

std::vector<GpuInfo> list_devices() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for GPUs");
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  std::vector<GpuInfo> devices;
  for (int device = 0; device < count; ++device) {
    const cudaDeviceProp properties = properties_of(device);
    devices.push_back({properties.name, properties.major, properties.minor, limits_of(device),
                       static_cast<Index>(properties.totalGlobalMem), driver, is_emulated()});
  }
  return devices;
}

std::unique_ptr<Backend> open_backend(int device, std::unique_ptr<Backend> host,
                                      KernelChooser choose) {
  return std::make_unique<CudaBackend>(device, std::move(host), std::move(choose));
}

void try_device(int device) {
  const TrialContext context(device);
  require_kernel_image();
}

}  // namespace
}  // namespace descend::gpu

extern "C" __attribute__((visibility("default"))) const descend::CudaModule* descend_cuda_module() {
  static const descend::CudaModule module{DESCEND_VERSION,
                                          descend::gpu::list_devices,
                                          descend::gpu::open_backend,
                                          descend::gpu::wait_for_array,
                                          descend::gpu::read_array,
                                          descend::gpu::try_device,
                                          descend::gpu::copy_targets,
                                          descend::gpu::summarise_columns,
                                          descend::gpu::predict_in_place,
                                          descend::gpu::device_holding};
  return &module;
}
