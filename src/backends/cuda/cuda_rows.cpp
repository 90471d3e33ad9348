#include "backends/cuda/cuda_rows.hpp"

#include <numeric>

#include "backends/cuda/dense_run.hpp"
#include "backends/cuda/raw_passes.hpp"
#include "backends/cuda/slope_pass.hpp"
#include "backends/cuda/sparse_run.hpp"
#include "row_sums.hpp"

namespace descend::gpu {
namespace {

template <class T>
class CudaRows final : public KeptRows {
 public:
  explicit CudaRows(const Device& device)
      : context_(device.context), host_(device.host), choose_(device.choose), data_(context_) {}
  ~CudaRows() override { static_cast<void>(cudaStreamSynchronize(context_.stream())); }

  void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape) {
    scale_to_records(context_, source, scaling, data_.make_records(shape));
  }

  void replace(const Rows& rows) override {
    on_host_ = rows;
    data_.load(rows);
  }

  Rows fetch(std::span<const Index> rows) override {
    const Records<T>& records = data_.records();
    const Index count = std::ssize(rows);
    DeviceArray<Index> list;
    DeviceArray<T> gathered;
    fetched_.resize(count * records.stride());
    gather(context_.gpu(), records, context_.upload(list, rows),
           {gathered.reserve(std::ssize(fetched_), context_.stream()), count, records.features});
    gathered.download(fetched_, context_.stream());

    const Records<T> copy{fetched_.data(), count, records.features};
    fetched_labels_.resize(2 * count);
    for (Index row = 0; row < count; ++row) {
      fetched_labels_[row] = copy.target(row);
      fetched_labels_[count + row] = copy.weight(row);
    }
    return {{precision_of_type<T>, count, records.features, fetched_.data(), records.stride()},
            fetched_labels_.data(),
            data_.shape().weighted ? &fetched_labels_[count] : nullptr};
  }

  RowSquares squares(bool intercept, double heavy) override {
    if (data_.shape().sparse) return host_.load(on_host_)->squares(intercept, heavy);
    const Records<T>& records = data_.records();
    ColumnSummer summer(context_, records.rows, records.features);
    summer.add(features_of(records), nullptr,
               {{records.values + records.weight_column(), array_type<T>, records.rows, 1,
                 records.stride()}});
    ColumnSums columns = summer.total();
    return {std::move(columns.squares),
            std::reduce(columns.nonzeros.begin(), columns.nonzeros.end()),
            sum_over<RowLengths>(records,
                                 {.loss = {.outputs = 0}, .intercept = intercept, .heavy = heavy})};
  }

  Totals totals(const LossFunction& loss, std::span<const double> weights) override {
    return sum<Totals>({loss, context_.upload(weights_, weights)});
  }

  ScoreSums scores(const LossFunction& loss, std::span<const double> weights,
                   std::span<const double> class_weights) override {
    return sum<ScoreSums>(
        {loss, context_.upload(weights_, weights), context_.upload(class_weights_, class_weights)});
  }

  void score_each(std::span<const double> weights, Index first,
                  std::span<ScoredRow> scored) override {
    const double* on_device = weights.empty() ? nullptr : context_.upload(weights_, weights);
    ScoredRow* out = scored_.reserve(std::ssize(scored), context_.stream());
    const auto score = [&](const auto& rows) {
      score_rows(context_.gpu(), rows.slice(first, std::ssize(scored)), on_device, out);
    };
    if (data_.shape().sparse) {
      score(data_.sparse_rows());
    } else {
      score(data_.records());
    }
    scored_.download(scored, context_.stream());
  }

  LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) override {
    const auto sums = sum<DerivativeSums>({loss, context_.upload(weights_, weights)});
    const Job job{.features = data_.shape().features, .loss = loss};
    const std::unique_ptr<DeviceRun> run =
        make_run(job, {weights.begin(), weights.end()}, {Kernel::gemv});
    run->accumulate();
    return {sums, run->held_gradient()};
  }

  Slope slope(const SlopeRequest& request) override {
    return data_.shape().sparse
               ? slope_pass_.over(data_.measured_sparse_rows(), data_.shape(), request)
               : slope_pass_.over(data_.records(), data_.shape(), request);
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override {
    return make_run(job, state, choose_(job, data_.shape(), wish));
  }

  void advance_together(std::span<const RunSteps> work) override { launcher_.advance(work); }

 private:
  std::unique_ptr<DeviceRun> make_run(const Job& job, const State& state,
                                      const KernelChoice& choice) {
    if (data_.shape().sparse)
      return std::make_unique<SparseRun<T>>(launcher_, data_, sparse_buffers_, job, state, choice);
    return std::make_unique<DenseRun<T>>(launcher_, data_, dense_buffers_, job, state, choice);
  }

  template <class Sums>
  Sums sum(const RowPass& pass) {
    return data_.shape().sparse ? sum_over<Sums>(data_.sparse_rows(), pass)
                                : sum_over<Sums>(data_.records(), pass);
  }

  template <class Sums, class DeviceRows>
  Sums sum_over(const DeviceRows& rows, const RowPass& pass) {
    const cudaStream_t stream = context_.stream();
    const int outputs = pass.loss.outputs;
    const Index slice_rows = products_.slice_rows(data_.shape(), outputs);
    Sums sums;
    for (Index first = 0; first < rows.rows; first += slice_rows) {
      const DeviceRows slice = rows.slice(first, std::min(slice_rows, rows.rows - first));
      double* predictions = predictions_.reserve(slice.rows * outputs, stream);
      const bool are_made = products_.predict(slice, pass.weights, outputs, true, predictions);
      std::vector<Sums> by_warp(summing_warps(context_.gpu(), slice.rows));
      const std::span<std::byte> bytes = std::as_writable_bytes(std::span(by_warp));
      sum_rows(context_.gpu(), slice, pass, {predictions, are_made},
               reinterpret_cast<Sums*>(by_warp_.reserve(std::ssize(bytes), stream)));
      by_warp_.download(bytes, stream);
      for (const Sums& part : by_warp) sums.add(part);
    }
    return sums;
  }

  Context& context_;
  Backend& host_;
  const KernelChooser& choose_;
  DeviceData<T> data_;
  Rows on_host_;
  ClassProducts products_{context_};
  DeviceSlopePass slope_pass_{context_, products_};
  RunLauncher launcher_{context_};
  DenseBuffers<T> dense_buffers_;
  SparseBuffers sparse_buffers_{context_};
  DeviceArray<double> weights_;
  DeviceArray<double> class_weights_;
  DeviceArray<double> predictions_;
  DeviceArray<std::byte> by_warp_;
  DeviceArray<ScoredRow> scored_;
  std::vector<T> fetched_;
  std::vector<T> fetched_labels_;
};

}  // namespace

std::unique_ptr<LoadedRows> load_rows(const Device& device, const Rows& rows) {
  return with_precision(rows.precision, [&]<class T>(T) -> std::unique_ptr<LoadedRows> {
    auto loaded = std::make_unique<CudaRows<T>>(device);
    loaded->replace(rows);
    return loaded;
  });
}

std::unique_ptr<KeptRows> keep_scaled_rows(const Device& device, const RowSource& source,
                                           const Scaling& scaling, const RowShape& shape) {
  return with_precision(shape.precision, [&]<class T>(T) -> std::unique_ptr<KeptRows> {
    auto kept = std::make_unique<CudaRows<T>>(device);
    kept->scale(source, scaling, shape);
    return kept;
  });
}

}  // namespace descend::gpu
