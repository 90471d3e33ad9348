#include "backends/cuda/cuda_backend.hpp"

#include <algorithm>

#include "backends/cuda/dense_run.hpp"
#include "backends/cuda/gpu_matrix.hpp"
#include "backends/cuda/sparse_run.hpp"
#include "totals.hpp"

namespace descend::gpu {
namespace {

template <class T>
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int host_threads)
      : device_(device),
        current_(device),
        gpu_(describe(device, stream_.get())),
        context_{gpu_, {gpu_, host_threads}, Blas(gpu_.stream)} {
    require_kernel_image();
    record(last_reading_, gpu_.stream);
  }

  ~CudaBackend() override { static_cast<void>(cudaStreamSynchronize(gpu_.stream)); }

  std::string device() const override { return "cuda:" + std::to_string(device_); }
  bool emulated() const override { return is_emulated(); }

  Index capacity(const Rows& like, const Job& job) const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    constexpr Index value = sizeof(T);
    constexpr Index bytes_per_weight = 64;
    const Records<T> records{nullptr, 0, static_cast<int>(like.features)};
    // A row may also need a place in the order, a rate and, if sparse, its derivatives.
    const Index row_bytes =
        16 + (like.sparse() ? (divide_up(like.stored_values(), like.rows) + 3) * (value + 4) +
                                  job.loss.outputs * Index{sizeof(double)}
                            : records.stride() * value);
    // The rest is for cuBLAS and its slabs, and for ranges that cover many epochs.
    const auto room = static_cast<Index>(free);
    return (room - std::min<Index>(room / 4, 1 << 30) - job.weight_count() * bytes_per_weight) /
           row_bytes;
  }

  void load(const Rows& rows) override { context_.data.load(rows); }

  void adopt(const DeviceMatrix& scaled) override {
    if (scaled.device() != device_) return Backend::adopt(scaled);
    context_.data.adopt(
        {static_cast<T*>(records_of(scaled)), scaled.rows(), static_cast<int>(scaled.features())});
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, Kernel kernel) override {
    if (context_.data.shape().sparse())
      return std::make_unique<SparseRun<T>>(context_, job, state, kernel);
    return std::make_unique<DenseRun<T>>(context_, job, state, kernel);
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
    run_fused<T>(gpu_, context_.data.records(), sharing, shared_runs_.upload(sharing, gpu_.stream),
                 nullptr);
  }

  Totals evaluate(const LossFunction& loss, std::span<const double> weights) override {
    const DeviceData<T>& data = context_.data;
    std::vector<Totals> by_warp(totals_warps(gpu_, data.shape().rows, loss.outputs));
    const auto sum = [&](const auto& rows) {
      sum_totals(gpu_, rows, loss, weights_.upload(weights, gpu_.stream),
                 predictions_.reserve(std::ssize(by_warp) * warp_size * loss.outputs, gpu_.stream),
                 totals_.reserve(std::ssize(by_warp), gpu_.stream));
    };
    data.shape().sparse() ? sum(data.sparse_rows()) : sum(data.records());
    totals_.download(by_warp, gpu_.stream);
    Totals totals;
    for (const Totals& part : by_warp) totals.add(part);
    return totals;
  }

  double clock() override {
    record(reading_, gpu_.stream);
    wait_for(reading_);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, last_reading_.get(), reading_.get()), "timing");
    std::swap(reading_, last_reading_);
    return seconds_ += milliseconds / 1e3;
  }

 private:
  int device_;
  CurrentDevice current_;
  Stream stream_ = make_stream();
  Gpu gpu_;
  Context<T> context_;
  UploadArray<FusedRun> shared_runs_;
  UploadArray<double> weights_;
  DeviceArray<double> predictions_;
  DeviceArray<Totals> totals_;
  Event reading_ = make_event(cudaEventDefault);
  Event last_reading_ = make_event(cudaEventDefault);
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_backend(int device, Precision precision, int host_threads) {
  return with_precision(precision, [&]<class T>(T) -> std::unique_ptr<Backend> {
    return std::make_unique<CudaBackend<T>>(device, host_threads);
  });
}

}  // namespace descend::gpu
