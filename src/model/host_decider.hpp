#pragma once

#include <optional>
#include <vector>

#include "data/row_source.hpp"
#include "model/model_view.hpp"
#include "simd/packed_weights.hpp"

namespace descend {

/// Works out a model's decisions for blocks of rows in host memory, from any number of threads.
///
/// Many dense rows of many outputs are one product of matrices. If float32 is allowed, and the rows
/// are no finer, that runs in float32 on rows less training's means, so an offset costs no digits.
/// Double then does again each row whose terms cancel, and each decision that may tip a class.
class HostDecider {
 public:
  /// A thread's own.
  struct Spare {
    RowBlock rows;
    std::vector<float> floats;
    std::vector<double> doubles;
    std::vector<double> squared_lengths;
  };

  /// It suits itself to `rows`, and takes any others too.
  HostDecider(const ModelView& model, const RowSource& rows, Precision least_precision);

  Index block_rows(const RowSource::Shape& shape) const;
  /// Writes rows × outputs.
  void decide(const MatrixView& rows, Spare& spare, double* decisions) const;

 private:
  bool pack_floats(const MatrixView& first_row);
  void settle_close_calls(const MatrixView& rows, Index row, double margin,
                          double* decisions) const;
  void in_double(const MatrixView& rows, Index first, Index count, double* decisions) const;

  ModelView model_;
  std::optional<PackedWeights<float>> floats_;
  std::optional<PackedWeights<double>> doubles_;
  // For float32.
  double most_squared_length_ = 0;  ///< Of a standardised row.
  double margin_for_length_ = 0;    ///< Times a row's length, it is well above the rounding.
};

}  // namespace descend
