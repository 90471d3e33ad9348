#pragma once

// What set-up finds out of each of several targets, and how it then codes them.

#include <algorithm>
#include <cmath>

#include "math/labels.hpp"
#include "math/moments.hpp"

namespace descend {

/// Of the rows that have one of several targets.
struct TargetSummary {
  Moments moments;  ///< By the rows' weights.
  double rows = 0;
  double counted = 0;  ///< Those whose weight is above 0. The rest is of these alone.
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  // Of those that are of the later class.
  double positive_weight = 0;
  double positive_rows = 0;

  void merge(const TargetSummary& other) {
    moments.merge(other.moments);
    rows += other.rows;
    counted += other.counted;
    least = std::min(least, other.least);
    most = std::max(most, other.most);
    positive_weight += other.positive_weight;
    positive_rows += other.positive_rows;
  }

  void serialize(auto& archive) {
    archive(moments.weight, moments.mean, moments.squared_deviations, rows, counted, least, most,
            positive_weight, positive_rows);
  }
};

/// A summary whose moments are still sums about the first value, which spares each a division.
class SummarySums {
 public:
  DESCEND_HOST_DEVICE void add(double target, double weight, double positive) {
    if (std::isnan(target)) return;
    summary_.rows += 1;
    if (weight == 0) return;
    if (summary_.counted++ == 0) shift_ = target;
    weight_ += weight;
    sum_ += weight * (target - shift_);
    squares_ += weight * (target - shift_) * (target - shift_);
    summary_.least = std::min(summary_.least, target);
    summary_.most = std::max(summary_.most, target);
    const double is_positive = target == positive;
    summary_.positive_weight += is_positive * weight;
    summary_.positive_rows += is_positive;
  }

  TargetSummary summary() const {
    TargetSummary summary = summary_;
    summary.moments = Moments::from_sums(weight_, shift_, sum_, squares_);
    return summary;
  }

 private:
  TargetSummary summary_;
  double weight_ = 0;
  double shift_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// What one target's TargetCoding comes to. Thousands of those would not stay in cache.
struct TargetCode {
  double offset = 0;
  double spread = 1;
  double positive = NAN;  ///< The later class. NaN for a regression.
  double positive_weight = 1;
  double other_weight = 1;

  /// A missing target becomes 1, which every loss takes, with no weight.
  DESCEND_HOST_DEVICE TargetLabel of(double target) const {
    if (std::isnan(target)) return {1, 0};
    if (std::isnan(positive)) return {(target - offset) / spread, other_weight};
    return target == positive ? TargetLabel{1, positive_weight} : TargetLabel{-1, other_weight};
  }
};

}  // namespace descend
