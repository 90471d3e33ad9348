#pragma once

#include <map>
#include <memory>

#include "backends/cuda/context.hpp"
#include "backends/cuda/factoriser.hpp"
#include "matrix_passes.hpp"
#include "vector_ops.hpp"

namespace descend::gpu {

/// VectorSpace on a device. A solver drops dozens of vectors a step, and freeing one would wait for
/// the device, so their memory is used again. All its work is on one stream, which makes that safe.
class DeviceVectors {
 public:
  explicit DeviceVectors(Context& context) : context_(context) {}

  std::shared_ptr<double[]> allocate(Index size) {
    auto array = std::make_unique<DeviceArray<double>>();
    if (const auto found = idle_.lower_bound(size);
        found != idle_.end() && found->first <= 2 * size) {
      *array = std::move(idle_.extract(found).mapped());
    } else {
      if (2 * size * Index{sizeof(double)} > context_.free_bytes()) free_idle();
      array->reserve(size, context_.stream());
      held_ += size;
    }
    const std::shared_ptr<DeviceArray<double>> owner(
        array.release(), [this](DeviceArray<double>* done) {
          idle_.emplace(done->capacity(), std::move(*done));
          delete done;
        });
    return {owner, owner->data()};
  }

  /// In use or not.
  Index held_bytes() const { return held_ * Index{sizeof(double)}; }

  void free_idle() {
    if (!idle_.empty()) wait_for(context_.stream());
    for (const auto& [size, array] : idle_) held_ -= size;
    idle_.clear();
  }

  void run(const ops::Any& op, Layout layout, double* sums) {
    if (layout.size() == 0) return;
    std::visit([&](const auto& known) { run_one(known, layout, sums); }, op);
  }

 private:
  void run_one(const ops::AtEachPlace auto& op, Layout layout, double* sums) {
    run_at_each_place(context_.gpu(), op, layout,
                      scratch_.reserve(vector_scratch(layout), context_.stream()), sums);
  }

  void run_one(const ops::AddOuterProducts& op, Layout layout, double* /*sums*/) {
    context_.blas().add_outer_products(op.rows, layout.parts, layout.width, op.matrix, op.factor);
  }

  void run_one(const ops::MultiplyByMatrix& op, Layout layout, double* /*sums*/) {
    context_.blas().multiply(op.rows, layout.parts, layout.width, op.matrix, layout.width, op.out);
  }

  void run_one(const ops::FactorCholesky& op, Layout layout, double* sums) {
    factoriser_.factor(op, layout.width, sums);
  }

  void run_one(const ops::SolveCholesky& op, Layout layout, double* /*sums*/) {
    context_.blas().solve_by_cholesky(op.factor, layout.width, layout.parts, op.x);
  }

  void run_one(const ops::SortOrder& op, Layout layout, double* /*sums*/) {
    const Gpu& gpu = context_.gpu();
    const Index count = layout.size();
    const std::shared_ptr<double[]> room = allocate(count);
    auto* places = reinterpret_cast<std::int32_t*>(room.get());
    number_places(gpu, places, count);
    // The sorted values are not wanted, and the places then go over them.
    sort_with_places(gpu, op.values, places, count, 64, op.places, places + count, from_pool());
    copy_cells(gpu, {places + count, CudaArray::Type::i32, count, 1, 1}, {}, op.places, 1);
  }

  void run_one(const ops::RunningTotals& op, Layout layout, double* /*sums*/) {
    running_totals(context_.gpu(), op.x, layout.size(), from_pool());
  }

  /// The memory is idle again at once, which is safe until the next allocation.
  Scratch from_pool() {
    return [this](std::size_t bytes) {
      return allocate(static_cast<Index>(bytes / sizeof(double) + 1)).get();
    };
  }

  void run_one(const ops::Copy& op, Layout layout, double* /*sums*/) {
    const Index size = layout.size();
    const cudaStream_t stream = context_.stream();
    if (op.way == ops::Copy::from_host)
      return context_.send(op.to, size, 1, stream, [&](Index first, Index count, double* out) {
        std::copy_n(op.from + first, count, out);
      });
    const bool to_host = op.way == ops::Copy::to_host;
    check(cudaMemcpyAsync(op.to, op.from, size * sizeof(double),
                          to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice, stream),
          "running the kernels");
    if (to_host) wait_for(stream);
  }

  Context& context_;
  std::multimap<Index, DeviceArray<double>> idle_;  ///< By size.
  Index held_ = 0;
  DeviceArray<double> scratch_;
  Factoriser factoriser_{context_.gpu()};
};

}  // namespace descend::gpu
