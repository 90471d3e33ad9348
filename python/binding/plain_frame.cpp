#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "data/column_source.hpp"
#include "data/table/number_totals.hpp"
#include "frame_table.hpp"
#include "simd/column_kernels.hpp"

namespace descend::python {
namespace {

template <class T>
ValueRange ends_of(const T* values, Index count) {
  T least = values[0];
  T most = values[0];
#pragma omp simd reduction(min : least) reduction(max : most)
  for (Index at = 0; at < count; ++at) {
    least = values[at] < least ? values[at] : least;
    most = values[at] > most ? values[at] : most;
  }
  return {{}, least, most};
}

/// Sets place `j` of the sums, and returns the mean. That is not finite if a value is not, or if
/// the column is searched for placeholders and has some.
double measure_column(const FrameColumn& column, Index j, bool searches, ColumnSums& all) {
  // Taken as a matrix, the column suits the kernel that sums rows.
  constexpr Index width = 64;
  constexpr Index block = 64 * width;
  const std::vector<double> shifts(width, column.at(0));
  ColumnSums sums{0, std::vector<double>(width), std::vector<double>(width),
                  std::vector<double>(width)};
  ValueRange range;
  with_precision(column.precision(), [&]<class T>(T) {
    for (Index first = 0; first < column.rows(); first += block) {
      const T* values = static_cast<const T*>(column.cells.data()) + first;
      const Index count = std::min(block, column.rows() - first);
      add_to_columns({column.precision(), count / width, width, values, width}, shifts.data(),
                     sums);
      if (searches) range.merge(ends_of(values, count));
    }
  });
  if (Placeholders found; found.may_be_in(range)) {
    for (Index row = 0; row < column.rows(); ++row) found.add(column.at(row));
    if (!found.settle().empty()) return NAN;
  }
  for (Index row = column.rows() / width * width; row < column.rows(); ++row)
    add_to_column(column.at(row), shifts[0], 1, sums.sums[0], sums.squares[0], sums.nonzeros[0]);
  for (const auto array : {&ColumnSums::sums, &ColumnSums::squares, &ColumnSums::nonzeros})
    (all.*array)[j] = std::reduce((sums.*array).begin(), (sums.*array).end());
  return shifts[0] + all.sums[j] / static_cast<double>(column.rows());
}

}  // namespace

std::optional<PlainFrame> PlainFrame::of(const Frame& frame, const ColumnMapping& mapping,
                                         int threads) {
  if (mapping.has_hashed_rows() || !mapping.missing.given().empty()) return std::nullopt;
  const auto column_of = [&](Index slot) -> const FrameColumn& {
    return frame[mapping.slots[slot].position];
  };
  const Precision precision = column_of(0).precision();
  for (Index slot = 0; slot < std::ssize(mapping.slots); ++slot) {
    if (!mapping.reads(slot)) continue;
    const FrameColumn& column = column_of(slot);
    if (mapping.as<NumberColumn>(slot) == nullptr || !column.numeric ||
        column.kind != ColumnKind::plain || column.cells.stride(0) != 1 ||
        column.precision() != (slot < mapping.width() ? precision : Precision::f64))
      return std::nullopt;
  }
  const Index rows = frame[0].rows();
  std::vector<double> means(mapping.slots.size());
  ColumnSums sums{rows, means, means, means};
  parallel_for(std::ssize(means), rows * mapping.width() < 1 << 18 ? 1 : threads,
               [&](Index slot, int) {
                 if (mapping.reads(slot))
                   means[slot] = measure_column(column_of(slot), slot,
                                                mapping.training && slot < mapping.width(), sums);
               });
  if (!std::ranges::all_of(means, [](double mean) { return std::isfinite(mean); }))
    return std::nullopt;

  const auto labels_in = [&](Index slot) {
    return mapping.reads(slot)
               ? std::span(static_cast<const double*>(column_of(slot).cells.data()), rows)
               : std::span<const double>();
  };
  const std::span<const double> targets = labels_in(mapping.target_slot());
  const std::span<const double> weights = labels_in(mapping.weight_slot());
  if (std::ranges::any_of(weights, [](double weight) { return weight < 0; }) ||
      (!targets.empty() &&
       NumberTotals::is_half_of(means[mapping.target_slot()] * static_cast<double>(rows),
                                targets.back())))
    return std::nullopt;
  for (auto* array : {&sums.sums, &sums.squares, &sums.nonzeros}) array->resize(mapping.width());
  std::vector<const void*> columns(mapping.width());
  for (Index slot = 0; slot < mapping.width(); ++slot) columns[slot] = column_of(slot).cells.data();
  return PlainFrame{std::make_shared<ColumnSource>(std::move(columns), precision, std::move(sums),
                                                   targets, weights),
                    std::move(means)};
}

}  // namespace descend::python
