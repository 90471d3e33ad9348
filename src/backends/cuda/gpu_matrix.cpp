#include "backends/cuda/gpu_matrix.hpp"

#include <algorithm>

#include "backends/cuda/blas.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {
namespace {

template <class T>
constexpr auto array_type = sizeof(T) == 4 ? CudaArray::Type::f32 : CudaArray::Type::f64;

/// One call's stream and temporary memory.
class Pass {
 public:
  Pass(int device, const Gpu& limits) : current_(device), gpu_(limits) {
    gpu_.stream = stream_.get();
  }
  ~Pass() { static_cast<void>(cudaStreamSynchronize(gpu_.stream)); }

  const Gpu& gpu() const { return gpu_; }

  template <class T = double>
  T* room_for(Index count) {
    return reinterpret_cast<T*>(arrays_.emplace_back().reserve(count * sizeof(T), gpu_.stream));
  }

  /// It waits, which for a copy that is made once costs less than pinning memory.
  template <class T>
  const T* upload_to(T* device, std::span<const T> values) const {
    check(cudaMemcpyAsync(device, values.data(), values.size_bytes(), cudaMemcpyHostToDevice,
                          gpu_.stream),
          "copying to the GPU");
    wait_for(gpu_.stream);
    return device;
  }

  /// Null if there are no values.
  template <class T>
  const T* upload(std::span<const T> values) {
    return values.empty() ? nullptr : upload_to(room_for<T>(std::ssize(values)), values);
  }

  /// Has `fill(values)` write `count` values on the device, and fetches the `kept` first of them.
  template <class Fill>
  std::vector<double> result(Index count, Index kept, Fill fill) {
    DeviceArray<double> on_device;
    fill(on_device.zeroed(count, gpu_.stream));
    std::vector<double> values(kept);
    on_device.download(values, gpu_.stream);
    return values;
  }

 private:
  CurrentDevice current_;
  Stream stream_ = make_stream();
  Gpu gpu_;
  std::vector<DeviceArray<std::byte>> arrays_;
};

/// Calls `visit(first_row, slab)` with the whitened columns, in double, for some rows at a time.
template <class Visit>
void for_each_whitened_slab(Pass& pass, Blas& blas, StridedMatrix matrix,
                            const ScalingView& scaling, const double* row_factors, Visit visit) {
  constexpr Index most_values = 1 << 22;
  const int size = static_cast<int>(scaling.whitened.size());
  const Index slab_rows = std::min(matrix.rows, most_values / size);
  CellMap map{pass.upload(scaling.whitened), pass.upload(scaling.centres),
              pass.upload(scaling.multipliers)};
  const double* whitening = pass.upload(scaling.whitening);
  double* before = pass.room_for(slab_rows * size);
  double* after = whitening != nullptr ? pass.room_for(slab_rows * size) : before;
  matrix.columns = size;
  for (Index first = 0; first < matrix.rows; first += slab_rows) {
    const Index rows = std::min(slab_rows, matrix.rows - first);
    if (row_factors != nullptr) map.row_factors = row_factors + first;
    copy_cells(pass.gpu(), matrix.slice(first, rows), map, before, size);
    if (whitening != nullptr)
      blas.transform_rows(before, rows, size, whitening, scaling.whitening_stride, after);
    visit(first, StridedMatrix{after, array_type<double>, rows, size, size});
  }
}

class GpuMatrix final : public DeviceMatrix {
 public:
  GpuMatrix(int device, const Gpu& limits, const StridedMatrix& matrix)
      : device_(device), limits_(limits), matrix_(matrix) {}

  int device() const override { return device_; }
  Index rows() const override { return matrix_.rows; }
  Index features() const override { return matrix_.columns; }
  void* records() const { return records_->data(); }

  std::vector<double> read(Index first, Index count) const override {
    Pass pass(device_, limits_);
    return pass.result(count * features(), count * features(), [&](double* values) {
      copy_cells(pass.gpu(), matrix_.slice(first, count), {}, values, features());
    });
  }

  Shared select(std::vector<Index> rows) const override {
    const Pass pass(device_, limits_);
    if (selection_)
      for (Index& row : rows) row = selection_->on_host[row];
    auto selection = std::make_shared<Selection>(Selection{std::move(rows), {}});
    auto view = std::make_shared<GpuMatrix>(*this);
    view->matrix_.rows = std::ssize(selection->on_host);
    view->matrix_.listed_rows = pass.upload_to<Index>(
        selection->on_device.reserve(view->rows(), pass.gpu().stream), selection->on_host);
    view->selection_ = std::move(selection);
    return view;
  }

  ColumnSums column_sums(std::span<const double> shifts,
                         std::span<const double> row_weights) const override {
    // Enough parts to fill a large GPU. Their number, and so the rounding, is the same on any.
    const Index d = features();
    const Index parts = std::clamp<Index>(std::min(rows() / 64, (1 << 18) / d), 1, 4096);
    Pass pass(device_, limits_);
    double* by_part = pass.room_for(parts * 3 * d);
    sum_columns(pass.gpu(), matrix_, pass.upload(shifts), pass.upload(row_weights), parts, by_part);
    // The totals are in turn the sums of the columns of `by_part`.
    const std::vector<double> totals = pass.result(9 * d, 3 * d, [&](double* sums) {
      sum_columns(pass.gpu(), {by_part, array_type<double>, parts, 3 * d, 3 * d}, nullptr, nullptr,
                  1, sums);
    });
    const auto at = totals.begin();
    return {{at, at + d}, {at + d, at + 2 * d}, {at + 2 * d, totals.end()}};
  }

  std::vector<double> row_squares() const override {
    Pass pass(device_, limits_);
    return pass.result(rows(), rows(),
                       [&](double* squares) { square_rows(pass.gpu(), matrix_, squares); });
  }

  std::vector<double> predict(std::span<const double> weights, int outputs) const override {
    Pass pass(device_, limits_);
    return pass.result(rows() * outputs, rows() * outputs, [&](double* predictions) {
      predict_rows(pass.gpu(), matrix_, pass.upload(weights), outputs, predictions);
    });
  }

  std::vector<double> sum_products(const ScalingView& scaling,
                                   std::span<const double> row_factors) const override {
    Pass pass(device_, limits_);
    Blas blas(pass.gpu().stream);
    const Index count = std::ssize(scaling.whitened) * scaling.whitening_stride;
    return pass.result(count, count, [&](double* sums) {
      for_each_whitened_slab(pass, blas, matrix_, scaling, pass.upload(row_factors),
                             [&](Index, const StridedMatrix& slab) {
                               blas.add_row_products(static_cast<const double*>(slab.values),
                                                     slab.rows, static_cast<int>(slab.columns),
                                                     sums, scaling.whitening_stride);
                             });
    });
  }

  Shared scaled(const ScalingView& scaling, const Rows& labels) const override {
    return with_precision(labels.precision,
                          [&]<class T>(T) { return scaled_as<T>(scaling, labels); });
  }

 private:
  struct Selection {
    std::vector<Index> on_host;
    DeviceArray<Index> on_device;
  };

  template <class T>
  Shared scaled_as(const ScalingView& scaling, const Rows& labels) const {
    Pass pass(device_, limits_);
    const Gpu& gpu = pass.gpu();
    Records<T> records{nullptr, rows(), static_cast<int>(features())};
    const Index stride = records.stride();
    auto memory = std::make_shared<DeviceArray<std::byte>>();
    records.values = reinterpret_cast<T*>(memory->zeroed(rows() * stride * sizeof(T), gpu.stream));

    const CellMap map{nullptr, pass.upload(scaling.centres), pass.upload(scaling.multipliers)};
    copy_cells(gpu, matrix_, map, records.values, stride);
    Blas blas(gpu.stream);
    if (!scaling.whitening.empty()) {
      const CellMap scatter{.to_columns = pass.upload(scaling.whitened)};
      for_each_whitened_slab(pass, blas, matrix_, scaling, nullptr,
                             [&](Index first, const StridedMatrix& slab) {
                               copy_cells(gpu, slab, scatter, records.record(first), stride);
                             });
    }

    // With no values, every row gets the same 1.
    const auto fill_column = [&](Index column, const void* values) {
      const T one = 1;
      const bool given = values != nullptr;
      const T* uploaded = pass.upload(given ? std::span(static_cast<const T*>(values), rows())
                                            : std::span(&one, 1));
      copy_cells(gpu, {uploaded, array_type<T>, rows(), 1, given ? 1 : 0}, {},
                 records.values + column, stride);
    };
    fill_column(features(), nullptr);
    fill_column(records.target_column(), labels.targets);
    fill_column(records.weight_column(), labels.sample_weights);
    wait_for(gpu.stream);

    auto copy = std::make_shared<GpuMatrix>(
        device_, limits_, StridedMatrix{records.values, array_type<T>, rows(), features(), stride});
    copy->records_ = std::move(memory);
    return copy;
  }

  int device_;
  Gpu limits_;
  StridedMatrix matrix_;
  std::shared_ptr<const DeviceArray<std::byte>> records_;  ///< Null if the values are the caller's.
  std::shared_ptr<const Selection> selection_;
};

}  // namespace

DeviceMatrix::Shared view_array(const CudaArray& array) {
  const CurrentDevice current(array.device);
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, array.values), "locating the array");
  if (attributes.type != cudaMemoryTypeManaged &&
      (attributes.type != cudaMemoryTypeDevice || attributes.device != array.device))
    throw InputError("the array is not in the memory of cuda:" + std::to_string(array.device));
  // Each pass has a stream of its own, and the host needs the first one's result to go on.
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(array.stream)), "waiting for the array");
  return std::make_shared<GpuMatrix>(
      array.device, describe(array.device, nullptr),
      StridedMatrix{array.values, array.type, array.rows, array.columns, array.row_stride,
                    array.column_stride});
}

void* records_of(const DeviceMatrix& scaled) {
  return static_cast<const GpuMatrix&>(scaled).records();
}

}  // namespace descend::gpu
