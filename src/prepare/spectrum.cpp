#include "prepare/spectrum.hpp"

#include <cmath>
#include <numeric>

#include "backends/cpu/linear_algebra.hpp"
#include "data/blocks.hpp"
#include "prepare/decompositions.hpp"

namespace descend {
namespace {

constexpr Index most_iterations = 32;
/// Eigenvalues below this share of the largest are taken for rounding.
constexpr double negligible = 1e-10;

/// Sums of squares, by row and by column.
struct Squares {
  std::vector<double> by_column;
  double largest_row = 0;
  double heavy_rows = 0;  ///< The sum over rows above a threshold.
  double nonzeros = 0;

  void add(const Rows& rows, Index first, Index end, bool intercept, double heavy) {
    by_column.resize(rows.features);
    for (Index row = first; row < end; ++row) {
      const double weight = sample_weight_of(rows, row);
      count_row(weight * (add_row(rows, row, weight) + intercept), heavy);
    }
  }

  void count_row(double square, double heavy) {
    // Written so that NaN is kept.
    if (!(square <= largest_row) && !std::isnan(largest_row)) largest_row = square;
    if (square > heavy) heavy_rows += square;
  }

  void merge(const Squares& other) {
    by_column.resize(std::max(by_column.size(), other.by_column.size()));
    for (std::size_t j = 0; j < other.by_column.size(); ++j) by_column[j] += other.by_column[j];
    if (!(other.largest_row <= largest_row) && !std::isnan(largest_row))
      largest_row = other.largest_row;
    heavy_rows += other.heavy_rows;
    nonzeros += other.nonzeros;
  }

 private:
  double add_row(const Rows& rows, Index row, double weight) {
    double sum = 0;
    double count = 0;
    double* columns = by_column.data();
    if (rows.sparse()) {
      for_each_value(rows, row, [&](Index j, double value) {
        columns[j] += weight * value * value;
        sum += value * value;
        count += value != 0;
      });
    } else {
      with_precision(rows.precision, [&]<class T>(T) {
        const T* values = static_cast<const T*>(rows.values) + row * rows.stride;
#pragma omp simd reduction(+ : sum, count)
        for (Index j = 0; j < rows.features; ++j) {
          const double square = double{values[j]} * values[j];
          columns[j] += weight * square;
          sum += square;
          count += square != 0 ? 1.0 : 0.0;
        }
      });
    }
    nonzeros += count;
    return sum;
  }
};

Squares sum_squares_on_device(const ScaledRows& store, bool intercept, double heavy) {
  const Rows labels = store.labels();
  std::vector<double> weights(store.layout().weighted ? labels.rows : 0);
  for (Index row = 0; row < std::ssize(weights); ++row)
    weights[row] = sample_weight_of(labels, row);
  const ColumnSums columns = store.on_device()->column_sums({}, weights);
  Squares squares{.by_column = columns.squares,
                  .nonzeros = std::reduce(columns.nonzeros.begin(), columns.nonzeros.end())};
  const std::vector<double> by_row = store.on_device()->row_squares();
  for (Index row = 0; row < labels.rows; ++row)
    squares.count_row(sample_weight_of(labels, row) * (by_row[row] + intercept), heavy);
  return squares;
}

Squares sum_squares(const ScaledRows& store, bool intercept, double heavy, int threads) {
  if (store.on_device() != nullptr) return sum_squares_on_device(store, intercept, heavy);
  // With very many columns, a set of sums for each slot would cost more than the rows do.
  const Index parts = std::clamp<Index>(
      store.stored_values() / (64 * store.layout().features + (1 << 16)), 1, block_slots);
  std::vector<Squares> by_part(parts);
  store.for_each_piece([&](const Rows& rows) {
    parallel_for(parts, threads, [&](Index part, int) {
      Squares local = std::move(by_part[part]);
      local.add(rows, rows.rows * part / parts, rows.rows * (part + 1) / parts, intercept, heavy);
      by_part[part] = std::move(local);
    });
  });
  Squares total;
  for (const Squares& part : by_part) total.merge(part);
  return total;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// product += (mean of s x xᵀ) vector
void multiply(const Rows& rows, bool intercept, const std::vector<double>& vector,
              std::vector<double>& product) {
  for (Index row = 0; row < rows.rows; ++row) {
    double along = 0;
    cpu::predict(rows, row, 1, vector.data(), 1, &along);
    along *= sample_weight_of(rows, row) / static_cast<double>(rows.rows);
    double* sums = product.data();
    for_each_value(rows, row, [=](Index j, double value) { sums[j] += along * value; });
    if (intercept) product.back() += along;
  }
}

}  // namespace

Index spectrum_sample_rows(Index features, double row_nonzeros) {
  // Scattered values cost several times as much as neighbouring ones.
  const double values = 256 * row_nonzeros < static_cast<double>(features) ? 0x1p20 : 0x1p22;
  const auto affordable = static_cast<Index>(values / (row_nonzeros + 1));
  return std::max<Index>(std::min(std::max<Index>(4 * features, 4096), affordable), 32);
}

Spectrum sample_spectrum(const Rows& sample, bool intercept) {
  Squares squares;
  squares.add(sample, 0, sample.rows, intercept, 0);
  Spectrum spectrum{.largest_row = squares.largest_row,
                    .row_nonzeros = squares.nonzeros / static_cast<double>(sample.rows)};
  if (!(squares.largest_row > 0) || !std::isfinite(squares.largest_row)) return spectrum;

  std::vector<double> vector(sample.features + 1);
  for (Index j = 0; j <= sample.features; ++j)
    if (j < sample.features ? squares.by_column[j] > 0 : intercept)
      vector[j] = static_cast<double>(derive_key(2, j)) * 0x1p-64 - 0.5;
  std::vector<double> previous(vector.size());
  std::vector<double> tridiagonal(most_iterations * most_iterations);
  Index size = 0;
  double scale = 0;
  for (double length = std::sqrt(dot(vector, vector));;) {
    for (double& value : vector) value /= length;
    for (double& value : previous) value *= -length;
    multiply(sample, intercept, vector, previous);
    const double along = dot(previous, vector);
    for (std::size_t j = 0; j < vector.size(); ++j) previous[j] -= along * vector[j];
    std::swap(vector, previous);
    length = std::sqrt(dot(vector, vector));
    scale = std::max(scale, along);
    tridiagonal[size * most_iterations + size] = along;
    if (++size == most_iterations || length <= 1e-6 * scale) break;
    tridiagonal[size * most_iterations + size - 1] = length;
    tridiagonal[(size - 1) * most_iterations + size] = length;
  }

  const std::vector<double> values = eigensystem(tridiagonal.data(), size, most_iterations).values;
  spectrum.largest = values.back();
  spectrum.singular = values.front() < negligible * values.back();
  spectrum.smallest =
      *std::lower_bound(values.begin(), values.end() - 1, negligible * values.back());
  return spectrum;
}

Spectrum measure_spectrum(const ScaledRows& rows, bool intercept, int threads) {
  const auto count = static_cast<double>(rows.rows());
  const double rough_nonzeros = [&] {
    const ScaledRows few = rows.sample(32);
    return sum_squares(few, intercept, 0, 1).nonzeros / static_cast<double>(few.rows());
  }();
  const ScaledRows sample =
      rows.sample(spectrum_sample_rows(rows.layout().features, rough_nonzeros));
  Spectrum spectrum = sample_spectrum(sample.view(), intercept);

  const Squares all = sum_squares(rows, intercept, 2 * spectrum.largest_row, threads);
  spectrum.largest_row = all.largest_row;
  spectrum.row_nonzeros = all.nonzeros / count;
  spectrum.largest += all.heavy_rows / count;
  // With far more values a row than rows, the spectrum is that of the rows' products with each
  // other. Its eigenvalues fall as rows are added, and a column's mean square is no bound on them.
  const bool wide = spectrum.row_nonzeros > 2 * count;
  if (wide) spectrum.smallest *= static_cast<double>(sample.rows()) / count;
  for (const double sum : all.by_column) {
    spectrum.largest = std::max(spectrum.largest, sum / count);
    if (!wide && sum / count > negligible * spectrum.largest)
      spectrum.smallest = std::min(spectrum.smallest, sum / count);
  }
  return spectrum;
}

}  // namespace descend
