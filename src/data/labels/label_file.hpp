#pragma once

#include "data/readers.hpp"
#include "data/table/table_file.hpp"

namespace descend {

/// The targets in ReadOptions::labels, a row for each row of some data. Throws InputError.
class LabelFile {
 public:
  /// For training data of so many rows.
  LabelFile(const ReadOptions& options, ReadingRules rules, Index data_rows);
  /// For a model.
  LabelFile(const ReadOptions& options, const Schema& schema);

  Index rows() const { return values_->shape().rows; }
  /// Refuses data that has another number of rows.
  void require_rows(Index data_rows, const std::string& data_name) const;

  /// The same rows with their targets, which start at row `first`. Those with none are left out.
  Dataset joined_to(const Dataset& data, Index first) const;
  /// The same for training, whose schema and summary gain the targets.
  Dataset joined_for_training(const Dataset& data, Index first) const;

 private:
  void note_layout(const TableFile& file);
  void take(const Dataset& table);

  std::string name_;
  TargetRange range_;
  bool has_loss_ = false;  ///< The user has named one.
  bool is_text_ = false;
  bool has_header_ = false;
  std::shared_ptr<RowSource> values_;  ///< Its features are the targets. NaN is a missing one.
  Schema schema_;                      ///< Only of the targets.
  std::vector<std::string> text_labels_;
  Messages notes_;
};

}  // namespace descend
