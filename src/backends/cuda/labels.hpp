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
std::vector<TargetSummary> summarise_columns(const CudaArray& array, double positive);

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
    // Several targets could otherwise take as much room on the way as in the records.
    const Index most_rows = divide_up<Index>(most_sent_values, layout_.width());
    for (Index done = 0; done < records.rows; done += most_rows) {
      const Index rows = std::min(most_rows, records.rows - done);
      send(first + done, rows, room.reserve(rows * layout_.width(), context_.stream()));
      fill_labels(context_.gpu(), {layout_, room.data()}, records.slice(done, rows));
    }
  }

 private:
  static constexpr Index most_sent_values = 1 << 25;

  Context& context_;
  const RowSource& source_;
  LabelLayout layout_;
  TargetTable table_;
  DeviceArray<double> distinct_;
  DeviceArray<double> targets_;
  DeviceArray<double> weights_;
  DeviceArray<TargetCode> codes_;
};

}  // namespace descend::gpu
