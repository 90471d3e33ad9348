#pragma once

#include <optional>

#include "backends/cuda/device_run.hpp"
#include "descend/names.hpp"
#include "fused.hpp"

namespace descend::gpu {

/// A run on dense rows, by the gemv path, the fused kernel or the scan kernel.
template <class T>
class DenseRun final : public DeviceRun<T> {
 public:
  DenseRun(Context& context, const DeviceData<T>& data, const Job& job, const State& state,
           KernelWish wish);
  ~DenseRun() override { static_cast<void>(cudaStreamSynchronize(stream())); }

  void accumulate() override;
  std::string kernel_name() const override { return name(kernel_); }
  bool regroups_steps() const override { return kernel_ == Kernel::scan; }

  /// Its shape, if the run takes one block, and so may share a launch with others.
  std::optional<FusedShape> shape_to_share() const {
    return kernel_ == Kernel::fused && fused_shape_->blocks == 1 ? fused_shape_ : std::nullopt;
  }

 private:
  using DeviceRun<T>::context_;
  using DeviceRun<T>::data_;
  using DeviceRun<T>::gpu;
  using DeviceRun<T>::held_gradient_;
  using DeviceRun<T>::job_;
  using DeviceRun<T>::state_;
  using DeviceRun<T>::stream;

  Kernel choose(KernelWish wish) const;
  void queue(const StepRange& range) override;
  void queue_gemv(const DeviceSteps& run);
  void sum_gradient(Index first_row, const Index* order, Index rows);

  std::optional<FusedShape> fused_shape_;
  Kernel kernel_;
  UploadArray<FusedRun> fused_run_;
  DeviceArray<T> scratch_;  ///< The gathered rows, the blocks' sums or the segments' maps.
  DeviceArray<T> rounded_weights_;
  DeviceArray<T> derivatives_;
  DeviceArray<T> last_gradient_;
};

}  // namespace descend::gpu
