#include "backends/shared/sums.hpp"

#include "backends/host_vectors.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

/// Arrays that are added up in one exchange.
class SumParts {
 public:
  void add(std::span<double> values) { parts_.push_back(values); }
  void add(double& value) { add({&value, 1}); }
  void add(const Vector& vector) {
    if (!vector.empty()) add(on_host(vector));
  }
  void add_lower_triangle(std::span<double> matrix, Index size) {
    for (Index row = 0; row < size; ++row) add(matrix.subspan(row * size, row + 1));
  }
  /// Its numbers, or a copy that add_up() writes back.
  std::span<double> on_host(const Vector& vector) {
    if (vector.space().in_host_memory()) return host_span(vector);
    return fetched_.emplace_back(vector, vector.to_host()).second;
  }

  void add_up(const Ranks& ranks) const {
    if (!ranks.are_several()) return;
    std::vector<double> all;
    for (const std::span<double> part : parts_) all.insert(all.end(), part.begin(), part.end());
    ranks.add_up(all);
    const double* next = all.data();
    for (const std::span<double> part : parts_)
      std::copy_n(std::exchange(next, next + part.size()), part.size(), part.begin());
    for (const auto& [vector, values] : fetched_) vector.write(values);
  }

 private:
  std::vector<std::span<double>> parts_;
  std::vector<std::pair<Vector, std::vector<double>>> fetched_;
};

std::string bytes_in(const void* array, Index size) {
  return array != nullptr ? std::string(static_cast<const char*>(array), size) : "";
}

struct SentRows {
  SentRows() = default;
  explicit SentRows(const Rows& rows) : shape(RowShape::of(rows)) {
    const Index size = bytes_of(rows.precision);
    values = bytes_in(rows.values, rows.stored_values() * size);
    labels = bytes_in(rows.labels.values, rows.rows * rows.labels.width() * size);
    if (!rows.sparse()) return;
    starts.assign(rows.starts, rows.starts + rows.rows + 1);
    columns.assign(rows.columns, rows.columns + rows.stored_values());
  }

  Rows view() const {
    return {{shape.precision, shape.rows, shape.features, values.data(), shape.features,
             shape.sparse ? starts.data() : nullptr, columns.data()},
            {shape.labels, labels.data()}};
  }

  void serialize(auto& archive) {
    archive(cereal::binary_data(&shape, sizeof shape), values, labels, starts, columns);
  }

  RowShape shape;
  std::string values, labels;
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
  parts.add_lower_triangle(products.sums.values, products.sums.rows);
  parts.add_up(ranks);
  products.largest_row = std::ranges::max(ranks.gather(products.largest_row));
}

void add_up(const Ranks& ranks, Wanted wanted, Evaluation& evaluation) {
  if (!ranks.are_several()) return;
  if (wanted != Wanted::smoothed) evaluation.sums = ranks.total(evaluation.sums);
  if (wanted == Wanted::loss || wanted == Wanted::scores) return;
  SumParts parts;
  SmoothedSums& sums = evaluation.smoothed;
  for (double* sum : {&sums.loss, &sums.slack, &sums.curvature, &sums.trace, &sums.held_out.loss,
                      &sums.held_out.squares})
    parts.add(*sum);
  for (const auto vector : Evaluation::vectors) parts.add(evaluation.*vector);
  parts.add(evaluation.by_target);
  for (const Vector& block : evaluation.blocks)
    parts.add_lower_triangle(parts.on_host(block), block.layout().parts);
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
