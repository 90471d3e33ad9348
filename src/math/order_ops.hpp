#pragma once

// The operations behind the scores that need sorting. See vector_ops.hpp. Each is run on one part.

#include <cmath>

#include "math/layout.hpp"
#include "math/ranking.hpp"
#include "math/sums.hpp"

namespace descend::ops {

/// How many of some rising values are at most `bound`, or with `strictly` below it.
DESCEND_HOST_DEVICE Index count_up_to(const double* rising, Index size, double bound,
                                      bool strictly) {
  Index low = 0;
  for (Index high = size; low < high;) {
    const Index middle = low + (high - low) / 2;
    if (strictly ? rising[middle] < bound : rising[middle] <= bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Takes what is sorted out of some ScoredRows: for two classes the prediction, and else the
/// target.
struct SplitScored {
  double *values, *weights, *positives;
  const double *scored, *class_weights;
  LossFunction loss;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    const ScoredRow row = reinterpret_cast<const ScoredRow*>(scored)[p.at];
    const bool ranks = is_ranked(loss);
    values[p.at] = ranks ? row.prediction : row.target;
    weights[p.at] = without_class_weight(loss, class_weights, row.target, row.sample_weight);
    positives[p.at] = ranks && class_of_target(loss, row.target) == 1 ? weights[p.at] : 0;
  }
};

/// Run on `out`, which gets every so many of some ScoredRows.
struct PickScored {
  double* out;
  const double* scored;
  Index every;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] = scored[p.at / ScoredRow::size * every * ScoredRow::size + p.at % ScoredRow::size];
  }
};

/// Has a part for each of these sums, and in it a place for each ScoredRow of one output. The
/// targets' moments are about `shift`.
struct SumOfScored {
  enum Part { counted, weight, targets, squares, error, absolute_error, loss, parts };
  const double *scored, *class_weights;
  LossFunction of_output;
  double shift;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    ScoredRow row = reinterpret_cast<const ScoredRow*>(scored)[p.column];
    if (row.sample_weight == 0) return 0;
    const double s = without_class_weight(of_output, class_weights, row.target, row.sample_weight);
    const double moved = row.target - shift;
    if (p.part < error)
      return p.part == counted   ? 1
             : p.part == weight  ? s
             : p.part == targets ? s * moved
                                 : s * moved * moved;
    RowPass pass{of_output};
    pass.loss.outputs = 1;  // The compiler then knows it.
    ScoreSums own;
    own.add_row(pass, PredictedRow<>{&row.prediction, row.target, s});
    return p.part == error ? own.error : p.part == absolute_error ? own.absolute_error : own.loss;
  }
};

/// To the nearest multiple of `unit`, but never to 0 from above it.
struct RoundToUnit {
  double* x;
  double unit;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    if (x[p.at] > 0) x[p.at] = std::max(std::rint(x[p.at] / unit), 1.0) * unit;
  }
};

/// For each bound, the place of the last of some rising values that is at most that, or -1.
struct LastUpTo {
  double* out;
  const double *bounds, *rising;
  Index size;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] = static_cast<double>(count_up_to(rising, size, bounds[p.at], false) - 1);
  }
};

/// Over rising values, with the running totals of their weights. The last of each tie gives its
/// ordered pairs, or its precisions.
struct SumOverTies {
  const double *values, *weights, *positives;
  Index size;
  bool of_precisions;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    if (!p.is_last && values[p.at + 1] == values[p.at]) return 0;
    const bool is_alone = p.at == 0 || values[p.at - 1] != values[p.at];
    const Index first = is_alone ? p.at : count_up_to(values, p.at, values[p.at], true);
    const ClassWeights below =
        first > 0 ? ClassWeights{weights[first - 1], positives[first - 1]} : ClassWeights();
    const Tie tie{{weights[p.at] - below.weight, positives[p.at] - below.positive},
                  below,
                  {weights[size - 1], positives[size - 1]}};
    return of_precisions ? tie.precisions() : tie.ordered_pairs();
  }
};

/// The weighted loss of one prediction for all the targets, or its absolute error.
struct LossOfConstant {
  const double *targets, *weights;
  LossFunction loss;
  double prediction;
  bool is_absolute;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    if (weights[p.at] == 0) return 0;
    return weights[p.at] * (is_absolute ? std::abs(targets[p.at] - prediction)
                                        : loss_value(loss, prediction, targets[p.at]));
  }
};

// A back end has its own code for the rest. Their vectors have under 2³¹ numbers.

/// The places of some values from the least up. Equal ones keep their order. None may be NaN.
struct SortOrder {
  double* places;
  const double* values;
};

/// In place. Every sum must be exact, since a GPU adds in no fixed order.
struct RunningTotals {
  double* x;
};

}  // namespace descend::ops
