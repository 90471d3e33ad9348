#include "prepare/several_targets/columns.hpp"

#include <algorithm>
#include <cmath>

#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"
#include "data/subset.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

class RowsWithLabels final : public ForwardingSource {
 public:
  RowsWithLabels(std::shared_ptr<RowSource> rows, LabelBlock labels)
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
    copy(labels_.targets, block.targets);
    copy(labels_.sample_weights, block.sample_weights);
    copy(labels_.groups, block.groups);
  }

 private:
  LabelBlock labels_;
};

LabelBlock all_but_targets(const RowSource& rows) {
  LabelBlock all;
  const RowSource::Shape shape = rows.shape();
  if (!shape.has_sample_weights && !shape.has_groups) return all;
  for_each_label_block(rows, [&](Index, const LabelBlock& labels) {
    all.append({.sample_weights = labels.sample_weights, .groups = labels.groups});
    return true;
  });
  return all;
}

}  // namespace

std::vector<TargetSummary> summarise_targets(const RowSource& rows, std::span<const double> classes,
                                             const Ranks& ranks) {
  const int count = rows.shape().targets;
  const double positive = classes.empty() ? NAN : classes.back();
  if (const GpuTargetMatrix* known = rows.gpu_target_matrix();
      known != nullptr && !ranks.are_several() && (classes.empty() || known->most == positive))
    return known->summaries;
  std::vector<SummarySums> sums(count);
  for_each_label_block(rows, [&](Index, const LabelBlock& labels) {
    check_interruption();
    for (Index row = 0; row * count < std::ssize(labels.targets); ++row) {
      const double weight = sample_weight_of(labels, row);
      for (int k = 0; k < count; ++k)
        sums[k].add(labels.targets[row * count + k], weight, positive);
    }
    return true;
  });
  std::vector<TargetSummary> own;
  std::ranges::transform(sums, std::back_inserter(own), &SummarySums::summary);
  std::vector<TargetSummary> all(count);
  for (const std::vector<TargetSummary>& of_rank : gather_from_all(ranks, std::move(own)))
    for (std::size_t k = 0; k < of_rank.size(); ++k) all.at(k).merge(of_rank[k]);
  return all;
}

std::shared_ptr<RowSource> with_blank_target(std::shared_ptr<RowSource> rows) {
  LabelBlock labels = all_but_targets(*rows);
  labels.targets.assign(rows->shape().rows, 1);
  return std::make_shared<RowsWithLabels>(std::move(rows), std::move(labels));
}

void TargetColumns::read_from(int target) {
  constexpr Index most_values = 1 << 25;
  const RowSource::Shape shape = rows_->shape();
  const Index count =
      std::clamp<Index>(most_values / std::max<Index>(shape.rows, 1), 1, shape.targets - target);
  if (columns_.empty()) common_ = all_but_targets(*rows_);
  first_ = target;
  columns_.assign(count, std::vector<double>(shape.rows));
  for_each_label_block(*rows_, [&](Index first, const LabelBlock& labels) {
    check_interruption();
    for (Index k = 0; k < count; ++k)
      for (Index row = 0; row * shape.targets < std::ssize(labels.targets); ++row)
        columns_[k][first + row] = labels.targets[row * shape.targets + target + k];
    return true;
  });
}

std::shared_ptr<RowSource> TargetColumns::rows_of(int target) {
  if (target < first_ || target >= first_ + std::ssize(columns_)) read_from(target);
  LabelBlock labels = common_;
  labels.targets = columns_[target - first_];
  std::vector<Role> roles;
  for (const double value : labels.targets)
    roles.push_back(std::isnan(value) ? Role::held_out : Role::trained);
  std::shared_ptr<RowSource> all = std::make_shared<RowsWithLabels>(rows_, std::move(labels));
  return std::ranges::count(roles, Role::held_out) > 0 ? split_by_roles(all, roles).kept : all;
}

}  // namespace descend
