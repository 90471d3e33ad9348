// The passes over raw rows, a row at a time. The step is in steps.cpp.

#include "backends/reference/reference.hpp"

#include <algorithm>

#include "backends/host_vectors.hpp"
#include "backends/reference/steps.hpp"
#include "base/clock.hpp"
#include "data/blocks.hpp"
#include "math/columns.hpp"
#include "math/one_row.hpp"

namespace descend::reference {
namespace {

/// Calls `visit(index, row, sample_weight)` for each row, as a block of one.
template <class Visit>
void for_each_row(const RowSource& source, Visit visit) {
  RowBlock row;
  LabelBlock labels;
  for (Index index = 0; index < source.shape().rows; ++index) {
    source.read(index, 1, row);
    source.read_labels(index, 1, labels);
    visit(index, row, sample_weight_of(labels, 0));
  }
}

double value_in(const RowBlock& row, std::int32_t column) {
  if (row.starts.empty()) return row.values[column];
  const auto found = std::lower_bound(row.columns.begin(), row.columns.end(), column);
  return found != row.columns.end() && *found == column ? row.values[found - row.columns.begin()]
                                                        : 0;
}

double standardised(const Scaling& scaling, const RowBlock& row, std::int32_t column) {
  const double x = value_in(row, column);
  return scaling.identity() ? x
                            : scale_value(x, scaling.centres[column], scaling.multipliers[column]);
}

/// z = (the row's standardised whitened columns) × whitening
std::vector<double> whitened(const Scaling& scaling, const RowBlock& row) {
  std::vector<double> z(scaling.whitened_width());
  for (Index i = 0; i < std::ssize(scaling.whitened); ++i) {
    const double x = standardised(scaling, row, scaling.whitened[i]);
    if (scaling.whitening.empty()) z[i] = x;
    for (Index k = 0; k < scaling.whitening.columns; ++k) z[k] += x * scaling.whitening(i, k);
  }
  return z;
}

class Reference final : public Backend {
 public:
  Reference() : Backend({.name = {DeviceName::Kind::reference}, .runs_at_once = 8}, true) {}

  std::shared_ptr<double[]> allocate(Index size) override { return allocate_on_host(size); }
  void run(const ops::Any& op, Layout layout, double* sums) override {
    run_on_host(op, layout, sums);
  }

  void add_column_stats(const RowSource& source, ColumnStats& stats) override {
    for_each_row(source, [&](Index, const RowBlock& row, double sample_weight) {
      if (sample_weight == 0) return;
      ++stats.rows;
      for_each_value(row.view(), 0, [&](Index j, double x) { stats.add_value(j, x); });
    });
  }

  Products products(const RowSource& source, const Scaling& scaling) override {
    const Index width = scaling.whitened_width();
    Products products{{width, width}};
    for_each_row(source, [&](Index, const RowBlock& row, double sample_weight) {
      const std::vector<double> z = whitened(scaling, row);
      double square = 0;
      for (Index i = 0; i < width; ++i) {
        square += sample_weight * z[i] * z[i];
        for (Index k = 0; k <= i; ++k) products.sums(i, k) += sample_weight * z[i] * z[k];
      }
      products.largest_row = std::max(products.largest_row, square);
    });
    return products;
  }

  std::uint64_t hash(const RowSource& source) override {
    std::uint64_t hash = 0;
    for_each_row(source, [&](Index index, const RowBlock& row, double) {
      for_each_value(row.view(), 0, [&](Index j, double x) { hash += hash_cell(index, j, x); });
    });
    return hash;
  }

  void scan(const RowSource& source, const RowScan& scan) override { scan_on_host(source, scan); }

  std::vector<double> predict(const RowSource& source, std::span<const double> weights,
                              int outputs) override {
    std::vector<double> predictions;
    for_each_row(source, [&](Index, const RowBlock& row, double) {
      for (const double p : predict_row(row.view(), 0, weights.data(), outputs))
        predictions.push_back(p);
    });
    return predictions;
  }

  void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
             const RowSink& sink) override {
    const std::vector<std::int32_t> filled = scaling.filled_columns();
    for_each_row(source, [&](Index index, const RowBlock& row, double) {
      RowBlock scaled{1, shape.features};
      if (shape.sparse) {
        std::ranges::set_union(row.columns, filled, std::back_inserter(scaled.columns));
        scaled.starts = {0, std::ssize(scaled.columns)};
      }
      const std::vector<double> z = whitened(scaling, row);
      std::size_t next = 0;  // Among the whitened columns.
      for (Index at = 0; at < (shape.sparse ? std::ssize(scaled.columns) : shape.features); ++at) {
        const auto column = shape.sparse ? scaled.columns[at] : static_cast<std::int32_t>(at);
        const bool is_whitened = next < z.size() && scaling.whitened[next] == column;
        scaled.values.push_back(is_whitened ? z[next++] : standardised(scaling, row, column));
      }
      sink.write(index, std::array{scaled.view()});
      sink.done_before(index + 1);
    });
  }

  std::unique_ptr<LoadedRows> load(const Rows& rows) override { return load_rows(rows); }

  double clock() override { return host_clock(); }
};

}  // namespace

std::unique_ptr<Backend> open_backend() { return std::make_unique<Reference>(); }

}  // namespace descend::reference
