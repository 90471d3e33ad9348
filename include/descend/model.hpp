#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "descend/dataset.hpp"

namespace descend {

struct ColumnMap;

/// Weighted by the rows' sample weights, if they have any.
struct Scores {
  std::int64_t rows = 0;
  std::optional<double> r2;
  std::optional<double> mse;
  std::optional<double> accuracy;
  std::optional<double> log_loss;   ///< Where the model has probabilities.
  std::int64_t unknown_labels = 0;  ///< Rows of a class that the model lacks. They count as wrong.
  std::string unknown_label;        ///< The first of their labels.

  std::optional<double> mae;
  std::optional<double> deviance;  ///< Its mean, under a poisson or tweedie loss.
  std::optional<double> pinball;   ///< Under a quantile loss.
  std::optional<double> d2;        ///< The share of a constant's deviance or pinball loss removed.
  // For two classes, of which the later is positive. One that the rows leave undefined is unset.
  std::optional<double> auc;
  std::optional<double> average_precision;
  std::optional<double> precision;
  std::optional<double> recall;
  /// For each score, the best that one prediction for all these rows would get.
  std::shared_ptr<const Scores> constant;
  Messages notes;                       ///< On the rows that a model was evaluated on.
  std::optional<double> top5_accuracy;  ///< From 10 classes up.
  /// With several targets: each one's scores. Those above are then their means.
  std::vector<Scores> targets;
};

/// A linear model in the user's units. It predicts in double.
struct Model {
  Schema schema;
  Loss loss = Loss::squared_error;
  /// Sorted, and empty for regression. With two, the later one is positive.
  std::vector<std::string> classes;
  bool text_classes = false;      ///< If not, each class is a number, spelled out.
  std::vector<double> coef;       ///< outputs × features
  std::vector<double> intercept;  ///< One a target, or with more than two classes one a class.
  std::string class_type;         ///< NumPy's name for the labels' type, if Python saved them.
  Seen seen;
  double loss_parameter = 0;  ///< Tweedie's power, or the quantile.
  /// Null in every model that the library hands back. In the program, `coef` may cover only these.
  std::shared_ptr<const ColumnMap> used_columns;

  int outputs() const { return static_cast<int>(intercept.size()); }
  /// Several are numbers, or yes-or-no labels that share the two `classes`.
  int targets() const { return schema.target_count(); }
  bool has_probabilities() const;

  // `device` is as in TrainOptions. Here auto is the CPU, or the GPU that holds the rows.

  /// w·x + c: rows × outputs. Under a poisson or tweedie loss, it is the prediction's logarithm.
  std::vector<double> decision_function(const Dataset& data,
                                        const std::string& device = "auto") const;
  /// rows × targets: a value, or for a classifier an index into `classes`.
  std::vector<double> predict(const Dataset& data, const std::string& device = "auto") const;
  /// rows × classes. With several labels, rows × targets: the chance of the later class.
  std::vector<double> predict_proba(const Dataset& data, const std::string& device = "auto") const;
  Scores evaluate(const Dataset& data, const std::string& device = "auto") const;

  /// These two read a file of any size in pieces, finding its columns as the schema says.
  Scores evaluate_file(const std::filesystem::path& data, const ReadOptions& options = {},
                       const std::string& device = "auto") const;
  /// Writes CSV with a row for each input row, and a column for each target; "-" is standard
  /// output. ReadOptions::keep copies columns to it.
  ReadSummary predict_file(const std::filesystem::path& data, const std::filesystem::path& output,
                           bool probabilities = false, const ReadOptions& options = {},
                           const std::string& device = "auto") const;

  /// Versioned JSON with a checksum. See docs/files.md.
  std::string to_text() const;
  static Model from_text(const std::string& text, const std::string& origin = "the model");
  void save(const std::filesystem::path& path) const;
  static Model load(const std::filesystem::path& path);

  bool operator==(const Model&) const = default;
};

}  // namespace descend
