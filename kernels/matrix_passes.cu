// Passes over raw rows, in double. Neighbouring threads take neighbouring columns.

#include "matrix_passes.hpp"

#include <bit>

#include "cells.cuh"

namespace descend::gpu {
namespace {

/// A thread's place among cells that lie row after row. It moves on with no division.
struct CellCursor {
  Index columns;
  Index row = thread_in_grid() / columns;
  Index column = thread_in_grid() % columns;
  Index row_step = threads_in_grid() / columns;
  Index column_step = threads_in_grid() % columns;

  __device__ __forceinline__ void next() {
    column += column_step;
    const bool wraps = column >= columns;
    column -= wraps ? columns : 0;
    row += row_step + wraps;
  }
};

/// Calls `write(row, column, read(row, column))` for each cell, with a few reads ahead.
template <class Read, class Write>
__device__ __forceinline__ void copy_each(Index rows, Index columns, Read read, Write write) {
  constexpr int at_once = 4;
  for (CellCursor at{columns}; at.row < rows;) {
    double values[at_once];
    CellCursor ahead = at;
#pragma unroll
    for (int i = 0; i < at_once; ++i, ahead.next())
      values[i] = read(std::min(ahead.row, rows - 1), ahead.column);
#pragma unroll
    for (int i = 0; i < at_once; ++i, at.next())
      if (at.row < rows) write(at.row, at.column, values[i]);
  }
}

template <class T>
__global__ void copy_cells_kernel(StridedMatrix from, CellMap map, T* to, Index to_stride) {
  const auto column_read = [&](Index place) {
    return map.from_columns != nullptr ? map.from_columns[place] : place;
  };
  with_cells(from, [&](auto cell) {
    copy_each(
        from.rows, from.columns,
        [&](Index row, Index place) { return cell(row, column_read(place)); },
        [&](Index row, Index place, double value) {
          const Index j = column_read(place);
          if (map.centres != nullptr)
            value = scale_value(value, map.centres[j], map.multipliers[j]);
          if (map.row_factors != nullptr) value *= map.row_factors[row];
          to[row * to_stride + (map.to_columns != nullptr ? map.to_columns[place] : place)] =
              static_cast<T>(value);
        });
  });
}

template <class T>
__global__ void copy_to_records_kernel(StridedMatrix from, bool squared, Records<T> to) {
  with_cells(from, [&](auto cell) {
    copy_each(
        from.rows, to.stride(),
        [&](Index row, Index j) { return j < from.columns ? cell(row, j) : j == from.columns; },
        [&](Index row, Index j, double value) {
          to.record(row)[j] = static_cast<T>(as_minor_result(squared ? value * value : value));
        });
  });
}

template <class T>
__global__ void fill_labels_kernel(Labels<T> labels, Records<T> records) {
  for (CellCursor at{records.stride() - records.features}; at.row < records.rows; at.next()) {
    const T value = records.after_features(static_cast<int>(at.column), labels, at.row);
    records.record(at.row)[records.features + at.column] =
        at.column == 1 ? as_minor_result(value) : value;
  }
}

/// So many `lanes` share each sum.
template <class T>
__global__ void add_parts_kernel(const T* by_part, Index parts, Index stride, Layout layout,
                                 int lanes, double* sums) {
  const int lane = lane_in_warp() % lanes;
  for (Index first = (thread_in_grid() - lane_in_warp()) / lanes; first < layout.size();
       first += threads_in_grid() / lanes) {
    const Index at = first + lane_in_warp() / lanes;
    const Index place = at / layout.width * stride + at % layout.width;
    double sum = 0;
#pragma unroll 4
    for (Index part = at < layout.size() ? lane : parts; part < parts; part += lanes)
      sum += by_part[part * layout.parts * stride + place];
    sum = sum_over_lanes(sum, lanes);
    if (lane == 0 && at < layout.size()) sums[at] += as_minor_result(sum);
  }
}

__global__ void sum_columns_kernel(StridedMatrix matrix, const double* shifts,
                                   const double* weights, Index parts, double* by_part) {
  with_cells(matrix, [&](auto cell) {
    for (CellCursor at{matrix.columns}; at.row < parts; at.next()) {
      const double shift = shifts[at.column];
      double sums[3] = {};
#pragma unroll 4
      for (Index row = at.row; row < matrix.rows; row += parts) {
        const double value = cell(row, at.column);
        if (weights == nullptr || weights[row] != 0)
          add_to_column(value, shift, 1, sums[0], sums[1], sums[2]);
      }
      for (int k = 0; k < 3; ++k) by_part[(3 * at.row + k) * matrix.columns + at.column] += sums[k];
    }
  });
}

/// Sums of integers do not depend on their order.
__global__ void hash_cells_kernel(StridedMatrix matrix, Index first_row, unsigned long long* sum) {
  unsigned long long hash = 0;
  with_cells(matrix, [&](auto cell) {
    for (CellCursor at{matrix.columns}; at.row < matrix.rows; at.next())
      hash += hash_cell(first_row + at.row, at.column, cell(at.row, at.column));
  });
  hash = sum_over_lanes(hash);
  if (lane_in_warp() == 0) atomicAdd(sum, hash);
}

/// A warp takes each row. The bits of sizes order as the sizes do.
__global__ void largest_row_kernel(StridedMatrix matrix, unsigned long long* bits) {
  unsigned long long largest = 0;
  for (Index row = thread_in_grid() / warp_size; row < matrix.rows;
       row += threads_in_grid() / warp_size) {
    double square = 0;
    with_cells(matrix, [&](auto cell) {
      for (Index j = lane_in_warp(); j < matrix.columns; j += warp_size) {
        const double value = cell(row, j);
        square += value * value;
      }
    });
    largest = std::max(largest, std::bit_cast<unsigned long long>(sum_over_lanes(square)));
  }
  if (lane_in_warp() == 0) atomicMax(bits, largest);
}

/// A warp takes each row and output.
__global__ void predict_kernel(StridedMatrix matrix, const double* weights, int outputs,
                               double* predictions) {
  const int lane = lane_in_warp();
  for (Index at = thread_in_grid() / warp_size; at < matrix.rows * outputs;
       at += threads_in_grid() / warp_size) {
    const double* output_weights = weights + at % outputs * (matrix.columns + 1);
    double sum = lane == 0 ? output_weights[matrix.columns] : 0;
    with_cells(matrix, [&](auto cell) {
      for (Index j = lane; j < matrix.columns; j += warp_size)
        sum += cell(at / outputs, j) * output_weights[j];
    });
    sum = sum_over_lanes(sum);
    if (lane == 0) predictions[at] = sum;
  }
}

__global__ void apply_rule_kernel(PredictionRule rule, const double* decisions, Index cells,
                                  const std::int64_t* class_values, double* out, int* fault) {
  for (Index at = thread_in_grid(); at < cells; at += threads_in_grid()) {
    const double* own = decisions + at * rule.loss.outputs;
    bool all_finite = true;
    for (int k = 0; k < rule.loss.outputs; ++k) all_finite &= std::isfinite(own[k]);
    if (!all_finite) atomicOr(fault, 1);
    if (class_values == nullptr) {
      rule.apply(own, out + at * rule.width());
    } else {
      out[at] = std::bit_cast<double>(class_values[best_class(own, rule.loss.outputs)]);
    }
  }
}

}  // namespace

template <class T>
void copy_cells(const Gpu& gpu, const StridedMatrix& from, const CellMap& map, T* to,
                Index to_stride) {
  launch("reading the array", copy_cells_kernel<T>,
         strided(gpu, divide_up<Index>(from.rows * from.columns, 4)), from, map, to, to_stride);
}

template <class T>
void copy_to_records(const Gpu& gpu, const StridedMatrix& from, bool squared,
                     const Records<T>& to) {
  launch("copying rows", copy_to_records_kernel<T>,
         strided(gpu, divide_up<Index>(from.rows * to.stride(), 4)), from, squared, to);
}

template <class T>
void fill_labels(const Gpu& gpu, const Labels<T>& labels, const Records<T>& records) {
  launch("copying the labels", fill_labels_kernel<T>,
         strided(gpu, records.rows * (records.stride() - records.features)), labels, records);
}

template <class T>
void add_parts(const Gpu& gpu, const T* by_part, Index parts, Index stride, Layout layout,
               double* sums) {
  const int lanes =
      static_cast<int>(std::bit_floor<unsigned>(std::clamp<Index>(parts / 8, 1, warp_size)));
  launch("adding up", add_parts_kernel<T>, strided(gpu, layout.size() * lanes), by_part, parts,
         stride, layout, lanes, sums);
}

void sum_columns(const Gpu& gpu, const StridedMatrix& matrix, const double* shifts,
                 const double* weights, Index parts, double* by_part) {
  launch("summing the columns", sum_columns_kernel, strided(gpu, parts * matrix.columns), matrix,
         shifts, weights, parts, by_part);
}

void predict_rows(const Gpu& gpu, const StridedMatrix& matrix, const double* weights, int outputs,
                  double* predictions) {
  launch("predicting", predict_kernel, strided(gpu, matrix.rows * outputs * warp_size), matrix,
         weights, outputs, predictions);
}

void apply_rule(const Gpu& gpu, const PredictionRule& rule, const double* decisions, Index cells,
                const std::int64_t* class_values, double* out, int* fault) {
  launch("finishing the predictions", apply_rule_kernel, strided(gpu, cells), rule, decisions,
         cells, class_values, out, fault);
}

void hash_cells(const Gpu& gpu, const StridedMatrix& matrix, Index first_row,
                unsigned long long* sum) {
  launch("hashing the rows", hash_cells_kernel, strided(gpu, matrix.rows * matrix.columns), matrix,
         first_row, sum);
}

void find_largest_row(const Gpu& gpu, const StridedMatrix& matrix, unsigned long long* bits) {
  launch("measuring the rows", largest_row_kernel, strided(gpu, matrix.rows * warp_size), matrix,
         bits);
}

#define DESCEND_MATRIX_PASSES_IN(T)                                                         \
  template void copy_cells(const Gpu&, const StridedMatrix&, const CellMap&,                \
                           std::add_pointer_t<T>, Index);                                   \
  template void copy_to_records(const Gpu&, const StridedMatrix&, bool, const Records<T>&); \
  template void fill_labels(const Gpu&, const Labels<T>&, const Records<T>&);               \
  template void add_parts(const Gpu&, const T*, Index, Index, Layout, double*)

DESCEND_MATRIX_PASSES_IN(float);
DESCEND_MATRIX_PASSES_IN(double);

}  // namespace descend::gpu
