#include "backends/cuda/labels.hpp"

#include <array>

#include "backends/cuda/kept_values.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "base/parallel.hpp"
#include "data/blocks.hpp"

namespace descend::gpu {
namespace {

/// The shift should be one of the values.
Moments moments_of(Context& context, const double* values, Index count, const double* shift) {
  const Index parts = std::clamp<Index>(count / 16, 1, 1 << 16);
  DeviceArray<double> room;
  double* totals = room.zeroed(3 * (1 + parts), context.stream());
  sum_columns(context.gpu(), {values, CudaArray::Type::f64, count, 1, 1}, shift, nullptr, parts,
              totals + 3);
  add_parts(context.gpu(), totals + 3, parts, 3, {1, 3}, totals);
  std::array<double, 2> sums{};
  room.download(sums, context.stream());
  return Moments::from_sums(static_cast<double>(count), download(shift, context.stream()), sums[0],
                            sums[1]);
}

}  // namespace

GpuTargets copy_targets(const CudaArray& array) {
  Context context(array.device, 1);
  const Gpu& gpu = context.gpu();
  const cudaStream_t stream = context.stream();
  const Index count = array.rows;
  DeviceArray<double> values;
  copy_cells(gpu, matrix_of(array), {}, values.reserve(count, stream), 1);

  DeviceArray<double> room;
  DeviceBuffer scratch;
  double* sorted = room.reserve(3 * count + 1, stream);
  double* marks = sorted + count;
  auto* found = reinterpret_cast<Index*>(marks + count);
  sort_values(gpu, values.data(), count, sorted, scratch.as_scratch(stream));
  mark_ends_of_runs(gpu, sorted, count, marks);
  list_nonzeros(gpu, marks, count, found + 1, found, scratch.as_scratch(stream));
  std::vector<Index> ends(std::min(download(found, stream), GpuTargets::most_counted + 1));
  download<Index>(found + 1, ends, stream);

  GpuTargets targets{
      .moments = moments_of(context, values.data(), count, sorted + count / 2),
      .least = download(sorted, stream),
      .most = download(sorted + count - 1, stream),
      .distinct = download_rows(context, {sorted, CudaArray::Type::f64, 0, 1, 1}, ends)};
  for (Index before = -1; const Index end : ends)
    targets.rows.push_back(static_cast<double>(end - std::exchange(before, end)));
  for (const double value : targets.distinct) targets.targets.push_back(value + 0.0);  // No -0.
  const auto kept = std::make_shared<KeptValues>(array.device, std::move(values));
  targets.values = {kept, kept->data()};
  targets.read = [kept](Index first, std::span<double> out) { kept->read(first, out); };
  return targets;
}

std::vector<TargetSummary> summarise_columns(const CudaArray& array, double positive) {
  constexpr Index threads_for_multiprocessor = 256;
  Context context(array.device, 1);
  const Index threads = threads_for_multiprocessor * context.gpu().multiprocessors;
  const Index parts = std::min(divide_up(threads, array.columns), array.rows);
  std::vector<SummarySums> by_part(parts * array.columns);
  DeviceArray<SummarySums> room;
  sum_up_targets(context.gpu(), matrix_of(array), positive, parts,
                 room.reserve(std::ssize(by_part), context.stream()));
  room.download(by_part, context.stream());
  std::vector<TargetSummary> summaries(array.columns);
  for (Index at = 0; at < std::ssize(by_part); ++at)
    summaries[at % array.columns].merge(by_part[at].summary());
  return summaries;
}

LabelSender::LabelSender(Context& context, const RowSource& source)
    : context_(context), source_(source), layout_(source.shape().labels()) {
  if (const GpuTargetMatrix* several = source.gpu_target_matrix())
    context.upload(codes_, several->codes);
  const GpuTargets* on_gpu = source.gpu_targets();
  if (on_gpu == nullptr) return;
  table_ = {.offset = on_gpu->offset, .spread = on_gpu->spread};
  if (!on_gpu->are_counted()) return;
  table_ = {std::ssize(on_gpu->distinct), context.upload(distinct_, on_gpu->distinct),
            context.upload(targets_, on_gpu->targets), context.upload(weights_, on_gpu->weights)};
}

template <class T>
void LabelSender::send(Index first, Index count, T* to) const {
  if (const GpuTargets* on_gpu = source_.gpu_targets())
    return look_up_labels(context_.gpu(), on_gpu->values.get() + first, count, table_, to);
  if (codes_.data() != nullptr)
    return code_targets(context_.gpu(),
                        matrix_of(source_.gpu_target_matrix()->values).slice(first, count),
                        codes_.data(), layout_, to);
  const Index block_rows = rows_in_cache(layout_.width());
  context_.send(to, count, layout_.width(), context_.stream(), [&](Index done, Index rows, T* out) {
    parallel_for(divide_up(rows, block_rows), context_.host_threads(), [&](Index block, int) {
      const Index start = block * block_rows;
      const Index size = std::min(block_rows, rows - start);
      LabelBlock labels;
      source_.read_labels(first + done + start, size, labels);
      labels.targets.resize(size * layout_.targets);
      labels.pack(layout_, size, out + start * layout_.width());
    });
  });
}

template void LabelSender::send(Index, Index, float*) const;
template void LabelSender::send(Index, Index, double*) const;

}  // namespace descend::gpu
