#include "cv/target_folds.hpp"

#include <algorithm>
#include <cmath>

#include "data/blocks.hpp"

namespace descend {
namespace {

/// For each target, the rows in one role that count. A label's are those of its rarer class there.
std::vector<double> scarce_rows_in(Role role, std::span<const Role> roles, const RowSource& rows,
                                   const TargetCoding& coding, const Ranks& ranks) {
  const Index targets = std::ssize(coding.each);
  const double yes = coding.class_values.empty() ? NAN : coding.class_values.back();
  std::vector<double> counts(2 * targets);
  for_each_label_block(rows, [&](Index first, const LabelBlock& labels) {
    for (Index row = 0; row * targets < std::ssize(labels.targets); ++row) {
      if (roles[first + row] != role || sample_weight_of(labels, row) == 0) continue;
      for (Index k = 0; k < targets; ++k)
        if (const double value = labels.targets[row * targets + k]; !std::isnan(value))
          ++counts[value == yes ? targets + k : k];
    }
    return true;
  });
  ranks.add_up(counts);
  for (Index k = 0; k < targets && !coding.class_values.empty(); ++k)
    counts[k] = std::min(counts[k], counts[targets + k]);
  counts.resize(targets);
  return counts;
}

}  // namespace

double scarce_rows(const TargetCoding& target) {
  const TargetSummary& summary = target.summary.value();
  if (target.class_values.empty()) return summary.counted;
  const double share = summary.positive_weight / summary.moments.weight;
  return summary.counted * std::min(share, 1 - share);
}

std::vector<Index> ill_served_targets(const Folds& folds, const Split& rows,
                                      const TargetCoding& coding, std::span<const Index> targets,
                                      const Ranks& ranks) {
  std::vector<bool> is_ill_served(coding.each.size());
  const auto require_half_its_part = [&](const std::vector<double>& found, double share) {
    for (const Index target : targets)
      if (2 * found[target] < share * scarce_rows(coding.each[target]))
        is_ill_served[target] = true;
  };
  const auto share_of = [&](Index count) {
    return static_cast<double>(count) / folds.rows_that_count;
  };
  double held_out_share = 0;
  for (const Folds::Member& fold : folds.list) held_out_share += share_of(fold.held_out_rows);

  // Rows that are dealt one by one give each target its part, so their labels need not be read.
  if (folds.are_dealt && !rows.kept->shape().has_groups) {
    constexpr double nearly_all = 0.9;
    for (const Index target : targets)
      is_ill_served[target] =
          held_out_share < nearly_all &&
          held_out_share * scarce_rows(coding.each[target]) < least_rare_held_out_rows;
  } else {
    std::vector<double> held_out(coding.each.size());
    for (const Folds::Member& fold : folds.list) {
      require_half_its_part(scarce_rows_in(Role::trained, fold.roles, *rows.kept, coding, ranks),
                            std::min(share_of(fold.trained_rows), 1.0));
      const std::vector<double> own =
          folds.validation_roles
              ? scarce_rows_in(Role::held_out, *folds.validation_roles, *rows.held_out, coding,
                               ranks)
              : scarce_rows_in(Role::held_out, fold.roles, *rows.kept, coding, ranks);
      std::ranges::transform(held_out, own, held_out.begin(), std::plus());
    }
    require_half_its_part(held_out, held_out_share);
  }
  std::vector<Index> found;
  for (const Index target : targets)
    if (is_ill_served[target]) found.push_back(target);
  return found;
}

}  // namespace descend
