#include "backends/cuda/raw_chunks.hpp"

#include <numeric>

#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"

namespace descend::gpu {
namespace {

/// Rows go up as they are stored. Those that a source works out as it is read are doubles.
Precision uploaded_precision(const RowSource& source) {
  RowBlock spare;
  return view_or_read(source, 0, std::min<Index>(source.shape().rows, 1), spare).precision;
}

template <class T>
void copy_rows(const RowSource& source, Index first, Index count, T* out) {
  RowBlock spare;
  const MatrixView rows = view_or_read(source, first, count, spare);
  with_precision(rows.precision, [&]<class Stored>(Stored) {
    const auto* values = static_cast<const Stored*>(rows.values);
    for (Index row = 0; row < count; ++row)
      std::copy_n(values + row * rows.stride, rows.features, out + row * rows.features);
  });
}

/// Queues a copy of some of the host's rows into `memory`.
CudaArray send_rows(Context& context, const RowSource& source, Index first, Index count,
                    DeviceArray<std::byte>& memory) {
  const Index features = source.shape().features;
  const Index block_rows = rows_in_cache(features);
  return with_precision(uploaded_precision(source), [&]<class T>(T) {
    auto* values =
        reinterpret_cast<T*>(memory.reserve(count * features * Index{sizeof(T)}, context.stream()));
    context.send(values, count, features, context.stream(), [&](Index done, Index rows, T* out) {
      parallel_for(divide_up(rows, block_rows), context.host_threads(), [&](Index block, int) {
        const Index start = block * block_rows;
        copy_rows(source, first + done + start, std::min(block_rows, rows - start),
                  out + start * features);
      });
    });
    return CudaArray{.values = values,
                     .type = array_type<T>,
                     .rows = count,
                     .columns = features,
                     .device = context.device()};
  });
}

class UploadedSource final : public ForwardingSource {
 public:
  UploadedSource(Context& context, const std::shared_ptr<RowSource>& source)
      : ForwardingSource(source),
        array_(send_rows(context, *source, 0, source->shape().rows, memory_)) {
    wait_for(context.stream());
  }

  const CudaArray* gpu_array() const override { return &array_; }
  void locate(std::span<Index> /*rows*/) const override {}

 private:
  DeviceArray<std::byte> memory_;
  CudaArray array_;
};

StridedMatrix select_rows(Context& context, StridedMatrix matrix, std::span<const Index> rows,
                          DeviceArray<Index>& list) {
  matrix.rows = std::ssize(rows);
  matrix.listed_rows = context.upload(list, rows);
  return matrix;
}

}  // namespace

Index uploaded_bytes(const RowSource& source) {
  return source.shape().rows * source.shape().features * bytes_of(uploaded_precision(source));
}

std::shared_ptr<RowSource> upload_rows(Context& context, const std::shared_ptr<RowSource>& source) {
  return std::make_shared<UploadedSource>(context, source);
}

Index rows_at_a_time(const Context& context, Index row_values) {
  // A row also has labels, and perhaps a place in a list.
  constexpr Index least_row_values = 8;
  const Index values = std::min<Index>(1 << 22, context.free_bytes() / 64);
  return std::max<Index>(values / std::max(row_values, least_row_values), 1);
}

Index rows_to_read(const Context& context, const RowSource& source) {
  return rows_at_a_time(context, source.gpu_array() != nullptr ? 1 : source.shape().features);
}

void for_each_chunk(Context& context, const RowSource& source, Index chunk_rows,
                    const std::function<void(Index, const StridedMatrix&)>& visit) {
  const Index rows = source.shape().rows;
  // A last, short chunk would leave most of the card idle.
  if (rows > chunk_rows) chunk_rows = divide_up(rows, divide_up(rows, chunk_rows));
  const CudaArray* array = source.gpu_array();
  DeviceArray<std::byte> from_host;
  DeviceArray<Index> list;
  DeviceArray<Bounds> bounds;
  StridedMatrix whole;
  if (array != nullptr) {
    whole = matrix_of(*array);
    whole.bounds = context.upload(bounds, source.gpu_bounds());
  }
  for (Index first = 0; first < rows; first += chunk_rows) {
    const Index count = std::min(chunk_rows, rows - first);
    if (array == nullptr) {
      visit(first, matrix_of(send_rows(context, source, first, count, from_host)));
    } else if (array->rows == rows) {
      visit(first, whole.slice(first, count));
    } else {
      std::vector<Index> listed(count);
      std::iota(listed.begin(), listed.end(), first);
      source.locate(listed);
      visit(first, select_rows(context, whole, listed, list));
    }
  }
  wait_for(context.stream());
}

int device_holding(const void* values) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, values), "locating the array");
  if (attributes.type != cudaMemoryTypeManaged && attributes.type != cudaMemoryTypeDevice)
    throw InputError("the array is not in the memory of a GPU");
  return attributes.device;
}

void wait_for_array(const CudaArray& array) {
  const CurrentDevice current(array.device);
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, array.values), "locating the array");
  if (attributes.type != cudaMemoryTypeManaged &&
      (attributes.type != cudaMemoryTypeDevice || attributes.device != array.device))
    throw InputError("the array is not in the memory of cuda:" + std::to_string(array.device));
  // The passes have a stream of their own, and the host needs the first one's result to go on.
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(array.stream)), "waiting for the array");
}

std::vector<double> read_array(const CudaArray& array, std::span<const Index> rows) {
  Context context(array.device, 1);
  return download_rows(context, matrix_of(array), rows);
}

const double* weights_by_column(Context& context, const double* weights, Layout layout,
                                DeviceArray<double>& room) {
  if (layout.parts == 1) return weights;
  copy_cells(context.gpu(),
             {weights, CudaArray::Type::f64, layout.width, layout.parts, 1, layout.width}, {},
             room.reserve(layout.size(), context.stream()), layout.parts);
  return room.data();
}

std::vector<double> download_rows(Context& context, const StridedMatrix& array,
                                  std::span<const Index> rows) {
  std::vector<double> values(rows.size() * array.columns);
  DeviceArray<Index> list;
  DeviceArray<double> copied;
  const Index chunk_rows = rows_at_a_time(context, array.columns);
  for (Index first = 0; first < std::ssize(rows); first += chunk_rows) {
    const Index count = std::min(chunk_rows, std::ssize(rows) - first);
    copy_cells(context.gpu(), select_rows(context, array, rows.subspan(first, count), list), {},
               copied.reserve(count * array.columns, context.stream()), array.columns);
    copied.download(std::span(values).subspan(first * array.columns, count * array.columns),
                    context.stream());
  }
  return values;
}

}  // namespace descend::gpu
