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
  CudaRows(Context& context, Backend& host) : context_(context), host_(host), data_(context) {}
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
    const auto columns_from = [&](int first, Index count) {
      return StridedMatrix{records.values + first, array_type<T>, records.rows, count,
                           records.stride()};
    };
    ColumnSummer summer(context_, records.rows, records.features);
    summer.add(columns_from(0, records.features), nullptr,
               {columns_from(records.weight_column(), 1)});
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

  LossAndGradient gradient(const LossFunction& loss, std::span<const double> weights) override {
    const auto sums = sum<DerivativeSums>({loss, context_.upload(weights_, weights)});
    const Job job{.features = data_.shape().features, .loss = loss};
    const Kernel kernel = data_.shape().sparse ? Kernel::automatic : Kernel::gemv;
    const std::unique_ptr<DeviceRun<T>> run =
        make_run(job, {weights.begin(), weights.end()}, {kernel});
    run->accumulate();
    return {sums, run->held_gradient()};
  }

  Slope slope(const SlopeRequest& request) override {
    return data_.shape().sparse ? slope_pass_.over(data_.measured_sparse_rows(), request)
                                : slope_pass_.over(data_.records(), request);
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override {
    return make_run(job, state, wish);
  }

  /// Runs with small batches share one launch, a block each, and give the bits that they do alone.
  void advance_together(std::span<const RunSteps> work) override {
    std::vector<FusedRun> sharing;
    for (const auto& [run, range] : work) {
      auto* dense = dynamic_cast<DenseRun<T>*>(run);
      if (const auto shape = dense != nullptr ? dense->shape_to_share() : std::nullopt) {
        sharing.push_back({dense->prepare(range), *shape});
      } else {
        run->advance(range);
      }
    }
    if (sharing.empty()) return;
    run_fused<T>(context_.gpu(), data_.records(), sharing,
                 shared_runs_.upload(sharing, context_.stream()), nullptr);
  }

 private:
  std::unique_ptr<DeviceRun<T>> make_run(const Job& job, const State& state, KernelWish wish) {
    if (data_.shape().sparse)
      return std::make_unique<SparseRun<T>>(context_, data_, job, state, wish.kernel);
    return std::make_unique<DenseRun<T>>(context_, data_, job, state, wish);
  }

  template <class Sums>
  Sums sum(const RowPass& pass) {
    return data_.shape().sparse ? sum_over<Sums>(data_.sparse_rows(), pass)
                                : sum_over<Sums>(data_.records(), pass);
  }

  template <class Sums, class DeviceRows>
  Sums sum_over(const DeviceRows& rows, const RowPass& pass) {
    const cudaStream_t stream = context_.stream();
    std::vector<Sums> by_warp(summing_warps(context_.gpu(), rows.rows, pass.loss.outputs));
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(by_warp));
    sum_rows(context_.gpu(), rows, pass,
             predictions_.reserve(std::ssize(by_warp) * warp_size * pass.loss.outputs, stream),
             reinterpret_cast<Sums*>(by_warp_.reserve(std::ssize(bytes), stream)));
    by_warp_.download(bytes, stream);
    Sums sums;
    for (const Sums& part : by_warp) sums.add(part);
    return sums;
  }

  Context& context_;
  Backend& host_;
  DeviceData<T> data_;
  Rows on_host_;
  DeviceSlopePass slope_pass_{context_};
  UploadArray<FusedRun> shared_runs_;
  DeviceArray<double> weights_;
  DeviceArray<double> class_weights_;
  DeviceArray<double> predictions_;
  DeviceArray<std::byte> by_warp_;
  std::vector<T> fetched_;
  std::vector<T> fetched_labels_;
};

}  // namespace

std::unique_ptr<LoadedRows> load_rows(Context& context, Backend& host, const Rows& rows) {
  return with_precision(rows.precision, [&]<class T>(T) -> std::unique_ptr<LoadedRows> {
    auto loaded = std::make_unique<CudaRows<T>>(context, host);
    loaded->replace(rows);
    return loaded;
  });
}

std::unique_ptr<KeptRows> keep_scaled_rows(Context& context, Backend& host, const RowSource& source,
                                           const Scaling& scaling, const RowShape& shape) {
  return with_precision(shape.precision, [&]<class T>(T) -> std::unique_ptr<KeptRows> {
    auto kept = std::make_unique<CudaRows<T>>(context, host);
    kept->scale(source, scaling, shape);
    return kept;
  });
}

}  // namespace descend::gpu
