#pragma once

#include <optional>
#include <string_view>

#include "data/input/batches.hpp"
#include "data/input/origin.hpp"
#include "data/limits.hpp"
#include "data/store/row_store.hpp"

namespace descend {

/// Whether the start of a file is LIBSVM text. Unset if each line is one bare number, as it is in
/// both a table of one column and a LIBSVM file whose features are all 0.
std::optional<bool> is_libsvm(std::string_view sample);

/// The first item of each line.
std::vector<std::string_view> labels_in(std::string_view sample);

struct LibsvmRules {
  Origin origin;
  Precision precision = Precision::f64;
  bool needs_targets = true;
  Index least_index = 0;                     ///< A lower one is an error.
  Index most_index = limits::feature_index;  ///< A higher one is left out.
  TargetRange target_range = TargetRange::any;
};

/// Rows whose columns are the file's own indices. Zeros are not stored.
struct LibsvmPiece : ParsedRows {
  Index least_index = 0;
  Index most_index = 0;  ///< -1 if there is none.
};

void parse_libsvm(const Chunk& chunk, const LibsvmRules& rules, LibsvmPiece& piece);

}  // namespace descend
