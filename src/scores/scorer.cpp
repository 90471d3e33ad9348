#include "scores/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "descend/errors.hpp"
#include "math/sums.hpp"

namespace descend {
namespace {

Scores from_sums(const LossFunction& loss, double spread, const ScoreSums& sums, Index rows) {
  const double weight = sums.targets.weight;
  const double error = sums.error / weight;
  const LossTraits traits = traits_of(loss.kind);
  Scores scores{rows};
  if (traits.classifies) {
    scores.accuracy = 1 - error;
    if (has_top5(loss)) scores.top5_accuracy = 1 - sums.top5_error / sums.targets.weight;
    if (has_probabilities(loss.kind)) scores.log_loss = sums.loss / weight;
    return scores;
  }
  scores.r2 = r_squared(error, sums.targets.variance());
  scores.mse = error * spread * spread;
  scores.mae = sums.absolute_error / weight * spread;
  const double mean_loss = sums.loss / weight * std::pow(spread, unit_power(loss));
  if (traits.log_link) scores.deviance = 2 * mean_loss;
  if (traits.pinball) scores.pinball = mean_loss;
  return scores;
}

void add_ranking(const OrderSums& order, Scores& scores) {
  const double positives = order.class_sizes[1];
  const double negatives = order.class_sizes[0] + order.unknown_size;
  if (order.called.weight > 0) scores.precision = order.called.positive / order.called.weight;
  if (positives == 0) return;
  scores.recall = order.called.positive / positives;
  scores.average_precision = order.precisions / positives;
  if (negatives > 0) scores.auc = order.ordered_pairs / positives / negatives;
}

Scores best_class_shares(const LossFunction& loss, const OrderSums& order, Index rows) {
  const std::vector<double>& sizes = order.class_sizes;
  const double known = std::reduce(sizes.begin(), sizes.end());
  ScoreSums sums{.targets = {known}, .error = known - std::ranges::max(sizes)};
  for (const double size : sizes)
    if (size > 0) sums.loss += size * ScoreSums::surprise(size / known);
  if (has_top5(loss)) {
    std::vector<double> falling = sizes;
    std::ranges::sort(falling, std::greater());
    sums.top5_error = std::reduce(falling.begin() + 5, falling.end());
  }
  sums.add_unknown_class(order.unknown_size);
  Scores scores = from_sums(loss, 1, sums, rows);
  if (is_ranked(loss) && sizes[1] > 0) scores.average_precision = sizes[1] / sums.targets.weight;
  return scores;
}

Scores best_number(const LossFunction& loss, double spread, const Moments& targets,
                   const OrderSums& order, Index rows) {
  Scores scores = from_sums(
      loss, spread, {targets, targets.squared_deviations, order.absolute_error, order.loss}, rows);
  scores.r2.reset();  // It is 0 by definition.
  return scores;
}

}  // namespace

double best_constant(const LossFunction& loss, const Moments& targets,
                     const std::function<double(double)>& quantile) {
  const LossTraits traits = traits_of(loss.kind);
  return traits.pinball    ? quantile(loss.parameter)
         : traits.log_link ? std::log(targets.mean)
                           : targets.mean;
}

void require_scored_rows(const ScoreSums& sums) {
  if (!(sums.targets.weight > 0))
    throw InputError("there is no row with a target and a weight to score");
}

Scores scores_from(const LossFunction& loss, double spread, const ScoreSums& sums,
                   const OrderSums& order, Index rows) {
  Scores scores = from_sums(loss, spread, sums, rows);
  if (is_ranked(loss)) add_ranking(order, scores);
  Scores constant = classifies(loss.kind) ? best_class_shares(loss, order, rows)
                                          : best_number(loss, spread, sums.targets, order, rows);
  if (scores.deviance) scores.d2 = r_squared(*scores.deviance, constant.deviance.value());
  if (scores.pinball) scores.d2 = r_squared(*scores.pinball, constant.pinball.value());
  if (scores.auc) constant.auc = 0.5;
  scores.constant = std::make_shared<const Scores>(std::move(constant));
  return scores;
}

Scorer::Scorer(const LossFunction& loss, std::optional<Index> memory, Ranks group)
    : loss_(loss),
      group_(std::move(group)),
      values_(memory),
      sums_{std::vector<double>(classifies(loss.kind) ? std::max(loss.outputs, 2) : 0)} {}

void Scorer::add(const ScoredRow& row) {
  const double weight = row.sample_weight;
  if (weight == 0) return;
  if (!classifies(loss_.kind)) return values_.add({row.target, weight});
  const int label = class_of_target(loss_, row.target);
  sums_.class_sizes[label] += weight;
  if (is_ranked(loss_) && !std::isnan(row.prediction))
    values_.add({row.prediction, weight, label * weight});
}

void Scorer::add_unknown_class(double prediction, double sample_weight) {
  sums_.unknown_size += sample_weight;
  if (is_ranked(loss_) && !std::isnan(prediction)) values_.add({prediction, sample_weight});
}

OrderSums Scorer::order_sums(const ScoreSums& sums) {
  require_scored_rows(sums);
  group_.add_up(sums_.class_sizes);
  values_.order_across(group_);
  if (is_ranked(loss_)) add_ranking();
  if (!classifies(loss_.kind)) add_constants(sums.targets);
  return sums_;
}

void Scorer::add_ranking() {
  const WeightedValues::Entry lower = values_.total_on_lower_ranks(group_);
  const double positives = sums_.class_sizes[1];
  Tie tie{.below = {lower.weight, lower.positive},
          .all = {sums_.class_sizes[0] + sums_.unknown_size + positives, positives}};
  values_.for_each_rising([&](const WeightedValues::Entry& entry) {
    tie.own = {entry.weight, entry.positive};
    sums_.ordered_pairs += tie.ordered_pairs();
    sums_.precisions += tie.precisions();
    tie.below.add(tie.own);
    if (best_class(&entry.value, 1) == 1) sums_.called.add(tie.own);
  });
  for (double* sum :
       {&sums_.ordered_pairs, &sums_.precisions, &sums_.called.weight, &sums_.called.positive})
    group_.add_up({sum, 1});
}

void Scorer::add_constants(const Moments& targets) {
  const auto quantile = [&](double share) { return values_.quantile(share, group_); };
  const double median = quantile(0.5);
  const double best = best_constant(loss_, targets, quantile);
  values_.for_each([&](const WeightedValues::Entry& target) {
    sums_.absolute_error += target.weight * std::abs(target.value - median);
    sums_.loss += target.weight * loss_value(loss_, best, target.value);
  });
  for (double* sum : {&sums_.absolute_error, &sums_.loss}) group_.add_up({sum, 1});
}

}  // namespace descend
