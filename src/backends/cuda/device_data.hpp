#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "backends/cuda/context.hpp"
#include "backends/cuda/sparse_store.hpp"
#include "base/parallel.hpp"
#include "device_rows.hpp"

namespace descend::gpu {

/// The rows on the device. Successive loads alternate between two homes and are copied on a stream
/// of their own, so the next rows arrive while kernels work on the last.
template <class T>
class DeviceData {
 public:
  explicit DeviceData(Context& context) : context_(context) {}
  ~DeviceData() { static_cast<void>(cudaStreamSynchronize(copy_stream_.get())); }
  DeviceData(const DeviceData&) = delete;
  DeviceData& operator=(const DeviceData&) = delete;

  /// Kernels queued after this see the new rows. It has finished with `rows` when it returns.
  void load(const Rows& rows) {
    record(homes_[loads_ % 2].vacated, context_.stream());
    Home& home = homes_[++loads_ % 2];
    check(cudaStreamWaitEvent(copy_stream_.get(), home.vacated.get(), 0), "ordering the copies");
    shape_ = RowShape::of(rows);
    if (rows.sparse()) {
      load_sparse(rows, home.sparse);
    } else {
      load_dense(rows, home);
    }
    record(arrived_, copy_stream_.get());
    check(cudaStreamWaitEvent(context_.stream(), arrived_.get(), 0), "ordering the copies");
  }

  /// Makes records for kernels to fill, in place of a first load.
  const Records<T>& make_records(const RowShape& shape) {
    shape_ = shape;
    records_ = Records<T>::like(shape);
    records_.values = homes_[0].values.reserve(shape.rows * records_.stride(), context_.stream());
    return records_;
  }

  /// Lets `fill(store)` gather sparse rows, in place of a first load.
  template <class Fill>
  void make_sparse(const RowShape& shape, Fill fill) {
    SparseStore<T>& store = homes_[0].sparse;
    store.reset(shape_ = shape);
    fill(store);
    shape_.stored_values = store.stored_values();
    wait_for(copy_stream_.get());
  }

  const RowShape& shape() const { return shape_; }
  const Records<T>& records() const { return records_; }
  const SparseStore<T>& sparse_store() const { return homes_[loads_ % 2].sparse; }
  const SparseRows<T>& sparse_rows() const { return sparse_store().rows(); }

 private:
  struct Home {
    SparseStore<T> sparse;
    DeviceArray<T> values;
    Event vacated = make_event();
  };

  void load_dense(const Rows& rows, Home& home) {
    Records<T> records = Records<T>::like(shape_);
    const Index stride = records.stride();
    records.values = home.values.reserve(rows.rows * stride, context_.stream());
    context_.send(records.values, rows.rows, stride, copy_stream_.get(),
                  [&](Index first, Index count, T* out) {
                    const Index block_rows = divide_up<Index>(1 << 16, stride);
                    parallel_for(divide_up(count, block_rows), context_.host_threads(),
                                 [&](Index block, int) {
                                   for (Index at = block * block_rows;
                                        at < std::min(count, (block + 1) * block_rows); ++at) {
                                     const Index row = first + at;
                                     T* record = out + at * stride;
                                     std::copy_n(
                                         static_cast<const T*>(rows.values) + row * rows.stride,
                                         rows.features, record);
                                     for (int place = 0; place < stride - rows.features; ++place)
                                       record[rows.features + place] =
                                           records.after_features(place, rows.labels.as<T>(), row);
                                   }
                                 });
                  });
    records_ = records;
  }

  void load_sparse(const Rows& rows, SparseStore<T>& store) {
    store.reset(shape_);
    store.append(std::array<MatrixView, 1>{rows});
    const Labels<T> labels = rows.labels.as<T>();
    if (labels.values == nullptr) return;
    context_.send(
        store.labels(), rows.rows * labels.width(), 1, copy_stream_.get(),
        [&](Index first, Index count, T* out) { std::copy_n(labels.values + first, count, out); });
  }

  Context& context_;
  Stream copy_stream_ = make_stream();
  Event arrived_ = make_event();
  std::array<Home, 2> homes_{{{{context_, copy_stream_.get()}}, {{context_, copy_stream_.get()}}}};
  std::size_t loads_ = 0;
  RowShape shape_;
  Records<T> records_;
};

}  // namespace descend::gpu
