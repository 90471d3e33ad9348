#include "data/several_targets.hpp"

#include <cmath>

#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"

namespace descend {
namespace {

class WithTargets final : public ForwardingSource {
 public:
  WithTargets(std::shared_ptr<RowSource> rows, std::shared_ptr<RowSource> targets)
      : ForwardingSource(std::move(rows)), targets_(std::move(targets)) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_targets = true;
    shape.targets = static_cast<int>(targets_->shape().features);
    return shape;
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    return inner().read_as_stored(first, count, spare);
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    ForwardingSource::read_labels(first, count, block);
    RowBlock values{.values = std::move(block.targets)};
    targets_->read(first, count, values);
    block.targets = std::move(values.values);
  }

  const ColumnSums* column_sums() const override { return inner().column_sums(); }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> rows = inner().unrounded();
    return rows ? with_targets(std::move(rows), targets_) : nullptr;
  }

 private:
  std::shared_ptr<RowSource> targets_;
};

void require_finite_or_missing(const RowSource& rows) {
  const int targets = rows.shape().targets;
  for_each_label_block(rows, [&](Index first, const LabelBlock& labels) {
    for (Index at = 0; at < std::ssize(labels.targets); ++at)
      if (const double value = labels.targets[at];
          std::isinf(value) || (targets == 1 && std::isnan(value)))
        refuse("a target of row {} (from 0) is {}. Targets must be finite.", first + at / targets,
               value);
    return true;
  });
}

}  // namespace

std::vector<Column> targets_apart(Index count, std::vector<std::string> names) {
  std::vector<Column> targets;
  for (Index at = 0; at < count; ++at)
    targets.push_back(
        {names.empty() ? fmt::format("y{}", at + 1) : std::move(names[at]), Column::apart});
  return targets;
}

void refuse_without_labels(const std::string& file) {
  refuse(
      "{}: the model's targets are not in this file. Pass --labels[, or in training --test-labels "
      "or --validation-labels].",
      file);
}

std::shared_ptr<RowSource> with_targets(std::shared_ptr<RowSource> rows,
                                        std::shared_ptr<RowSource> targets) {
  return std::make_shared<WithTargets>(std::move(rows), std::move(targets));
}

Dataset Dataset::with_targets(const Dataset& targets, std::vector<std::string> names) const {
  const Index count = targets.features();
  if (targets.rows() != rows())
    refuse("there are {} rows but {} rows of targets", rows(), targets.rows());
  refuse_if(targets.source()->shape().sparse, "targets must be dense");
  if (!names.empty() && std::ssize(names) != count)
    refuse("there are {} targets but {} names for them", count, names.size());
  Schema schema = schema_;
  schema.target.reset();
  schema.targets = targets_apart(count > 1 ? count : 0, std::move(names));
  std::shared_ptr<RowSource> rows = descend::with_targets(source_, targets.source());
  require_finite_or_missing(*rows);
  return {std::move(rows), std::move(schema), {}, summary_};
}

}  // namespace descend
