#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "math/moments.hpp"

namespace descend {

/// Some values in short.
struct ValueRange {
  Moments moments;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void merge(const ValueRange& other) {
    moments.merge(other.moments);
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  void add(double value, double count = 1) { merge({{count, value, 0}, value, value}); }
  void serialize(auto& archive) {
    archive(moments.weight, moments.mean, moments.squared_deviations, least, most);
  }
};

/// Finds the values that stand for "unknown" in a column of numbers, or of dates in days. Such a
/// value is a usual code for that, and lies far from all the rest.
struct Placeholders {
  bool of_dates = false;
  ValueRange rest;
  std::map<double, double> codes;  ///< With their counts.
  double prices = 0;               ///< Of the rest, those such as 49 and 9.99.

  /// Whether a value is that code. float32 may have rounded it, and a date may have a time.
  static bool matches(double value, double code, bool of_dates) {
    return of_dates ? std::floor(value) == code
                    : static_cast<float>(value) == static_cast<float>(code);
  }

  std::optional<double> code_like(double value) const {
    // 1753-01-01, 1899-12-30 and 31, 1900-01-01, 1970-01-01, 2099-12-31, 2999-12-31, 3000-01-01 and
    // 4712-12-31 are the ends of some database's or spreadsheet's calendar.
    constexpr std::array days{-79257, -25569, -25568, -25567, 0, 47481, 376199, 376200, 1001859};
    const double size = std::abs(value);
    if (of_dates) {
      for (const double day : days)
        if (matches(value, day, true)) return day;
    } else if (value == -99 || (size > 996 && size < 1e15)) {
      const double power = std::pow(10.0, std::round(std::log10(size)));
      for (const double below : {1.0, 2.0, 3.0, 0.1, 0.01})
        if (matches(size, power - below, false) && size != power)
          return std::copysign(power - below, value);
    }
    return std::nullopt;
  }

  /// Whether a column with these ends needs a closer look.
  bool may_be_in(const ValueRange& all) const {
    return code_like(all.least) || code_like(all.most);
  }

  void add(double value) {
    if (const std::optional<double> code = code_like(value)) {
      ++codes[*code];
    } else if (!std::isnan(value)) {
      rest.add(value);
      const double cents = std::fmod(std::round(100 * value), 1000);
      prices += !of_dates && (cents == 900 || std::fmod(cents, 100) == 99);
    }
  }

  void merge(const Placeholders& other) {
    rest.merge(other.rest);
    prices += other.prices;
    for (const auto& [code, count] : other.codes) codes[code] += count;
  }
  void serialize(auto& archive) { archive(of_dates, rest, codes, prices); }

  /// Call it once. The codes that are no placeholders join the rest.
  std::vector<double> settle() {
    constexpr double least_usual_values = 10;
    const ValueRange usual = rest;
    const double far = (of_dates ? 2 : 10) * (usual.most - usual.least);
    std::vector<double> found;
    for (const auto& [code, count] : codes) {
      const bool is_far = code < usual.least - far || code > usual.most + far;
      const bool is_price = code > 0 && 2 * prices > usual.moments.weight;
      if (is_far && !is_price && far > 0 && usual.moments.weight >= least_usual_values) {
        found.push_back(code);
      } else {
        rest.add(code, count);
      }
    }
    return found;
  }
};

}  // namespace descend
