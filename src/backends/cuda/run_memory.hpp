#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backends/cuda/context.hpp"

namespace descend::gpu {

/// Device memory for runs. Those of a sweep take slices of a few allocations, and are read back
/// together: thousands of allocations and copies would cost more than the steps.
class RunMemory {
  struct Chunk {
    DeviceArray<double> values;
    Index used = 0;
    std::vector<double> copy;  ///< On the host. Empty if the device may have changed the values.
  };

 public:
  /// It keeps its allocation alive.
  class Slice {
   public:
    double* data() const { return chunk_->values.data() + first_; }

    /// Call on queueing work that changes it.
    void will_change() const { chunk_->copy.clear(); }

    std::vector<double> read(Index count, cudaStream_t stream) const {
      std::vector<double> values(count);
      if (chunk_.use_count() <= 2) {  // The RunMemory may hold it too.
        chunk_->values.download(values, stream, first_);
        return values;
      }
      if (chunk_->copy.empty()) {
        std::vector<double> copy(chunk_->used);
        chunk_->values.download(copy, stream);
        chunk_->copy = std::move(copy);
      }
      std::copy_n(&chunk_->copy[first_], count, values.begin());
      return values;
    }

   private:
    friend RunMemory;
    std::shared_ptr<Chunk> chunk_;
    Index first_ = 0;
  };

  explicit RunMemory(Context& context) : context_(context) {}

  /// `count` zeros, for one of so many `runs`.
  Slice take(Index count, Index runs) {
    constexpr Index usual_chunk = 1 << 17;
    if (last_.use_count() == 1) last_->used = 0;
    if (!last_ || last_->used + count > last_->values.capacity()) {
      last_ = std::make_shared<Chunk>();
      const Index for_many = std::min(usual_chunk, context_.free_bytes() / 256);
      last_->values.reserve(runs > 1 ? std::max(count, for_many) : count, context_.stream());
    }
    Slice slice;
    slice.chunk_ = last_;
    slice.first_ = std::exchange(last_->used, last_->used + count);
    slice.will_change();
    check(cudaMemsetAsync(slice.data(), 0, count * sizeof(double), context_.stream()),
          "clearing memory");
    return slice;
  }

 private:
  Context& context_;
  std::shared_ptr<Chunk> last_;
};

}  // namespace descend::gpu
