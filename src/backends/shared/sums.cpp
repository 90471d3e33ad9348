#include "backends/shared/sums.hpp"

#include "ranks/wire.hpp"

namespace descend {
namespace {

/// Arrays that are added up in one exchange.
class SumParts {
 public:
  void add(std::span<double> values) { parts_.push_back(values); }
  void add(double& value) { add({&value, 1}); }
  void add_lower_triangle(Matrix& matrix) {
    for (Index row = 0; row < matrix.rows; ++row) add({&matrix(row, 0), &matrix(row, row) + 1});
  }

  void add_up(const Ranks& ranks) const {
    if (!ranks.are_several()) return;
    std::vector<double> all;
    for (const std::span<double> part : parts_) all.insert(all.end(), part.begin(), part.end());
    ranks.add_up(all);
    const double* next = all.data();
    for (const std::span<double> part : parts_)
      std::copy_n(std::exchange(next, next + part.size()), part.size(), part.begin());
  }

 private:
  std::vector<std::span<double>> parts_;
};

std::string bytes_in(const void* array, Index size) {
  return array != nullptr ? std::string(static_cast<const char*>(array), size) : "";
}

struct SentRows {
  SentRows() = default;
  explicit SentRows(const Rows& rows) : shape(RowShape::of(rows)) {
    const Index size = bytes_of(rows.precision);
    values = bytes_in(rows.values, rows.stored_values() * size);
    targets = bytes_in(rows.targets, rows.rows * size);
    weights = bytes_in(rows.sample_weights, rows.rows * size);
    if (!rows.sparse()) return;
    starts.assign(rows.starts, rows.starts + rows.rows + 1);
    columns.assign(rows.columns, rows.columns + rows.stored_values());
  }

  Rows view() const {
    return {{shape.precision, shape.rows, shape.features, values.data(), shape.features,
             shape.sparse ? starts.data() : nullptr, columns.data()},
            targets.data(),
            shape.weighted ? weights.data() : nullptr};
  }

  void serialize(auto& archive) {
    archive(cereal::binary_data(&shape, sizeof shape), values, targets, weights, starts, columns);
  }

  RowShape shape;
  std::string values, targets, weights;
  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
};

}  // namespace

/// The means come first, so that deviations are from them, and a large offset costs no precision.
void add_up(const Ranks& ranks, ColumnStats& stats) {
  if (!ranks.are_several()) return;
  stats.rows = ranks.sum(stats.rows);
  const Index features = stats.features();
  std::vector<double> counts(features);
  std::vector<double> sums(features);
  for (Index j = 0; j < features; ++j) {
    counts[j] = stats.stored[j].weight;
    sums[j] = stats.stored[j].weight * stats.stored[j].mean;
  }
  for (std::vector<double>* part : {&counts, &sums, &stats.nonzeros}) ranks.add_up(*part);
  std::vector<double> deviations(features);
  for (Index j = 0; j < features; ++j) {
    Moments& own = stats.stored[j];
    const double mean = counts[j] > 0 ? sums[j] / counts[j] : 0;
    deviations[j] = own.squared_deviations + own.weight * (own.mean - mean) * (own.mean - mean);
    own = {counts[j], mean};
  }
  ranks.add_up(deviations);
  for (Index j = 0; j < features; ++j) stats.stored[j].squared_deviations = deviations[j];
}

void add_up(const Ranks& ranks, Products& products) {
  SumParts parts;
  parts.add_lower_triangle(products.sums);
  parts.add_up(ranks);
  products.largest_row = std::ranges::max(ranks.gather(products.largest_row));
}

void add_up(const Ranks& ranks, RowSquares& squares) {
  SumParts parts;
  parts.add(squares.by_column);
  parts.add(squares.nonzeros);
  parts.add_up(ranks);
  squares.lengths = ranks.total(squares.lengths);
}

void add_up(const Ranks& ranks, LossAndGradient& gradient) {
  ranks.add_up(gradient.gradient);
  gradient.sums = ranks.total(gradient.sums);
}

void add_up(const Ranks& ranks, Slope& slope) {
  SumParts parts;
  SlopeSums& sums = slope.sums;
  for (double* sum : {&sums.loss, &sums.slack, &sums.curvature, &sums.trace}) parts.add(*sum);
  for (std::vector<double>* part : {&slope.gradient, &slope.firsts, &slope.squares})
    parts.add(*part);
  for (Matrix& block : slope.blocks) parts.add_lower_triangle(block);
  parts.add_up(ranks);
}

HostRows rows_of_all(const Ranks& ranks, HostRows own) {
  if (!ranks.are_several()) return own;
  HostRows all;
  for (const SentRows& sent :
       gather_from_all(ranks, own.rows() > 0 ? SentRows(own.view()) : SentRows())) {
    if (all.rows() == 0) all = HostRows(sent.shape);
    for (Index row = 0; row < sent.shape.rows; ++row) all.append_row(sent.view(), row);
  }
  return all;
}

}  // namespace descend
