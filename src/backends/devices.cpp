#include "backends/devices.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/cost/gpu_costs.hpp"
#include "backends/cost/stored_speeds.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/reference/reference.hpp"
#include "base/modules.hpp"
#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "base/wording.hpp"
#include "descend/cuda_array.hpp"
#include "descend/devices.hpp"
#include "simd/row_products.hpp"

namespace descend {
namespace {

std::string chosen_module() {
  const char* chosen = std::getenv("DESCEND_CUDA_MODULE");
  return chosen != nullptr ? chosen : "";
}

const CudaModule& cuda_module() {
  const std::string chosen = chosen_module();
  const bool is_chosen = !chosen.empty();
  const std::filesystem::path path =
      is_chosen ? std::filesystem::absolute(chosen) : library_folder() / "libdescend_cuda.so";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    throw DeviceError(
        is_chosen ? fmt::format("DESCEND_CUDA_MODULE names {}, which does not exist", chosen)
                  : "this copy of descend has no CUDA module; build it where the CUDA "
                    "Toolkit is installed");
  std::string cause;
  const auto* module =
      static_cast<const CudaModule*>(load_module(path, "descend_cuda_module", RTLD_LOCAL, cause));
  const auto lacks = [&](const char* library) { return cause.find(library) != std::string::npos; };
  if (module == nullptr)
    throw DeviceError(fmt::format("{} ({})",
                                  lacks("undefined symbol") && lacks("libcu")
                                      ? "NVIDIA's libraries are of different releases"
                                  : lacks("libcublas")   ? "cuBLAS is missing"
                                  : lacks("libcusolver") ? "cuSOLVER is missing"
                                                         : "the CUDA module did not load",
                                  cause));
  require_own_version(path, module->version);
  return *module;
}

std::string describe_card(const GpuInfo& gpu) {
  return fmt::format("{}, compute capability {}.{}, {} SMs, {:.1f} GiB, driver for CUDA {}.{}",
                     gpu.name, gpu.major, gpu.minor, gpu.limits.multiprocessors,
                     static_cast<double>(gpu.memory_bytes) / (1 << 30), gpu.driver_version / 1000,
                     gpu.driver_version % 1000 / 10);
}

DeviceInfo try_gpu(int index, const GpuInfo& gpu) {
  DeviceInfo info{fmt::format("cuda:{}", index), true, gpu.emulated, describe_card(gpu)};
  try {
    cuda_module().try_device(index);
  } catch (const DeviceError& error) {
    info.usable = false;
    info.description += fmt::format(": {}", error.what());
  }
  return info;
}

std::unique_ptr<Backend> open_gpu(int index, int threads) {
  const GpuInfo gpu = describe_gpu(index);
  cost::Speeds speeds = cost::stored_speeds(cost::Hardware::gpu, gpu.name).value_or(cost::Speeds());
  speeds.card = gpu.limits;
  std::unique_ptr<Backend> backend = cuda_module().open(
      index, cpu::open_backend(threads),
      [speeds = std::move(speeds)](const Job& job, const RowShape& rows, KernelWish wish) {
        return cost::choose_kernel(speeds, job, rows, wish);
      });
  backend->set_checking(true);
  return backend;
}

}  // namespace

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("model name"))
      return line.substr(std::min(line.find(':') + 2, line.size()));
  return "CPU";
}

const CudaModule& cuda_module_with(int device) {
  const CudaModule& module = cuda_module();
  if (const auto count = std::ssize(module.list_devices()); device < 0 || device >= count)
    throw DeviceError(fmt::format("there is no GPU cuda:{}; CUDA finds {}", device, count));
  return module;
}

GpuInfo describe_gpu(int device) { return cuda_module_with(device).list_devices().at(device); }

std::string describe_device(DeviceName device, std::optional<int> threads) {
  if (device.kind == DeviceName::Kind::cuda) return describe_card(describe_gpu(device.index));
  const int used = device.kind == DeviceName::Kind::reference ? 1 : thread_count(threads);
  return fmt::format("{}, {}", processor_name(), counted(used, "thread"));
}

std::string describe_hardware(const Placement& placement, std::optional<int> threads) {
  return fmt::format("{}{}: {}", placement.device, placement.emulated ? " EMULATED" : "",
                     describe_device(DeviceName::parse(placement.device), threads));
}

void require_driver() {
  if (chosen_module().empty() && ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
    throw DeviceError("no NVIDIA driver is installed");
}

DeviceName device_for(const RowSource& rows, const std::string& option) {
  const DeviceName named = DeviceName::parse(option);
  const CudaArray* array = rows.gpu_array();
  if (array == nullptr) return named;
  const DeviceName home{DeviceName::Kind::cuda, array->device};
  if (named.kind == DeviceName::Kind::automatic || named == home) return home;
  if (named.kind == DeviceName::Kind::cuda && named.any_index) return home;
  refuse(
      "the rows are on {}, so they cannot go with --device={}. Leave out --device, or move them.",
      home.text(), option);
}

DeviceName gpu_for_rank(const Ranks& ranks) {
  if (!ranks.are_several()) return {DeviceName::Kind::cuda};
  const auto count = static_cast<int>(cuda_module_with(0).list_devices().size());
  return {DeviceName::Kind::cuda, ranks.rank_on_machine() % count};
}

std::unique_ptr<Backend> open_backend(DeviceName device, int threads) {
  switch (device.kind) {
    case DeviceName::Kind::automatic:
    case DeviceName::Kind::cpu:
      break;
    case DeviceName::Kind::reference:
      return reference::open_backend();
    case DeviceName::Kind::cuda:
      return open_gpu(device.index, threads);
  }
  return cpu::open_backend(threads);
}

Backend& host_backend() {
  static const std::unique_ptr<Backend> backend = cpu::open_backend(1);
  return *backend;
}

Evaluation evaluate_on_host(const Rows& rows, const RowPass& pass,
                            std::span<const double> weights) {
  const Request request{pass, Vector::view(host_backend(), weights, pass.loss.outputs)};
  Evaluation sums = Evaluation::zeros(host_backend(), request, rows.features);
  host_backend().load(rows)->evaluate(request, sums);
  return sums;
}

std::future<void> start_device_early(const std::string& option, Index file_bytes) {
  const DeviceName named = DeviceName::parse(option);
  const bool likely =
      named.kind == DeviceName::Kind::automatic && file_bytes >= cost::file_bytes_likely_on_gpu;
  if (named.kind != DeviceName::Kind::cuda && !likely) return {};
  return std::async(std::launch::async, [named] {
    require_driver();
    open_backend({DeviceName::Kind::cuda, named.index}, 1);  // The context outlives the back end.
  });
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{
      {"cpu", true, false,
       fmt::format("{}, {}, {}", processor_name(), instruction_set(),
                   counted(thread_count({}), "thread"))},
      {"reference", true, false, "plain float64 on one thread, for checking the others"}};
  try {
    int index = 0;
    for (const GpuInfo& gpu : cuda_module().list_devices())
      devices.push_back(try_gpu(index++, gpu));
  } catch (const DeviceError& error) {
    devices.push_back({"cuda", false, false, error.what()});
  }
  return devices;
}

}  // namespace descend
