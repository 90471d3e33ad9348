#include "linalg/matrix.hpp"

#include "linalg/eigen_routines.hpp"

namespace descend {
namespace {

const linalg::Routines& routines() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return linalg::avx2_routines;
#endif
  return linalg::baseline_routines;
}

linalg::View view_of(const Matrix& matrix) {
  return {const_cast<double*>(matrix.values.data()), matrix.rows, matrix.columns};
}

}  // namespace

bool is_upper_triangular(const Matrix& matrix) {
  if (matrix.rows != matrix.columns) return false;
  for (std::int64_t row = 0; row < matrix.rows; ++row)
    for (std::int64_t column = 0; column < row; ++column)
      if (matrix(row, column) != 0) return false;
  return true;
}

Matrix product(const Matrix& left, const Matrix& right) {
  Matrix out{left.rows, right.columns};
  routines().product(view_of(left), view_of(right), view_of(out));
  return out;
}

Matrix triangular_product(const Matrix& left, const Matrix& right) {
  Matrix out{left.rows, right.columns};
  routines().triangular_product(view_of(left), view_of(right), view_of(out));
  return out;
}

void add_outer_products(const Matrix& rows, Matrix& sums) {
  routines().add_outer_products(view_of(rows), view_of(sums));
}

EigenSystem eigensystem(const Matrix& symmetric) {
  EigenSystem system{std::vector<double>(symmetric.rows), {symmetric.rows, symmetric.rows}};
  routines().eigensystem(view_of(symmetric), system.values.data(), view_of(system.vectors));
  return system;
}

std::optional<Matrix> inverse_cholesky_factor(const Matrix& symmetric) {
  Matrix out{symmetric.rows, symmetric.rows};
  if (!routines().inverse_cholesky_factor(view_of(symmetric), view_of(out))) return std::nullopt;
  return out;
}

Matrix triangular_factor(const Matrix& matrix) {
  Matrix out{matrix.rows, matrix.rows};
  if (!matrix.empty()) routines().triangular_factor(view_of(matrix), view_of(out));
  return out;
}

std::vector<double> least_squares(const Matrix& matrix, const std::vector<double>& wanted) {
  std::vector<double> solved(matrix.columns);
  routines().least_squares(view_of(matrix), wanted.data(), solved.data());
  return solved;
}

}  // namespace descend
