#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/training_rows.hpp"

namespace descend {

/// All of a fit's rows, in the host's memory, for solvers that take a row or a column at a time.
struct RowsInMemory {
  Rows rows;
  int threads = 1;
  RowRoles roles;
  /// If folds have scalings of their own: what each multiplies a column by, laid out like weights.
  std::span<const double> ratios;

  /// None unless the CPU's back end has them all in one process.
  static std::optional<RowsInMemory> of(const TrainingRows& rows) {
    const DeviceTraits& device = rows.backend().traits();
    if (device.name.kind != DeviceName::Kind::cpu || rows.ranks().are_several())
      return std::nullopt;
    const std::optional<Rows> view = rows.own()->in_memory();
    if (!view) return std::nullopt;
    return RowsInMemory{*view, device.calling_threads};
  }

  /// Null if there are none.
  const double* ratios_of(int output) const {
    return ratios.empty() ? nullptr : &ratios[output * (rows.features + 1)];
  }
};

/// What the rows are to one output.
class OutputLabels {
 public:
  /// `rows` must outlive it.
  OutputLabels(const RowsInMemory& rows, const LossFunction& loss, int output)
      : rows_(rows), loss_(loss), output_(output), fold_(RowPass{loss}.fold_of(output)) {}

  double target(Index row) const {
    return target_for_output(loss_, output_, target_of(rows_.rows, row));
  }
  /// 0 unless it is trained on.
  double weight(Index row) const {
    return rows_.roles.weigh(fold_, row, sample_weight_of(rows_.rows, row));
  }

 private:
  const RowsInMemory& rows_;
  LossFunction loss_;
  int output_;
  int fold_;
};

}  // namespace descend
