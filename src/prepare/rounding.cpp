#include "prepare/rounding.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data/subset.hpp"
#include "data/text/numbers.hpp"

namespace descend {
namespace {

// Deviations, as shares of the mean, that rounding can make.
constexpr double double_rounding = 1e-14;  // Text often has only 15 digits.
constexpr double float_rounding = 1.5e-7;
/// From here on float32 has only whole numbers, and such values are more likely times or counts.
constexpr double least_whole_float = 0x1p23;
constexpr Index sampled_rows = 256;

/// Whether it is a float32, or the shortest text for one. Storing it may have cost the last digits.
bool was_float(double value) {
  const auto narrow = static_cast<float>(value);
  const double as_text = parse_number(fmt::to_string(narrow), DecimalMark::point).value_or(0);
  return std::min(std::abs(value - narrow), std::abs(value - as_text)) <= 1e-12 * std::abs(value);
}

}  // namespace

void discard_rounding(const RowSource& rows, ColumnStats& stats) {
  std::vector<bool> in_doubt;
  for (Index j = 0; j < stats.features(); ++j) {
    if (stats.mostly_zero(j)) continue;
    const Moments column = stats.of(j);
    const double size = std::abs(column.mean);
    if (column.deviation() <= double_rounding * size) {
      stats.stored[j].squared_deviations = 0;
    } else if (column.deviation() <= float_rounding * size && size < least_whole_float) {
      in_doubt.resize(stats.features());
      in_doubt[j] = true;
    }
  }
  if (in_doubt.empty()) return;

  // Such a spread is real in a column with more digits than float32 has.
  std::vector<Index> listed(std::min(sampled_rows, rows.shape().rows));
  for (Index at = 0; at < std::ssize(listed); ++at)
    listed[at] = sampled_row(rows.shape().rows, std::ssize(listed), at);
  RowBlock sample;
  rows.read_listed(listed, sample);
  for (Index row = 0; row < sample.rows; ++row)
    for_each_value(sample.view(), row, [&](Index j, double value) {
      if (in_doubt[j] && !was_float(value)) in_doubt[j] = false;
    });
  for (Index j = 0; j < stats.features(); ++j)
    if (in_doubt[j]) stats.stored[j].squared_deviations = 0;
}

}  // namespace descend
