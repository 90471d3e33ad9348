// One launch takes a whole range of steps, with the weights in shared memory throughout.
//
// Rows pass through a ring of tiles in shared memory. Their order does not depend on the weights,
// so copies run several tiles ahead, across step boundaries. Each row is read from global memory
// once, and serves both its prediction and its gradient. When a batch is spread over several
// blocks, they exchange their sums across one grid barrier, and each makes the same update.

#include "fused.hpp"

#include <bit>

#include "launch.cuh"

namespace descend::gpu {
namespace {

constexpr int most_threads = 512;
constexpr int ring_tiles = 4;
constexpr int vectors_per_lane = 4;
constexpr int least_rows_per_slice = 4;
constexpr int most_slices = 32;
/// Loads that a thread has in flight before it uses the first.
constexpr int unrolled = 4;
/// A batch is spread over about this many blocks before tiles grow: more would slow the exchange.
constexpr int usual_blocks = 32;
constexpr int least_spread_rows = 16;
/// Sums stay in the data's precision for at most this many tiles.
constexpr int tiles_per_flush = 16;

/// Where each array starts in shared memory, in bytes. The tiles come first.
template <class T>
struct FusedMemory {
  Index weights;      // T, padded like records, so that a whole record can be multiplied by them
  Index sums;         // double, for each slice, padded like weights
  Index state;        // double, as descend::State
  Index derivatives;  // T, for each row of the tile and each output
  Index end;

  DESCEND_HOST_DEVICE FusedMemory(const Records<T>& records, const Job& job,
                                  const FusedShape& shape) {
    constexpr Index value = sizeof(T);
    constexpr Index sum = sizeof(double);
    const Index padded_weights = Index{job.loss.outputs} * records.stride();
    weights = Index{ring_tiles} * shape.tile_rows * records.stride() * value;
    sums = weights + padded_weights * value;
    state = sums + shape.slices * padded_weights * sum;
    derivatives = state + job.rule.slots() * job.weight_count() * sum;
    end = derivatives + Index{shape.tile_rows} * job.loss.outputs * value;
  }
};

/// Walks over the tiles of a range. Every block sees the same number of them, some perhaps empty.
struct TileCursor {
  StepCursor batch;
  Index offset = 0;  // Of the grid's tiles within the batch.

  __device__ __forceinline__ bool ends_step(int grid_rows) const {
    return offset + grid_rows >= batch.size;
  }

  __device__ __forceinline__ void next(const Batching& batching, int grid_rows) {
    const bool last = ends_step(grid_rows);
    offset = last ? 0 : offset + grid_rows;
    if (last) batch.next(batching);
  }
};

/// One thread's view of its block's work.
template <class T>
class FusedBlock {
 public:
  __device__ __forceinline__ FusedBlock(const Records<T>& records, const FusedShape& shape,
                                        const DeviceSteps& run, unsigned char* shared)
      : records_(records),
        shape_(shape),
        run_(run),
        job_(run.range.job),
        // A launch that is shared may have more threads than this run uses. They get no work.
        thread_(static_cast<int>(threadIdx.x) < shape.threads ? static_cast<int>(threadIdx.x)
                                                              : 1 << 24),
        block_(shape.blocks > 1 ? static_cast<int>(blockIdx.x) : 0),
        outputs_(job_.loss.outputs),
        tile_row_(thread_ / shape.lanes),
        lane_(thread_ % shape.lanes),
        items_(outputs_ * records.vectors()),
        slice_(thread_ / items_),
        first_item_(slice_ < shape.slices ? thread_ % items_ : items_) {
    const FusedMemory<T> memory(records, job_, shape);
    tiles_ = reinterpret_cast<Vector<T>*>(shared);
    weights_ = reinterpret_cast<Vector<T>*>(shared + memory.weights);
    sums_ = reinterpret_cast<double*>(shared + memory.sums);
    state_ = reinterpret_cast<double*>(shared + memory.state);
    derivatives_ = reinterpret_cast<T*>(shared + memory.derivatives);
  }

  __device__ __forceinline__ void run(T* exchange) {
    const Batching batching = job_.batching;
    const Index end_step = run_.range.end_step();
    const int grid_rows = shape_.blocks * shape_.tile_rows;
    TileCursor now{StepCursor(batching, run_.range.first_step)};
    TileCursor ahead = now;
    // A row's number is fetched one tile before its copy starts, so the copy never waits for it.
    Index row_ahead = row_at(ahead, end_step);
    const auto start_next_copy = [&](int slot) {
      start_copy(row_ahead, slot);
      ahead.next(batching, grid_rows);
      row_ahead = row_at(ahead, end_step);
    };

    for (int slot = 0; slot < ring_tiles - 1; ++slot) start_next_copy(slot);
    load_state();
    double l1_total = run_.range.l1_total;
    Vector<T> carried{};
    int tiles_in_step = 0;
    for (unsigned tiles = 0; now.batch.step < end_step; ++tiles) {
      const int slot = static_cast<int>(tiles % ring_tiles);
      wait_for_copies<ring_tiles - 2>();
      __syncthreads();  // This tile and the weights are ready, and the last tile's slot is free.
      start_next_copy((slot + ring_tiles - 1) % ring_tiles);
      const double rate = run_.rate(now.batch);
      const int rows = rows_in(now);
      differentiate(tile(slot), rows);
      __syncthreads();
      const bool ends_step = now.ends_step(grid_rows);
      // Counted within the step, so the sums do not depend on where the range began.
      tiles_in_step = ends_step ? 0 : (tiles_in_step + 1) % tiles_per_flush;
      add_gradient(tile(slot), rows, carried, tiles_in_step == 0 || items_ > shape_.threads);
      if (ends_step) {
        __syncthreads();
        if (shape_.blocks > 1) sum_over_blocks(exchange, now.batch.step);
        const StepFactors step = job_.factors(now.batch, rate, l1_total);
        l1_total = step.l1_total;
        update(step);
      }
      now.next(batching, grid_rows);
    }
    __syncthreads();
    if (block_ == 0)
      for (int at = thread_; at < state_size(); at += shape_.threads) run_.state[at] = state_[at];
  }

 private:
  static constexpr int width = Vector<T>::size;

  __device__ __forceinline__ int padded_weights() const { return items_ * width; }
  __device__ __forceinline__ int state_size() const {
    return job_.rule.slots() * static_cast<int>(job_.weight_count());
  }
  __device__ __forceinline__ Vector<T>* tile(int slot) const {
    return tiles_ + slot * shape_.tile_rows * records_.vectors();
  }

  __device__ __forceinline__ int rows_in(const TileCursor& at) const {
    const Index left = at.batch.size - at.offset - block_ * shape_.tile_rows;
    return static_cast<int>(clamped<Index>(left, 0, shape_.tile_rows));
  }

  /// This thread's row of a tile, or -1.
  __device__ __forceinline__ Index row_at(const TileCursor& at, Index end_step) const {
    if (at.batch.step >= end_step || tile_row_ >= rows_in(at)) return -1;
    return run_.row(at.batch, at.offset + block_ * shape_.tile_rows + tile_row_);
  }

  __device__ __forceinline__ void start_copy(Index row, int slot) const {
    if (row >= 0) {
      const auto* from = reinterpret_cast<const Vector<T>*>(records_.record(row));
      Vector<T>* to = tile(slot) + tile_row_ * records_.vectors();
      for (int v = lane_; v < records_.vectors(); v += shape_.lanes)
        copy_16_async(to + v, from + v);
    }
    commit_copies();
  }

  __device__ __forceinline__ void load_state() const {
    for (int at = thread_; at < state_size(); at += shape_.threads) state_[at] = run_.state[at];
    for (int at = thread_; at < shape_.slices * padded_weights(); at += shape_.threads)
      sums_[at] = 0;
    for (int at = thread_; at < padded_weights(); at += shape_.threads) {
      const int k = at / records_.stride();
      const int j = at % records_.stride();
      reinterpret_cast<T*>(weights_)[at] =
          j <= records_.features ? static_cast<T>(run_.state[k * (records_.features + 1) + j]) : 0;
    }
  }

  __device__ __forceinline__ void differentiate(const Vector<T>* tile, int rows) const {
    const int first_row_of_warp = thread_ / warp_size * warp_size / shape_.lanes;
    if (first_row_of_warp >= rows) return;  // Whole warps leave, so the shuffles stay complete.
    const int vectors = records_.vectors();
    const bool active = tile_row_ < rows;
    const Vector<T>* row = tile + (active ? tile_row_ : 0) * vectors;
    T* derivatives = derivatives_ + tile_row_ * outputs_;
    for (int k = 0; k < outputs_; ++k) {
      T sums[unrolled] = {};
      for (int first = lane_; first < vectors; first += unrolled * shape_.lanes) {
#pragma unroll
        for (int u = 0; u < unrolled; ++u) {
          const int v = first + u * shape_.lanes;
          const Vector<T> x = v < vectors ? row[v] : Vector<T>{};
          const Vector<T> w = v < vectors ? weights_[k * vectors + v] : Vector<T>{};
#pragma unroll
          for (int i = 0; i < width; ++i) sums[u] += x.values[i] * w.values[i];
        }
      }
      const T sum = sum_over_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]), shape_.lanes);
      if (active && lane_ == 0) derivatives[k] = sum;
    }
    if (active && lane_ == 0) {
      const T* values = reinterpret_cast<const T*>(row);
      to_derivatives(job_.loss, derivatives, values[records_.target_column()],
                     values[records_.weight_column()]);
    }
  }

  /// An item is one vector of one output's gradient. Each slice of threads takes some of the rows.
  /// Until it is told to `flush`, a thread carries the sum of its one item in registers.
  __device__ __forceinline__ void add_gradient(const Vector<T>* tile, int rows, Vector<T>& sum,
                                               bool flush) const {
    const int vectors = records_.vectors();
    for (int item = first_item_; item < items_; item += shape_.threads) {
      const int k = outputs_ == 1 ? 0 : item / vectors;
      const int v = item - k * vectors;
      for (int first = slice_; first < rows; first += unrolled * shape_.slices) {
#pragma unroll
        for (int u = 0; u < unrolled; ++u) {
          const int row = first + u * shape_.slices;
          const T derivative = row < rows ? derivatives_[row * outputs_ + k] : 0;
          const Vector<T> x = row < rows ? tile[row * vectors + v] : Vector<T>{};
#pragma unroll
          for (int i = 0; i < width; ++i) sum.values[i] += derivative * x.values[i];
        }
      }
      if (!flush) return;
#pragma unroll
      for (int i = 0; i < width; ++i) sum_of(slice_, item, i) += sum.values[i];
      sum = {};
    }
  }

  /// Neighbouring items lie side by side, so that a warp's accesses fall in different banks.
  __device__ __forceinline__ double& sum_of(int slice, int item, int i) const {
    return sums_[(slice * width + i) * items_ + item];
  }

  /// Returns the gradient of a padded weight over all slices, and clears it.
  __device__ __forceinline__ double take_sum(int at) const {
    double total = 0;
#pragma unroll 4
    for (int slice = 0; slice < shape_.slices; ++slice) {
      double& part = sum_of(slice, at / width, at % width);
      total += part;
      part = 0;
    }
    return total;
  }

  /// Replaces the block's sums with the grid's. Steps alternate between two halves of `exchange`,
  /// so a block that runs ahead cannot overwrite what another still reads.
  __device__ __forceinline__ void sum_over_blocks(T* exchange, Index step) const {
    exchange += (step & 1) * shape_.blocks * padded_weights();
    for (int at = thread_; at < padded_weights(); at += shape_.threads)
      exchange[block_ * padded_weights() + at] = static_cast<T>(take_sum(at));
    grid_barrier();
    const auto* by_block = reinterpret_cast<const Vector<T>*>(exchange);
    for (int item = first_item_; item < items_; item += shape_.threads) {
      double total[width] = {};
#pragma unroll 4
      for (int block = slice_; block < shape_.blocks; block += shape_.slices) {
        const Vector<T> part = by_block[block * items_ + item];
#pragma unroll
        for (int i = 0; i < width; ++i) total[i] += part.values[i];
      }
#pragma unroll
      for (int i = 0; i < width; ++i) sum_of(slice_, item, i) = total[i];
    }
    __syncthreads();
  }

  __device__ __forceinline__ void update(const StepFactors& step) const {
    const WeightArrays arrays = arrays_in(state_, job_.rule, job_.weight_count());
    const int features = records_.features;
    for (int at = thread_; at < padded_weights(); at += shape_.threads) {
      const int k = outputs_ == 1 ? 0 : at / records_.stride();
      const int j = at - k * records_.stride();
      const double gradient = take_sum(at);
      if (j <= features)
        reinterpret_cast<T*>(weights_)[at] = static_cast<T>(update_weight(
            job_.rule, step, arrays, k * (features + 1) + j, gradient, j == features));
    }
  }

  const Records<T>& records_;
  const FusedShape shape_;
  const DeviceSteps& run_;
  const Job& job_;
  const int thread_;
  const int block_;
  const int outputs_;
  const int tile_row_;
  const int lane_;
  const int items_;
  const int slice_;
  const int first_item_;
  Vector<T>* tiles_;
  Vector<T>* weights_;
  double* sums_;
  double* state_;
  T* derivatives_;
};

constexpr int span_bytes = (sizeof(FusedRun) + 15) / 16 * 16;

template <class T>
__global__ void __launch_bounds__(most_threads, 1)
    fused_kernel(Records<T> records, const FusedRun* runs, int blocks_per_run, T* exchange) {
  DESCEND_SHARED_MEMORY(shared);
  // The range is too large for registers, and a grid barrier would evict it from the L1 cache.
  auto* run = reinterpret_cast<FusedRun*>(shared);
  if (threadIdx.x == 0) *run = runs[blockIdx.x / blocks_per_run];
  __syncthreads();
  FusedBlock<T>(records, run->shape, run->range, shared + span_bytes).run(exchange);
}

/// The shape of one block that works on `tile_rows` rows at a time.
FusedShape block_shape(int tile_rows, int least_lanes, int vectors, Index items, Index weights) {
  FusedShape shape{.lanes = least_lanes, .tile_rows = tile_rows};
  // With few rows, the threads that the update needs anyway can shorten each dot product.
  const int update_threads = static_cast<int>(std::min<Index>(weights, most_threads));
  while (shape.lanes < std::min(vectors, warp_size) &&
         2 * shape.lanes * tile_rows <= std::max(update_threads, warp_size))
    shape.lanes *= 2;
  shape.threads = round_up(std::max(shape.lanes * tile_rows, update_threads), warp_size);
  const int worthwhile = std::min(divide_up(tile_rows, least_rows_per_slice), most_slices);
  shape.slices = static_cast<int>(std::clamp<Index>(shape.threads / items, 1, worthwhile));
  return shape;
}

}  // namespace

template <class T>
std::optional<FusedShape> fused_shape(const Gpu& gpu, const Records<T>& records, const Job& job,
                                      bool whole_grid) {
  const Index batch = job.batching.batch_size;
  const Index items = Index{job.loss.outputs} * records.vectors();
  const unsigned lanes_wanted = divide_up(records.vectors(), vectors_per_lane);
  const int lanes = std::min(static_cast<int>(std::bit_ceil(lanes_wanted)), warp_size);
  const Index spread =
      whole_grid ? std::max<Index>(divide_up<Index>(batch, usual_blocks), least_spread_rows)
                 : batch;
  for (Index rows = std::min<Index>({batch, spread, most_threads / lanes}); rows > 0;
       rows = rows * 3 / 4) {
    FusedShape shape = block_shape(static_cast<int>(rows), lanes, records.vectors(), items,
                                   items * Vector<T>::size);
    const Index bytes = span_bytes + FusedMemory<T>(records, job, shape).end;
    if (bytes > gpu.shared_bytes_per_block) continue;
    shape.shared_bytes = static_cast<int>(bytes);
    allow_shared_memory(gpu, fused_kernel<T>);
    if (whole_grid && gpu.cooperative) {
      const int resident = resident_blocks(gpu, fused_kernel<T>, shape.threads, shape.shared_bytes);
      shape.blocks = static_cast<int>(std::clamp<Index>(resident, 1, divide_up(batch, rows)));
    }
    return shape;
  }
  return std::nullopt;
}

template <class T>
void run_fused(const Gpu& gpu, const Records<T>& records, std::span<const FusedRun> runs,
               const FusedRun* on_device, T* exchange) {
  const int blocks = runs.front().shape.blocks;
  LaunchShape grid{blocks * static_cast<int>(runs.size()), 0, 0, gpu.stream, blocks > 1};
  for (const FusedRun& run : runs) {
    grid.threads = std::max(grid.threads, run.shape.threads);
    grid.shared_bytes = std::max<std::size_t>(grid.shared_bytes, run.shape.shared_bytes);
  }
  launch("launching the fused kernel", fused_kernel<T>, grid, records, on_device, blocks, exchange);
}

template std::optional<FusedShape> fused_shape(const Gpu&, const Records<float>&, const Job&, bool);
template std::optional<FusedShape> fused_shape(const Gpu&, const Records<double>&, const Job&,
                                               bool);
template void run_fused(const Gpu&, const Records<float>&, std::span<const FusedRun>,
                        const FusedRun*, float*);
template void run_fused(const Gpu&, const Records<double>&, std::span<const FusedRun>,
                        const FusedRun*, double*);

}  // namespace descend::gpu
