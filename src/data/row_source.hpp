#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "math/columns.hpp"
#include "math/rows.hpp"

namespace descend {

struct CudaArray;
struct GpuTargetMatrix;
struct GpuTargets;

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

  void serialize(auto& archive) { archive(rows, features, values, starts, columns); }

  void clear() {
    rows = 0;
    values.clear();
    starts.clear();
    columns.clear();
  }

  void append(const RowBlock& more) {
    if (starts.empty() && !more.starts.empty()) starts.push_back(0);
    for (std::size_t row = 1; row < more.starts.size(); ++row)
      starts.push_back(std::ssize(values) + more.starts[row]);
    values.insert(values.end(), more.values.begin(), more.values.end());
    columns.insert(columns.end(), more.columns.begin(), more.columns.end());
    rows += more.rows;
    features = more.features;
  }
};

struct LabelBlock {
  /// Row after row, or empty if the source has none. They are finite, but that NaN stands for a
  /// missing one of several.
  std::vector<double> targets;
  std::vector<double> sample_weights;  ///< Finite and not negative. Empty if the source has none.
  std::vector<double> target_weights;  ///< Like `targets`. See LabelLayout::weighs_each.
  std::vector<std::int64_t> groups;    ///< Set only if the source has them.

  void append(const LabelBlock& more) {
    target_weights.insert(target_weights.end(), more.target_weights.begin(),
                          more.target_weights.end());
    groups.insert(groups.end(), more.groups.begin(), more.groups.end());
    targets.insert(targets.end(), more.targets.begin(), more.targets.end());
    sample_weights.insert(sample_weights.end(), more.sample_weights.begin(),
                          more.sample_weights.end());
  }

  /// Writes them as Labels are laid out.
  template <class T>
  void pack(LabelLayout layout, Index rows, T* out) const {
    const int count = layout.targets;
    if (layout.width() == count) {
      std::copy_n(targets.begin(), rows * count, out);
      return;
    }
    for (Index row = 0; row < rows; ++row) {
      out = std::copy_n(&targets[row * count], count, out);
      *out++ = static_cast<T>(sample_weights[row]);
      if (layout.weighs_each) out = std::copy_n(&target_weights[row * count], count, out);
    }
  }
};

/// Calls `visit(first, count)` for each run of neighbouring rows in a list.
template <class Visit>
void for_each_run(std::span<const Index> rows, Visit visit) {
  for (std::size_t first = 0, end = 1; first < rows.size(); first = end++) {
    while (end < rows.size() && rows[end] == rows[end - 1] + 1) ++end;
    visit(rows[first], static_cast<Index>(end - first));
  }
}

/// Where a dataset's rows live: the caller's arrays, a reader's memory, a temporary file or a GPU.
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
    bool gpu_only = false;  ///< The host has no copy of the features, and `read` fetches them.
    bool rounded = false;   ///< A reader has stored the features as float32.
    bool has_groups = false;
    int targets = 1;                  ///< Of each row.
    bool weighs_each_target = false;  ///< Only coded labels can.

    LabelLayout labels() const { return {has_sample_weights, targets, weighs_each_target}; }
    Index values_per_row() const { return rows > 0 ? divide_up(stored_values, rows) : 0; }
  };

  virtual ~RowSource() = default;
  virtual Shape shape() const = 0;
  virtual void read(Index first, Index count, RowBlock& block) const = 0;
  virtual void read_labels(Index first, Index count, LabelBlock& block) const = 0;

  virtual void read_listed(std::span<const Index> rows, RowBlock& block) const {
    block.clear();
    RowBlock run;
    for_each_run(rows, [&](Index first, Index count) {
      read(first, count, run);
      block.append(run);
    });
  }

  /// The same values as read() gives, in whatever precision is quickest. They lie in `spare`.
  virtual MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const {
    read(first, count, spare);
    return spare.view();
  }

  /// The stored features, if they are in memory and are exactly what `read` gives.
  virtual std::optional<MatrixView> view() const { return std::nullopt; }

  /// Over all the rows, each shifted by the first, if they are known already. Else null.
  virtual const ColumnSums* column_sums() const { return nullptr; }

  /// The same rows before a reader rounded them, which it keeps if they are few. Else null.
  virtual std::shared_ptr<RowSource> unrounded() const { return nullptr; }

  /// For back ends: the array on a GPU that holds these rows, and perhaps others. Null if none
  /// does.
  virtual const CudaArray* gpu_array() const { return nullptr; }
  /// For each column, what the values of gpu_array() are clipped to. Empty if none are.
  virtual std::span<const Bounds> gpu_bounds() const { return {}; }
  /// If a GPU holds exactly these rows' targets, and no weights came with them. Else null. Reading
  /// more than a few labels then brings them all to the host.
  virtual const GpuTargets* gpu_targets() const { return nullptr; }
  virtual const GpuTargetMatrix* gpu_target_matrix() const { return nullptr; }  ///< Likewise.
  /// Replaces row numbers with those in gpu_array().
  virtual void locate(std::span<Index> /*rows*/) const {}

  /// Gives back the memory or disk space of the rows before `end`, which are not read again.
  /// Set-up calls it on a source that it alone holds, so that a scaled copy takes no more room.
  virtual void release_before(Index /*end*/) {}
};

}  // namespace descend
