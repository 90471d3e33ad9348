#pragma once

// VectorSpace, for the back ends that work in host memory.

#include "backends/vector.hpp"

namespace descend {

std::shared_ptr<double[]> allocate_on_host(Index size);
void run_on_host(const ops::Any& op, Layout layout, double* sums);

inline std::span<double> host_span(const Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

/// A view of a square matrix that is a vector in host memory.
struct HostSquare {
  double* values;
  Index rows;

  explicit HostSquare(const Vector& matrix) : values(matrix.data()), rows(matrix.layout().parts) {}
  double& operator()(Index row, Index column) const { return values[row * rows + column]; }
};

}  // namespace descend
