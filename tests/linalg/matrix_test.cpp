#include "linalg/matrix.hpp"

#include "linalg/eigen_routines.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

Matrix random_matrix(std::int64_t rows, std::int64_t columns) {
  return {rows, columns, linear_table(rows, columns).x};
}

Matrix transposed(const Matrix& matrix) {
  Matrix out{matrix.columns, matrix.rows};
  for (std::int64_t i = 0; i < matrix.rows; ++i)
    for (std::int64_t j = 0; j < matrix.columns; ++j) out(j, i) = matrix(i, j);
  return out;
}

Matrix by_definition(const Matrix& left, const Matrix& right) {
  Matrix out{left.rows, right.columns};
  for (std::int64_t i = 0; i < left.rows; ++i)
    for (std::int64_t j = 0; j < right.columns; ++j)
      for (std::int64_t k = 0; k < left.columns; ++k) out(i, j) += left(i, k) * right(k, j);
  return out;
}

TEST(Matrices, ProductsFollowTheDefinition) {
  Matrix left = random_matrix(37, 29);
  Matrix right = random_matrix(29, 29);
  const Matrix expected = by_definition(left, right);
  EXPECT_TRUE(is_close(product(left, right).values, expected.values, 1e-14));

  // This machine may never choose the version for any processor.
  Matrix out{37, 29};
  const auto view = [](Matrix& m) { return linalg::View{m.values.data(), m.rows, m.columns}; };
  linalg::baseline_routines.product(view(left), view(right), view(out));
  EXPECT_TRUE(is_close(out.values, expected.values, 1e-14));

  EXPECT_FALSE(is_upper_triangular(right));
  const Matrix upper = triangular_factor(right);
  EXPECT_TRUE(
      is_close(triangular_product(left, upper).values, by_definition(left, upper).values, 1e-14));
}

TEST(Matrices, TheInverseCholeskyFactorOfTheOuterProductsWhitens) {
  const Matrix rows = random_matrix(80, 21);
  Matrix sums{21, 21};
  add_outer_products(rows.values, rows.columns, sums.values.data());
  const Matrix factor = inverse_cholesky_factor(sums).value();
  EXPECT_TRUE(is_upper_triangular(factor));
  const Matrix white = by_definition(rows, factor);
  Matrix identity{21, 21};
  for (int i = 0; i < 21; ++i) identity(i, i) = 1;
  EXPECT_TRUE(is_close(by_definition(transposed(white), white).values, identity.values, 1e-13));
  sums(3, 3) = -1;
  EXPECT_FALSE(inverse_cholesky_factor(sums).has_value());
}

TEST(Matrices, TheTriangularFactorDiffersByARotation) {
  for (const std::int64_t columns : {0, 1, 11, 17}) {
    const Matrix matrix = columns > 0 ? random_matrix(17, columns) : Matrix{17, 0};
    const Matrix upper = triangular_factor(matrix);
    EXPECT_TRUE(is_upper_triangular(upper));
    EXPECT_TRUE(is_close(by_definition(upper, transposed(upper)).values,
                         by_definition(matrix, transposed(matrix)).values, 1e-13));
  }
}

}  // namespace
}  // namespace descend::test
