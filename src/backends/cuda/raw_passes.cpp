#include "backends/cuda/raw_passes.hpp"

#include <bit>
#include <cmath>

#include "backends/cost/kernel_choice.hpp"
#include "backends/cuda/chunk_scaler.hpp"
#include "backends/cuda/dense_products.hpp"
#include "backends/cuda/device_data.hpp"
#include "backends/cuda/kept_values.hpp"
#include "backends/cuda/labels.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "data/blocks.hpp"
#include "row_scans.hpp"
#include "sparse_passes.hpp"

namespace descend::gpu {
namespace {

/// A chunk's sample weights. Empty if the source has none.
std::vector<double> sample_weights_of(const RowSource& source, Index first, Index count) {
  LabelBlock labels;
  if (source.shape().has_sample_weights) source.read_labels(first, count, labels);
  return std::move(labels.sample_weights);
}

/// Calls `take(first_row, rows, their decisions on the device)` for each chunk.
void decide_by_chunk(Context& context, const RowSource& source, std::span<const double> weights,
                     int outputs, const std::function<void(Index, Index, const double*)>& take) {
  const RowSource::Shape shape = source.shape();
  const cudaStream_t stream = context.stream();
  const Layout layout{outputs, shape.features + 1};
  const Index chunk_rows =
      rows_at_a_time(context, std::max<Index>(shape.values_per_row(), outputs));
  DeviceArray<double> sent;
  DeviceArray<double> spare;
  DeviceArray<double> of_chunk;
  context.upload(sent, weights);
  of_chunk.reserve(std::min(chunk_rows, shape.rows) * outputs, stream);
  if (shape.sparse) {
    const double* by_column = weights_by_column(context, sent.data(), layout, spare);
    DeviceData<double> data(context);
    RowBlock block;
    for (Index first = 0; first < shape.rows; first += chunk_rows) {
      source.read(first, std::min(chunk_rows, shape.rows - first), block);
      data.load({block.view()});
      predict_rows(context.gpu(), data.sparse_rows(), by_column, outputs, of_chunk.data());
      take(first, block.rows, of_chunk.data());
    }
    return;
  }
  const bool by_products = outputs >= cost::least_product_outputs;
  const int stride = DenseProducts::stride<double>(outputs);
  DenseProducts products(context);
  if (by_products) products.set_weights<double>(sent.data(), layout, false);
  for_each_chunk(context, source, chunk_rows, [&](Index first, const StridedMatrix& chunk) {
    if (by_products) {
      products.predict(products.copy_of<double>(chunk), spare.reserve(chunk.rows * stride, stream));
      copy_cells(context.gpu(), {spare.data(), CudaArray::Type::f64, chunk.rows, outputs, stride},
                 {}, of_chunk.data(), outputs);
    } else {
      predict_rows(context.gpu(), chunk, sent.data(), outputs, of_chunk.data());
    }
    take(first, chunk.rows, of_chunk.data());
  });
}

}  // namespace

void add_column_stats(Context& context, const RowSource& source, ColumnStats& stats) {
  const RowSource::Shape shape = source.shape();
  const std::vector<double> shifts = column_shifts(source);
  DeviceArray<double> device_shifts;
  DeviceArray<double> device_weights;
  context.upload(device_shifts, shifts);
  const Index chunk_rows = std::min(rows_to_read(context, source), shape.rows);
  const Index d = shape.features;
  // Enough to fill a large GPU. It is the same on any, and so is the rounding.
  const Index parts = std::clamp<Index>(std::min(chunk_rows / 64, (1 << 18) / d), 1, 4096);
  DeviceArray<double> by_part;
  by_part.zeroed(parts * 3 * d, context.stream());
  Index counted = shape.rows;
  for_each_chunk(context, source, chunk_rows, [&](Index first, const StridedMatrix& chunk) {
    const std::vector<double> weights = sample_weights_of(source, first, chunk.rows);
    counted -= std::count(weights.begin(), weights.end(), 0.0);
    sum_columns(context.gpu(), chunk, device_shifts.data(), context.upload(device_weights, weights),
                parts, by_part.data());
  });
  DeviceArray<double> on_device;
  add_parts(context.gpu(), by_part.data(), parts, 3 * d, {1, 3 * d},
            on_device.zeroed(3 * d, context.stream()));
  std::vector<double> totals(3 * d);
  on_device.download(totals, context.stream());
  const auto at = totals.begin();
  stats.add({counted, {at, at + d}, {at + d, at + 2 * d}, {at + 2 * d, totals.end()}}, shifts);
}

Products products(Context& context, const RowSource& source, const Scaling& scaling) {
  const Index width = scaling.whitened_width();
  ChunkScaler scaler(context, scaling);
  DeviceArray<double> roots;
  DeviceArray<double> sums;
  DeviceArray<unsigned long long> largest;
  sums.zeroed(width * width, context.stream());
  largest.zeroed(1, context.stream());
  const auto add_chunk = [&](Index first, const StridedMatrix& chunk) {
    std::vector<double> factors = sample_weights_of(source, first, chunk.rows);
    for (double& factor : factors) factor = std::sqrt(factor);
    const StridedMatrix z = scaler.whitened(chunk, context.upload(roots, factors));
    context.blas().add_outer_products(static_cast<const double*>(z.values), z.rows, width,
                                      sums.data());
    find_largest_row(context.gpu(), z, largest.data());
  };
  for_each_chunk(context, source, rows_at_a_time(context, std::max(source.shape().features, width)),
                 add_chunk);

  Products result{{width, width}};
  sums.download(result.sums.values, context.stream());
  unsigned long long bits = 0;
  largest.download({&bits, 1}, context.stream());
  result.largest_row = std::bit_cast<double>(bits);
  return result;
}

std::uint64_t hash(Context& context, const RowSource& source) {
  DeviceArray<unsigned long long> sum;
  sum.zeroed(1, context.stream());
  for_each_chunk(context, source, rows_to_read(context, source),
                 [&](Index first, const StridedMatrix& chunk) {
                   hash_cells(context.gpu(), chunk, first, sum.data());
                 });
  unsigned long long result = 0;
  sum.download({&result, 1}, context.stream());
  return result;
}

void scan(Context& context, const RowSource& source, const EndsScan& scan) {
  const Index columns = std::ssize(scan.columns);
  DeviceArray<Ends> ends;
  DeviceArray<Ends> room;
  DeviceArray<double> weights;
  context.upload(ends, scan.columns);
  for_each_chunk(
      context, source, rows_to_read(context, source), [&](Index first, const StridedMatrix& chunk) {
        add_ends(context.gpu(), chunk,
                 context.upload(weights, sample_weights_of(source, first, chunk.rows)), ends.data(),
                 columns, room.reserve(room_for_ends(chunk.rows, columns), context.stream()));
      });
  ends.download(scan.columns, context.stream());
}

void scan(Context& context, const RowSource& source, const SieveScan& scan) {
  const cudaStream_t stream = context.stream();
  const auto features = static_cast<std::size_t>(source.shape().features);
  DeviceArray<double> centres;
  DeviceArray<double> weights;
  Sieve sieve = scan.sieve;
  sieve.centres = context.upload(centres, {sieve.centres, features});
  sieve.weights = context.upload(weights, {sieve.weights, features});
  DeviceArray<double> by_row;
  DeviceArray<Index> list;
  DeviceBuffer scratch;
  for_each_chunk(
      context, source, rows_to_read(context, source), [&](Index first, const StridedMatrix& chunk) {
        double* measures = by_row.reserve(2 * chunk.rows, stream);
        double* marks = measures + chunk.rows;
        Index* found = list.reserve(1 + chunk.rows, stream);
        sift_rows(context.gpu(), chunk, sieve, measures, marks);
        list_nonzeros(context.gpu(), marks, chunk.rows, found + 1, found,
                      scratch.as_scratch(stream));
        std::vector<Index> rows(download(found, stream));
        if (rows.empty()) return;
        // The marks have served, and make way for the measures of those that passed.
        copy_cells(context.gpu(),
                   {measures, CudaArray::Type::f64, std::ssize(rows), 1, 1, 1, 0, found + 1}, {},
                   marks, 1);
        std::vector<double> passed(rows.size());
        download<Index>(found + 1, rows, stream);
        download<double>(marks, passed, stream);
        for (std::size_t at = 0; at < rows.size(); ++at)
          scan.passed.push_back({first + rows[at], passed[at]});
      });
}

std::vector<double> predict(Context& context, const RowSource& source,
                            std::span<const double> weights, int outputs) {
  std::vector<double> all(source.shape().rows * outputs);
  const auto fetch = [&](Index first, Index rows, const double* decisions) {
    download(decisions, std::span(all).subspan(first * outputs, rows * outputs), context.stream());
  };
  decide_by_chunk(context, source, weights, outputs, fetch);
  return all;
}

GpuPredictions predict_in_place(const RowSource& rows, std::span<const double> weights,
                                const PredictionRule& rule,
                                std::span<const std::int64_t> class_values) {
  constexpr Index most_checked_rows = 16;
  Context context(rows.gpu_array()->device, 1);
  const cudaStream_t stream = context.stream();
  const int outputs = rule.targets * rule.loss.outputs;
  const Index width = Index{rule.targets} * rule.width();
  DeviceArray<double> values;
  DeviceArray<std::int64_t> classes;
  DeviceArray<int> fault;
  values.reserve(rows.shape().rows * width, stream);
  context.upload(classes, class_values);
  fault.zeroed(1, stream);
  GpuPredictions result;
  const auto finish = [&](Index first, Index count, const double* decisions) {
    apply_rule(context.gpu(), rule, decisions, count * rule.targets, classes.data(),
               values.data() + first * width, fault.data());
    if (first > 0) return;
    result.first_decisions.resize(std::min(count, most_checked_rows) * outputs);
    download<double>(decisions, result.first_decisions, stream);
  };
  decide_by_chunk(context, rows, weights, outputs, finish);
  result.all_finite = download(fault.data(), stream) == 0;
  const auto kept = std::make_shared<KeptValues>(context.device(), std::move(values));
  result.values = {kept, kept->data()};
  return result;
}

template <class T>
void scale_to_host(Context& context, const RowSource& source, const Scaling& scaling,
                   const RowSink& sink) {
  const Index features = source.shape().features;
  ChunkScaler scaler(context, scaling);
  DeviceArray<T> scaled;
  std::vector<T> on_host;
  const auto scale_chunk = [&](Index first, const StridedMatrix& chunk) {
    on_host.resize(chunk.rows * features);
    scaler.scale(chunk, scaled.reserve(std::ssize(on_host), context.stream()), features);
    scaled.download(on_host, context.stream());
    sink.write(first, std::array{MatrixView{precision_of_type<T>, chunk.rows, features,
                                            on_host.data(), features}});
    sink.done_before(first + chunk.rows);
  };
  for_each_chunk(context, source, rows_at_a_time(context, features), scale_chunk);
}

template <class T>
void scale_to_records(Context& context, const RowSource& source, const Scaling& scaling,
                      const Records<T>& records) {
  ChunkScaler scaler(context, scaling);
  const LabelSender labels(context, source);
  DeviceArray<T> room;
  const auto scale_chunk = [&](Index first, const StridedMatrix& chunk) {
    scaler.scale(chunk, records.record(first), records.stride());
    labels.fill(first, records.slice(first, chunk.rows), room);
  };
  const Index chunk_rows = scaling.whitening.empty() ? rows_to_read(context, source)
                                                     : rows_at_a_time(context, records.features);
  for_each_chunk(context, source, chunk_rows, scale_chunk);
}

template void scale_to_host<float>(Context&, const RowSource&, const Scaling&, const RowSink&);
template void scale_to_host<double>(Context&, const RowSource&, const Scaling&, const RowSink&);
template void scale_to_records(Context&, const RowSource&, const Scaling&, const Records<float>&);
template void scale_to_records(Context&, const RowSource&, const Scaling&, const Records<double>&);

}  // namespace descend::gpu
