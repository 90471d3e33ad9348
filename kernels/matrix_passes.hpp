#pragma once

#include "descend/cuda_array.hpp"
#include "device_rows.hpp"
#include "gpu.hpp"
#include "math/columns.hpp"
#include "math/layout.hpp"
#include "math/prediction.hpp"

namespace descend::gpu {

template <class T>
inline constexpr auto array_type = sizeof(T) == 4 ? CudaArray::Type::f32 : CudaArray::Type::f64;

/// A matrix of any type and strides, or some of its rows.
struct StridedMatrix {
  const void* values = nullptr;
  CudaArray::Type type = CudaArray::Type::f64;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;
  Index first_row = 0;
  const Index* listed_rows = nullptr;  ///< If set, `first_row` counts along this list.
  const Bounds* bounds = nullptr;      ///< If set, each column's values are clipped to its own.

  StridedMatrix slice(Index first, Index count) const {
    StridedMatrix part = *this;
    part.first_row += first;
    part.rows = count;
    return part;
  }
};

/// What copy_cells does to values on their way. A null array is a step left out.
struct CellMap {
  const std::int32_t* from_columns = nullptr;  ///< As many as the matrix is said to have.
  const double* centres = nullptr;             ///< With the multipliers, by the column read.
  const double* multipliers = nullptr;
  const double* row_factors = nullptr;
  const std::int32_t* to_columns = nullptr;
};

/// Queues a copy into a row-major matrix.
template <class T>
void copy_cells(const Gpu& gpu, const StridedMatrix& from, const CellMap& map, T* to,
                Index to_stride);

/// Queues a copy of the rows, or of their squares, each with its intercept's 1 and then zeros.
template <class T>
void copy_to_records(const Gpu& gpu, const StridedMatrix& from, bool squared, const Records<T>& to);

/// Fills in all that follows the features. `labels` has each row's target and weight.
template <class T>
void fill_labels(const Gpu& gpu, const Labels<T>& labels, const Records<T>& records);

/// Adds some parts to `sums`. Each part has the rows of that layout, `stride` apart.
template <class T>
void add_parts(const Gpu& gpu, const T* by_part, Index parts, Index stride, Layout layout,
               double* sums);

/// The features of some records.
template <class T>
StridedMatrix features_of(const Records<T>& records) {
  return {records.values, array_type<T>, records.rows, records.features, records.stride()};
}

/// Deals the rows to `parts` in turn, and adds to each part's three arrays of ColumnSums.
/// Rows of weight 0 are left out. `weights` may be null.
void sum_columns(const Gpu& gpu, const StridedMatrix& matrix, const double* shifts,
                 const double* weights, Index parts, double* by_part);

/// Adds hash_cell() of each value to `sum`. The matrix starts at row `first_row` of the data.
void hash_cells(const Gpu& gpu, const StridedMatrix& matrix, Index first_row,
                unsigned long long* sum);

/// Raises `bits`, which are those of a double, to the largest squared length of a row.
void find_largest_row(const Gpu& gpu, const StridedMatrix& matrix, unsigned long long* bits);

/// predictions[row][k] = w_k · x_row + c_k
void predict_rows(const Gpu& gpu, const StridedMatrix& matrix, const double* weights, int outputs,
                  double* predictions);

/// Applies the rule to `cells` of one row and one target each. If there are `class_values`, a class
/// is written as its entry, an integer. It sets `fault` to 1 if a decision is not finite.
void apply_rule(const Gpu& gpu, const PredictionRule& rule, const double* decisions, Index cells,
                const std::int64_t* class_values, double* out, int* fault);

}  // namespace descend::gpu
