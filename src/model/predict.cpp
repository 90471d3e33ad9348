// Predicting and scoring with a finished model.

#include <fmt/compile.h>
#include <fmt/format.h>

#include <map>

#include "base/atomic_file.hpp"
#include "base/csv_text.hpp"
#include "base/printable.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "data/label_spellings.hpp"
#include "data/target_range.hpp"
#include "data/text/numbers.hpp"
#include "model/predictor.hpp"
#include "scores/scorer.hpp"

namespace descend {
namespace {

void add_to(ReadSummary& all, const ReadSummary& piece) {
  all.notes.insert(all.notes.end(), piece.notes.begin(), piece.notes.end());
  all.missing_values += piece.missing_values;
  all.unseen_categories += piece.unseen_categories;
}

/// Adds up a model's scores over pieces of data.
class ModelScorer {
 public:
  ModelScorer(const Model& model, Predictor predictor, std::optional<Index> memory = {})
      : model_(model),
        loss_(ModelView::of(model).loss_function()),
        predictor_(std::move(predictor)),
        scorer_(loss_, memory, Ranks::alone()) {
    for (int k = 0; k < std::ssize(model.classes); ++k) class_index_[model.classes[k]] = k;
  }

  void add(const Dataset& data) {
    if (!data.source()->shape().has_targets)
      throw InputError("the data has no target to score against");
    if (model_.classes.empty() && !data.text_labels().empty())
      throw InputError(
          fmt::format("the model predicts a number, but the target is text, such as \"{}\"",
                      data.text_labels().front()));
    constexpr Index block_rows = 8192;
    const RowPass pass{loss_};
    LabelBlock labels;
    predictor_.for_each_row(data, [&](Index row, double* decisions) {
      const Index at = row % block_rows;
      if (at == 0) data.source()->read_labels(row, std::min(block_rows, data.rows() - row), labels);
      const double weight = sample_weight_of(labels, at);
      if (const std::optional<double> target = encoded(data, labels.targets[at])) {
        require_within(target_range(loss_), *target, row);
        scorer_.add({*decisions, *target, weight});
        return sums_.add_row(pass, PredictedRow<>{decisions, *target, weight});
      }
      scorer_.add_unknown_class(*decisions, weight);
      sums_.add_unknown_class(weight);
      if (unknown_labels_++ == 0) unknown_label_ = class_name(data, labels.targets[at]);
    });
    rows_ += data.rows();
    add_to(read_, data.summary());
  }

  Scores scores() {
    Scores scores = scores_from(loss_, 1, sums_, scorer_.order_sums(sums_), rows_);
    scores.unknown_labels = unknown_labels_;
    scores.unknown_label = unknown_label_;
    scores.notes = read_.all_notes();
    for (Message& note : predictor_.notes(model_.schema)) scores.notes.push_back(std::move(note));
    return scores;
  }

 private:
  /// None for a class that the model lacks.
  std::optional<double> encoded(const Dataset& data, double target) const {
    if (model_.classes.empty()) return target;
    const auto found = class_index_.find(class_name(data, target));
    if (found == class_index_.end()) return std::nullopt;
    return target_of_class(loss_, found->second);
  }

  const Model& model_;
  LossFunction loss_;
  Predictor predictor_;
  Scorer scorer_;
  std::map<std::string, int> class_index_;
  ScoreSums sums_;
  ReadSummary read_;
  Index rows_ = 0;
  Index unknown_labels_ = 0;
  std::string unknown_label_;
};

/// A model that was fitted to arrays has no target column, but a reader must still know its words.
Schema with_classes_named(const Model& model) {
  Schema schema = model.schema;
  const auto is_word = [](const std::string& label) {
    const std::optional<double> number = parse_number(label, DecimalMark::point);
    return !number || spell_class(*number) != label;
  };
  if (schema.target || !schema.columns.empty() || std::ranges::none_of(model.classes, is_word))
    return schema;
  schema.target = Column{.categories = model.classes};
  std::ranges::sort(schema.target->categories);
  return schema;
}

}  // namespace

bool Model::has_probabilities() const { return descend::has_probabilities(loss); }

std::vector<double> Model::decision_function(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).decision_function(data);
}

std::vector<double> Model::predict(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).predict(data);
}

std::vector<double> Model::predict_proba(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).predict_proba(data);
}

Scores Model::evaluate(const Dataset& data, const std::string& device) const {
  ModelScorer scorer(*this, {ModelView::of(*this), data, device});
  scorer.add(data);
  return scorer.scores();
}

Scores Model::evaluate_file(const std::filesystem::path& data, const ReadOptions& options,
                            const std::string& device) const {
  const ModelView view = ModelView::of(*this);
  ModelScorer scorer(*this, {view, DeviceName::parse(device), options.threads}, options.memory);
  ReadOptions reading = options;
  reading.target_range = target_range(view.loss_function());
  read_in_pieces(data, with_classes_named(*this), Targets::required, reading,
                 [&](const Dataset& piece) { scorer.add(piece); });
  return scorer.scores();
}

ReadSummary Model::predict_file(const std::filesystem::path& data,
                                const std::filesystem::path& output, bool probabilities,
                                const ReadOptions& options, const std::string& device) const {
  const ModelView view = ModelView::of(*this);
  Predictor predictor(view, DeviceName::parse(device), options.threads);
  if (probabilities) predictor.require_probabilities();
  const std::vector<std::string> written = as_written(classes, schema);
  std::vector<std::string> labels = written;
  if (text_classes) std::ranges::transform(written, labels.begin(), csv_text);

  AtomicFile file(output);
  std::string text = "prediction";
  if (probabilities)
    for (const std::string& label : written) (text += ',') += csv_text("proba_" + label);
  text += '\n';
  const auto put_names_first = [&](const std::vector<std::string>& names) {
    for (auto name = names.rbegin(); name != names.rend(); ++name)
      text.insert(0, csv_text(*name) + ',');
  };
  const auto flush = [&] {
    file.write(file.is_terminal() ? printable(text) : text);
    text.clear();
  };
  const std::vector<std::string>* kept_cells = nullptr;
  const auto write_row = [&](Index row, const double* decisions) {
    if (!kept_cells->empty()) text += (*kept_cells)[row];
    const auto out = std::back_inserter(text);
    if (classes.empty()) {
      fmt::format_to(out, FMT_COMPILE("{}"), predicted_target(loss, *decisions));
    } else {
      text += labels[best_class(decisions, outputs())];
    }
    if (probabilities) {
      const ClassProbabilities shares(view.loss_function(), decisions);
      for (int k = 0; k < shares.classes(); ++k)
        fmt::format_to(out, FMT_COMPILE(",{}"), shares.of(k));
    }
    text += '\n';
    if (text.size() > 1 << 20) flush();
  };
  ReadSummary summary;
  read_in_pieces(data, schema, Targets::ignored, options, [&](const Dataset& piece) {
    if (kept_cells == nullptr) put_names_first(piece.summary().kept_names);
    kept_cells = &piece.summary().kept_cells;
    predictor.for_each_row(piece, write_row);
    flush();
    add_to(summary, piece.summary());
  });
  for (Message& note : predictor.notes(schema)) summary.notes.push_back(std::move(note));
  if (kept_cells == nullptr) put_names_first(options.keep);
  flush();
  file.commit();
  return summary;
}

}  // namespace descend
