#pragma once

// Gets labels to the kernels, wherever they are.

#include "backends/cuda/context.hpp"
#include "data/gpu_targets.hpp"
#include "data/row_source.hpp"
#include "descend/cuda_array.hpp"
#include "matrix_passes.hpp"
#include "target_kernels.hpp"

namespace descend::gpu {

/// For CudaModule. It needs under 2³¹ rows.
GpuTargets copy_targets(const CudaArray& array);

/// A source's labels, laid out as in Labels. One with no targets gives 0.
class LabelSender {
 public:
  /// The source must outlive it.
  LabelSender(Context& context, const RowSource& source);

  LabelLayout layout() const { return layout_; }

  /// Queues a copy of some rows'.
  template <class T>
  void send(Index first, Index count, T* to) const;

  /// The same into records. `room` is used on the way.
  template <class T>
  void fill(Index first, const Records<T>& records, DeviceArray<T>& room) const {
    send(first, records.rows, room.reserve(records.rows * layout_.width(), context_.stream()));
    fill_labels(context_.gpu(), {layout_, room.data()}, records);
  }

 private:
  Context& context_;
  const RowSource& source_;
  LabelLayout layout_;
  TargetTable table_;
  DeviceArray<double> distinct_;
  DeviceArray<double> targets_;
  DeviceArray<double> weights_;
};

}  // namespace descend::gpu
