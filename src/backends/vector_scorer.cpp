#include "backends/vector_scorer.hpp"

#include <cmath>
#include <numeric>

namespace descend {

VectorScorer::VectorScorer(VectorSpace& space, const LossFunction& loss, Index rows,
                           Vector class_weights)
    : loss_(loss),
      class_weights_(std::move(class_weights)),
      values_(space, {1, rows}),
      weights_(values_.like()),
      positives_(values_.like()) {}

void VectorScorer::add(const Vector& scored) {
  const Vector values = values_.slice(added_, scored.size() / ScoredRow::size);
  values.run(ops::SplitScored{values.data(), weights_.data() + added_, positives_.data() + added_,
                              scored.data(), class_weights_.data(), loss_});
  added_ += values.size();
}

std::optional<OrderSums> VectorScorer::order_sums(const ScoreSums& sums) {
  if (std::isnan(values_.sum(ops::Dot{values_.data(), values_.data()}))) return std::nullopt;
  sort(sums.targets.weight);
  require_scored_rows(sums);
  OrderSums order;
  if (is_ranked(loss_)) {
    add_ranking(order);
  } else if (classifies(loss_.kind)) {
    add_class_sizes(order);
  } else {
    const double best =
        best_constant(loss_, sums.targets, [&](double share) { return quantile(share); });
    order.absolute_error = values_.sum(
        ops::LossOfConstant{values_.data(), weights_.data(), loss_, quantile(0.5), true});
    order.loss =
        values_.sum(ops::LossOfConstant{values_.data(), weights_.data(), loss_, best, false});
  }
  return order;
}

void VectorScorer::sort(double total_weight) {
  const Vector places = values_.like();
  places.run(ops::SortOrder{places.data(), values_.data()});
  const auto in_order = [&](const Vector& by_row) {
    Vector sorted = by_row.like();
    sorted.run(ops::Gather{sorted.data(), by_row.data(), places.data()});
    return sorted;
  };
  // Every sum of such multiples is exact, and whole weights stay as they are.
  int exponent = 0;
  std::frexp(total_weight, &exponent);
  const double unit =
      std::max(std::ldexp(1.0, exponent - 52), std::numeric_limits<double>::denorm_min());
  const auto running_totals = [&](const Vector& by_row) {
    Vector totals = in_order(by_row);
    totals.run(ops::RoundToUnit{totals.data(), unit});
    totals.run(ops::RunningTotals{totals.data()});
    return totals;
  };
  sorted_values_ = in_order(values_);
  sorted_weights_ = running_totals(weights_);
  if (is_ranked(loss_)) sorted_positives_ = running_totals(positives_);
}

std::vector<double> VectorScorer::last_up_to(const Vector& rising, std::vector<double> bounds) {
  const Vector places = Vector::of(rising.space(), std::move(bounds));
  places.run(ops::LastUpTo{places.data(), places.data(), rising.data(), rising.size()});
  return places.to_host();
}

void VectorScorer::add_ranking(OrderSums& sums) const {
  // A prediction above 0 calls a row positive.
  const std::vector<double> places = last_up_to(sorted_values_, {0, HUGE_VAL});
  const std::vector<double> weights = sorted_weights_.read_at(places);
  const std::vector<double> positives = sorted_positives_.read_at(places);
  sums.class_sizes = {weights[1] - positives[1], positives[1]};
  sums.called = {weights[1] - weights[0], positives[1] - positives[0]};
  ops::SumOverTies ties{sorted_values_.data(), sorted_weights_.data(), sorted_positives_.data(),
                        added_, false};
  sums.ordered_pairs = sorted_values_.sum(ties);
  ties.of_precisions = true;
  sums.precisions = sorted_values_.sum(ties);
}

void VectorScorer::add_class_sizes(OrderSums& sums) const {
  std::vector<double> classes(loss_.outputs);
  std::iota(classes.begin(), classes.end(), 0.0);
  std::vector<double>& sizes = sums.class_sizes =
      sorted_weights_.read_at(last_up_to(sorted_values_, classes));
  std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
}

/// The least value that has this share of the weight at or below it.
double VectorScorer::quantile(double share) const {
  const auto last = static_cast<double>(added_ - 1);
  const double wanted = share * sorted_weights_.read_at({last}).front();
  const double short_of_it = last_up_to(sorted_weights_, {std::nextafter(wanted, 0.0)}).front();
  return sorted_values_.read_at({std::min(short_of_it + 1, last)}).front();
}

std::pair<ScoreSums, Index> sums_of_scored(const Vector& scored, const LossFunction& loss,
                                           const Vector& class_weights, double shift) {
  using Sum = ops::SumOfScored;
  const Vector on_device(scored.space(), {1, Sum::parts});
  scored.space().run(Sum{scored.data(), class_weights.data(), loss, shift},
                     {Sum::parts, scored.size() / ScoredRow::size}, on_device.data());
  const std::vector<double> sums = on_device.to_host();
  return {{Moments::from_sums(sums[Sum::weight], shift, sums[Sum::targets], sums[Sum::squares]),
           sums[Sum::error], sums[Sum::absolute_error], sums[Sum::loss]},
          static_cast<Index>(sums[Sum::counted])};
}

}  // namespace descend
