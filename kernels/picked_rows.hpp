#pragma once

#include "row_terms.hpp"

namespace descend::gpu {

/// Some of the rows that are picked for a matrix, and where their columns go in z.
struct PickedRows {
  const Index* list = nullptr;
  Index count = 0;
  const std::int32_t* places = nullptr;  ///< As Request::places gives them.
  Index width = 0;                       ///< The columns that have a place, and the intercept.
};

/// Writes the z of one block for each listed row, into a packed matrix that holds zeros.
/// `DeviceRows` is Records or SparseRows.
template <class DeviceRows, class S>
void gather_picked(const Gpu& gpu, const DeviceRows& rows, const RowPass& pass,
                   const RowTerms<S>& terms, const RowNotes& notes, const PickedRows& picked,
                   int block, double* z);

}  // namespace descend::gpu
