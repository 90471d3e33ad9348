// The caller's array on a GPU, as a source of rows.

#include "backends/cuda_source.hpp"

#include <fmt/format.h>

#include <atomic>
#include <limits>
#include <mutex>
#include <numeric>

#include "backends/devices.hpp"
#include "base/refusal.hpp"
#include "data/array_source.hpp"
#include "data/blocks.hpp"

namespace descend {
namespace {

class CudaSource : public RowSource {
 public:
  CudaSource(const CudaArray& array, std::span<const double> targets,
             std::span<const double> sample_weights)
      : array_(not_empty(array)),
        module_(cuda_module_with(array.device)),
        labels_({.rows = array.rows, .features = array.columns}, targets, sample_weights) {
    module_.wait_for_array(array);
  }

  Shape shape() const override {
    Shape shape = labels_.shape();
    shape.gpu_only = true;
    return shape;
  }

  void read(Index first, Index count, RowBlock& block) const override {
    std::vector<Index> rows(count);
    std::iota(rows.begin(), rows.end(), first);
    read_listed(rows, block);
  }

  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    block = {std::ssize(rows), array_.columns, module_.read_array(array_, rows)};
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    labels_.read_labels(first, count, block);
  }

  const CudaArray* gpu_array() const override { return &array_; }

 private:
  static const CudaArray& not_empty(const CudaArray& array) {
    if (array.rows < 1 || array.columns < 1)
      throw InputError(fmt::format("the array on the GPU is empty: it has {} rows and {} columns",
                                   array.rows, array.columns));
    return array;
  }

  CudaArray array_;
  const CudaModule& module_;
  ArraySource labels_;  ///< Its matrix has only a shape.
};

/// The same, with targets that are on the GPU too.
class LabelledCudaSource final : public CudaSource {
 public:
  LabelledCudaSource(const CudaArray& features, const CudaArray& targets, bool as_places)
      : CudaSource(features, {}, {}), rows_(features.rows) {
    const CudaModule& module = cuda_module_with(targets.device);
    module.wait_for_array(targets);
    targets_ = module.copy_targets(targets);
    if (!std::isfinite(targets_.least) || !std::isfinite(targets_.most))
      check_label_arrays(rows_, all_values(), {});
    if (as_places && targets_.are_counted())
      std::iota(targets_.targets.begin(), targets_.targets.end(), 0.0);
  }

  Shape shape() const override {
    Shape shape = CudaSource::shape();
    shape.has_targets = true;
    return shape;
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    block.sample_weights.clear();
    block.targets.resize(count);
    if ((labels_read_ += count) <= most_read_in_place) {
      targets_.read(first, block.targets);
    } else {
      std::copy_n(all_values().begin() + first, count, block.targets.begin());
    }
    if (!targets_.are_counted()) return;
    for (double& target : block.targets)
      target = targets_.targets[place_among(targets_.distinct, target)];
  }

  const GpuTargets* gpu_targets() const override { return &targets_; }

 private:
  /// Enough for the samples that check the GPU. Each read waits for it.
  static constexpr Index most_read_in_place = 256;

  const std::vector<double>& all_values() const {
    std::call_once(fetched_, [&] {
      all_values_.resize(rows_);
      targets_.read(0, all_values_);
    });
    return all_values_;
  }

  Index rows_;
  GpuTargets targets_;
  mutable std::atomic<Index> labels_read_ = 0;
  mutable std::once_flag fetched_;
  mutable std::vector<double> all_values_;
};

}  // namespace

Dataset cuda_dataset_with_targets(const CudaArray& features, const CudaArray& targets,
                                  bool as_places) {
  check_feature_count(features.columns);
  refuse_if(targets.rows != features.rows, "there are {} rows but {} targets", features.rows,
            targets.rows);
  refuse_if(targets.columns != 1, "the targets must be one column, not {}", targets.columns);
  refuse_if(targets.device != features.device,
            "the rows are on cuda:{}, and the targets on cuda:{}", features.device, targets.device);
  refuse_if(targets.rows > std::numeric_limits<int>::max(),
            "targets on a GPU must be under 2^31 in number. Move them to the host.");
  return {std::make_shared<LabelledCudaSource>(features, targets, as_places),
          {.features = features.columns}};
}

Dataset cuda_dataset_with_targets(const CudaArray& features, const CudaArray& targets) {
  return cuda_dataset_with_targets(features, targets, false);
}

Dataset cuda_dataset(const CudaArray& features, std::span<const double> targets,
                     std::span<const double> sample_weights) {
  check_feature_count(features.columns);
  check_label_arrays(features.rows, targets, sample_weights);
  return {std::make_shared<CudaSource>(features, targets, sample_weights),
          {.features = features.columns}};
}

std::vector<double> copy_to_host(const CudaArray& array) {
  RowBlock block;
  CudaSource(array, {}, {}).read(0, array.rows, block);
  return std::move(block.values);
}

}  // namespace descend
