#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "math/rows.hpp"

namespace descend {

class DeviceMatrix;

/// Consecutive rows in the user's units: categories one-hot encoded, missing numbers filled.
struct RowBlock {
  Index rows = 0;
  Index features = 0;
  std::vector<double> values;         ///< Dense: rows × features. Sparse: as `columns`.
  std::vector<Index> starts;          ///< Sparse: rows + 1 offsets from 0. Dense: empty.
  std::vector<std::int32_t> columns;  ///< Sparse: rising within a row.

  MatrixView view() const {
    return {Precision::f64, rows,     features,
            values.data(),  features, starts.empty() ? nullptr : starts.data(),
            columns.data()};
  }
};

struct LabelBlock {
  std::vector<double> targets;         ///< Finite. Empty if the source has none.
  std::vector<double> sample_weights;  ///< Finite and not negative. Empty if the source has none.
};

/// Where a dataset's rows live: the caller's arrays, a reader's memory or a temporary file.
/// Reading is safe from several threads at once.
class RowSource {
 public:
  struct Shape {
    Index rows = 0;
    Index features = 0;
    Index stored_values = 0;  ///< Over all the blocks that `read` gives.
    bool sparse = false;
    bool has_targets = false;
    bool has_sample_weights = false;
    bool on_disk = false;
  };

  virtual ~RowSource() = default;
  virtual Shape shape() const = 0;
  virtual void read(Index first, Index count, RowBlock& block) const = 0;
  virtual void read_labels(Index first, Index count, LabelBlock& block) const = 0;

  /// The stored features, if they are in memory and are exactly what `read` gives.
  virtual std::optional<MatrixView> view() const { return std::nullopt; }

  /// The features, if they are on a GPU. `read` is then only for a few rows.
  virtual const DeviceMatrix* on_device() const { return nullptr; }

  /// Gives back the memory or disk space of the rows before `end`, which are not read again. The
  /// trainer calls it on a source that it alone holds, so that a scaled copy takes no more room.
  virtual void release_before(Index /*end*/) {}
};

}  // namespace descend
