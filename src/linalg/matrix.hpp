#pragma once

// Dense linear algebra in double, on one thread. Eigen does the work.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace descend {

/// Row-major.
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> values = std::vector<double>(rows * columns);

  double& operator()(std::int64_t row, std::int64_t column) {
    return values[row * columns + column];
  }
  double operator()(std::int64_t row, std::int64_t column) const {
    return values[row * columns + column];
  }

  bool empty() const { return values.empty(); }

  void add(const Matrix& other) {
    for (std::size_t at = 0; at < values.size(); ++at) values[at] += other.values[at];
  }
};

struct EigenSystem {
  std::vector<double> values;  ///< Rising.
  Matrix vectors;              ///< One a column.
};

struct Cholesky {
  Matrix factor;  ///< In its lower triangle.
  double least_pivot =
      1;  ///< As a share of its diagonal entry. 0 if the diagonal had to be raised.
};

bool has_avx2();

double dot(std::span<const double> left, std::span<const double> right);

/// to += factor × from
void add_multiple(double factor, std::span<const double> from, std::span<double> to);

std::vector<double> gathered(std::span<const double> values, std::span<const std::int64_t> places);

/// The places of the `count` largest values, rising. Of equal ones the first are taken.
std::vector<std::int32_t> largest_places(std::span<const double> values, std::int64_t count);

bool is_upper_triangular(const Matrix& matrix);

/// Makes it symmetric.
void fill_upper_triangle(double* matrix, std::int64_t size);

Matrix product(const Matrix& left, const Matrix& right);

/// Each of some rows of `size` values, times a square matrix.
void multiply_rows(std::span<const double> rows, const double* matrix, std::int64_t size,
                   double* out);

/// As product() for half the work, where `right` is upper triangular.
Matrix triangular_product(const Matrix& left, const Matrix& right);

/// Adds factor × Σ row rowᵀ to the lower triangle of `sums`. Each row has `size` values.
void add_outer_products(std::span<const double> rows, std::int64_t size, double* sums,
                        double factor = 1);

// These read only the lower triangle of a symmetric matrix.

EigenSystem eigensystem(const Matrix& symmetric);

/// The upper triangular W with Wᵀ `symmetric` W = I. None unless the matrix is positive definite.
std::optional<Matrix> inverse_cholesky_factor(const Matrix& symmetric);

/// Factors a matrix whose diagonal is raised by a share of itself. It returns the least pivot, as a
/// share of its diagonal entry, or -1 if the matrix is not positive definite.
double try_cholesky(const double* symmetric, std::int64_t size, double raise, double* factor);

/// The shares to try, one after another.
inline constexpr std::array cholesky_raises{0.0, 1e-12, 1e-9, 1e-6, 1e-3, 1.0};

/// If rounding has left the matrix short of positive definite, its diagonal is raised until it is.
/// One that cannot be mended gets the identity.
Cholesky raised_cholesky(const Matrix& symmetric);

/// Multiplies each of some vectors, which lie one after another, by the inverse of factor factorᵀ.
void solve_by_cholesky(const double* factor, std::int64_t size, std::span<double> vectors);

/// Of such a factor. It is lower triangular.
Matrix inverse_of_factor(const Matrix& factor);

/// `matrix` times a rotation: an upper triangular T with T Tᵀ = `matrix` `matrix`ᵀ. It is square,
/// and starts with columns of zeros if `matrix` has fewer columns than rows.
Matrix triangular_factor(const Matrix& matrix);

/// The shortest x that brings `matrix` x closest to `wanted`.
std::vector<double> least_squares(const Matrix& matrix, const std::vector<double>& wanted);

}  // namespace descend
