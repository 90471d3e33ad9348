#pragma once

#include <array>
#include <optional>
#include <string>

#include "data/input/origin.hpp"
#include "data/text/dates.hpp"

namespace descend {

/// What a column's dates such as 01/02/2024 show of the order of their day, month and year.
class DateEvidence {
 public:
  void add(WrittenDate time, std::string_view cell, Index line);
  /// Of later rows.
  void merge(const DateEvidence& later);

  /// Whether the column has such dates at all.
  bool any() const { return any_; }
  bool is_dotted() const { return any_ && all_dotted_; }
  /// Whether those such as 24/3/5 are too many to be slips.
  bool has_short_days() const { return short_lasts_ >= 5; }
  /// The order, if the dates leave only one.
  std::optional<DateOrder> shown() const;

  /// The order that they show, else `usual` if that is set and fits, else day first for dots. If
  /// every order gives the same dates, that is `automatic`. If nothing tells, or no order fits, it
  /// throws InputError. `column` is for the message.
  DateOrder settle(DateOrder usual, const Origin& origin, const std::string& column) const;

  void serialize(auto& archive) {
    archive(any_, all_dotted_, against_, dotted_, unclear_, short_last_, short_lasts_, least_,
            most_);
  }

 private:
  struct Example {
    Index line = 0;
    std::string cell;
    void offer(Index at, std::string_view text);
    void serialize(auto& archive) { archive(line, cell); }
  };

  bool fits(DateOrder order) const { return against(order).line == 0; }
  bool may_be_year_first() const;
  bool last_varies_more() const { return most_[1] - least_[1] > most_[0] - least_[0]; }
  const Example& against(DateOrder order) const { return against_[static_cast<int>(order)]; }

  bool any_ = false;
  bool all_dotted_ = true;
  std::array<Example, names_of(DateOrder{}).size()>
      against_;  ///< The first that each order fails on.
  Example dotted_;
  Example unclear_;     ///< The first that reads differently in two orders.
  Example short_last_;  ///< The first such as 24/3/5, which must have its year first.
  Index short_lasts_ = 0;
  std::array<int, 2> least_{99, 9999};  ///< Of the first and the last numbers.
  std::array<int, 2> most_{};
};

}  // namespace descend
