#include "backends/devices.hpp"
#include "data/array_source.hpp"
#include "descend/cuda_array.hpp"

namespace descend {
namespace {

class CudaSource final : public RowSource {
 public:
  CudaSource(DeviceMatrix::Shared matrix, std::span<const double> targets,
             std::span<const double> sample_weights)
      : matrix_(std::move(matrix)),
        labels_({.rows = matrix_->rows(), .features = matrix_->features()}, targets,
                sample_weights) {}

  Shape shape() const override { return labels_.shape(); }

  void read(Index first, Index count, RowBlock& block) const override {
    block = {count, matrix_->features(), matrix_->read(first, count)};
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    labels_.read_labels(first, count, block);
  }

  const DeviceMatrix* on_device() const override { return matrix_.get(); }

 private:
  DeviceMatrix::Shared matrix_;
  ArraySource labels_;  ///< Its matrix has only a shape.
};

}  // namespace

Dataset cuda_dataset(const CudaArray& features, std::span<const double> targets,
                     std::span<const double> sample_weights) {
  check_feature_count(features.columns);
  check_label_arrays(features.rows, targets, sample_weights);
  return {std::make_shared<CudaSource>(view_on_device(features), targets, sample_weights),
          {.features = features.columns}};
}

std::vector<double> copy_to_host(const CudaArray& array) {
  return view_on_device(array)->read(0, array.rows);
}

}  // namespace descend
