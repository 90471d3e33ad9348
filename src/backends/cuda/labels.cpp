#include "backends/cuda/labels.hpp"

#include <array>

#include "backends/cuda/raw_chunks.hpp"
#include "base/parallel.hpp"

namespace descend::gpu {
namespace {

/// Numbers that outlive the context that made them. Any thread may read or free them.
class KeptValues {
 public:
  KeptValues(int device, DeviceArray<double> values)
      : device_(device), values_(std::move(values)) {}
  KeptValues(const KeptValues&) = delete;
  KeptValues& operator=(const KeptValues&) = delete;

  ~KeptValues() {
    try {
      const CurrentDevice current(device_);
      values_ = {};
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the card has failed already.
    }
  }

  const double* data() const { return values_.data(); }

  void read(Index first, std::span<double> out) const {
    const CurrentDevice current(device_);
    values_.download(out, nullptr, first);
  }

 private:
  int device_;
  DeviceArray<double> values_;
};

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

LabelSender::LabelSender(Context& context, const RowSource& source)
    : context_(context), source_(source), layout_{source.shape().has_sample_weights} {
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
  constexpr Index block_rows = 8192;
  context_.send(to, count, layout_.width(), context_.stream(), [&](Index done, Index rows, T* out) {
    parallel_for(divide_up(rows, block_rows), context_.host_threads(), [&](Index block, int) {
      const Index start = block * block_rows;
      const Index size = std::min(block_rows, rows - start);
      LabelBlock labels;
      source_.read_labels(first + done + start, size, labels);
      labels.targets.resize(size);
      for (Index row = 0; row < size; ++row) {
        T* own = out + (start + row) * layout_.width();
        own[0] = static_cast<T>(labels.targets[row]);
        if (layout_.weighted) own[1] = static_cast<T>(labels.sample_weights[row]);
      }
    });
  });
}

template void LabelSender::send(Index, Index, float*) const;
template void LabelSender::send(Index, Index, double*) const;

}  // namespace descend::gpu
