// The caller's array on a GPU, as a source of rows.

#include "backends/cuda_source.hpp"

#include <fmt/format.h>

#include <atomic>
#include <limits>
#include <mutex>
#include <numeric>
#include <variant>

#include "backends/devices.hpp"
#include "backends/gpu_target_matrix.hpp"
#include "base/refusal.hpp"
#include "data/array_source.hpp"
#include "data/blocks.hpp"
#include "data/several_targets.hpp"
#include "math/value_types.hpp"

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

/// The same with several targets, which stay where they are.
class CudaSourceWithTargets final : public CudaSource {
 public:
  CudaSourceWithTargets(const CudaArray& features, const CudaArray& targets)
      : CudaSource(features, {}, {}),
        values_(targets, {}, {}),
        matrix_(describe_target_matrix(targets)) {}

  Shape shape() const override {
    Shape shape = CudaSource::shape();
    shape.has_targets = true;
    shape.targets = static_cast<int>(matrix_.values.columns);
    return shape;
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    const Index width = matrix_.values.columns;
    block.sample_weights.clear();
    if ((values_read_ += count * width) <= most_read_in_place + most_checked_rows * width) {
      RowBlock rows;
      values_.read(first, count, rows);
      block.targets = std::move(rows.values);
      return;
    }
    std::call_once(fetched_, [&] { fetch(); });
    std::visit(
        [&](const auto& all) {
          block.targets.assign(all.begin() + first * width, all.begin() + (first + count) * width);
        },
        all_values_);
  }

  const GpuTargetMatrix* gpu_target_matrix() const override { return &matrix_; }

 private:
  // Enough for a first block, and for the samples that check the GPU.
  static constexpr Index most_read_in_place = 1 << 17;
  static constexpr Index most_checked_rows = 256;

  void fetch() const {
    const CudaArray& array = matrix_.values;
    if (!fits_in_float(array.type)) all_values_ = std::vector<double>();
    const auto fill = [&](auto& all) {
      all.reserve(array.rows * array.columns);
      const Index at_once = divide_up<Index>(1 << 22, array.columns);
      RowBlock rows;
      for (Index first = 0; first < array.rows; first += at_once) {
        values_.read(first, std::min(at_once, array.rows - first), rows);
        all.insert(all.end(), rows.values.begin(), rows.values.end());
      }
    };
    std::visit(fill, all_values_);
  }

  CudaSource values_;
  GpuTargetMatrix matrix_;
  mutable std::atomic<Index> values_read_ = 0;
  mutable std::once_flag fetched_;
  mutable std::variant<std::vector<float>, std::vector<double>> all_values_;
};

}  // namespace

Dataset cuda_dataset_with_targets(const CudaArray& features, const CudaArray& targets,
                                  bool as_places) {
  check_feature_count(features.columns);
  refuse_if(targets.rows != features.rows, "there are {} rows but {} targets", features.rows,
            targets.rows);
  refuse_if(targets.device != features.device,
            "the rows are on cuda:{}, and the targets on cuda:{}", features.device, targets.device);
  if (targets.columns != 1)
    return {std::make_shared<CudaSourceWithTargets>(features, targets),
            {.features = features.columns, .targets = targets_apart(targets.columns)}};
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
