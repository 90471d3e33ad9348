#include "train/feed.hpp"

#include "descend/errors.hpp"

namespace descend {
namespace {

/// A CPU trains on a chunk while it is still in cache. A GPU needs more to hide its launches.
constexpr Index cpu_chunk_bytes = 1 << 20;
constexpr Index gpu_chunk_bytes = 32 << 20;

}  // namespace

Feed::Feed(const Problem& problem, Backend& backend, const Job& job, const Choices& choices)
    : problem_(problem), backend_(backend), choices_(choices), chunk_(problem.rows().layout()) {
  const ScaledRows& rows = problem.rows();
  if (rows.on_device() != nullptr) {
    backend.adopt(*rows.on_device());
    return;
  }
  const bool streams = choices.block_rows > 0;
  const Index capacity = backend.capacity(streams ? problem.probe().view() : rows.view(), job);
  if (!streams && rows.rows() <= capacity) {
    backend.load(rows.view());
    return;
  }
  // Two chunks are on the device at once, and sparse ones differ in size.
  if (capacity < 4)
    throw DeviceError("the GPU is out of memory: it has no room for the weights and a few rows");
  const bool on_gpu = backend.device().starts_with("cuda");
  chunk_rows_ = std::clamp<Index>(
      (on_gpu ? gpu_chunk_bytes : cpu_chunk_bytes) / rows.bytes_per_row(), 1, capacity / 4);
  if (streams)
    chunk_rows_ =
        std::min(chunk_rows_, choices.block_rows * divide_up<Index>(choices.buffer_blocks, 4));
  backend.load(problem.probe().view());  // A run needs to know what its rows are like.
}

void Feed::advance(Run& run, const StepRange& range) {
  if (resident()) return run.advance(range);
  const Index chunk_steps = chunk_rows_ / range.job.batching.batch_size;
  StepRange part = range;
  part.steps = 0;
  while (part.end_step() < range.end_step()) {
    part = part.followed_until(
        std::min(range.end_step(), part.end_step() + std::max<Index>(chunk_steps, 1)));
    if (chunk_steps == 0) {
      take_large_step(run, part);
      continue;
    }
    for_each_chunk(part, [&](const Rows& rows) { backend_.load(rows); });
    StepRange staged = part;
    staged.staged = true;
    run.advance(staged);
  }
}

void Feed::take_large_step(Run& run, const StepRange& step) {
  for_each_chunk(step, [&](const Rows& rows) {
    backend_.load(rows);
    run.accumulate();
  });
  run.apply(step.job.factors(StepCursor(step.job.batching, step.first_step), step.l1_total));
}

Rows Feed::gather(const StepRange& range, Index position, Index count) {
  chunk_.clear();
  if (choices_.block_rows == 0) {
    append_visits(range, position, count, problem_.rows(), chunk_);
  } else {
    // Runs that take turns on one feed each have their own order.
    if (!stream_ || !stream_->follows(range.job))
      stream_.emplace(problem_.rows(), range.job, choices_);
    stream_->append(position, count, chunk_);
  }
  return chunk_.view();
}

Totals Feed::evaluate(std::span<const double> weights) const {
  return resident() ? backend_.evaluate(problem_.units().targets.loss, weights)
                    : problem_.evaluate(problem_.rows(), weights);
}

}  // namespace descend
