#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "data/text/dates.hpp"
#include "math/moments.hpp"

namespace descend {

/// What the instants of a column of dates or times come to, and which parts are then features.
class TimeRange {
 public:
  void add(double cell, const Column& column) {
    namespace chrono = std::chrono;
    if (std::isnan(cell)) return;
    const std::int64_t instant = WrittenTime::in_cell(cell).instant(column.date_order).value();
    const double time = time_feature(instant, column.kind);
    all.add(time);
    first_ = std::min(first_, time);
    last_ = std::max(last_, time);
    for (const int part : parts_of(instant)) by_part_[part].add(time);
    const chrono::sys_days day(chrono::floor<chrono::days>(chrono::milliseconds(instant)));
    days_of_month_.set(static_cast<unsigned>(chrono::year_month_day(day).day()));
  }

  void merge(const TimeRange& other) {
    all.merge(other.all);
    first_ = std::min(first_, other.first_);
    last_ = std::max(last_, other.last_);
    for (int part = 0; part < time_parts; ++part) by_part_[part].merge(other.by_part_[part]);
    days_of_month_ |= other.days_of_month_;
  }

  std::vector<std::string> parts(ColumnKind kind, Calendar calendar) const {
    std::vector<std::string> names;
    for (const Cycle& cycle : cycles) {
      std::vector<std::string> of_cycle;
      for (int part = cycle.first; part < cycle.end; ++part)
        if (by_part_[part].weight > 0 || calendar == Calendar::all)
          of_cycle.push_back(name_of_part(part));
      const bool suits = kind == ColumnKind::time
                             ? cycle.days == 1
                             : calendar != Calendar::automatic || is_told_from_trend(cycle);
      if (suits && of_cycle.size() > 1) names.insert(names.end(), of_cycle.begin(), of_cycle.end());
    }
    return names;
  }

  Moments all;

 private:
  /// So much of the time's variance must be left once the part is known. Otherwise the trend and
  /// the parts can cancel in the rows, and no longer do in later ones.
  static constexpr double least_free_share = 0.25;
  /// Dates on so few days of the month stand for months, such as their first or last working days.
  static constexpr std::size_t most_days_for_months = 6;

  bool is_told_from_trend(const Cycle& cycle) const {
    if (cycle.days == 7 && days_of_month_.count() <= most_days_for_months) return false;
    double within = 0;
    for (int part = cycle.first; part < cycle.end; ++part)
      within += by_part_[part].squared_deviations;
    return last_ - first_ > cycle.days && within >= least_free_share * all.squared_deviations;
  }

  double first_ = HUGE_VAL;
  double last_ = -HUGE_VAL;
  std::array<Moments, time_parts> by_part_;
  std::bitset<32> days_of_month_;
};

}  // namespace descend
