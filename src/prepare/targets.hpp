#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "data/blocks.hpp"
#include "descend/model.hpp"
#include "math/loss.hpp"
#include "math/moments.hpp"
#include "options/steering.hpp"
#include "prepare/several_targets/columns.hpp"

namespace descend {

/// The loss, and how targets and sample weights become what a back end trains on.
struct TargetCoding {
  LossFunction loss;                 ///< Its epsilon is in scaled units.
  std::vector<double> class_values;  ///< Sorted, as the dataset holds them. Empty for regression.
  std::vector<std::string> class_names;
  bool text_classes = false;
  std::vector<double> class_weights;  ///< Empty if all are 1.
  double offset = 0;
  double spread = 1;
  double weight_factor = 1;  ///< Brings the weights to a mean of 1.
  int few_whole_values = 0;
  // These are only for automatic choices, and are not saved.
  double rarest_share = 1;  ///< Of the weight, among the classes.
  double farthest = 0;      ///< The largest size of an encoded target, under a robust loss.
  double deviation = 0;     ///< Of the targets, under a log link. Their spread is their mean.

  /// With several targets: each one's own coding. The rest is then what they have in common, and
  /// the weight factor is that of the rows.
  std::vector<TargetCoding> each;
  bool weighs_each = false;  ///< See LabelLayout.
  // These two are not saved.
  std::optional<TargetSummary> summary;  ///< In each of those.
  double summarised_rows = 0;            ///< How many rows there were then.

  const TargetCoding& of_output(std::size_t output) const {
    return each.empty() ? *this : each[output];
  }

  /// The classes that held-out rows are picked from in proportion.
  std::span<const double> strata() const {
    return std::span(class_values).first(each.empty() ? class_values.size() : 0);
  }

  /// The index of a class, or the number of classes if it is none of them.
  std::size_t class_of(double target) const {
    const std::size_t first = place_among(class_values, target);
    return !class_values.empty() && class_values[first] == target ? first : class_values.size();
  }

  double encode(double target) const {
    if (class_values.empty()) return (target - offset) / spread;
    return target_of_class(loss, static_cast<int>(class_of(target)));
  }

  /// Whether such rows get weigh(). Others each count for 1.
  bool weighs(const RowSource::Shape& rows) const {
    return rows.has_sample_weights || !class_weights.empty() || weighs_each;
  }

  double weigh(double target, double sample_weight) const {
    return weight_factor * sample_weight *
           (class_weights.empty() ? 1 : class_weights[class_of(target)]);
  }

  /// Turns a scaled loss into the target's units.
  double loss_unit() const { return std::pow(spread, unit_power(loss)); }

  /// A scaled prediction times the first, plus the second, is one in the user's units.
  double prediction_unit() const { return has_log_link(loss.kind) ? 1 : spread; }
  double prediction_offset() const { return has_log_link(loss.kind) ? std::log(spread) : offset; }

  bool needs_positive_mean() const { return has_log_link(loss.kind); }

  /// The model that has these weights, which are in the user's units and laid out as in a Job.
  Model to_model(const Schema& schema, std::span<const double> weights) const;

  /// Sets the classes and all that follows from them. Throws InputError.
  void set_classes(std::vector<double> values, const std::vector<std::string>& text_labels,
                   const TrainOptions& options);

  /// Centres and scales a regression target, and sets epsilon to suit.
  void set_scale(double centre, double size, const TrainOptions& options);
  void set_scale(const Moments& moments, const TrainOptions& options);

  /// Gives the classes, which have these shares of the weight, equal ones.
  void balance(std::span<const double> shares);

  /// Makes it the coding of so many targets, each as it is now.
  void repeat_for(int targets);
  /// Sets what several targets have in common, once each has its scale.
  void join_scales(const TrainOptions& options);
};

/// The median, and the deviation that a normal target with the same median distance would have.
std::pair<double, double> robust_scale(const std::shared_ptr<RowSource>& rows, Loss loss,
                                       const TrainOptions& options);
inline constexpr Index rows_for_robust_scale = 1 << 16;

/// Sorted, over all the ranks. It may stop as soon as there are more than `limit`.
std::vector<double> distinct_targets(const RowSource& source, std::size_t limit,
                                     const Ranks& ranks);

/// What Loss::automatic comes to.
Loss usual_loss(bool has_classes);

/// Picks the loss and finds the classes, from all of the data.
TargetCoding identify_targets(const Dataset& data, const TrainOptions& options);

/// Sets the scale and the weights, from the training rows alone.
void fit_targets(TargetCoding& targets, const std::shared_ptr<RowSource>& rows,
                 const TrainOptions& options, Steps steps);

/// The same rows, with their targets encoded and their weights as training takes them.
std::shared_ptr<RowSource> with_coded_labels(std::shared_ptr<RowSource> rows,
                                             const TargetCoding& targets);

}  // namespace descend
