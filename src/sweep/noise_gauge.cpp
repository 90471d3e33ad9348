#include "sweep/noise_gauge.hpp"

#include <algorithm>
#include <numeric>

#include "math/derivatives.hpp"
#include "math/one_row.hpp"

namespace descend {
namespace {

constexpr Index values_in_noise_sample = 1 << 20;
constexpr Index fewest_noise_rows = 1024;
constexpr Index most_noise_rows = 1 << 15;
/// With this many partners, the error is mostly that of the rows' sample, and not that of the
/// pairs.
constexpr Index fewest_partners = 16;
constexpr Index usual_pairs = 1 << 16;
/// At the optimum itself what is left of the mean is rounding, and a scale would be so many times
/// the rows.
constexpr double scale_of_rounding = 1e4;

}  // namespace

struct NoiseGauge::Gradients {
  std::vector<double> of_loss;  ///< The rows' mean.
  std::vector<double> whole;    ///< With the penalty, which is the same for every row.
  double feature_variance = 0;
  double intercept_variance = 0;
};

/// The first two derivatives of each row's weighted loss, by its predictions.
class NoiseGauge::RowTerms {
 public:
  RowTerms(const Rows& rows, const LossFunction& loss, std::span<const double> weights)
      : outputs_(loss.outputs), couples_(loss.outputs > 1 && uses_softmax(loss)) {
    for (Index row = 0; row < rows.rows; ++row) {
      std::vector<double> values = predict_row(rows, row, weights.data(), outputs_);
      add_curvatures(rows, row, loss, values);
      differentiate_row(rows, row, loss, values.data());
      slopes_.insert(slopes_.end(), values.begin(), values.end());
    }
  }

  const double* slopes(Index row) const { return &slopes_[row * outputs_]; }

  /// vᵀ C v, where C is a row's matrix of second derivatives.
  double curvature_along(Index row, const double* v) const {
    double weight = 0;
    double sum = 0;
    double squares = 0;
    for (int k = 0; k < outputs_; ++k) {
      const double own = curvatures_[row * outputs_ + k];
      weight += own;
      sum += own * v[k];
      squares += own * v[k] * v[k];
    }
    return couples_ && weight > 0 ? squares - sum * sum / weight : squares;
  }

 private:
  /// Under a softmax they are the weighted probabilities.
  void add_curvatures(const Rows& rows, Index row, const LossFunction& loss,
                      std::vector<double> predictions) {
    if (couples_) softmax(predictions.data(), outputs_);
    for (int k = 0; k < outputs_; ++k) {
      const TargetLabel label = loss.several_targets
                                    ? label_of(rows, row, k)
                                    : TargetLabel{target_for_output(loss, k, target_of(rows, row)),
                                                  sample_weight_of(rows, row)};
      const double p = predictions[k];
      curvatures_.push_back(label.weight *
                            (couples_ ? p : term_of(loss, {}, p, label.target, 0).curvature));
    }
  }

  int outputs_;
  bool couples_;
  std::vector<double> slopes_;
  std::vector<double> curvatures_;
};

NoiseGauge::NoiseGauge(const Problem& problem, const UpdateRule& rule)
    : problem_(problem), rule_(rule) {
  if (traits_of(problem.loss().kind).has_kink) return;
  const TrainingRows& all = problem.rows();
  const Index row_work = (all.shape().values_per_row() + fewest_partners) * problem.loss().outputs;
  sample_ =
      all.sample(std::clamp(values_in_noise_sample / row_work, fewest_noise_rows, most_noise_rows));
  const Rows rows = sample_.view();
  const Shuffle shuffle(rows.rows, 0, 0);
  for (Index at = 0; at < rows.rows; ++at) ring_.push_back(shuffle(at));
  partners_ = std::min(std::max(fewest_partners, usual_pairs / problem.loss().outputs / rows.rows),
                       rows.rows - 1);

  // Of all the pairs of n rows, one in n is a row with itself.
  const double own_share = 1 / static_cast<double>(all.rows());
  std::vector<double> scattered(rows.features);
  for (Index at = 0; at < rows.rows; ++at) {
    for_each_value(rows, ring_[at], [&](Index j, double x) { scattered[j] = x; });
    for (Index away = 0; away <= partners_; ++away) {
      double dot = rule.intercept ? 1 : 0;
      for_each_value(rows, ring_[(at + away) % rows.rows],
                     [&](Index j, double x) { dot += scattered[j] * x; });
      const double share = away == 0 ? own_share : (1 - own_share) / static_cast<double>(partners_);
      overlaps_.push_back(dot * dot * share / static_cast<double>(rows.rows));
    }
    for_each_value(rows, ring_[at], [&](Index j, double) { scattered[j] = 0; });
  }
}

NoiseGauge::Gradients NoiseGauge::gradients_at(std::span<const double> weights) const {
  const Index features = problem_.rows().shape().features;
  const double share = 1 / static_cast<double>(problem_.rows().rows());
  const Evaluation pass = evaluate_at(problem_.rows(), Wanted::gradient, weights);
  Gradients gradients{
      .of_loss = pass.gradient.to_host(),
      .feature_variance = share * pass.sums.feature_squares,
      .intercept_variance = rule_.intercept ? share * pass.sums.intercept_squares : 0};
  for (Index at = 0; at < std::ssize(weights); ++at) {
    const bool is_intercept = at % (features + 1) == features;
    const double mean = gradients.of_loss[at] *= is_intercept && !rule_.intercept ? 0 : share;
    (is_intercept ? gradients.intercept_variance : gradients.feature_variance) -= mean * mean;
    const double w = weights[at];
    const double l1 = w != 0 ? std::copysign(rule_.l1, w) : -std::clamp(mean, -rule_.l1, rule_.l1);
    gradients.whole.push_back(is_intercept ? mean : mean + rule_.l2 * w + l1);
  }
  return gradients;
}

/// With g a row's gradient, tr HΣ is the mean of gᵀHg, less its value at the mean gradient.
std::optional<double> NoiseGauge::weighted_scale(std::span<const double> weights,
                                                 const Gradients& gradients) const {
  if (ring_.empty()) return std::nullopt;
  const Rows rows = sample_.view();
  const RowTerms terms(rows, problem_.loss(), weights);
  const auto curvature_along = [&](const std::vector<double>& direction) {
    double sum = 0;
    for (Index row = 0; row < rows.rows; ++row)
      sum += terms.curvature_along(
          row, predict_row(rows, row, direction.data(), problem_.loss().outputs).data());
    return sum / static_cast<double>(rows.rows);
  };
  const double at_mean = curvature_along(gradients.of_loss);
  double noise = rule_.l2 * gradients.feature_variance - at_mean;
  const double* overlap = overlaps_.data();
  for (Index at = 0; at < rows.rows; ++at)
    for (Index away = 0, other = at; away <= partners_;
         ++away, other = other + 1 < rows.rows ? other + 1 : 0)
      noise += *overlap++ * terms.curvature_along(ring_[other], terms.slopes(ring_[at]));

  double signal = gradients.whole == gradients.of_loss ? at_mean : curvature_along(gradients.whole);
  for (Index at = 0; at < std::ssize(weights); ++at)
    if (at % (rows.features + 1) < rows.features)
      signal += rule_.l2 * gradients.whole[at] * gradients.whole[at];
  return signal > 0 ? std::optional(std::max(noise, 0.0) / signal) : std::nullopt;
}

NoiseSample NoiseGauge::read(Index step, std::span<const double> weights) const {
  const Gradients gradients = gradients_at(weights);
  const std::vector<double>& mean = gradients.whole;
  const double simple = std::max(gradients.feature_variance + gradients.intercept_variance, 0.0) /
                        std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0);
  if (!(simple < scale_of_rounding * static_cast<double>(problem_.rows().rows()))) return {step};
  return {step, simple, weighted_scale(weights, gradients)};
}

}  // namespace descend
