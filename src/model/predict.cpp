// Predicting with a finished model.

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/atomic_file.hpp"
#include "base/csv_text.hpp"
#include "base/printable.hpp"
#include "data/label_spellings.hpp"
#include "data/text/numbers.hpp"
#include "model/predictor.hpp"
#include "model/read_summaries.hpp"

namespace descend {
namespace {

/// Writes predictions as CSV: a column for each target, and then any probabilities.
class PredictionColumns {
 public:
  PredictionColumns(const Model& model, const Predictor& predictor, bool probabilities)
      : targets_(predictor.rule(Predicted::targets)) {
    const std::vector<std::string> classes = as_written(model.classes, model.schema);
    std::vector<std::string> names;
    for (const Column& target : model.schema.targets) {
      names.push_back(target.name);
      const bool is_spelled = !classes.empty() && target.categories.size() == 2;
      const auto is_word = [](const std::string& label) {
        return !parse_number(label, DecimalMark::point);
      };
      add_labels(is_spelled ? target.categories : classes,
                 is_spelled ? std::ranges::any_of(target.categories, is_word) : model.text_classes);
    }
    if (names.empty()) add_labels(classes, model.text_classes);
    names_ = names.empty() ? std::vector<std::string>{"prediction"} : names;
    if (probabilities) {
      shares_ = predictor.rule(Predicted::probabilities);
      for (const std::string& name : names.empty() ? classes : names)
        names_.push_back("proba_" + name);
    }
  }

  /// A target that is also kept gives way to the true values.
  std::string header(const std::vector<std::string>& kept) const {
    std::string text;
    for (const std::string& name : kept) (text += csv_text(name)) += ',';
    for (const std::string& name : names_) {
      const bool is_taken = labels_.size() > 1 && std::ranges::count(kept, name) > 0;
      (text += csv_text(is_taken ? "prediction_" + name : name)) += ',';
    }
    text.back() = '\n';
    return text;
  }

  void write_row(const double* decisions, std::string& text) {
    const auto out = std::back_inserter(text);
    apply(targets_, decisions);
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (labels_[k].empty()) {
        fmt::format_to(out, FMT_COMPILE("{},"), values_[k]);
      } else {
        (text += labels_[k][static_cast<std::size_t>(values_[k])]) += ',';
      }
    }
    if (shares_) {
      apply(*shares_, decisions);
      for (const double share : values_) fmt::format_to(out, FMT_COMPILE("{},"), share);
    }
    text.back() = '\n';
  }

 private:
  void add_labels(std::vector<std::string> labels, bool are_text) {
    if (are_text) std::ranges::transform(labels, labels.begin(), csv_text);
    labels_.push_back(std::move(labels));
  }

  void apply(const PredictionRule& rule, const double* decisions) {
    values_.resize(Index{rule.targets} * rule.width());
    apply_rule(rule, decisions, 1, values_.data());
  }

  PredictionRule targets_;
  std::optional<PredictionRule> shares_;
  std::vector<std::string> names_;
  std::vector<std::vector<std::string>> labels_;  ///< For each target. Empty for a number.
  std::vector<double> values_;
};

}  // namespace

bool Model::has_probabilities() const { return descend::has_probabilities(loss); }

std::vector<double> Model::decision_function(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).all(data, Predicted::decisions);
}

std::vector<double> Model::predict(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).all(data, Predicted::targets);
}

std::vector<double> Model::predict_proba(const Dataset& data, const std::string& device) const {
  return Predictor(ModelView::of(*this), data, device).all(data, Predicted::probabilities);
}

ReadSummary Model::predict_file(const std::filesystem::path& data,
                                const std::filesystem::path& output, bool probabilities,
                                const ReadOptions& options, const std::string& device) const {
  Predictor predictor(ModelView::of(*this), DeviceName::parse(device), options.threads);
  PredictionColumns columns(*this, predictor, probabilities);
  AtomicFile file(output);
  std::string text = columns.header({});
  const auto flush = [&] {
    file.write(file.is_terminal() ? printable(text) : text);
    text.clear();
  };
  const std::vector<std::string>* kept_cells = nullptr;
  const auto write_row = [&](Index row, const double* decisions) {
    if (!kept_cells->empty()) text += (*kept_cells)[row];
    columns.write_row(decisions, text);
    if (text.size() > 1 << 20) flush();
  };
  ReadSummary summary;
  read_in_pieces(data, schema, Targets::ignored, options, [&](const Dataset& piece) {
    if (kept_cells == nullptr) text = columns.header(piece.summary().kept_names);
    kept_cells = &piece.summary().kept_cells;
    predictor.for_each_row(piece, write_row);
    flush();
    add_to(summary, piece.summary());
  });
  for (Message& note : predictor.notes(schema)) summary.notes.push_back(std::move(note));
  if (kept_cells == nullptr) text = columns.header(options.keep);
  flush();
  file.commit();
  return summary;
}

}  // namespace descend
