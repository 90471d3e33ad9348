// A block copies a tile of rows to shared memory while it works on the one before. It predicts them
// with a few lanes to a row, finds their terms with a thread to a row, and adds them up with a
// thread to a few columns. Only the terms and the carried sums are in double, which a consumer card
// has little of.

#include "one_read.hpp"

#include "matrix_passes.hpp"
#include "row_terms.cuh"

namespace descend::gpu {
namespace {

constexpr int block_threads = 128;
/// With three blocks to a multiprocessor, some work while others wait for their terms.
constexpr int usual_blocks = 3;
constexpr int usual_tile_bytes = 33 << 10;
constexpr int most_tile_rows = 256;
constexpr int tiles_between_carries = 16;

/// A number in S for each of the values in a Packed<T>.
template <class T, class S>
struct alignas(16) Spread {
  S values[Packed<T>::size] = {};
};

template <class T, class S>
OneReadShape::Offsets offsets_for(const OneReadShape& shape, int outputs, int totals) {
  const int weight_bytes = outputs * shape.vectors * int{sizeof(Spread<T, S>)};
  const int term_bytes = round_up(shape.tile_rows * outputs * int{sizeof(S)}, 16);
  OneReadShape::Offsets at{2 * shape.tile_rows * shape.vectors * int{sizeof(Packed<T>)}};
  at.sums = at.weights + weight_bytes;
  at.derivatives = at.sums + totals * shape.groups * weight_bytes;
  at.factors = at.derivatives + term_bytes;
  at.sizes = at.factors + term_bytes;
  at.end = at.sizes + 2 * shape.tile_rows * int{sizeof(S)};
  return at;
}

template <class T, class S, class Sums>
class TilePass {
 public:
  __device__ __forceinline__ TilePass(const OneRead<T, S, Sums>& work, const OneReadShape& shape,
                                      unsigned char* shared)
      : work_(work),
        shape_(shape),
        shared_(shared),
        outputs_(work.pass.loss.outputs),
        vectors_(shape.vectors) {}

  __device__ __forceinline__ void run(double* by_part) {
    const Index step = Index{gridDim.x} * shape_.tile_rows;
    Index first = Index{blockIdx.x} * shape_.tile_rows;
    fetch(first, 0);
    load_weights();
    for (int at = thread(); at < shape_.all_sums; at += block_threads) sums()[at] = {};
    Sums own;
    for (int taken = 0; first < work_.rows.rows; first += step, ++taken) {
      wait_for_copies<0>();
      __syncthreads();
      fetch(first + step, (taken + 1) % 2);
      const Packed<T>* rows = tile(taken % 2);
      const int count = rows_from(first);
      if (work_.pass.predicts()) predict(rows, count);
      if (work_.pass.needs_lengths()) measure(rows, count);
      __syncthreads();
      find_terms(rows, first, count, own);
      if (shape_.all_sums == 0) continue;
      __syncthreads();
      add_rows(rows, count);
      if ((taken + 1) % tiles_between_carries == 0 || first + step >= work_.rows.rows)
        carry(by_part, taken < tiles_between_carries);
    }
    add_to_own_warp(own, work_.by_warp.sums);
  }

 private:
  using Values = Spread<T, S>;
  static constexpr int size = Packed<T>::size;

  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }

  template <class Value>
  __device__ __forceinline__ Value* array_at(int offset) const {
    return reinterpret_cast<Value*>(shared_ + offset);
  }
  __device__ __forceinline__ Packed<T>* tile(int slot) const {
    return array_at<Packed<T>>(0) + slot * shape_.tile_rows * vectors_;
  }
  __device__ __forceinline__ S* derivatives() const {
    return array_at<S>(shape_.offsets.derivatives);
  }
  __device__ __forceinline__ S* factors() const { return array_at<S>(shape_.offsets.factors); }
  __device__ __forceinline__ S* sizes() const { return array_at<S>(shape_.offsets.sizes); }

  /// For each total, group, output and vector of columns. Each belongs to one thread.
  __device__ __forceinline__ Values* sums() const { return array_at<Values>(shape_.offsets.sums); }

  __device__ __forceinline__ int rows_from(Index first) const {
    return static_cast<int>(clamped<Index>(work_.rows.rows - first, 0, shape_.tile_rows));
  }

  __device__ __forceinline__ void fetch(Index first, int slot) const {
    const auto* all = reinterpret_cast<const Packed<T>*>(work_.rows.values);
    const int count = rows_from(first) * vectors_;
    for (int at = thread(); at < count; at += block_threads)
      copy_16_async(tile(slot) + at, all + first * vectors_ + at);
    commit_copies();
  }

  /// A record's labels and padding get weights of 0.
  __device__ __forceinline__ void load_weights() const {
    const int width = work_.rows.features + 1;
    const int stride = vectors_ * size;
    for (int at = thread(); work_.pass.predicts() && at < outputs_ * stride; at += block_threads)
      array_at<S>(shape_.offsets.weights)[at] =
          at % stride < width ? static_cast<S>(work_.weights[at / stride * width + at % stride])
                              : 0;
  }

  /// Sets out[row × stride] to the sum over a row's vectors, to which `add(x, j, sum)` adds each.
  template <class Add>
  __device__ __forceinline__ void sum_each_row(const Packed<T>* rows, int count, S* out, int stride,
                                               Add add) const {
    const int lanes = 1 << shape_.lane_bits;
    const int lane = thread() & (lanes - 1);
    // A warp goes on while any of its lanes has a row.
    for (int at = thread(); (at & -warp_size) >> shape_.lane_bits < count; at += block_threads) {
      const int row = at >> shape_.lane_bits;
      S sum = 0;
      for (int j = row < count ? lane : vectors_; j < vectors_; j += lanes)
        add(rows[row * vectors_ + j], j, sum);
      sum = sum_over_lanes(sum, lanes);
      if (lane == 0 && row < count) out[row * stride] = sum;
    }
  }

  __device__ __forceinline__ void predict(const Packed<T>* rows, int count) const {
    for (int k = 0; k < outputs_; ++k) {
      const Values* weights = array_at<Values>(shape_.offsets.weights) + k * vectors_;
      sum_each_row(rows, count, derivatives() + k, outputs_, [&](const Packed<T> x, int j, S& sum) {
        const Values w = weights[j];
#pragma unroll
        for (int i = 0; i < size; ++i) sum += w.values[i] * x.values[i];
      });
    }
  }

  /// A row's squared length, and then for the squares its count of non-zeros.
  __device__ __forceinline__ void measure(const Packed<T>* rows, int count) const {
    for (int counts = 0; counts <= int{!work_.pass.predicts()}; ++counts)
      sum_each_row(rows, count, sizes() + counts, 2, [&](const Packed<T> x, int j, S& sum) {
#pragma unroll
        for (int i = 0; i < size; ++i) {
          const S value = j * size + i < work_.rows.features ? x.values[i] : 0;
          sum += counts == 0 ? value * value : value != 0 ? S{1} : S{0};
        }
      });
  }

  __device__ __forceinline__ void find_terms(const Packed<T>* rows, Index first, int count,
                                             Sums& sums) const {
    const RowPass& pass = work_.pass;
#pragma unroll 1
    for (int row = thread(); row < count; row += block_threads) {
      const T* record = reinterpret_cast<const T*>(rows + row * vectors_);
      const PredictedRow<S> own{derivatives() + row * outputs_, record[work_.rows.target_column()],
                                as_result<double>(record[work_.rows.weight_column()]),
                                pass.needs_lengths() ? sizes()[2 * row] : 0,
                                pass.predicts() ? 0 : sizes()[2 * row + 1]};
      S* own_factors = factors() + row * outputs_;
      add_row(pass, work_.notes, first + row, own, own_factors, sums);
      for (int k = 0; work_.factors != nullptr && k < outputs_; ++k)
        work_.factors[(first + row) * outputs_ + k] = own_factors[k];
    }
  }

  /// Adds each row times its amount to one of the totals.
  template <bool squared>
  __device__ __forceinline__ void add_to_total(const Packed<T>* rows, int count, const S* amounts,
                                               Values* total) const {
    for (int at = thread(); at < shape_.sums_of_total; at += block_threads) {
      const int j = at % vectors_;
      const int k = at / vectors_ % outputs_;
      Values sum;
#pragma unroll 4
      for (int row = at / vectors_ / outputs_; row < count; row += shape_.groups) {
        const Packed<T> x = rows[row * vectors_ + j];
        const S amount = amounts[row * outputs_ + k];
#pragma unroll
        for (int i = 0; i < size; ++i)
          sum.values[i] += (squared ? amount * x.values[i] : amount) * x.values[i];
      }
      Values all = total[at];
#pragma unroll
      for (int i = 0; i < size; ++i) all.values[i] += sum.values[i];
      total[at] = all;
    }
  }

  /// The totals that are wanted lie in the order of ColumnTotals.
  __device__ __forceinline__ void add_rows(const Packed<T>* rows, int count) const {
    const ColumnTotals& totals = work_.totals;
    Values* next = sums();
    if (totals.gradient != nullptr) {
      add_to_total<false>(rows, count, derivatives(), next);
      next += shape_.sums_of_total;
    }
    if (totals.diagonal != nullptr)
      add_to_total<true>(rows, count, work_.pass.predicts() ? factors() : derivatives(), next);
    if (totals.intercept_column != nullptr)
      add_to_total<false>(rows, count, factors(), next + shape_.sums_of_total);
  }

  /// Moves the sums to this block's parts, which lie total by total.
  __device__ __forceinline__ void carry(double* by_part, bool is_first) const {
    for (int total = 0; total < work_.totals.count(); ++total) {
      double* own = by_part + (Index{total} * gridDim.x + blockIdx.x) * shape_.sums_of_total * size;
      for (int at = thread(); at < shape_.sums_of_total; at += block_threads) {
        Values& sum = sums()[total * shape_.sums_of_total + at];
#pragma unroll
        for (int i = 0; i < size; ++i)
          own[at * size + i] = (is_first ? 0 : own[at * size + i]) + sum.values[i];
        sum = {};
      }
    }
  }

  const OneRead<T, S, Sums>& work_;
  const OneReadShape& shape_;
  unsigned char* shared_;
  int outputs_;
  int vectors_;
};

template <class T, class S, class Sums>
__global__ void __launch_bounds__(block_threads, usual_blocks)
    one_read_kernel(OneRead<T, S, Sums> work, OneReadShape shape, double* by_part) {
  DESCEND_SHARED_MEMORY(shared);
  TilePass<T, S, Sums>(work, shape, shared).run(by_part);
}

}  // namespace

template <class T, class S, class Sums>
std::optional<OneReadShape> OneRead<T, S, Sums>::shape_on(const Gpu& gpu) const {
  const int outputs = pass.loss.outputs;
  const int vectors = rows.vectors();
  // Two blocks to a multiprocessor, each with a little that the system keeps.
  const int room = gpu.shared_bytes_per_block / 2 - 1024;
  if (Index{vectors} * outputs > room / 16) return std::nullopt;

  OneReadShape shape{vectors, std::clamp(usual_tile_bytes / (16 * vectors), 1, most_tile_rows)};
  if (shape.tile_rows > warp_size) shape.tile_rows -= shape.tile_rows % warp_size;
  shape.groups = std::max(block_threads / (outputs * vectors), 1);
  shape.sums_of_total = shape.groups * outputs * vectors;
  shape.all_sums = totals.count() * shape.sums_of_total;
  for (;; shape.tile_rows /= 2) {
    if (shape.tile_rows == 0) return std::nullopt;
    shape.offsets = offsets_for<T, S>(shape, outputs, totals.count());
    if (shape.offsets.end <= room) break;
  }
  // Eight neighbouring vectors fall in different banks. Few rows get more lanes each.
  const int lanes = std::clamp(block_threads / shape.tile_rows, 8, warp_size);
  shape.lane_bits = static_cast<int>(std::bit_width<unsigned>(std::min(lanes, vectors))) - 1;

  const auto kernel = one_read_kernel<T, S, Sums>;
  allow_shared_memory(gpu, kernel);
  shape.blocks = static_cast<int>(
      std::min<Index>({divide_up<Index>(rows.rows, shape.tile_rows),
                       resident_blocks(gpu, kernel, block_threads, shape.offsets.end),
                       by_warp.warps * warp_size / block_threads}));
  return shape;
}

template <class T, class S, class Sums>
void OneRead<T, S, Sums>::queue(const Gpu& gpu, const OneReadShape& shape, double* scratch) const {
  launch("summing over the rows", one_read_kernel<T, S, Sums>,
         {shape.blocks, block_threads, static_cast<std::size_t>(shape.offsets.end), gpu.stream},
         *this, shape, scratch);
  for (double* total : {totals.gradient, totals.diagonal, totals.intercept_column}) {
    if (total == nullptr) continue;
    add_parts(gpu, scratch, Index{shape.blocks} * shape.groups, rows.stride(),
              {pass.loss.outputs, rows.features + 1}, total);
    scratch += scratch_for(shape) / totals.count();
  }
}

template struct OneRead<float, float, SmoothedSums>;
template struct OneRead<float, double, SmoothedSums>;
template struct OneRead<double, double, SmoothedSums>;
template struct OneRead<float, float, RowSums>;
template struct OneRead<float, double, RowSums>;
template struct OneRead<double, double, RowSums>;

}  // namespace descend::gpu
