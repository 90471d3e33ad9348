#include "data/several_targets.hpp"

#include <cmath>

#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"
#include "data/subset.hpp"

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

  void read_labels_of(int target, Index first, Index count, LabelBlock& block) const override {
    const std::optional<MatrixView> all = targets_->view();
    if (!all) return RowSource::read_labels_of(target, first, count, block);
    ForwardingSource::read_labels(first, count, block);
    block.targets.resize(count);
    for (Index row = 0; row < count; ++row)
      block.targets[row] =
          element(all->values, all->precision, (first + row) * all->stride + target);
  }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> rows = inner().unrounded();
    return rows ? with_targets(std::move(rows), targets_) : nullptr;
  }

 private:
  std::shared_ptr<RowSource> targets_;
};

/// A fit reads its labels many times, so it has a copy of the one column.
class OneTarget final : public ForwardingSource {
 public:
  OneTarget(std::shared_ptr<RowSource> rows, std::shared_ptr<const LabelBlock> labels)
      : ForwardingSource(std::move(rows)), labels_(std::move(labels)) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.targets = 1;
    return shape;
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    return inner().read_as_stored(first, count, spare);
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    const auto copy = [&](const auto& all, auto& to) {
      to.clear();
      if (!all.empty()) to.assign(all.begin() + first, all.begin() + first + count);
    };
    copy(labels_->targets, block.targets);
    copy(labels_->sample_weights, block.sample_weights);
    copy(labels_->groups, block.groups);
  }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> rows = inner().unrounded();
    return rows ? std::make_shared<OneTarget>(std::move(rows), labels_) : nullptr;
  }

 private:
  std::shared_ptr<const LabelBlock> labels_;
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

std::shared_ptr<RowSource> with_targets(std::shared_ptr<RowSource> rows,
                                        std::shared_ptr<RowSource> targets) {
  return std::make_shared<WithTargets>(std::move(rows), std::move(targets));
}

std::shared_ptr<RowSource> rows_of_target(const std::shared_ptr<RowSource>& rows, int target) {
  const RowSource::Shape shape = rows->shape();
  const Index block_rows = rows_in_cache(shape.targets);
  const auto labels = std::make_shared<LabelBlock>();
  LabelBlock block;
  for (Index first = 0; first < shape.rows; first += block_rows) {
    rows->read_labels_of(target, first, std::min(block_rows, shape.rows - first), block);
    labels->append(block);
  }
  std::shared_ptr<RowSource> all = std::make_shared<OneTarget>(rows, labels);
  std::vector<Role> roles(shape.rows, Role::trained);
  for (Index row = 0; row < shape.rows; ++row)
    if (std::isnan(labels->targets[row])) roles[row] = Role::held_out;
  if (std::ranges::count(roles, Role::held_out) == 0) return all;
  return split_by_roles(all, roles).kept;
}

Dataset rows_of_target(const Dataset& data, int target) {
  Schema schema = data.schema();
  schema.target = schema.targets.at(target);
  schema.targets = {};
  ReadSummary summary = data.summary();
  summary.files = nullptr;
  return {rows_of_target(data.source(), target), std::move(schema), {}, std::move(summary)};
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
  schema.targets.clear();
  for (Index at = 0; at < count && count > 1; ++at)
    schema.targets.push_back({names.empty() ? fmt::format("y{}", at + 1) : names[at], at});
  std::shared_ptr<RowSource> rows = descend::with_targets(source_, targets.source());
  require_finite_or_missing(*rows);
  return {std::move(rows), std::move(schema), {}, summary_};
}

}  // namespace descend
