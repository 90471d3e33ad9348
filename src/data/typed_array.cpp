// The caller's array in host memory, of any type and strides, as a source of rows.

#include "base/refusal.hpp"
#include "data/array_source.hpp"
#include "math/value_types.hpp"

namespace descend {
namespace {

class TypedArraySource final : public RowSource {
 public:
  TypedArraySource(const HostArray& array, std::span<const double> targets,
                   std::span<const double> sample_weights)
      : array_(array),
        labels_({.rows = array.rows, .features = array.columns}, targets, sample_weights) {}

  Shape shape() const override { return labels_.shape(); }

  void read(Index first, Index count, RowBlock& block) const override {
    widen(first, count, room_for(count, block));
  }

  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    double* to = room_for(std::ssize(rows), block);
    for_each_run(rows, [&](Index first, Index count) {
      widen(first, count, to);
      to += count * array_.columns;
    });
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    if (!fits_in_float(array_.type)) return RowSource::read_as_stored(first, count, spare);
    spare.values.resize(divide_up<Index>(count * array_.columns, 2));
    widen(first, count, reinterpret_cast<float*>(spare.values.data()));
    return {Precision::f32, count, array_.columns, spare.values.data(), array_.columns};
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    labels_.read_labels(first, count, block);
  }

 private:
  double* room_for(Index rows, RowBlock& block) const {
    block = {rows, array_.columns, std::move(block.values)};
    block.values.resize(rows * array_.columns);
    return block.values.data();
  }

  template <class To>
  void widen(Index first, Index count, To* to) const {
    const Index columns = array_.columns;
    const Index step = array_.column_stride;
    with_value_type(array_.type, [&]<class From>(From) {
      for (Index row = first; row < first + count; ++row, to += columns) {
        const From* from = static_cast<const From*>(array_.values) + row * array_.row_stride;
        if (step == 1) {  // On its own, this loop vectorises.
          for (Index j = 0; j < columns; ++j) to[j] = widened_to<To>(from[j]);
        } else {
          for (Index j = 0; j < columns; ++j) to[j] = widened_to<To>(from[j * step]);
        }
      }
    });
  }

  HostArray array_;
  ArraySource labels_;  ///< Its matrix has only a shape.
};

}  // namespace

Dataset host_dataset(const HostArray& features, std::span<const double> targets,
                     std::span<const double> sample_weights) {
  check_feature_count(features.columns);
  refuse_if(features.rows < 0, "an array cannot have {} rows", features.rows);
  const auto viewed = [&]<class T>(T) {
    const std::span values(static_cast<const T*>(features.values),
                           features.rows * features.columns);
    return Dataset::dense(values, features.columns, targets, sample_weights);
  };
  if (features.column_stride == 1 && features.row_stride == features.columns) {
    if (features.type == ValueType::f32) return viewed(float{});
    if (features.type == ValueType::f64) return viewed(double{});
  }
  check_label_arrays(features.rows, targets, sample_weights);
  return {std::make_shared<TypedArraySource>(features, targets, sample_weights),
          {.features = features.columns}};
}

}  // namespace descend
