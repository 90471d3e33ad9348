#include "train/default_penalty.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "descend/names.hpp"
#include "prepare/zero_counts.hpp"

namespace descend {
namespace {

/// With so many rows for each weight, regression does well enough with no penalty.
constexpr double rows_for_least_squares = 10;
/// With so many, no penalty could gain half a percent. Each class but the largest counts, or
/// half of a regression's rows.
constexpr double rows_to_skip_search = 100;

/// The usual strength would flatten rare values in large data, so there it is about 5 / rows.
double alpha_for_rows(double rows) {
  constexpr double rows_times_alpha = 5;
  return std::min(alpha_of({}), rows_times_alpha / rows);
}

/// SGD has no search to go by.
void settle_for_sgd(const Schema& schema, Index rows, TrainOptions& options) {
  // With fewer, a log link's weights may run off to infinity.
  constexpr Index ample_rows_for_weight = 5;
  const bool may_run_away =
      has_log_link(options.loss) && rows < ample_rows_for_weight * schema.features;
  if (options.penalty == Penalty::automatic && (schema.hash_bits > 0 || may_run_away))
    options.penalty = Penalty::l2;
  if (schema.hash_bits > 0 && !options.alpha)
    options.alpha = to_digits(alpha_for_rows(static_cast<double>(rows)), 1);
}

/// For each class, its rows whose weight is above 0.
std::vector<double> rows_that_count(const RowSource& rows, std::span<const double> classes,
                                    const Ranks& ranks) {
  std::vector<double> counts(std::max<std::size_t>(classes.size(), 1));
  if (classes.empty() && !rows.shape().has_sample_weights) {
    counts[0] = static_cast<double>(rows.shape().rows);
  } else {
    for_each_target(rows, [&](double target, double, double counted) {
      counts[place_among(classes, target)] += counted;
    });
  }
  ranks.add_up(counts);
  return counts;
}

std::vector<double> counts_in(const TargetSummary& summary, std::span<const double> classes) {
  if (classes.empty()) return {summary.counted};
  return {summary.counted - summary.positive_rows, summary.positive_rows};
}

void check_criterion(const TargetCoding& targets, Criterion criterion) {
  const std::size_t classes = targets.class_values.size();
  refuse_if(criterion != Criterion::loss && classes == 0,
            "--choose-by={} needs a classifier, but the loss is {}", name(criterion),
            name(targets.loss.kind));
  refuse_if(criterion == Criterion::auc && classes > 2,
            "--choose-by=auc needs two classes, and there are {}. Use --choose-by=accuracy.",
            classes);
}

/// Then the rows are not as independent as their number says, or the user wants to see a search.
bool asks_for_search(const RowSource& rows, const TrainOptions& options) {
  return rows.shape().has_groups || options.ordered || options.validation ||
         !options.splits.empty() || options.choose_by != Criterion::loss ||
         options.folds != TrainOptions().folds;
}

}  // namespace

PenaltyPlan settle_penalty(const std::shared_ptr<RowSource>& rows, const Schema& schema,
                           const TargetCoding& targets, TrainOptions& options) {
  const Ranks ranks(options.communicator);
  if (!leaves_alpha_open(options)) {
    settle_for_sgd(schema, ranks.sum(rows->shape().rows), options);
    return {};
  }
  check_criterion(targets, options.choose_by);
  if (!targets.each.empty()) return {};
  if (cross_validates(options)) {
    options.alpha.reset();
    return {Search::thorough};
  }

  const std::vector<double> counts = targets.summary
                                         ? counts_in(*targets.summary, targets.class_values)
                                         : rows_that_count(*rows, targets.class_values, ranks);
  const double kept = 1 - options.validation_fraction;
  const double all = kept * std::reduce(counts.begin(), counts.end());
  const auto weights = static_cast<double>(rows->shape().features * targets.loss.outputs);
  PenaltyPlan plan{Search::quick};
  bool is_unbounded = false;
  if (penalty_in_use(options, targets.loss.kind) == Penalty::none) {
    if (schema.hash_bits > 0) {
      plan.reason = "as some features are hashed";
    } else if (all < rows_for_least_squares * weights) {
      plan.reason =
          fmt::format("as there are under {} rows for each weight", rows_for_least_squares);
    } else if (has_log_link(targets.loss.kind) && !targets.summary &&
               isolates_zero_counts(rows, ranks)) {
      plan.reason = "as some weights reach only counts of 0";
      is_unbounded = true;
    } else {
      return {Search::none,
              fmt::format("as there are {} rows or more for each weight", rows_for_least_squares)};
    }
    options.penalty = Penalty::l2;
  }
  const double telling = counts.size() > 1 ? all - kept * std::ranges::max(counts) : all / 2;
  if (telling < rows_to_skip_search * weights || is_unbounded || asks_for_search(*rows, options))
    return plan;
  options.alpha = to_digits(std::pow(10.0, std::round(std::log10(alpha_for_rows(all)))), 1);
  return {Search::none, "with no search, as the rows far outnumber the weights"};
}

}  // namespace descend
