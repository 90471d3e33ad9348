#include "prepare/rounding.hpp"

#include <fmt/format.h>

#include <charconv>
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
constexpr Index rows_for_digits = 256;

/// Whether it is a float32, or the shortest text for one. Storing it may have cost the last digits.
bool was_float(double value) {
  const auto narrow = static_cast<float>(value);
  const double as_text = parse_number(fmt::to_string(narrow), DecimalMark::point).value_or(0);
  return std::min(std::abs(value - narrow), std::abs(value - as_text)) <= 1e-12 * std::abs(value);
}

/// What the values of a column show of how they were rounded.
class Digits {
 public:
  void add(double value) {
    if (value == 0) return;
    char text[32];
    const auto end =
        std::to_chars(text, std::end(text), std::abs(value), std::chars_format::scientific).ptr;
    const char* exponent = std::find(text, end, 'e');
    const int digits = std::max(static_cast<int>(exponent - text) - 1, 1);
    const int place = std::stoi(std::string(exponent + 1, static_cast<const char*>(end)));
    most_digits_ = std::max(most_digits_, digits);
    highest_place_ = std::max(highest_place_, place);
    last_place_ = std::min(last_place_, place - digits + 1);
    largest_ = std::max(largest_, std::abs(value));
    all_floats_ &= value == static_cast<float>(value);
  }

  /// The least and the most that its values may have been rounded to. Whole numbers are exact.
  std::pair<double, double> steps() const {
    const bool whole = last_place_ >= 0;
    const double float_step = largest_ * std::numeric_limits<float>::epsilon();
    if (all_floats_ && (whole ? largest_ > 2 * least_whole_float : most_digits_ > 9))
      return {float_step / 16, float_step};
    if (whole) return {0, 0};
    return {std::pow(10.0, last_place_), std::pow(10.0, highest_place_ - most_digits_ + 1)};
  }

 private:
  int most_digits_ = 0;
  int highest_place_ = std::numeric_limits<double>::min_exponent10;
  int last_place_ = 0;
  double largest_ = 0;
  bool all_floats_ = true;
};

}  // namespace

RoundingNoise::RoundingNoise(const RowSource& rows, const Scaling& scaling, const Ranks& ranks) {
  const std::vector<std::int32_t>& columns = scaling.whitened;
  std::vector<Digits> digits(columns.size());
  const RowBlock sample = read_sample(rows, rows_for_digits, ranks);
  for (Index row = 0; row < sample.rows; ++row)
    for_each_value(sample.view(), row, [&](Index j, double value) {
      const auto found = std::ranges::lower_bound(columns, j);
      if (found != columns.end() && *found == j && std::isfinite(value))
        digits[found - columns.begin()].add(value);
    });
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const auto variance = [&](double step) {
      return std::pow(step * scaling.multipliers[columns[at]], 2) / 12;
    };
    const auto [least, most] = digits[at].steps();
    least_.push_back(variance(least));
    most_.push_back(variance(most));
  }
}

bool RoundingNoise::explains(std::span<const double> direction, double variance) const {
  constexpr double margin = 10;
  double noise = 0;
  for (std::size_t at = 0; at < direction.size(); ++at) {
    // A column whose rounding would have made far more was exact, as a year to one decimal is.
    const double share = direction[at] * direction[at];
    if (share * least_[at] <= margin * variance) noise += share * most_[at];
  }
  return variance <= margin * noise;
}

void discard_rounding(const RowSource& rows, ColumnStats& stats, const Ranks& ranks) {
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
  const RowBlock sample = read_sample(rows, rows_for_digits, ranks);
  for (Index row = 0; row < sample.rows; ++row)
    for_each_value(sample.view(), row, [&](Index j, double value) {
      if (in_doubt[j] && !was_float(value)) in_doubt[j] = false;
    });
  for (Index j = 0; j < stats.features(); ++j)
    if (in_doubt[j]) stats.stored[j].squared_deviations = 0;
}

}  // namespace descend
