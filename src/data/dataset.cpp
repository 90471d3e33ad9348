#include "descend/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "data/array_source.hpp"
#include "data/forwarding_source.hpp"

namespace descend {

void check_label_arrays(Index rows, std::span<const double> targets,
                        std::span<const double> sample_weights) {
  for (const auto& [name, size] : {std::pair{"targets", std::ssize(targets)},
                                   std::pair{"sample weights", std::ssize(sample_weights)}})
    if (size != 0 && size != rows) refuse("there are {} rows but {} {}", rows, size, name);
  for (Index row = 0; row < std::ssize(targets); ++row)
    if (!std::isfinite(targets[row]))
      refuse("the target of row {} (from 0) is {}. Targets must be finite.", row, targets[row]);
  for (Index row = 0; row < std::ssize(sample_weights); ++row)
    if (!std::isfinite(sample_weights[row]) || sample_weights[row] < 0)
      refuse("the sample weight of row {} (from 0) is {}. Weights must be finite and not negative.",
             row, sample_weights[row]);
}

void check_feature_count(Index features) {
  if (features < 1 || features > std::numeric_limits<std::int32_t>::max())
    refuse("the number of features must be from 1 to {}, not {}",
           std::numeric_limits<std::int32_t>::max(), features);
}

namespace {

class GroupedSource final : public ForwardingSource {
 public:
  using Groups = std::shared_ptr<const std::vector<std::int64_t>>;

  GroupedSource(std::shared_ptr<RowSource> source, Groups groups)
      : ForwardingSource(std::move(source)), groups_(std::move(groups)) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_groups = true;
    return shape;
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    ForwardingSource::read_labels(first, count, block);
    block.groups.assign(groups_->begin() + first, groups_->begin() + first + count);
  }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> rows = inner().unrounded();
    return rows ? std::make_shared<GroupedSource>(std::move(rows), groups_) : nullptr;
  }

 private:
  Groups groups_;
};

template <class T>
MatrixView checked_sparse(std::span<const Index> starts, std::span<const std::int32_t> columns,
                          std::span<const T> stored, Index features) {
  check_feature_count(features);
  const Index values = std::ssize(stored);
  if (std::ssize(columns) != values)
    refuse("the sparse matrix has {} values but {} column numbers", values, columns.size());
  if (starts.empty() || starts.front() < 0 || starts.back() > values ||
      !std::is_sorted(starts.begin(), starts.end()))
    refuse(
        "the sparse matrix needs one row start more than it has rows, never falling, from 0 to {}",
        values);
  for (Index row = 0; row + 1 < std::ssize(starts); ++row) {
    Index previous = -1;
    for (Index at = starts[row]; at < starts[row + 1]; previous = columns[at++])
      if (columns[at] <= previous || columns[at] >= features)
        refuse(
            "row {} (from 0) of the sparse matrix holds column {}. Columns must rise within a row, "
            "from 0 to {}.",
            row, columns[at], features - 1);
  }
  return {precision_of_type<T>, std::ssize(starts) - 1, features, stored.data(), 0,
          starts.data(),        columns.data()};
}

std::string name_in(const Column& column, Index feature) {
  if (feature > 0 && !column.parts.empty()) return column.name + ":" + column.parts[feature - 1];
  return column.categories.empty() ? column.name : column.name + "=" + column.categories[feature];
}

Dataset dataset_over(const MatrixView& matrix, std::span<const double> targets,
                     std::span<const double> sample_weights) {
  check_label_arrays(matrix.rows, targets, sample_weights);
  return {std::make_shared<ArraySource>(matrix, targets, sample_weights),
          {.features = matrix.features}};
}

template <class T>
MatrixView checked_dense(std::span<const T> values, Index features) {
  check_feature_count(features);
  if (std::ssize(values) % features != 0)
    refuse("{} values do not make whole rows of {} features", values.size(), features);
  return {precision_of_type<T>, std::ssize(values) / features, features, values.data(), features};
}

}  // namespace

Messages ReadSummary::all_notes() const {
  Messages all = notes;
  if (missing_values > 0) all.emplace_back(counted(missing_values, "missing value") + " filled");
  if (unseen_categories > 0)
    all.emplace_back(counted(unseen_categories, "unseen category", "unseen categories") +
                     " counted as none");
  return all;
}

std::int64_t Column::features() const {
  if (is_date_or_time(kind)) return 1 + std::ssize(parts);
  return kind == ColumnKind::plain ? std::max<Index>(std::ssize(categories), 1) : 0;
}

std::int64_t Schema::first_hashed_feature() const {
  return features - (hash_bits > 0 ? Index{1} << hash_bits : 0);
}

std::string Schema::feature_name(std::int64_t feature) const {
  if (const Index hash = feature - first_hashed_feature(); hash >= 0) {
    const auto named = hashed_names.find(static_cast<std::int32_t>(hash));
    return named != hashed_names.end() ? named->second : fmt::format("#{}", hash);
  }
  for (const Column& column : columns) {
    if (feature < column.features()) return name_in(column, feature);
    feature -= column.features();
  }
  return fmt::format("x{}", feature + (format == Format::libsvm ? index_base : 1));
}

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  for (const Column& column : columns)
    for (Index at = 0; at < column.features(); ++at) names.push_back(name_in(column, at));
  while (std::ssize(names) < features) names.push_back(feature_name(std::ssize(names)));
  return names;
}

Dataset::Dataset(std::shared_ptr<RowSource> source, Schema schema,
                 std::vector<std::string> text_labels, ReadSummary summary)
    : source_(std::move(source)),
      schema_(std::move(schema)),
      text_labels_(std::move(text_labels)),
      summary_(std::move(summary)) {}

Dataset Dataset::dense(std::span<const float> values, std::int64_t features,
                       std::span<const double> targets, std::span<const double> sample_weights) {
  return dataset_over(checked_dense(values, features), targets, sample_weights);
}

Dataset Dataset::dense(std::span<const double> values, std::int64_t features,
                       std::span<const double> targets, std::span<const double> sample_weights) {
  return dataset_over(checked_dense(values, features), targets, sample_weights);
}

Dataset Dataset::sparse(std::span<const std::int64_t> row_starts,
                        std::span<const std::int32_t> columns, std::span<const float> values,
                        std::int64_t features, std::span<const double> targets,
                        std::span<const double> sample_weights) {
  return dataset_over(checked_sparse(row_starts, columns, values, features), targets,
                      sample_weights);
}

Dataset Dataset::sparse(std::span<const std::int64_t> row_starts,
                        std::span<const std::int32_t> columns, std::span<const double> values,
                        std::int64_t features, std::span<const double> targets,
                        std::span<const double> sample_weights) {
  return dataset_over(checked_sparse(row_starts, columns, values, features), targets,
                      sample_weights);
}

Dataset Dataset::with_groups(std::vector<std::int64_t> groups) const {
  if (std::ssize(groups) != rows())
    refuse("there are {} rows but {} groups. Give each row its group.", rows(), groups.size());
  const auto shared = std::make_shared<const std::vector<std::int64_t>>(std::move(groups));
  return {std::make_shared<GroupedSource>(source_, shared), schema_, text_labels_, summary_};
}

std::int64_t Dataset::rows() const { return source_->shape().rows; }

}  // namespace descend
