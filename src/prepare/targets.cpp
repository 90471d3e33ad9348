#include "prepare/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <numeric>

#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "data/forwarding_source.hpp"
#include "data/subset.hpp"
#include "data/target_range.hpp"
#include "descend/names.hpp"
#include "prepare/several_targets/coding.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

constexpr std::size_t most_classes = GpuTargets::most_counted;
constexpr std::size_t most_libsvm_classes = 100;
constexpr std::size_t few_values = 20;

/// Sorted. It may stop as soon as there are more than `limit`.
std::vector<double> own_distinct_targets(const RowSource& source, std::size_t limit) {
  if (const GpuTargets* known = source.gpu_targets()) return known->targets;
  if (const GpuTargetMatrix* known = source.gpu_target_matrix();
      known != nullptr && !known->few_values.empty())
    return known->few_values;
  std::vector<double> values;
  for_each_label_block(source, [&](Index, const LabelBlock& labels) {
    for (const double target : labels.targets) {
      if (!values.empty() && values[place_among(values, target)] == target) continue;
      if (std::isnan(target)) continue;
      values.insert(std::ranges::lower_bound(values, target), target + 0.0);  // No -0.
      if (values.size() > limit) return false;
    }
    return true;
  });
  return values;
}

bool all_whole(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double v) { return v == std::floor(v); });
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// Each class's share of the rows' weight.
std::vector<double> class_shares(const TargetCoding& targets, const RowSource& rows,
                                 bool class_weighted, const Ranks& ranks) {
  std::vector<double> shares(targets.class_values.size());
  for_each_target(rows, [&](double target, double weight, double) {
    shares[targets.class_of(target)] += class_weighted ? targets.weigh(target, weight) : weight;
  });
  ranks.add_up(shares);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

double farthest_target(const TargetCoding& targets, const RowSource& rows, const Ranks& ranks) {
  double farthest = 0;
  const auto note = [&](double target, double weight, double) {
    if (weight > 0) farthest = std::max(farthest, std::abs(targets.encode(target)));
  };
  if (const GpuTargets* known = rows.gpu_targets()) {
    for (const double end : {known->least, known->most}) note(end, 1, 1);
  } else {
    for_each_target(rows, note);
  }
  return std::ranges::max(ranks.gather(farthest));
}

Moments weighted_moments(const TargetCoding& targets, const RowSource& rows) {
  if (const GpuTargets* known = rows.gpu_targets(); known != nullptr && !known->are_counted())
    return known->moments;
  // Merging divides, so it takes a few targets at a time, summed about the first of them.
  constexpr int together = 32;
  Moments moments;
  struct {
    int count = 0;
    double weight = 0, shift = 0, sum = 0, squares = 0;
  } few;
  const auto merge = [&] {
    moments.merge(Moments::from_sums(few.weight, few.shift, few.sum, few.squares));
    few = {};
  };
  for_each_target(rows, [&](double target, double sample_weight, double) {
    const double weight = targets.weigh(target, sample_weight);
    if (weight == 0) return;
    if (few.count == 0) few.shift = target;
    few.weight += weight;
    few.sum += weight * (target - few.shift);
    few.squares += weight * (target - few.shift) * (target - few.shift);
    if (++few.count == together) merge();
  });
  merge();
  return moments;
}

void require_all_within(TargetRange range, const RowSource& rows) {
  if (const GpuTargets* known = rows.gpu_targets();
      known != nullptr && is_within(range, known->least))
    return;
  for_each_label(rows,
                 [&](Index row, double target, double) { require_within(range, target, row); });
}

class CodedSource final : public ForwardingSource {
 public:
  CodedSource(std::shared_ptr<RowSource> source, TargetCoding targets)
      : ForwardingSource(std::move(source)), targets_(std::move(targets)) {
    if (inner().gpu_targets() == nullptr) return;
    GpuTargets& coded = on_gpu_.emplace(*inner().gpu_targets());
    coded.offset = targets_.offset;
    coded.spread = targets_.spread;
    for (double& target : coded.targets) {
      if (targets_.weighs(inner().shape())) coded.weights.push_back(targets_.weigh(target, 1));
      target = targets_.encode(target);
    }
  }

  const GpuTargets* gpu_targets() const override { return on_gpu_ ? &*on_gpu_ : nullptr; }

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_sample_weights = targets_.weighs(shape);
    return shape;
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    return inner().read_as_stored(first, count, spare);
  }

  void read_labels(Index first, Index count, LabelBlock& labels) const override {
    ForwardingSource::read_labels(first, count, labels);
    if (shape().has_sample_weights) {
      labels.sample_weights.resize(count, 1);
      for (Index row = 0; row < count; ++row)
        labels.sample_weights[row] =
            targets_.weigh(labels.targets[row], labels.sample_weights[row]);
    }
    for (double& target : labels.targets) target = targets_.encode(target);
  }

 private:
  TargetCoding targets_;
  std::optional<GpuTargets> on_gpu_;
};

}  // namespace

std::vector<double> distinct_targets(const RowSource& source, std::size_t limit,
                                     const Ranks& ranks) {
  std::vector<double> values = own_distinct_targets(source, limit);
  values = joined(ranks, std::move(values));
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::pair<double, double> robust_scale(const std::shared_ptr<RowSource>& rows, Loss loss,
                                       const TrainOptions& options) {
  const Ranks ranks(options.communicator);
  // The distance that this share of the targets exceed is known to be no outlier.
  const double tail =
      traits_of(loss).pinball ? std::min({options.quantile, 1 - options.quantile, 0.25}) : 0;
  std::vector<double> values;
  for_each_label(*sample_rows(rows, rows_for_robust_scale, ranks),
                 [&](Index, double target, double weight) {
                   if (weight > 0) values.push_back(target);
                 });
  values = joined(ranks, std::move(values));
  const double centre = options.intercept && !values.empty() ? median(values) : 0;
  // Rows at the centre say nothing of the spread, and may be most of them.
  for (double& value : values) value = std::abs(value - centre);
  // So do those that all but lie on it, as amounts of 0 give or take a cent do.
  constexpr double far_wider = 30;
  double least = 0;
  if (tail > 0 && !values.empty()) {
    const auto upper =
        values.end() - 1 - static_cast<Index>(tail * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, upper);
    least = *upper / far_wider;
  }
  std::erase(values, 0.0);
  if (!values.empty() && median(values) < least)
    std::erase_if(values, [&](double distance) { return distance < least; });
  return {centre, values.empty() ? 0 : 1.4826 * median(values)};
}

std::shared_ptr<RowSource> with_coded_labels(std::shared_ptr<RowSource> rows,
                                             const TargetCoding& targets) {
  if (!targets.each.empty()) return with_coded_targets(std::move(rows), targets);
  return std::make_shared<CodedSource>(std::move(rows), targets);
}

Model TargetCoding::to_model(const Schema& schema, std::span<const double> weights) const {
  Model model{schema, loss.kind, class_names, text_classes};
  model.loss_parameter = loss.parameter;
  if (class_values.empty()) model.schema.label_spellings = {};
  const Index features = std::ssize(weights) / loss.outputs - 1;
  model.coef.reserve(features * loss.outputs);
  for (auto first = weights.begin(); first != weights.end(); first += features + 1) {
    model.coef.insert(model.coef.end(), first, first + features);
    model.intercept.push_back(first[features]);
  }
  return model;
}

void TargetCoding::set_classes(std::vector<double> values,
                               const std::vector<std::string>& text_labels,
                               const TrainOptions& options) {
  class_values = std::move(values);
  text_classes = !text_labels.empty();
  for (const double value : class_values)
    class_names.push_back(text_classes ? text_labels.at(static_cast<std::size_t>(value))
                                       : spell_class(value));
  if (class_values.size() < 2)
    refuse("the target has only one class, {}, and --loss={} needs two or more",
           fmt::join(class_names, ""), name(loss.kind));
  loss.outputs = outputs_for(std::ssize(class_values));
  for (const auto& [label, weight] : options.class_weights) {
    char* end = nullptr;
    const double number = std::strtod(label.c_str(), &end);
    const std::string spelled = text_classes || *end != '\0' ? label : spell_class(number);
    const auto found = std::find(class_names.begin(), class_names.end(), spelled);
    if (found == class_names.end())
      refuse("--class-weight names \"{}\", but the classes are {}", label,
             fmt::join(class_names, ", "));
    class_weights.resize(class_names.size(), 1);
    class_weights[found - class_names.begin()] = weight;
  }
}

void TargetCoding::set_scale(const Moments& moments, const TrainOptions& options) {
  if (has_log_link(loss.kind)) {
    // Only an intercept can make up for the unit.
    deviation = moments.deviation();
    set_scale(0, options.intercept ? moments.mean : 1, options);
  } else if (options.intercept) {
    set_scale(moments.mean, moments.deviation(), options);
  } else {
    set_scale(0, moments.root_mean_square(), options);
  }
}

void TargetCoding::set_scale(double centre, double size, const TrainOptions& options) {
  if (!std::isfinite(size))
    refuse("the target's values are too large to square. Give it in larger units.");
  offset = centre;
  spread = size > 0 ? size : 1;
  const double share = traits_of(loss.kind).epsilon;
  loss.epsilon = share > 0 && options.epsilon ? *options.epsilon / spread : share;
}

Loss usual_loss(bool has_classes) { return has_classes ? Loss::log_loss : Loss::squared_error; }

void TargetCoding::balance(std::span<const double> shares) {
  class_weights.resize(shares.size(), 1);
  for (std::size_t k = 0; k < shares.size(); ++k)
    if (shares[k] > 0) class_weights[k] /= static_cast<double>(shares.size()) * shares[k];
}

TargetCoding identify_targets(const Dataset& data, const TrainOptions& options) {
  const RowSource& source = *data.source();
  const Ranks ranks(options.communicator);
  if (ranks.sum(data.rows()) == 0) refuse("the data has no rows to train on");
  if (data.features() == 0) refuse("the data has no features, only a target");
  if (!source.shape().has_targets) refuse("the data has no target to train on");
  if (source.shape().targets > 1) return identify_several_targets(data, options);
  const bool text = !data.text_labels().empty();
  const bool is_numbered = options.loss == Loss::automatic && data.summary().numbered_classes;
  const bool must_classify = classifies(options.loss) || text || is_numbered;
  if (text && options.loss != Loss::automatic && !classifies(options.loss))
    refuse(
        "--loss={} needs a numeric target, but this one is text, such as \"{}\". Use "
        "log_loss, or --numeric if the target holds numbers that look like codes.",
        name(options.loss), data.text_labels().front());

  TargetCoding targets;
  targets.loss = loss_function(options.loss, options);
  if (has_log_link(options.loss)) require_all_within(target_range(targets.loss), source);
  std::vector<double> values =
      distinct_targets(source, must_classify ? most_classes : most_libsvm_classes, ranks);
  if (has_log_link(options.loss) && values.back() == 0)
    refuse("every target is 0, and --loss={} needs some above 0", name(options.loss));
  if (!text && values.size() > 1 && values.size() <= few_values && all_whole(values))
    targets.few_whole_values = static_cast<int>(values.size());
  if (options.loss == Loss::automatic) {
    const bool libsvm_labels = data.schema().format == Format::libsvm && values.size() > 1 &&
                               values.size() <= most_libsvm_classes && all_whole(values);
    targets.loss.kind = usual_loss(must_classify || values.size() == 2 || libsvm_labels);
  }
  if (!classifies(targets.loss.kind)) {
    if (options.balance_classes || !options.class_weights.empty())
      refuse("--class-weight needs a classifier, but the loss is {}", name(targets.loss.kind));
    return targets;
  }
  if (values.size() > most_classes || (values.size() > few_values && !all_whole(values)))
    refuse(
        "the target does not look like classes: it has {}. For a numeric target use "
        "--loss=squared_error.",
        values.size() > most_classes ? fmt::format("more than {} different values", most_classes)
                                     : fmt::format("{} values, not all whole", values.size()));
  if (std::max(-values.front(), values.back()) >= 0x1p53)
    refuse(
        "labels from 2^53 up cannot be kept apart as numbers. Give them in a table, with "
        "--categorical, or for a numeric target use --loss=squared_error.");
  targets.set_classes(std::move(values), data.text_labels(), options);
  return targets;
}

void fit_targets(TargetCoding& targets, const std::shared_ptr<RowSource>& rows,
                 const TrainOptions& options, Steps steps) {
  if (!targets.each.empty()) return fit_several_targets(targets, rows, options);
  const Ranks ranks(options.communicator);
  const auto all_rows = static_cast<double>(ranks.sum(rows->shape().rows));
  if (options.balance_classes) targets.balance(class_shares(targets, *rows, false, ranks));
  if (classifies(targets.loss.kind) && steps == Steps::sgd &&
      !(options.lr && (options.epochs || options.steps)))
    for (const double share : class_shares(targets, *rows, true, ranks))
      if (share > 0) targets.rarest_share = std::min(targets.rarest_share, share);
  const bool scaled = options.scale != Scale::none;
  Moments moments;
  const bool weighted = rows->shape().has_sample_weights || !targets.class_weights.empty();
  if (classifies(targets.loss.kind) && !weighted) {
    moments.weight = all_rows;
  } else if (scaled || rows->shape().has_sample_weights) {
    moments = ranks.total(weighted_moments(targets, *rows), &Moments::merge);
    if (!(moments.weight > 0)) refuse("every sample weight is zero, so no row counts");
  }
  if (scaled) targets.weight_factor = all_rows / moments.weight;
  if (!scaled || classifies(targets.loss.kind)) {
    targets.set_scale(0, 1, options);
  } else if (traits_of(targets.loss.kind).resists_outliers) {
    const auto [centre, deviation] = robust_scale(rows, targets.loss.kind, options);
    targets.set_scale(centre, deviation, options);
    targets.farthest = farthest_target(targets, *rows, ranks);
  } else {
    targets.set_scale(moments, options);
  }
  if (has_log_link(targets.loss.kind))
    targets.loss.largest_target = std::max(farthest_target(targets, *rows, ranks), 1.0);
}

}  // namespace descend
