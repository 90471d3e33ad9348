#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "backends/backend.hpp"
#include "descend/model.hpp"

namespace descend {

/// A model's numbers, wherever they are kept.
struct ModelView {
  Loss loss = Loss::squared_error;
  Index features = 0;
  std::span<const double> coef;
  std::span<const double> intercept;
  double loss_parameter = 0;
  std::shared_ptr<const ColumnMap> used_columns;
  std::span<const FeatureBounds> bounds;
  const Seen* seen = nullptr;

  static ModelView of(const Model& model) {
    return {model.loss,           model.schema.features, model.coef,          model.intercept,
            model.loss_parameter, model.used_columns,    model.schema.bounds, &model.seen};
  }
  int outputs() const { return static_cast<int>(intercept.size()); }
  LossFunction loss_function() const {
    return {.kind = loss, .outputs = outputs(), .parameter = loss_parameter};
  }
  /// Some or all of the coefficients, laid out as in a Job.
  std::vector<double> with_intercepts(std::span<const double> some) const;
};

/// A model on a back end, to use on many pieces of data. Unless it is named or holds the rows, a
/// GPU is not used: one pass costs less than the upload.
class Predictor {
 public:
  /// The model's numbers must outlive it.
  Predictor(const ModelView& model, DeviceName device, std::optional<int> threads);
  Predictor(const ModelView& model, const Dataset& data, const std::string& device,
            std::optional<int> threads = {});

  /// Calls `visit(row, its decisions)` for each row in order, holding a bounded number at a time.
  void for_each_row(const Dataset& data, const std::function<void(Index, double*)>& visit);

  // As in Model.
  std::vector<double> decision_function(const Dataset& data);
  std::vector<double> predict(const Dataset& data);
  std::vector<double> predict_proba(const Dataset& data);

  /// Throws InputError unless the loss gives probabilities.
  void require_probabilities() const;

  /// Of a value that it has met far beyond those of training, if any.
  Messages notes(const Schema& schema) const;

 private:
  void look_for_far_value(const RowSource& rows, std::span<const double> decisions);
  void require_width(const Dataset& data) const;
  std::vector<double> decide(std::shared_ptr<RowSource> rows, const RowSource& whole);

  ModelView model_;
  std::unique_ptr<Backend> backend_;
  std::vector<double> weights_;                        ///< As in a Job. Made on first use.
  std::optional<std::pair<Index, double>> far_value_;  ///< After its feature.
};

}  // namespace descend
