#include "linalg/matrix.hpp"

#include <algorithm>
#include <numeric>

#include "base/interruption.hpp"
#include "linalg/eigen_routines.hpp"

namespace descend {
namespace {

const linalg::Routines& routines() {
#ifdef __x86_64__
  if (has_avx2()) return linalg::avx2_routines;
#endif
  return linalg::baseline_routines;
}

linalg::View view_of(const Matrix& matrix) {
  return {const_cast<double*>(matrix.values.data()), matrix.rows, matrix.columns};
}

}  // namespace

bool has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

double dot(std::span<const double> left, std::span<const double> right) {
  return routines().dot(left.data(), right.data(), std::ssize(left));
}

void add_multiple(double factor, std::span<const double> from, std::span<double> to) {
  routines().add_multiple(factor, from.data(), std::ssize(from), to.data());
}

std::vector<double> gathered(std::span<const double> values, std::span<const std::int64_t> places) {
  std::vector<double> some(places.size());
  for (std::size_t at = 0; at < places.size(); ++at) some[at] = values[places[at]];
  return some;
}

std::vector<std::int32_t> largest_places(std::span<const double> values, std::int64_t count) {
  std::vector<std::int32_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::nth_element(places, places.begin() + count, {},
                           [&](std::int32_t at) { return std::pair(-values[at], at); });
  places.resize(count);
  std::ranges::sort(places);
  return places;
}

void fill_upper_triangle(double* matrix, std::int64_t size) {
  for (std::int64_t row = 0; row < size; ++row)
    for (std::int64_t column = 0; column < row; ++column)
      matrix[column * size + row] = matrix[row * size + column];
}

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

void multiply_rows(std::span<const double> rows, const double* matrix, std::int64_t size,
                   double* out) {
  const std::int64_t count = std::ssize(rows) / size;
  routines().product({const_cast<double*>(rows.data()), count, size},
                     {const_cast<double*>(matrix), size, size}, {out, count, size});
}

Matrix triangular_product(const Matrix& left, const Matrix& right) {
  Matrix out{left.rows, right.columns};
  routines().triangular_product(view_of(left), view_of(right), view_of(out));
  return out;
}

void add_outer_products(std::span<const double> rows, std::int64_t size, double* sums,
                        double factor) {
  if (rows.empty()) return;
  routines().add_outer_products(factor,
                                {const_cast<double*>(rows.data()), std::ssize(rows) / size, size},
                                {sums, size, size});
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

double try_cholesky(const double* symmetric, std::int64_t size, double raise, double* factor) {
  if (!routines().cholesky({const_cast<double*>(symmetric), size, size}, raise, check_interruption,
                           {factor, size, size}))
    return -1;
  double least = 1;
  for (std::int64_t at = 0; at < size * size; at += size + 1) {
    const double pivot = factor[at] * factor[at] / symmetric[at];
    least = pivot > 0 ? std::min(least, pivot) : 0;
  }
  return least;
}

Cholesky raised_cholesky(const Matrix& symmetric) {
  Cholesky result{{symmetric.rows, symmetric.rows}};
  for (const double raise : cholesky_raises) {
    const double pivot =
        try_cholesky(symmetric.values.data(), symmetric.rows, raise, result.factor.values.data());
    if (pivot < 0) continue;
    result.least_pivot = raise == 0 ? pivot : 0;
    return result;
  }
  for (std::int64_t i = 0; i < symmetric.rows; ++i) result.factor(i, i) = 1;
  result.least_pivot = 0;
  return result;
}

void solve_by_cholesky(const double* factor, std::int64_t size, std::span<double> vectors) {
  if (vectors.empty()) return;
  routines().solve_by_cholesky({const_cast<double*>(factor), size, size},
                               {vectors.data(), std::ssize(vectors) / size, size});
}

Matrix inverse_of_factor(const Matrix& factor) {
  Matrix out{factor.rows, factor.rows};
  routines().inverse_of_factor(view_of(factor), view_of(out));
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
