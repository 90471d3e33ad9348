#include "model/predictor.hpp"

#include "backends/check/self_check.hpp"
#include "backends/clipped_rows.hpp"
#include "backends/devices.hpp"
#include "backends/finite.hpp"
#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "data/column_map.hpp"
#include "data/subset.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

constexpr Index most_decisions_at_once = 1 << 20;

}  // namespace

std::vector<double> ModelView::with_intercepts(std::span<const double> some) const {
  const Index width = std::ssize(some) / outputs();
  std::vector<double> weights;
  weights.reserve(some.size() + outputs());
  for (int k = 0; k < outputs(); ++k) {
    weights.insert(weights.end(), some.begin() + k * width, some.begin() + (k + 1) * width);
    weights.push_back(intercept[k]);
  }
  return weights;
}

Predictor::Predictor(const ModelView& model, DeviceName device, std::optional<int> threads)
    : model_(model), backend_(open_backend(device, thread_count(threads))) {
  const Index width = model.used_columns ? model.used_columns->set.size() : model.features;
  if (model.outputs() == 0 || std::ssize(model.coef) != model.outputs() * width)
    refuse("the model's coefficients do not match its features and intercepts");
}

Predictor::Predictor(const ModelView& model, const Dataset& data, const std::string& device,
                     std::optional<int> threads)
    : Predictor(model, device_for(*data.source(), device), threads) {}

void Predictor::require_width(const Dataset& data) const {
  if (data.features() != model_.features)
    refuse("the model has {} features, but the data has {}", model_.features, data.features());
}

void Predictor::require_probabilities() const {
  if (!has_probabilities(model_.loss))
    refuse("--proba needs a model trained with log_loss or modified_huber, and this one has {}",
           name(model_.loss));
}

/// `rows` are some or all of `whole`.
std::vector<double> Predictor::decide(std::shared_ptr<RowSource> rows, const RowSource& whole) {
  const std::shared_ptr<RowSource> bounded = clipped(std::move(rows), model_.bounds);
  rows = mapped(bounded, model_.used_columns);
  const RowSource::Shape shape = rows->shape();
  std::vector<double> decisions;
  const auto predict = [&](const RowSource& source, std::span<const double> weights) {
    decisions = backend_->predict(source, weights, model_.outputs());
    check_predictions(*backend_, source, weights, model_.outputs(), decisions);
  };
  // A few sparse rows need only a few of the weights.
  if (shape.sparse && shape.features >= least_mapped_width &&
      16 * shape.stored_values < shape.features) {
    const auto map = std::make_shared<const ColumnMap>(used_columns(*rows, shape.features).value(),
                                                       shape.features);
    predict(*mapped(rows, map), model_.with_intercepts(map->gather(model_.coef, 0)));
  } else {
    if (weights_.empty()) weights_ = model_.with_intercepts(model_.coef);
    predict(*rows, weights_);
  }
  if (!all_finite(decisions)) require_finite(*backend_, whole);
  look_for_far_value(*bounded, decisions);
  return decisions;
}

/// Such a value matters only if it makes a prediction extreme, so only that row is read again.
void Predictor::look_for_far_value(const RowSource& rows, std::span<const double> decisions) {
  constexpr double extreme_prediction = 30;
  constexpr double far_deviations = 1000;
  if (model_.seen == nullptr || model_.seen->features.empty() || decisions.empty() || far_value_)
    return;
  const Seen& seen = *model_.seen;
  // Other predictions are logarithms, of odds or of a mean.
  const bool is_linear = !classifies(model_.loss) && predicted_target(model_.loss, 0) == 0;
  const auto distance = [&](double decision) {
    return is_linear ? std::abs(decision - seen.target_centre) / seen.target_spread
                     : std::abs(decision);
  };
  const auto extreme = std::ranges::max_element(decisions, {}, distance);
  if (!(distance(*extreme) > extreme_prediction)) return;
  RowBlock row;
  rows.read((extreme - decisions.begin()) / model_.outputs(), 1, row);
  const auto measured = static_cast<double>(seen.measured_rows);
  for_each_value(row.view(), 0, [&](Index j, double value) {
    const Index at = std::ranges::lower_bound(seen.features, j) - seen.features.begin();
    if (at == std::ssize(seen.features) || seen.features[at] != j || seen.deviations[at] == 0)
      return;
    // No training value lies beyond the second, and a rare column's are large beside its deviation.
    const double limit =
        std::max(far_deviations * std::sqrt(measured / static_cast<double>(seen.nonzeros[at])),
                 2 * std::sqrt(measured));
    if (std::abs(value - seen.means[at]) > limit * seen.deviations[at])
      far_value_.emplace(j, value);
  });
}

Messages Predictor::notes(const Schema& schema) const {
  if (!far_value_) return {};
  return {
      say("\"{}\" has the value {}, which is far beyond any in training, and decides that row's "
          "prediction. Check its unit, or make it a missing value.",
          schema.feature_name(far_value_->first), far_value_->second)};
}

void Predictor::for_each_row(const Dataset& data,
                             const std::function<void(Index, double*)>& visit) {
  require_width(data);
  const Index rows = data.rows();
  const Index at_once = divide_up<Index>(most_decisions_at_once, model_.outputs());
  for (Index first = 0; first < rows; first += at_once) {
    const Index count = std::min(at_once, rows - first);
    std::vector<double> decisions = decide(row_range(data.source(), first, count), *data.source());
    for (Index row = 0; row < count; ++row) visit(first + row, &decisions[row * model_.outputs()]);
  }
}

std::vector<double> Predictor::decision_function(const Dataset& data) {
  require_width(data);
  return decide(data.source(), *data.source());
}

std::vector<double> Predictor::predict(const Dataset& data) {
  if (!classifies(model_.loss)) {
    std::vector<double> values = decision_function(data);
    for (double& value : values) value = predicted_target(model_.loss, value);
    return values;
  }
  std::vector<double> classes(data.rows());
  for_each_row(data, [&](Index row, const double* decisions) {
    classes[row] = best_class(decisions, model_.outputs());
  });
  return classes;
}

std::vector<double> Predictor::predict_proba(const Dataset& data) {
  require_probabilities();
  std::vector<double> probabilities;
  probabilities.reserve(data.rows() * std::max(model_.outputs(), 2));
  for_each_row(data, [&](Index, const double* decisions) {
    const ClassProbabilities classes(model_.loss_function(), decisions);
    for (int k = 0; k < classes.classes(); ++k) probabilities.push_back(classes.of(k));
  });
  return probabilities;
}

}  // namespace descend
