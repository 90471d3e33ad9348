// Scoring a finished model.

#include "model/evaluate.hpp"

#include <map>

#include "base/wording.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "data/labels/yes_or_no.hpp"
#include "data/target_range.hpp"
#include "data/text/numbers.hpp"
#include "model/read_summaries.hpp"
#include "model/target_scores.hpp"
#include "scores/prediction_scorer.hpp"

namespace descend {
namespace {

/// Adds up a model's scores over pieces of data.
class ModelScorer {
 public:
  ModelScorer(const Model& model, Predictor predictor, std::optional<Index> memory,
              std::optional<int> threads)
      : model_(model),
        loss_(ModelView::of(model).loss_function()),
        predictor_(std::move(predictor)),
        one_(loss_, memory) {
    if (model.targets() > 1) several_.emplace(model, memory, Ranks::alone(), threads);
    for (int k = 0; k < std::ssize(model.classes); ++k) class_index_[model.classes[k]] = k;
  }

  void add(const Dataset& data) {
    add_to(read_, data.summary());
    if (several_) return several_->add(data, predictor_);
    require_targets_like(model_, data);
    constexpr Index block_rows = 8192;
    LabelBlock labels;
    predictor_.for_each_row(data, [&](Index row, double* decisions) {
      const Index at = row % block_rows;
      if (at == 0) data.source()->read_labels(row, std::min(block_rows, data.rows() - row), labels);
      const double weight = sample_weight_of(labels, at);
      if (const std::optional<double> target = encoded(data, labels.targets[at])) {
        require_within(target_range(loss_), *target, row);
        one_.add(decisions, *target, weight);
      } else if (one_.add_unknown_class(*decisions, weight)) {
        unknown_label_ = class_name(data, labels.targets[at]);
      }
    });
  }

  Scores scores() {
    Scores scores = several_ ? several_->scores() : one_.scores();
    if (!several_) scores.unknown_label = unknown_label_;
    scores.notes = read_.all_notes();
    for (Message& note : predictor_.notes(model_.schema)) scores.notes.push_back(std::move(note));
    return scores;
  }

 private:
  /// None for a class that the model lacks.
  std::optional<double> encoded(const Dataset& data, double target) const {
    if (model_.classes.empty()) return target;
    const std::string label = class_name(data, target);
    if (const auto found = class_index_.find(label); found != class_index_.end())
      return target_of_class(loss_, found->second);
    // An array of booleans holds 0 and 1, where a table holds False and True.
    if (model_.classes.size() != 2 || parse_number(model_.classes[0], DecimalMark::point))
      return std::nullopt;
    const std::optional<bool> answer = answer_among(label, model_.classes);
    return answer ? std::optional(target_of_class(loss_, *answer ? 1 : 0)) : std::nullopt;
  }

  const Model& model_;
  LossFunction loss_;
  Predictor predictor_;
  PredictionScorer one_;
  std::optional<TargetsScorer> several_;
  std::map<std::string, int> class_index_;
  ReadSummary read_;
  std::string unknown_label_;
};

/// A model that was fitted to arrays has no target column, but a reader must still know its words.
Schema with_classes_named(const Model& model) {
  Schema schema = model.schema;
  const auto is_word = [](const std::string& label) {
    const std::optional<double> number = parse_number(label, DecimalMark::point);
    return !number || spell_class(*number) != label;
  };
  if (schema.target || model.targets() > 1 || !schema.columns.empty() ||
      std::ranges::none_of(model.classes, is_word))
    return schema;
  schema.target = Column{.categories = model.classes};
  std::ranges::sort(schema.target->categories);
  return schema;
}

}  // namespace

void require_targets_like(const Model& model, const Dataset& data) {
  const RowSource::Shape shape = data.source()->shape();
  if (!shape.has_targets) refuse("the data has no target to score against");
  if (shape.targets != model.targets())
    refuse("the model has {}, but the data has {}", counted(model.targets(), "target"),
           shape.targets);
  if (model.classes.empty() && !data.text_labels().empty())
    refuse("the model predicts a number, but the target is text, such as \"{}\"",
           data.text_labels().front());
}

Scores evaluate_model(const Model& model, const Dataset& data, const std::string& device,
                      std::optional<int> threads) {
  ModelScorer scorer(model, {ModelView::of(model), data, device, threads}, {}, threads);
  scorer.add(data);
  return scorer.scores();
}

Scores Model::evaluate(const Dataset& data, const std::string& device) const {
  return evaluate_model(*this, data, device, {});
}

Scores Model::evaluate_file(const std::filesystem::path& data, const ReadOptions& options,
                            const std::string& device) const {
  const ModelView view = ModelView::of(*this);
  ModelScorer scorer(*this, {view, DeviceName::parse(device), options.threads}, options.memory,
                     options.threads);
  ReadOptions reading = options;
  reading.target_range = target_range(view.loss_function());
  read_in_pieces(data, with_classes_named(*this), Targets::required, reading,
                 [&](const Dataset& piece) { scorer.add(piece); });
  return scorer.scores();
}

}  // namespace descend
