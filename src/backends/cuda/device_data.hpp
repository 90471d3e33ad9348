#pragma once

#include <array>
#include <cstddef>

#include "backends/cuda/handles.hpp"
#include "device_rows.hpp"

namespace descend::gpu {

/// The rows on the device. Successive loads alternate between two homes and are copied on a stream
/// of their own, so the next rows arrive while kernels work on the last.
template <class T>
class DeviceData {
 public:
  DeviceData(const Gpu& gpu, int host_threads) : gpu_(gpu), host_threads_(host_threads) {}
  DeviceData(const DeviceData&) = delete;
  DeviceData& operator=(const DeviceData&) = delete;

  /// Kernels queued after this see the new rows. It has finished with `rows` when it returns.
  void load(const Rows& rows);

  /// Uses records that are on the device already, and that someone else owns.
  void adopt(const Records<T>& records) {
    shape_ = {sizeof(T) == 4 ? Precision::f32 : Precision::f64, records.rows, records.features};
    records_ = records;
  }

  /// The loaded rows as they were on the host. Only their shape may be used.
  const MatrixView& shape() const { return shape_; }
  const Records<T>& records() const { return records_; }
  const SparseRows<T>& sparse_rows() const { return sparse_rows_; }

 private:
  struct Home {
    DeviceArray<T> values;
    DeviceArray<Index> starts;
    DeviceArray<std::int32_t> columns;
    DeviceArray<T> targets;
    DeviceArray<T> sample_weights;
    Event vacated = make_event();
  };

  void load_dense(const Rows& rows, Home& home);
  void load_sparse(const Rows& rows, Home& home);

  /// Sends `items` of `width` values each. `fill(first, count, out)` writes some to pinned memory.
  template <class Value, class Fill>
  Value* send(DeviceArray<Value>& array, Index items, Index width, Fill fill);

  const Gpu& gpu_;
  int host_threads_;
  Stream copy_stream_ = make_stream();
  Event arrived_ = make_event();
  std::array<Home, 2> homes_;
  std::array<PinnedBuffer, 2> pinned_;
  std::size_t loads_ = 0;
  std::size_t copies_ = 0;
  MatrixView shape_;
  Records<T> records_;
  SparseRows<T> sparse_rows_;
};

}  // namespace descend::gpu
