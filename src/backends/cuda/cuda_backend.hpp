#pragma once

#include <algorithm>

#include "backends/cuda/cuda_rows.hpp"
#include "backends/cuda/device_vectors.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "backends/cuda/raw_passes.hpp"
#include "step_tables.hpp"

namespace descend::gpu {

/// How many scaled rows fit in `free` bytes.
inline Index rows_that_fit(Index free, const RowShape& like, int outputs) {
  constexpr Index bytes_per_weight = 64;
  const Index value = bytes_of(like.precision);
  const Index record =
      with_precision(like.precision, [&]<class T>(T) { return Records<T>::like(like).stride(); });
  // A row may also need a place in the order, a rate and, if sparse, its derivatives.
  const Index row_bytes =
      16 + (like.sparse ? (like.values_per_row() + 3) * (value + 4) +
                              outputs * Index{sizeof(double)} + (like.labels.width() - 1) * value
                        : record * value);
  // The rest is for the passes' chunks, for cuBLAS, and for ranges that cover many epochs. Sparse
  // rows also need room to be sorted in.
  const Index reserve = std::min(free / 4, Index{2} << 30) + (like.sparse ? free / 10 : 0);
  return (free - reserve - outputs * (like.features + 1) * bytes_per_weight) / row_bytes;
}

inline Arithmetic arithmetic_of(int device) {
  const CurrentDevice current(device);
  return {.on_gpu = true,
          .has_tensor_cores = attribute_of(device, cudaDevAttrComputeCapabilityMajor) >= 8,
          .has_slow_double = attribute_of(device, cudaDevAttrSingleToDoublePrecisionPerfRatio) > 4,
          .memory_bytes = memory_of_device().total};
}

/// It makes `device` the calling thread's current one, and it and its runs must stay on that
/// thread.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, std::unique_ptr<Backend> host, KernelChooser choose)
      : Backend({.name = {DeviceName::Kind::cuda, device},
                 .emulated = is_emulated(),
                 .runs_at_once = 4096,  // With a warp or a block each.
                 .chunk_bytes = 32 << 20,
                 .arithmetic = arithmetic_of(device)},
                false),
        host_(std::move(host)),
        choose_(std::move(choose)),
        context_(device, host_->traits().calling_threads) {
    require_kernel_image();
    record(last_reading_, context_.stream());
  }

  std::shared_ptr<double[]> allocate(Index size) override { return vectors_.allocate(size); }
  void run(const ops::Any& op, Layout layout, double* sums) override {
    vectors_.run(op, layout, sums);
  }

  std::shared_ptr<RowSource> upload(std::shared_ptr<RowSource> source, const RowShape& scaled,
                                    int outputs) override {
    if (source->shape().sparse || source->gpu_array() != nullptr) return source;
    const Index left = context_.free_bytes() - uploaded_bytes(*source);
    if (rows_that_fit(left, scaled, outputs) < scaled.rows) return source;
    return upload_rows(context_, source);
  }

  void add_column_stats(const RowSource& source, ColumnStats& stats) override {
    if (!source.shape().sparse) return gpu::add_column_stats(context_, source, stats);
    if (source.shape().rows == 0) return;
    const std::optional<MatrixView> view = source.view();
    with_precision(view ? view->precision : Precision::f64, [&]<class T>(T) {
      SparseStats<T> sums(context_, source);
      read_sparse(*host_, source, {},
                  [&](Index, std::span<const MatrixView> blocks) { sums.add(blocks); });
      sums.add_to(stats);
    });
  }

  /// Rows that are only on the host are searched there.
  void scan(const RowSource& source, const RowScan& scan) override {
    if (source.gpu_array() == nullptr) return host_->scan(source, scan);
    std::visit([&](const auto& known) { gpu::scan(context_, source, known); }, scan);
  }

  Products products(const RowSource& source, const Scaling& scaling) override {
    if (source.shape().sparse) return host_->products(source, scaling);
    return gpu::products(context_, source, scaling);
  }

  std::uint64_t hash(const RowSource& source) override {
    return source.shape().sparse ? host_->hash(source) : gpu::hash(context_, source);
  }

  std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                              int outputs) override {
    return gpu::predict(context_, source, weights, outputs);
  }

  void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
             const RowSink& sink) override {
    if (source.shape().sparse) return host_->scale(source, scaling, shape, sink);
    with_precision(shape.precision,
                   [&]<class T>(T) { scale_to_host<T>(context_, source, scaling, sink); });
  }

  std::unique_ptr<LoadedRows> scale_and_keep(const RowSource& source, const Scaling& scaling,
                                             RowShape& shape) override {
    vectors_.free_idle();
    return with_precision(shape.precision, [&]<class T>(T) -> std::unique_ptr<LoadedRows> {
      auto kept = std::make_unique<CudaRows<T>>(context_, choose_);
      if (!kept->scale(*host_, source, scaling, shape)) return nullptr;
      return kept;
    });
  }

  /// Vectors count as free, or the size of a chunk would change as a solver goes on.
  Index capacity(const RowShape& like, int outputs) const override {
    return rows_that_fit(context_.free_bytes() + vectors_.held_bytes(), like, outputs);
  }

  std::unique_ptr<LoadedRows> load(const Rows& rows) override {
    vectors_.free_idle();
    return with_precision(rows.precision, [&]<class T>(T) -> std::unique_ptr<LoadedRows> {
      auto loaded = std::make_unique<CudaRows<T>>(context_, choose_);
      loaded->replace(rows);
      return loaded;
    });
  }

  double clock() override {
    record(reading_, context_.stream());
    wait_for(reading_);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, last_reading_.get(), reading_.get()), "timing");
    std::swap(reading_, last_reading_);
    return seconds_ += milliseconds / 1e3;
  }

 private:
  std::unique_ptr<Backend> host_;
  KernelChooser choose_;
  Context context_;
  DeviceVectors vectors_{context_};
  Event reading_ = make_event(cudaEventDefault);
  Event last_reading_ = make_event(cudaEventDefault);
  double seconds_ = 0;
};

}  // namespace descend::gpu
