// Predicting and scoring with a finished model.

#include <fmt/compile.h>
#include <fmt/format.h>

#include <map>

#include "backends/devices.hpp"
#include "backends/finite.hpp"
#include "base/atomic_file.hpp"
#include "base/csv_text.hpp"
#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "descend/errors.hpp"
#include "descend/model.hpp"
#include "descend/names.hpp"
#include "math/scores.hpp"

namespace descend {
namespace {

LossFunction loss_of(const Model& model) {
  return {.kind = model.loss, .outputs = model.outputs()};
}

/// A model on a back end, to use on many pieces of data. Unless it is named or holds the rows, a
/// GPU is not used: one pass costs less than the upload.
class Predictor {
 public:
  Predictor(const Model& model, const Dataset& data, const std::string& device)
      : Predictor(model, device_for(*data.source(), device), {}) {}

  Predictor(const Model& model, DeviceName device, std::optional<int> threads)
      : model_(model), backend_(open_backend(device, thread_count(threads))) {
    const Index features = model.schema.features;
    if (model.outputs() == 0 || std::ssize(model.coef) != model.outputs() * features)
      throw InputError("the model's coefficients do not match its features and intercepts");
    for (int k = 0; k < model.outputs(); ++k) {
      weights_.insert(weights_.end(), model.coef.begin() + k * features,
                      model.coef.begin() + (k + 1) * features);
      weights_.push_back(model.intercept[k]);
    }
    for (std::size_t k = 0; k < model.classes.size(); ++k) class_index_[model.classes[k]] = k;
  }

  std::vector<double> decide(const Dataset& data) const {
    if (data.features() != model_.schema.features)
      throw InputError(fmt::format("the model has {} features, but the data has {}",
                                   model_.schema.features, data.features()));
    std::vector<double> decisions = backend_->predict(*data.source(), weights_, model_.outputs());
    if (!all_finite(decisions)) require_finite(*backend_, *data.source());
    return decisions;
  }

  void add_to_scores(const Dataset& data) {
    if (!data.source()->shape().has_targets)
      throw InputError("the data has no target to score against");
    if (model_.classes.empty() && !data.text_labels().empty())
      throw InputError(
          fmt::format("the model predicts a number, but the target is text, such as \"{}\"",
                      data.text_labels().front()));
    std::vector<double> decisions = decide(data);
    const RowPass pass{loss_of(model_)};
    for_each_label_block(*data.source(), [&](Index first, const LabelBlock& labels) {
      for (std::size_t row = 0; row < labels.targets.size(); ++row) {
        const double weight = sample_weight_of(labels, row);
        if (const std::optional<double> target = encoded(data, labels.targets[row])) {
          sums_.add_row(pass, {&decisions[(first + row) * model_.outputs()], *target, weight});
        } else {
          sums_.add_unknown_class(weight);
          ++unknown_labels_;
        }
      }
      return true;
    });
    scored_rows_ += data.rows();
  }

  Scores scores() const {
    Scores scores = scores_from(sums_, model_.loss, scored_rows_);
    scores.unknown_labels = unknown_labels_;
    return scores;
  }

 private:
  /// None for a class that the model lacks.
  std::optional<double> encoded(const Dataset& data, double target) const {
    if (model_.classes.empty()) return target;
    const auto found = class_index_.find(class_name(data, target));
    if (found == class_index_.end()) return std::nullopt;
    return target_of_class(loss_of(model_), static_cast<int>(found->second));
  }

  const Model& model_;
  std::unique_ptr<Backend> backend_;
  std::vector<double> weights_;
  std::map<std::string, std::size_t> class_index_;
  ScoreSums sums_;
  Index scored_rows_ = 0;
  Index unknown_labels_ = 0;
};

void write_probabilities(const Model& model, const double* decisions, double* probabilities) {
  const ClassProbabilities classes(loss_of(model), decisions);
  for (int k = 0; k < classes.classes(); ++k) probabilities[k] = classes.of(k);
}

void require_probabilities(const Model& model) {
  if (!model.has_probabilities())
    throw InputError(fmt::format(
        "--proba needs a model trained with log_loss or modified_huber, and this one has {}",
        name(model.loss)));
}

}  // namespace

bool Model::has_probabilities() const { return descend::has_probabilities(loss); }

std::vector<double> Model::decision_function(const Dataset& data, const std::string& device) const {
  return Predictor(*this, data, device).decide(data);
}

std::vector<double> Model::predict(const Dataset& data, const std::string& device) const {
  std::vector<double> values = decision_function(data, device);
  if (classes.empty()) return values;
  for (Index row = 0; row < data.rows(); ++row)
    values[row] = best_class(&values[row * outputs()], outputs());
  values.resize(data.rows());
  return values;
}

std::vector<double> Model::predict_proba(const Dataset& data, const std::string& device) const {
  require_probabilities(*this);
  const std::vector<double> decisions = decision_function(data, device);
  std::vector<double> probabilities(data.rows() * classes.size());
  for (Index row = 0; row < data.rows(); ++row)
    write_probabilities(*this, &decisions[row * outputs()], &probabilities[row * classes.size()]);
  return probabilities;
}

Scores Model::evaluate(const Dataset& data, const std::string& device) const {
  Predictor predictor(*this, data, device);
  predictor.add_to_scores(data);
  return predictor.scores();
}

Scores Model::evaluate_file(const std::filesystem::path& data, const ReadOptions& options,
                            const std::string& device) const {
  Predictor predictor(*this, DeviceName::parse(device), options.threads);
  read_in_pieces(data, schema, Targets::required, options,
                 [&](const Dataset& piece) { predictor.add_to_scores(piece); });
  return predictor.scores();
}

ReadSummary Model::predict_file(const std::filesystem::path& data,
                                const std::filesystem::path& output, bool probabilities,
                                const ReadOptions& options, const std::string& device) const {
  if (probabilities) require_probabilities(*this);
  const Predictor predictor(*this, DeviceName::parse(device), options.threads);
  std::vector<std::string> labels;
  for (const std::string& label : classes) labels.push_back(text_classes ? csv_text(label) : label);
  std::vector<double> shares(probabilities ? classes.size() : 0);

  AtomicFile file(output);
  std::string text = "prediction";
  for (std::size_t k = 0; k < shares.size(); ++k) (text += ',') += csv_text("proba_" + classes[k]);
  text += '\n';
  const auto out = std::back_inserter(text);
  ReadSummary summary;
  read_in_pieces(data, schema, Targets::ignored, options, [&](const Dataset& piece) {
    const std::vector<double> decisions = predictor.decide(piece);
    for (std::size_t at = 0; at < decisions.size(); at += outputs()) {
      if (classes.empty()) {
        fmt::format_to(out, FMT_COMPILE("{}"), decisions[at]);
      } else {
        text += labels[best_class(&decisions[at], outputs())];
      }
      if (probabilities) write_probabilities(*this, &decisions[at], shares.data());
      for (const double share : shares) fmt::format_to(out, FMT_COMPILE(",{}"), share);
      text += '\n';
    }
    file.write(text);
    text.clear();
    summary.notes.insert(summary.notes.end(), piece.summary().notes.begin(),
                         piece.summary().notes.end());
    summary.missing_values += piece.summary().missing_values;
    summary.unseen_categories += piece.summary().unseen_categories;
  });
  file.write(text);
  file.commit();
  return summary;
}

}  // namespace descend
