#include "prepare/several_targets/coding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "data/forwarding_source.hpp"
#include "data/gpu_targets.hpp"
#include "data/subset.hpp"
#include "data/target_range.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

class CodedTargets final : public ForwardingSource {
 public:
  CodedTargets(std::shared_ptr<RowSource> source, const TargetCoding& targets)
      : ForwardingSource(std::move(source)),
        weighs_each_(targets.weighs_each),
        weight_factor_(targets.weight_factor) {
    for (const TargetCoding& own : targets.each) {
      const std::vector<double>& classes = own.class_values;
      codes_.push_back({own.offset, own.spread, classes.empty() ? NAN : classes[1],
                        own.weigh(classes.empty() ? 0 : classes[1], 1),
                        own.weigh(classes.empty() ? 0 : classes[0], 1)});
    }
    if (const GpuTargetMatrix* raw = inner().gpu_target_matrix())
      on_gpu_ = {.values = raw->values, .codes = codes_};
  }

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_sample_weights |= weighs_each_;
    shape.weighs_each_target = weighs_each_;
    return shape;
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    return inner().read_as_stored(first, count, spare);
  }

  void read_labels(Index first, Index count, LabelBlock& labels) const override {
    ForwardingSource::read_labels(first, count, labels);
    if (weighs_each_) return code_and_weigh_each(count, labels);
    for (double& weight : labels.sample_weights) weight *= weight_factor_;
    for (double* target = labels.targets.data(); count > 0; --count)
      for (const TargetCode& code : codes_) {
        *target = code.of(*target).target;
        ++target;
      }
  }

  const GpuTargetMatrix* gpu_target_matrix() const override {
    return on_gpu_ ? &*on_gpu_ : nullptr;
  }

 private:
  void code_and_weigh_each(Index count, LabelBlock& labels) const {
    labels.sample_weights.resize(count, 1);
    labels.target_weights.resize(labels.targets.size());
    Index at = 0;
    for (double& of_row : labels.sample_weights) {
      const double given = std::exchange(of_row, 0);
      for (const TargetCode& code : codes_) {
        const TargetLabel label = code.of(labels.targets[at]);
        labels.targets[at] = label.target;
        labels.target_weights[at++] = given * label.weight;
        of_row = std::max(of_row, given * label.weight);
      }
    }
  }

  bool weighs_each_;
  double weight_factor_;
  std::vector<TargetCode> codes_;
  std::optional<GpuTargetMatrix> on_gpu_;
};

/// Of the rows' weight, in all the ranks.
double total_weight(const RowSource& rows, const Ranks& ranks) {
  auto total = static_cast<double>(rows.shape().rows);
  if (rows.shape().has_sample_weights) {
    total = 0;
    for_each_label(rows, [&](Index, double, double weight) { total += weight; });
  }
  ranks.add_up({&total, 1});
  return total;
}

/// Sets the class weights, and returns the rows' weight under them.
double weigh_classes(TargetCoding& own, const TrainOptions& options) {
  const TargetSummary& summary = own.summary.value();
  const double total = summary.moments.weight;
  std::array weights{total - summary.positive_weight, summary.positive_weight};
  if (options.balance_classes) own.balance(std::array{weights[0] / total, weights[1] / total});
  for (std::size_t k = 0; k < own.class_weights.size(); ++k) weights[k] *= own.class_weights[k];
  for (const double weight : weights)
    if (weight > 0)
      own.rarest_share = std::min(own.rarest_share, weight / (weights[0] + weights[1]));
  return weights[0] + weights[1];
}

}  // namespace

void TargetCoding::repeat_for(int targets) {
  each.assign(targets, TargetCoding(*this));
  loss.outputs = targets;
  loss.several_targets = true;
  weighs_each = !std::exchange(class_weights, {}).empty();
}

void TargetCoding::join_scales(const TrainOptions& options) {
  // The outputs of a job share its epsilon, so one that is given needs a common unit.
  if (options.epsilon && traits_of(loss.kind).epsilon > 0) {
    spread = std::ranges::max(each, {}, &TargetCoding::spread).spread;
    for (TargetCoding& own : each) own.set_scale(own.offset, spread, options);
  }
  loss.epsilon = each.front().loss.epsilon;
  for (TargetCoding& own : each) {
    if (own.summary && own.summary->counted > 0 && class_values.empty())
      own.farthest = std::max(std::abs(own.encode(own.summary->least)),
                              std::abs(own.encode(own.summary->most)));
    farthest = std::max(farthest, own.farthest);
    rarest_share = std::min(rarest_share, own.rarest_share);
  }
}

std::vector<TargetSummary> checked_summaries(const RowSource& rows, const Schema& schema,
                                             const TargetCoding& targets, const Ranks& ranks) {
  const std::size_t count = targets.each.size();
  refuse_if(rows.shape().rows > 0 && rows.shape().targets != targets.loss.outputs,
            "the model has {} targets, but these rows have {}", count, rows.shape().targets);
  std::vector<TargetSummary> summaries = summarise_targets(rows, targets.class_values, ranks);
  const TargetRange range = target_range(targets.loss);
  for (std::size_t k = 0; k < summaries.size(); ++k)
    if (!is_within(range, summaries[k].least))
      refuse("\"{}\": {}", schema.targets.at(k).name, target_complaint(range, summaries[k].least));
  return summaries;
}

void require_known_labels(const RowSource& rows, const TargetCoding& targets, const Ranks& ranks) {
  if (targets.class_values.empty()) return;
  for (const double label : distinct_targets(rows, 2, ranks))
    refuse_if(targets.class_of(label) == 2, "a target has the label {}, but the classes are {}",
              label, fmt::join(targets.class_names, ", "));
}

TargetCoding identify_several_targets(const Dataset& data, const TrainOptions& options) {
  const RowSource& rows = *data.source();
  const Ranks ranks(options.communicator);
  TargetCoding targets;
  targets.loss = loss_function(options.loss, options);
  std::vector<double> values = distinct_targets(rows, 2, ranks);
  refuse_if(values.empty(), "every target is missing");
  if (options.loss == Loss::automatic) targets.loss.kind = usual_loss(values.size() == 2);
  if (classifies(targets.loss.kind)) {
    refuse_if(values.size() > 2,
              "--loss={} takes several targets only as yes-or-no labels, such as 0 and 1, but "
              "these have {}. Fit a target with more classes on its own.",
              name(targets.loss.kind), fmt::join(values, ", "));
    targets.set_classes(std::move(values), {}, options);
  } else if (options.balance_classes || !options.class_weights.empty()) {
    refuse("--class-weight needs a classifier, but the loss is {}", name(targets.loss.kind));
  }
  targets.repeat_for(rows.shape().targets);
  targets.weighs_each |= options.balance_classes || options.validation;

  const auto all_rows = static_cast<double>(ranks.sum(data.rows()));
  const std::vector<TargetSummary> summaries =
      checked_summaries(rows, data.schema(), targets, ranks);
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    const TargetSummary& own = targets.each[k].summary.emplace(summaries[k]);
    const std::string& target = data.schema().targets.at(k).name;
    refuse_if(own.counted == 0, "no row that counts has the target \"{}\". Leave it out.", target);
    refuse_if(targets.needs_positive_mean() && own.most == 0,
              "the target \"{}\" is always 0, and --loss={} needs some above 0", target,
              name(targets.loss.kind));
    targets.weighs_each |= own.rows < all_rows;
  }
  targets.summarised_rows = all_rows;
  return targets;
}

void summarise_again(TargetCoding& targets, const RowSource& rows, const Ranks& ranks) {
  const auto all_rows = static_cast<double>(ranks.sum(rows.shape().rows));
  if (all_rows == std::exchange(targets.summarised_rows, all_rows)) return;
  const std::vector<TargetSummary> summaries = summarise_targets(rows, targets.class_values, ranks);
  for (std::size_t k = 0; k < summaries.size(); ++k) targets.each[k].summary = summaries[k];
}

void fit_several_targets(TargetCoding& targets, const std::shared_ptr<RowSource>& rows,
                         const TrainOptions& options) {
  const Ranks ranks(options.communicator);
  const auto all_rows = static_cast<double>(ranks.sum(rows->shape().rows));
  summarise_again(targets, *rows, ranks);
  const bool scaled = options.scale != Scale::none;
  if (scaled) targets.weight_factor = all_rows / total_weight(*rows, ranks);
  const Loss loss = targets.loss.kind;
  std::optional<TargetColumns> sample;
  if (scaled && traits_of(loss).resists_outliers)
    sample.emplace(sample_rows(rows, rows_for_robust_scale, ranks));
  for (int k = 0; k < targets.loss.outputs; ++k) {
    TargetCoding& own = targets.each[k];
    const TargetSummary& summary = own.summary.value();
    refuse_if(summary.counted == 0 || (own.needs_positive_mean() && summary.most == 0),
              "target {} has no row to learn from, once some are held out. Hold out fewer.", k + 1);
    const double weight = classifies(loss) ? weigh_classes(own, options) : summary.moments.weight;
    // A pass divides by the number of all the rows, and a fit of its own would by those it has.
    own.weight_factor = all_rows / (scaled ? weight : summary.rows);
    if (!scaled || classifies(loss)) {
      own.set_scale(0, 1, options);
    } else if (sample) {
      const auto [centre, deviation] = robust_scale(sample->rows_of(k), loss, options);
      own.set_scale(centre, deviation, options);
    } else {
      own.set_scale(summary.moments, options);
    }
  }
  targets.join_scales(options);
  if (targets.needs_positive_mean()) targets.loss.largest_target = std::max(targets.farthest, 1.0);
}

std::shared_ptr<RowSource> with_coded_targets(std::shared_ptr<RowSource> rows,
                                              const TargetCoding& targets) {
  return std::make_shared<CodedTargets>(std::move(rows), targets);
}

}  // namespace descend
