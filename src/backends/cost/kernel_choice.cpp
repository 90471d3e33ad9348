#include "backends/cost/kernel_choice.hpp"

#include <optional>

#include "backends/cost/gpu_costs.hpp"
#include "base/refusal.hpp"
#include "descend/names.hpp"

namespace descend::cost {
namespace {

/// A display's watchdog ends a launch after some seconds. This leaves room for a slow card whose
/// speed has not been measured.
constexpr double longest_launch_seconds = 0.05;
/// Of making the tables and launching.
constexpr double launch_seconds = 15e-6;
/// A sweep stops its runs about so often to read their loss.
constexpr Index sweep_pauses = 64;

Index steps_in_a_launch(double step_seconds) {
  return static_cast<Index>(
      std::clamp<double>(longest_launch_seconds / step_seconds, 1, most_range_rows));
}

void keep_faster(std::optional<KernelChoice>& best, const std::optional<KernelChoice>& other) {
  if (other && (!best || other->step_seconds < best->step_seconds)) best = other;
}

/// The best that each kernel can do for some runs, by the estimates alone.
class Candidates {
 public:
  Candidates(const Speeds& gpu, const Workload& work, Index runs)
      : gpu_(gpu),
        work_(work),
        runs_(runs),
        together_(std::clamp<Index>(most_shared_cells / most_cells_per_step(work.job), 1, runs)) {}

  /// None if the kernel cannot take the job.
  std::optional<KernelChoice> of(Kernel kernel) const {
    if (work_.rows.sparse != (kernel == Kernel::automatic)) return std::nullopt;
    if (work_.job.loss.several_targets && !work_.rows.sparse && kernel != Kernel::gemv)
      return std::nullopt;
    switch (kernel) {
      case Kernel::automatic:
        return sparse();
      case Kernel::gemv: {
        KernelChoice choice = alone(kernel, gemv_step_seconds(gpu_, work_));
        choice.launch_steps = most_range_rows;  // Each of its steps has launches of its own.
        return choice;
      }
      case Kernel::scan:
        return scan();
      case Kernel::fused:
      case Kernel::warp:
        break;
    }
    return with_precision(work_.rows.precision, [&]<class T>(T) {
      const gpu::BlockShapes<T> shapes(gpu_.card, work_.job);
      return kernel == Kernel::warp ? in_blocks(kernel, shapes.warp()) : fused(shapes);
    });
  }

 private:
  Index range_steps() const {
    const Index whole = work_.job.schedule.total_steps / (runs_ > 1 ? sweep_pauses : 1);
    return std::max<Index>(std::min(whole, most_range_rows / work_.job.batching.batch_size), 1);
  }

  /// The runs take turns.
  KernelChoice alone(Kernel kernel, double seconds) const {
    const double launching = launch_seconds / static_cast<double>(range_steps());
    return {kernel, {}, runs_, false, steps_in_a_launch(seconds), seconds + launching};
  }

  KernelChoice sharing(Kernel kernel, double seconds_for_all) const {
    KernelChoice choice = alone(kernel, seconds_for_all);
    choice.shares_launch = runs_ > 1;
    choice.step_seconds /= static_cast<double>(together_);
    return choice;
  }

  std::optional<KernelChoice> in_blocks(Kernel kernel,
                                        const std::optional<gpu::BlockShape>& shape) const {
    if (!shape) return std::nullopt;
    const bool one_block = shape->blocks == 1;
    const double seconds = block_step_seconds(gpu_, work_, *shape, one_block ? together_ : 1);
    KernelChoice choice = one_block ? sharing(kernel, seconds) : alone(kernel, seconds);
    choice.shape = *shape;
    return choice;
  }

  template <class T>
  std::optional<KernelChoice> fused(const gpu::BlockShapes<T>& shapes) const {
    const int most = gpu_.card.cooperative ? gpu_.card.multiprocessors : 1;
    std::optional<KernelChoice> best;
    for (int blocks = 1; blocks <= work_.job.batching.batch_size;
         blocks = std::min(2 * blocks, most)) {
      for (const bool shares : {false, true}) {
        if (shares && blocks == 1) continue;
        keep_faster(best, in_blocks(Kernel::fused, shapes.one_output(blocks, shares)));
        keep_faster(best, in_blocks(Kernel::fused, shapes.tiles(blocks, shares)));
      }
      if (blocks == most) break;
    }
    return best;
  }

  std::optional<KernelChoice> scan() const {
    if (!gpu::scan_takes(work_.job, work_.rows) ||
        gpu::scan_steps_per_tile(work_.job, work_.rows.precision, gpu_.card) == 0)
      return std::nullopt;
    KernelChoice choice = alone(Kernel::scan, scan_step_seconds(gpu_, work_, range_steps()));
    const Index longest = most_range_rows / work_.job.batching.batch_size;
    choice.launch_steps = steps_in_a_launch(scan_step_seconds(gpu_, work_, longest));
    return choice;
  }

  std::optional<KernelChoice> sparse() const {
    std::optional best = alone(Kernel::automatic, sparse_step_seconds(gpu_, work_, 1));
    if (together_ > 1)
      keep_faster(best, sharing(Kernel::automatic, sparse_step_seconds(gpu_, work_, together_)));
    return best;
  }

  const Speeds& gpu_;
  const Workload& work_;
  Index runs_;
  Index together_;  ///< So many of them fit in one launch.
};

[[noreturn]] void refuse_kernel(Kernel kernel, const Speeds& gpu, const Workload& work) {
  const int kilobytes = gpu.card.shared_bytes_per_block >> 10;
  if (work.rows.sparse)
    throw KernelRefused(say(
        "--kernel={} takes dense rows, and these are sparse. Leave --kernel out.", name(kernel)));
  if (work.job.loss.several_targets)
    throw KernelRefused(say("--kernel={} takes one target. Use --kernel=gemv.", name(kernel)));
  if (kernel == Kernel::fused)
    throw KernelRefused(
        say("--kernel=fused keeps the weights in shared memory, and {} of them do not fit in this "
            "GPU's {} KB. Use --kernel=gemv.",
            work.job.weight_count(), kilobytes));
  if (kernel == Kernel::scan && !gpu::scan_takes(work.job, work.rows))
    throw KernelRefused(
        say("--kernel=scan takes only squared_error or mse, by SGD with no L1 penalty, momentum or "
            "averaging, a batch size up to {} and up to {} features. Leave --kernel out.",
            gpu::scan_most_batch_rows, gpu::scan_most_features(work.rows.precision)));
  if (kernel == Kernel::warp && !gpu::warp_takes(work.job))
    throw KernelRefused(say(
        "--kernel=warp takes only a numeric target or two classes, a batch size up to {} and up to "
        "{} features. Leave --kernel out.",
        gpu::warp_most_batch_rows, gpu::warp_most_features));
  throw KernelRefused(
      say("--kernel={} needs more shared memory for this job than this GPU's {} KB. Leave "
          "--kernel out.",
          name(kernel), kilobytes));
}

}  // namespace

KernelChoice choose_kernel(const Speeds& gpu, const Job& job, const RowShape& rows,
                           KernelWish wish) {
  const Workload work{job, rows};
  std::optional<KernelChoice> best;
  for (const Kernel kernel :
       {Kernel::automatic, Kernel::warp, Kernel::fused, Kernel::scan, Kernel::gemv}) {
    if (wish.kernel != Kernel::automatic && kernel != wish.kernel) continue;
    std::optional<KernelChoice> choice = Candidates(gpu, work, wish.runs).of(kernel);
    if (!choice) continue;
    const double correction =
        gpu.correction(rows.sparse ? "sparse" : name(kernel), work, [&](const Workload& timed) {
          const auto estimate = Candidates(gpu, timed, 1).of(kernel);
          return estimate ? estimate->step_seconds : 0;
        });
    choice->step_seconds *= correction;
    // Where the others' launches end changes their rounding, which a benchmark should not do.
    if (kernel == Kernel::warp || kernel == Kernel::fused)
      choice->launch_steps = steps_in_a_launch(correction * longest_launch_seconds /
                                               static_cast<double>(choice->launch_steps));
    if (kernel == Kernel::gemv)
      choice->step_seconds += cublas_start_seconds / static_cast<double>(wish.runs) /
                              static_cast<double>(std::max<Index>(job.schedule.total_steps, 1));
    keep_faster(best, choice);
  }
  if (!best) refuse_kernel(wish.kernel, gpu, work);
  return *best;
}

}  // namespace descend::cost
