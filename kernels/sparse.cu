// One launch takes a whole range of steps on CSR rows, a warp to a row.
//
// Rows of a batch share columns, so their gradients meet in atomic additions. These are in fixed
// point, scaled to the step's largest term: integer sums do not depend on their order, so a run
// gives the same bits every time. Several runs may take a block each of one launch.

#include "sparse.hpp"

#include <bit>

#include "launch.cuh"

namespace descend::gpu {
namespace {

constexpr int most_sparse_threads = 512;

/// The threads of one run: a whole cooperative grid, or a block.
struct RunThreads {
  bool whole_grid;

  __device__ __forceinline__ Index own() const {
    return whole_grid ? thread_in_grid() : Index{threadIdx.x};
  }
  __device__ __forceinline__ Index count() const {
    return whole_grid ? threads_in_grid() : Index{blockDim.x};
  }
  __device__ __forceinline__ void wait_for_all() const {
    if (whole_grid) {
      grid_barrier();
    } else {
      __syncthreads();
    }
  }
};

template <class T>
class SparseStep {
 public:
  __device__ __forceinline__ SparseStep(const SparseRows<T>& rows, const DeviceSteps& run,
                                        const SparseWorkspace& workspace, RunThreads threads,
                                        const StepCursor& at)
      : rows_(rows),
        run_(run),
        job_(run.range.job),
        workspace_(workspace),
        threads_(threads),
        at_(at),
        taken_(static_cast<int>(at.step - run.range.first_step)) {}

  __device__ __forceinline__ void differentiate() const {
    unsigned long long largest = 0;
    for_each_row([&](Index row, double* derivatives) {
      for (int k = 0; k < job_.loss.outputs; ++k) {
        double sum = 0;
        rows_.for_each_value(row, lane_in_warp(),
                             [&](int column, double value) { sum += weight(k, column) * value; });
        sum = sum_over_lanes(sum);
        if (lane_in_warp() == k % warp_size) derivatives[k] = sum;
      }
      to_derivatives(job_.loss, derivatives, rows_.labels, row, all_lanes());
      // The bits of sizes order as the sizes do, with NaN above all.
      for (int k = lane_in_warp(); k < job_.loss.outputs; k += warp_size)
        largest = std::max(largest, std::bit_cast<unsigned long long>(std::abs(derivatives[k])));
    });
    if (job_.loss.outputs > 1) largest = all_lanes().largest(largest);
    if (lane_in_warp() == 0 && largest != 0) atomicMax(workspace_.largest + taken_ % 2, largest);
  }

  __device__ __forceinline__ void scatter() const {
    if (threads_.own() == 0) workspace_.largest[(taken_ + 1) % 2] = 0;
    const double unit = fixed_point_unit();
    if (!std::isfinite(unit)) return;  // Zero times this unit is NaN, so the weights still show it.
    const double per_unit = 1 / unit;
    for_each_row([&](Index row, const double* derivatives) {
      rows_.for_each_value(row, lane_in_warp(), [&](int column, double value) {
        for (int k = 0; k < job_.loss.outputs; ++k) {
          const long long term = std::llrint(derivatives[k] * value * per_unit);
          if (term != 0)
            atomicAdd(workspace_.gradient + index(k, column),
                      static_cast<unsigned long long>(term));
        }
      });
    });
  }

  __device__ __forceinline__ void update(const StepFactors& step) const {
    const double unit = fixed_point_unit();
    if (workspace_.penalties == nullptr) {
      for (Index column = threads_.own(); column <= rows_.features; column += threads_.count())
        update_column(step, unit, static_cast<int>(column), taken_);
      return;
    }
    for_each_row([&](Index row, const double*) {
      rows_.for_each_value(row, lane_in_warp(), [&](int column, double) {
        // Whichever row reaches a column first updates it.
        const int updated_at = atomicExch(workspace_.updated_at + column, taken_ + 1);
        if (updated_at <= taken_) update_column(step, unit, column, updated_at);
      });
    });
  }

  /// After the last step: brings every weight up to date, and leaves the workspace zeroed.
  __device__ __forceinline__ void settle() const {
    if (threads_.own() == 0) workspace_.largest[(taken_ + 1) % 2] = 0;
    if (workspace_.penalties == nullptr) return;
    for (Index column = threads_.own(); column <= rows_.features; column += threads_.count()) {
      for (int k = 0; k < job_.loss.outputs && column < rows_.features; ++k)
        catch_up(job_.rule, arrays(), index(k, column), workspace_.penalties,
                 workspace_.updated_at[column], taken_);
      workspace_.updated_at[column] = 0;
    }
  }

 private:
  __device__ __forceinline__ Index index(int k, Index column) const {
    return k * (job_.features + 1) + column;
  }
  __device__ __forceinline__ WeightArrays arrays() const {
    return arrays_in(run_.state, job_.rule, job_.weight_count());
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_row(Visit visit) const {
    for (Index offset = threads_.own() / warp_size; offset < at_.size;
         offset += threads_.count() / warp_size)
      visit(run_.row(at_, offset), workspace_.derivatives + offset * job_.loss.outputs);
  }

  /// Other warps read the same weight, so the steps that it has missed are not stored here.
  __device__ __forceinline__ double weight(int k, int column) const {
    const Index at = index(k, column);
    if (workspace_.penalties == nullptr) return run_.state[at];
    return caught_up(job_.rule, arrays(), at, workspace_.penalties, workspace_.updated_at[column],
                     taken_)
        .weight;
  }

  __device__ __forceinline__ double fixed_point_unit() const {
    const double largest = std::bit_cast<double>(workspace_.largest[taken_ % 2]);
    return gpu::fixed_point_unit(largest * rows_.largest_value, at_.size);
  }

  __device__ __forceinline__ void update_column(const StepFactors& step, double unit, int column,
                                                int updated_at) const {
    for (int k = 0; k < job_.loss.outputs; ++k) {
      const Index at = index(k, column);
      const double sum =
          as_result(static_cast<double>(static_cast<long long>(workspace_.gradient[at])) * unit);
      workspace_.gradient[at] = 0;
      if (workspace_.hold != nullptr) {
        workspace_.hold[at] += sum;
        continue;
      }
      if (updated_at < taken_)
        catch_up(job_.rule, arrays(), at, workspace_.penalties, updated_at, taken_);
      update_weight(job_.rule, step, arrays(), at, sum, column == rows_.features);
    }
  }

  const SparseRows<T>& rows_;
  const DeviceSteps& run_;
  const Job& job_;
  const SparseWorkspace& workspace_;
  const RunThreads threads_;
  const StepCursor& at_;
  const int taken_;  // Steps of the range before this one.
};

struct SparseDescription {
  DeviceSteps steps;
  SparseWorkspace workspace;
};

template <class T>
__global__ void __launch_bounds__(most_sparse_threads, 1)
    sparse_kernel(SparseRows<T> rows, const BlockRun* runs, const SparseWorkspace* workspaces,
                  RunThreads threads) {
  DESCEND_SHARED_MEMORY(shared);
  auto* own = reinterpret_cast<SparseDescription*>(shared);
  const unsigned number = threads.whole_grid ? 0 : blockIdx.x;
  if (threadIdx.x == 0) *own = {runs[number].steps, workspaces[number]};
  __syncthreads();
  const DeviceSteps& run = own->steps;
  const Batching& batching = run.range.job.batching;
  StepCursor at(batching, run.range.first_step);
  for (; at.step < run.range.end_step(); at.next(batching)) {
    const SparseStep<T> step(rows, run, own->workspace, threads, at);
    const TabledStep tabled = run.look_up(at);
    step.differentiate();
    threads.wait_for_all();
    step.scatter();
    threads.wait_for_all();
    step.update(run.factors(at, tabled));
    threads.wait_for_all();
  }
  SparseStep<T>(rows, run, own->workspace, threads, at).settle();
}

/// The threads that a run has use for.
Index threads_wanted(const StepRange& range) {
  // Each thread gets this much to do before a grid, with its dearer barriers, is worth it.
  constexpr Index rows_per_warp = 2;
  constexpr Index weights_per_thread = 16;
  const Job& job = range.job;
  const Index for_rows = divide_up(job.batching.batch_size, rows_per_warp) * warp_size;
  // A lazy range visits every weight only once, at its end.
  const Index for_weights =
      job.weight_count() / (weights_per_thread * (job.lazy ? range.steps : 1));
  return round_up<Index>(std::max(for_rows, for_weights), warp_size);
}

}  // namespace

template <class T>
void run_sparse(const Gpu& gpu, const SparseRows<T>& rows, std::span<const BlockRun> runs,
                const BlockRun* on_device, const SparseWorkspace* workspaces) {
  Index wanted = 0;
  for (const BlockRun& run : runs) wanted = std::max(wanted, threads_wanted(run.steps.range));
  const int threads = static_cast<int>(std::min<Index>(wanted, most_sparse_threads));
  LaunchShape shape{static_cast<int>(runs.size()), threads, sizeof(SparseDescription), gpu.stream};
  if (runs.size() == 1 && gpu.cooperative) {
    const int resident = resident_blocks(gpu, sparse_kernel<T>, threads, shape.shared_bytes);
    shape.blocks = static_cast<int>(std::clamp<Index>(resident, 1, wanted / threads));
    shape.cooperative = shape.blocks > 1;
  }
  launch("launching the sparse kernel", sparse_kernel<T>, shape, rows, on_device, workspaces,
         RunThreads{shape.cooperative});
}

template void run_sparse(const Gpu&, const SparseRows<float>&, std::span<const BlockRun>,
                         const BlockRun*, const SparseWorkspace*);
template void run_sparse(const Gpu&, const SparseRows<double>&, std::span<const BlockRun>,
                         const BlockRun*, const SparseWorkspace*);

}  // namespace descend::gpu
