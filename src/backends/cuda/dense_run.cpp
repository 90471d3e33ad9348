#include "backends/cuda/dense_run.hpp"

#include <fmt/format.h>

#include "backends/cost_model.hpp"
#include "scan.hpp"

namespace descend::gpu {
namespace {

// cuBLAS takes a batch in slabs. That bounds the workspace, keeps sizes within 32 bits, and keeps
// sums in the data's precision short.
constexpr Index most_slab_rows = 1 << 18;
constexpr Index most_slab_values = 1 << 25;

double seconds_in(const FusedShape& shape, const cost::Work& work) {
  return cost::fused_seconds(work, shape.tile_rows, shape.blocks);
}

/// One block or a whole grid.
template <class T>
std::optional<FusedShape> faster_shape(const Gpu& gpu, const DeviceData<T>& data, const Job& job) {
  const auto block = fused_shape(gpu, data.records(), job, false);
  const auto grid = fused_shape(gpu, data.records(), job, true);
  const cost::Work work(job, data.shape(), 1);
  return block && grid && seconds_in(*grid, work) < seconds_in(*block, work) ? grid : block;
}

}  // namespace

template <class T>
DenseRun<T>::DenseRun(Context& context, const DeviceData<T>& data, const Job& job,
                      const State& state, KernelWish wish)
    : DeviceRun<T>(context, data, job, state),
      fused_shape_(faster_shape(context.gpu(), data, job)),
      kernel_(choose(wish)) {}

template <class T>
Kernel DenseRun<T>::choose(KernelWish wish) const {
  const Kernel asked = wish.kernel;
  const RowShape& rows = data_.shape();
  const bool can_scan = scan_takes(job_, rows);
  if (asked == Kernel::scan && !can_scan)
    throw KernelRefused(fmt::format(
        "--kernel scan takes only squared_error or mse, with no L1 penalty, momentum or averaging, "
        "a batch size up to {} and up to {} features. Leave --kernel out.",
        scan_most_batch_rows, scan_most_features(rows.precision)));
  if (asked == Kernel::fused && !fused_shape_)
    throw KernelRefused(fmt::format(
        "--kernel fused keeps the weights in shared memory, and {} of them do not fit in this "
        "GPU's {} KB. Use --kernel gemv.",
        job_.weight_count(), gpu().shared_bytes_per_block >> 10));
  if (asked != Kernel::automatic) return asked;

  if (!fused_shape_) return Kernel::gemv;
  if (wish.among_others && job_.batching.batch_size <= cost::largest_sharing_batch)
    return Kernel::fused;

  // One range's worth, since the scan applies its maps after each.
  const Index total_steps = job_.schedule.total_steps;
  const cost::Work range(job_, rows,
                         std::min(total_steps, cost::most_range_rows / job_.batching.batch_size));
  if (can_scan && cost::scan_seconds(range) < seconds_in(*fused_shape_, range)) return Kernel::scan;
  const cost::Work whole(job_, rows, total_steps);
  return seconds_in(*fused_shape_, whole) < cost::gemv_seconds(whole) ? Kernel::fused
                                                                      : Kernel::gemv;
}

template <class T>
void DenseRun<T>::queue(const StepRange& range) {
  const Records<T>& records = data_.records();
  const DeviceSteps run = this->prepare(range);
  if (kernel_ == Kernel::fused) {
    const FusedRun alone{run, *fused_shape_};
    run_fused(gpu(), records, {&alone, 1}, fused_run_.upload({&alone, 1}, stream()),
              scratch_.reserve(fused_exchange_size(records, job_, *fused_shape_), stream()));
  } else if (kernel_ == Kernel::scan) {
    const auto segments =
        static_cast<int>(cost::scan_segments(cost::Work(job_, data_.shape(), range.steps)));
    run_scan(gpu(), records, run, segments,
             scratch_.reserve(Index{segments} * scan_map_size(records.features), stream()));
  } else {
    queue_gemv(run);
  }
}

template <class T>
void DenseRun<T>::queue_gemv(const DeviceSteps& run) {
  const Job& job = run.range.job;
  round_weights(gpu(), state_.data(), job.weight_count(),
                rounded_weights_.reserve(job.weight_count(), stream()));
  StepFactors step{.l1_total = run.range.l1_total};
  for (StepCursor at(job.batching, run.range.first_step); at.step < run.range.end_step();
       at.next(job.batching)) {
    if (run.order == nullptr) {
      sum_gradient(run.row(at, 0), nullptr, at.size);
    } else {
      sum_gradient(0, run.order + (at.position - run.first_position), at.size);
    }
    step = job.factors(at, step.l1_total);
    apply_gradient(gpu(), job, step, held_gradient_.data(), last_gradient_.data(), state_.data(),
                   rounded_weights_.data());
  }
}

template <class T>
void DenseRun<T>::accumulate() {
  round_weights(gpu(), state_.data(), job_.weight_count(),
                rounded_weights_.reserve(job_.weight_count(), stream()));
  sum_gradient(0, nullptr, data_.records().rows);
  add_gradient(gpu(), last_gradient_.data(), job_.weight_count(), held_gradient_.data());
}

/// Leaves the last slab's gradient in last_gradient_, and adds the others to held_gradient_.
template <class T>
void DenseRun<T>::sum_gradient(Index first_row, const Index* order, Index rows) {
  const Records<T>& records = data_.records();
  const int outputs = job_.loss.outputs;
  const Index slab_rows = std::clamp<Index>(most_slab_values / std::max(records.stride(), outputs),
                                            1, std::min(rows, most_slab_rows));
  T* derivatives = derivatives_.reserve(slab_rows * outputs, stream());
  T* gradient = last_gradient_.reserve(job_.weight_count(), stream());
  for (Index done = 0; done < rows; done += slab_rows) {
    if (done > 0) add_gradient(gpu(), gradient, job_.weight_count(), held_gradient_.data());
    Records<T> slab =
        records.slice(order == nullptr ? first_row + done : 0, std::min(slab_rows, rows - done));
    if (order != nullptr) {
      slab.values = scratch_.reserve(slab_rows * records.stride(), stream());
      gather(gpu(), records, order + done, slab);
    }
    context_.blas().predict(slab, rounded_weights_.data(), outputs, derivatives);
    differentiate(gpu(), slab, job_.loss, derivatives);
    context_.blas().gradient(slab, derivatives, outputs, gradient);
  }
}

template class DenseRun<float>;
template class DenseRun<double>;

}  // namespace descend::gpu
