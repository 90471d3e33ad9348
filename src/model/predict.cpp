// Predicting and scoring with a finished model.

#include <fmt/compile.h>
#include <fmt/format.h>

#include <map>

#include "backends/cpu/linear_algebra.hpp"
#include "backends/device_matrix.hpp"
#include "base/atomic_file.hpp"
#include "base/csv_text.hpp"
#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "descend/errors.hpp"
#include "descend/model.hpp"
#include "descend/names.hpp"
#include "model/score_sum.hpp"
#include "prepare/column_stats.hpp"
#include "prepare/targets.hpp"

namespace descend {
namespace {

/// A model with its weights laid out for the kernels, to use on many pieces of data.
class Predictor {
 public:
  Predictor(const Model& model, std::optional<int> threads)
      : model_(model), threads_(thread_count(threads)) {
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
    const int outputs = model_.outputs();
    const auto is_finite = [](double decision) { return std::isfinite(decision); };
    if (const DeviceMatrix* matrix = data.source()->on_device()) {
      std::vector<double> decisions = matrix->predict(weights_, outputs);
      if (!std::all_of(decisions.begin(), decisions.end(), is_finite)) require_finite(*matrix);
      return decisions;
    }
    std::vector<double> decisions(data.rows() * outputs);
    for_each_block(*data.source(), threads_, [&](Index first, const RowBlock& block, int) {
      double* out = &decisions[first * outputs];
      cpu::predict(block.view(), 0, block.rows, weights_.data(), outputs, out);
      if (!std::all_of(out, out + block.rows * outputs, is_finite))
        require_finite(block.view(), first);
    });
    return decisions;
  }

  void score(const Dataset& data, ScoreSum& sum) const {
    if (!data.source()->shape().has_targets)
      throw InputError("the data has no target to score against");
    if (model_.classes.empty() && !data.text_labels().empty())
      throw InputError(
          fmt::format("the model predicts a number, but the target is text, such as \"{}\"",
                      data.text_labels().front()));
    const std::vector<double> decisions = decide(data);
    for_each_label_block(*data.source(), [&](Index first, const LabelBlock& labels) {
      for (std::size_t row = 0; row < labels.targets.size(); ++row)
        sum.add(&decisions[(first + row) * model_.outputs()],
                in_model_terms(data, labels.targets[row]), sample_weight_of(labels, row));
      return true;
    });
  }

 private:
  double in_model_terms(const Dataset& data, double target) const {
    if (model_.classes.empty()) return target;
    const auto found = class_index_.find(
        data.text_labels().empty() ? spell_class(target + 0.0)
                                   : data.text_labels()[static_cast<std::size_t>(target)]);
    return found == class_index_.end() ? -1 : static_cast<double>(found->second);
  }

  const Model& model_;
  int threads_;
  std::vector<double> weights_;
  std::map<std::string, std::size_t> class_index_;
};

void require_probabilities(const Model& model) {
  if (!model.has_probabilities())
    throw InputError(fmt::format(
        "--proba needs a model trained with log_loss or modified_huber, and this one has {}",
        name(model.loss)));
}

}  // namespace

bool Model::has_probabilities() const { return descend::has_probabilities(loss); }

std::vector<double> Model::decision_function(const Dataset& data) const {
  return Predictor(*this, {}).decide(data);
}

std::vector<double> Model::predict(const Dataset& data) const {
  std::vector<double> values = decision_function(data);
  if (classes.empty()) return values;
  for (Index row = 0; row < data.rows(); ++row)
    values[row] = best_class(&values[row * outputs()], outputs());
  values.resize(data.rows());
  return values;
}

std::vector<double> Model::predict_proba(const Dataset& data) const {
  require_probabilities(*this);
  const std::vector<double> decisions = decision_function(data);
  std::vector<double> probabilities(data.rows() * classes.size());
  for (Index row = 0; row < data.rows(); ++row)
    to_probabilities(loss, &decisions[row * outputs()], outputs(),
                     &probabilities[row * classes.size()]);
  return probabilities;
}

Scores Model::evaluate(const Dataset& data) const {
  ScoreSum sum(loss, outputs());
  Predictor(*this, {}).score(data, sum);
  return sum.scores();
}

Scores Model::evaluate_file(const std::filesystem::path& data, const ReadOptions& options) const {
  const Predictor predictor(*this, options.threads);
  ScoreSum sum(loss, outputs());
  read_in_pieces(data, schema, Targets::required, options,
                 [&](const Dataset& piece) { predictor.score(piece, sum); });
  return sum.scores();
}

ReadSummary Model::predict_file(const std::filesystem::path& data,
                                const std::filesystem::path& output, bool probabilities,
                                const ReadOptions& options) const {
  if (probabilities) require_probabilities(*this);
  const Predictor predictor(*this, options.threads);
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
      if (probabilities) to_probabilities(loss, &decisions[at], outputs(), shares.data());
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
