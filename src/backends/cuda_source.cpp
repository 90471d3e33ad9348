// The caller's array on a GPU, as a source of rows.

#include <fmt/format.h>

#include <numeric>

#include "backends/devices.hpp"
#include "data/array_source.hpp"
#include "descend/cuda_array.hpp"

namespace descend {
namespace {

class CudaSource final : public RowSource {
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

}  // namespace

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
