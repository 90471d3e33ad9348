// Eigen picks its instructions at compile time, so this file is compiled once for each set of them,
// with a name of its own for Eigen's namespace. It must use no container or other sizeable inline
// code from elsewhere: the linker would keep one copy, perhaps one that the processor cannot run.

#include "linalg/eigen_routines.hpp"

// Eigen's threads would make the last bits depend on the thread count.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace descend::linalg {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajor> mapped(View view) { return {view.values, view.rows, view.columns}; }

void product(View left, View right, View out) {
  // Eigen takes a tiny product value by value, and rounds those before an aligned address
  // otherwise.
  if (left.rows + left.columns + right.columns < EIGEN_GEMM_TO_COEFFBASED_THRESHOLD) {
    mapped(out) = RowMajor(mapped(left) * mapped(right));
  } else {
    mapped(out).noalias() = mapped(left) * mapped(right);
  }
}

void triangular_product(View left, View right, View out) {
  mapped(out).noalias() = mapped(left) * mapped(right).triangularView<Eigen::Upper>();
}

void add_outer_products(double factor, View rows, View sums) {
  mapped(sums).selfadjointView<Eigen::Lower>().rankUpdate(mapped(rows).transpose(), factor);
}

void eigensystem(View symmetric, double* values, View vectors) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(Eigen::MatrixXd(mapped(symmetric)));
  Eigen::VectorXd::Map(values, symmetric.rows) = solver.eigenvalues();
  mapped(vectors) = solver.eigenvectors();
}

bool inverse_cholesky_factor(View symmetric, View out) {
  const Eigen::LLT<Eigen::MatrixXd> factors(mapped(symmetric));
  if (factors.info() != Eigen::Success) return false;
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(out.rows, out.columns);
  factors.matrixU().solveInPlace(inverse);
  mapped(out) = inverse;
  return true;
}

/// An RQ decomposition, which is the QR decomposition of the transpose with its order reversed.
void triangular_factor(View matrix, View out) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> factors(
      Eigen::MatrixXd(mapped(matrix).transpose().reverse()));
  const Eigen::MatrixXd upper = factors.matrixQR().triangularView<Eigen::Upper>();
  mapped(out).rightCols(matrix.columns) = upper.transpose().reverse();
}

void least_squares(View matrix, const double* wanted, double* out) {
  const Eigen::MatrixXd copy = mapped(matrix);
  const Eigen::VectorXd solved =
      copy.completeOrthogonalDecomposition().solve(Eigen::VectorXd::Map(wanted, matrix.rows));
  Eigen::VectorXd::Map(out, matrix.columns) = solved;
}

/// From one storage order to the other, tile by tile, which keeps both in cache.
void copy_square(const auto& from, auto&& to) {
  constexpr Eigen::Index tile = 32;
  const auto size_at = [&](Eigen::Index at) {
    return to.rows() - at < tile ? to.rows() - at : tile;
  };
  for (Eigen::Index row = 0; row < to.rows(); row += tile)
    for (Eigen::Index column = 0; column < to.rows(); column += tile)
      to.block(row, column, size_at(row), size_at(column)) =
          from.block(row, column, size_at(row), size_at(column));
}

bool cholesky(View symmetric, double raise, void (*pause)(), View out) {
  // Eigen's own memory is aligned alike every time, so the bits are the same too.
  Eigen::MatrixXd copy(out.rows, out.rows);
  copy_square(mapped(symmetric), copy);
  copy.diagonal() *= 1 + raise;
  constexpr Eigen::Index panel = 256;
  for (Eigen::Index first = 0; first < copy.rows(); first += panel) {
    pause();
    const Eigen::Index size = copy.rows() - first < panel ? copy.rows() - first : panel;
    const Eigen::Index rest = copy.rows() - first - size;
    Eigen::Ref<Eigen::MatrixXd> corner = copy.block(first, first, size, size);
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(corner).info() != Eigen::Success) return false;
    if (rest == 0) break;
    auto below = copy.block(first + size, first, rest, size);
    corner.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(below);
    copy.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>().rankUpdate(below, -1);
  }
  copy_square(copy, mapped(out));
  return true;
}

void solve_by_cholesky(View factor, View sides) {
  const auto solve = [&](auto columns) {
    mapped(factor).triangularView<Eigen::Lower>().solveInPlace(columns);
    mapped(factor).transpose().triangularView<Eigen::Upper>().solveInPlace(columns);
    mapped(sides) = columns.transpose();
  };
  if (sides.rows == 1) return solve(Eigen::VectorXd(mapped(sides).transpose()));
  solve(Eigen::MatrixXd(mapped(sides).transpose()));
}

/// Each panel of columns starts at the diagonal, which leaves a third of the work.
void inverse_of_factor(View factor, View out) {
  constexpr Eigen::Index panel = 96;
  for (Eigen::Index first = 0; first < out.rows; first += panel) {
    const Eigen::Index rest = out.rows - first;
    Eigen::MatrixXd columns = Eigen::MatrixXd::Identity(rest, rest < panel ? rest : panel);
    mapped(factor)
        .bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(columns);
    mapped(out).block(first, first, rest, columns.cols()) = columns;
  }
}

double dot(const double* left, const double* right, std::int64_t size) {
  return Eigen::VectorXd::Map(left, size).dot(Eigen::VectorXd::Map(right, size));
}

/// Eigen's would treat the values before an aligned address apart, and might round them otherwise.
void add_multiple(double factor, const double* from, std::int64_t size, double* to) {
#pragma omp simd
  for (std::int64_t at = 0; at < size; ++at) to[at] += factor * from[at];
}

}  // namespace

const Routines DESCEND_ROUTINES{product,
                                triangular_product,
                                add_outer_products,
                                eigensystem,
                                inverse_cholesky_factor,
                                triangular_factor,
                                least_squares,
                                cholesky,
                                solve_by_cholesky,
                                inverse_of_factor,
                                dot,
                                add_multiple};

}  // namespace descend::linalg
