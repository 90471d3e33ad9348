#include "row_scans.hpp"

#include <bit>

#include "cells.cuh"

namespace descend::gpu {
namespace {

/// A thread merges so many parts' ends.
constexpr Index merged_parts = 32;

Index parts_for_ends(Index rows, Index columns) {
  return std::max<Index>(std::min(rows / 8, (1 << 16) / columns), 1);
}

/// A thread takes one column over the rows that are dealt to one part.
__global__ void ends_kernel(StridedMatrix matrix, const double* weights, const Ends* listed,
                            Index columns, Index parts, Ends* by_part) {
  for (Index at = thread_in_grid(); at < parts * columns; at += threads_in_grid()) {
    Ends ends{listed[at % columns].feature, listed[at % columns].fill};
    with_cells(matrix, [&](auto cell) {
      for (Index row = at / columns; row < matrix.rows; row += parts)
        if (weights == nullptr || weights[row] != 0)
          ends.add_cell(as_minor_result(cell(row, ends.feature)));
    });
    by_part[at] = ends;
  }
}

/// Each of the first `count` takes in every `count`th of the rest.
__global__ void merge_ends_kernel(Ends* first, Index count, const Ends* rest, Index rest_count) {
  for (Index at = thread_in_grid(); at < count; at += threads_in_grid()) {
    Ends ends = first[at];
    for (Index other = at; other < rest_count; other += count) ends.merge(rest[other]);
    first[at] = ends;
  }
}

/// So many `lanes` share each row. Equal rows get the same bits, wherever they are.
__global__ void sift_kernel(StridedMatrix matrix, Sieve sieve, int lanes, double* measures,
                            double* marks) {
  const int lane = lane_in_warp() % lanes;
  for (Index first = (thread_in_grid() - lane_in_warp()) / lanes; first < matrix.rows;
       first += threads_in_grid() / lanes) {
    const Index row = first + lane_in_warp() / lanes;
    double measure = 0;
    with_cells(matrix, [&](auto cell) {
#pragma unroll 4
      for (Index j = row < matrix.rows ? lane : matrix.columns; j < matrix.columns; j += lanes)
        measure = sieve.joined(measure, sieve.term(j, cell(row, j)));
    });
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      measure = sieve.joined(measure, __shfl_xor_sync(whole_warp, measure, distance));
    if (lane > 0 || row >= matrix.rows) continue;
    measures[row] = as_minor_result(measure);
    marks[row] = sieve.passes(measure) ? 1 : 0;
  }
}

}  // namespace

Index room_for_ends(Index rows, Index columns) { return parts_for_ends(rows, columns) * columns; }

void add_ends(const Gpu& gpu, const StridedMatrix& matrix, const double* weights, Ends* ends,
              Index columns, Ends* room) {
  const char* action = "looking for wild cells";
  Index parts = parts_for_ends(matrix.rows, columns);
  launch(action, ends_kernel, strided(gpu, parts * columns), matrix, weights, ends, columns, parts,
         room);
  while (parts > merged_parts) {
    const Index kept = divide_up(parts, merged_parts);
    launch(action, merge_ends_kernel, strided(gpu, kept * columns), room, kept * columns,
           room + kept * columns, (parts - kept) * columns);
    parts = kept;
  }
  launch(action, merge_ends_kernel, strided(gpu, columns), ends, columns, room, parts * columns);
}

void sift_rows(const Gpu& gpu, const StridedMatrix& matrix, const Sieve& sieve, double* measures,
               double* marks) {
  const auto lanes = static_cast<int>(
      std::bit_floor<unsigned>(std::clamp<Index>(matrix.columns / 8, 1, warp_size)));
  launch("sifting the rows", sift_kernel, strided(gpu, matrix.rows * lanes), matrix, sieve, lanes,
         measures, marks);
}

}  // namespace descend::gpu
