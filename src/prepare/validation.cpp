#include "prepare/validation.hpp"

#include <cmath>
#include <map>

#include "backends/finite.hpp"
#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "data/array_source.hpp"
#include "data/class_names.hpp"
#include "data/forwarding_source.hpp"
#include "data/several_targets.hpp"
#include "data/target_range.hpp"
#include "prepare/several_targets/coding.hpp"

namespace descend {
namespace {

class RelabelledSource final : public ForwardingSource {
 public:
  /// A target that `values` lacks is unknown.
  RelabelledSource(std::shared_ptr<RowSource> source, std::map<double, double> values,
                   bool any_unknown)
      : ForwardingSource(std::move(source)),
        values_(std::move(values)),
        any_unknown_(any_unknown) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_sample_weights |= any_unknown_;
    return shape;
  }

  void read_labels(Index first, Index count, LabelBlock& labels) const override {
    ForwardingSource::read_labels(first, count, labels);
    if (any_unknown_) labels.sample_weights.resize(count, 1);
    for (Index row = 0; row < count; ++row) {
      const auto found = values_.find(labels.targets[row]);
      if (found == values_.end()) labels.sample_weights[row] = 0;
      labels.targets[row] = (found != values_.end() ? found : values_.begin())->second;
    }
  }

 private:
  std::map<double, double> values_;
  bool any_unknown_;
};

}  // namespace

ValidationRows::ValidationRows(const TrainOptions& options, const MappedSchema& schema,
                               const TargetCoding& targets) {
  const Dataset& data = *options.validation;
  const Ranks ranks(options.communicator);
  const Index features = schema.input.features;
  refuse_if(ranks.sum(data.rows()) == 0, "the validation set has no rows");
  rows = data.source();
  if (data.rows() == 0) {  // Other ranks have them.
    const auto no_rows = [](Index width) {
      return std::make_shared<ArraySource>(MatrixView{.features = width}, std::span<const double>(),
                                           std::span<const double>());
    };
    rows = no_rows(features);
    if (!targets.each.empty()) rows = with_targets(rows, no_rows(targets.loss.outputs));
  } else {
    refuse_if(data.features() != features,
              "the model has {} features, but the validation set has {}", features,
              data.features());
    refuse_if(!rows->shape().has_targets, "the validation set has no target to score against");
    require_finite(*rows);
  }
  rows = mapped(std::move(rows), schema.columns);
  if (!targets.each.empty()) {
    for (std::size_t k = 0;
         const TargetSummary& own : checked_summaries(*rows, schema.input, targets, ranks))
      refuse_if(own.counted == 0, "no row of the validation set has the target \"{}\"",
                schema.input.targets.at(k++).name);
    require_known_labels(*rows, targets, ranks);
    return;
  }
  refuse_if(rows->shape().targets > 1, "the model has one target, but the validation set has {}",
            rows->shape().targets);
  if (targets.class_values.empty()) {
    if (!data.text_labels().empty())
      refuse("the model predicts a number, but the target is text, such as \"{}\"",
             data.text_labels().front());
    for_each_label(*rows, [range = target_range(targets.loss)](Index row, double target, double) {
      require_within(range, target, row);
    });
    refuse_if(!ranks.any(data.rows() > 0 && first_row_that_counts(*rows)),
              "every row of the validation set has a weight of 0");
    return;
  }

  std::map<std::string, double> by_name;
  for (std::size_t k = 0; k < targets.class_names.size(); ++k)
    by_name[targets.class_names[k]] = targets.class_values[k];
  std::map<double, double> values;
  bool counts = false;
  for_each_label(*rows, [&](Index, double target, double weight) {
    if (!values.contains(target)) {
      const std::string label = class_name(data, target);
      if (!by_name.contains(label)) {
        if (unknown_labels++ == 0) unknown_label = label;
        return;
      }
      values[target] = by_name[label];
    }
    counts |= weight > 0;
  });
  if (values.empty()) values[HUGE_VAL] = targets.class_values.front();
  rows = std::make_shared<RelabelledSource>(std::move(rows), std::move(values), unknown_labels > 0);
  if (const std::optional<int> rank = ranks.lowest_with(unknown_labels > 0))
    unknown_label = ranks.bytes_from(*rank, unknown_label);
  unknown_labels = ranks.sum(unknown_labels);
  if (ranks.any(counts)) return;
  refuse_if(unknown_labels == 0, "every row of the validation set has a weight of 0");
  refuse("the validation set has no label that the model has: \"{}\" is not among {}",
         unknown_label, first_few(targets.class_names));
}

}  // namespace descend
