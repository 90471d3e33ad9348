#include "plain_frame.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "data/column_source.hpp"
#include "data/table/number_totals.hpp"

namespace descend::python {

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
    if (mapping.fields[mapping.slots[slot].position].type != FieldType::number || !column.numeric ||
        column.holds_times || column.cells.stride(0) != 1 ||
        column.precision() != (slot < mapping.width() ? precision : Precision::f64))
      return std::nullopt;
  }
  const Index rows = frame[0].rows();
  std::vector<double> means(mapping.slots.size());
  parallel_for(
      std::ssize(means), rows * mapping.width() < 1 << 18 ? 1 : threads, [&](Index slot, int) {
        if (mapping.reads(slot))
          means[slot] = mean_of(column_of(slot).cells.data(), column_of(slot).precision(), rows);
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
  std::vector<const void*> columns(mapping.width());
  for (Index slot = 0; slot < mapping.width(); ++slot) columns[slot] = column_of(slot).cells.data();
  return PlainFrame{
      std::make_shared<ColumnSource>(std::move(columns), precision, rows, targets, weights),
      std::move(means)};
}

}  // namespace descend::python
