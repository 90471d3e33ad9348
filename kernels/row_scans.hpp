#pragma once

#include "math/row_scans.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// The Ends that add_ends() needs as room.
Index room_for_ends(Index rows, Index columns);

/// Adds the cells to the ends of so many columns. Rows of weight 0 are left out. `weights` may be
/// null.
void add_ends(const Gpu& gpu, const StridedMatrix& matrix, const double* weights, Ends* ends,
              Index columns, Ends* room);

/// Gives each row its measure, and a mark that is 1 if it passes and else 0.
void sift_rows(const Gpu& gpu, const StridedMatrix& matrix, const Sieve& sieve, double* measures,
               double* marks);

}  // namespace descend::gpu
