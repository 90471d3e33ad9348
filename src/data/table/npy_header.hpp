#pragma once

#include "data/input/byte_stream.hpp"

namespace descend {

struct NpyHeader {
  Index rows = 0;
  Index columns = 0;
  bool by_column = false;  ///< Fortran order.
  Index item_bytes = 0;
  /// Turns `count` items into doubles.
  void (*convert)(const char* items, Index count, double* numbers) = nullptr;
};

/// Reads up to the first item. Refuses all but a 2-D array of real numbers.
NpyHeader read_npy_header(ByteStream& bytes);

}  // namespace descend
