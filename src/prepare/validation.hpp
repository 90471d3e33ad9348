#pragma once

#include <memory>
#include <string>

#include "descend/dataset.hpp"
#include "prepare/units.hpp"

namespace descend {

/// A validation set, as the training rows are: with their columns, and their numbers for classes.
struct ValidationRows {
  /// Throws InputError if it does not suit them. `options.validation` must be set.
  ValidationRows(const TrainOptions& options, const MappedSchema& schema,
                 const TargetCoding& targets);

  /// A row of a class that training lacks has a weight of 0.
  std::shared_ptr<RowSource> rows;
  Index unknown_labels = 0;  ///< As in Scores, as is the next.
  std::string unknown_label;
};

}  // namespace descend
