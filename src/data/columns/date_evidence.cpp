#include "data/columns/date_evidence.hpp"

#include <algorithm>

#include "data/text/words.hpp"

namespace descend {

void DateEvidence::Example::offer(Index at, std::string_view text) {
  if (line == 0) *this = {at, std::string(text)};
}

void DateEvidence::add(WrittenDate time, std::string_view cell, Index line) {
  if (!time.is_open()) return;
  any_ = true;
  all_dotted_ &= time.form == WrittenDate::dotted;
  if (time.form == WrittenDate::dotted) dotted_.offer(line, cell);
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd})
    if (!time.is_date_in(order)) against_[static_cast<int>(order)].offer(line, cell);
  if (time.first != time.second && time.is_date_in(DateOrder::dmy) &&
      time.is_date_in(DateOrder::mdy))
    unclear_.offer(line, cell);
  if (time.form == WrittenDate::year_first) {  // It may be a slip, which must not widen the ranges.
    ++short_lasts_;
    return short_last_.offer(line, cell);
  }
  const std::array ends{static_cast<int>(time.first), static_cast<int>(time.year)};
  for (std::size_t at = 0; at < ends.size(); ++at) {
    least_[at] = std::min(least_[at], ends[at]);
    most_[at] = std::max(most_[at], ends[at]);
  }
}

void DateEvidence::merge(const DateEvidence& later) {
  if (!later.any_) return;
  any_ = true;
  all_dotted_ &= later.all_dotted_;
  for (std::size_t at = 0; at < against_.size(); ++at)
    against_[at].offer(later.against_[at].line, later.against_[at].cell);
  dotted_.offer(later.dotted_.line, later.dotted_.cell);
  short_last_.offer(later.short_last_.line, later.short_last_.cell);
  short_lasts_ += later.short_lasts_;
  unclear_.offer(later.unclear_.line, later.unclear_.cell);
  for (std::size_t at = 0; at < least_.size(); ++at) {
    least_[at] = std::min(least_[at], later.least_[at]);
    most_[at] = std::max(most_[at], later.most_[at]);
  }
}

/// Nearly any 31/01/24 is a date in that order too. It is in doubt only if its last number varies
/// more than its first, as days would beside years.
bool DateEvidence::may_be_year_first() const { return fits(DateOrder::ymd) && last_varies_more(); }

std::optional<DateOrder> DateEvidence::shown() const {
  const bool day_first = fits(DateOrder::dmy);
  const bool month_first = fits(DateOrder::mdy);
  if (!day_first && !month_first)
    return fits(DateOrder::ymd) && (most_[0] > 31 || (has_short_days() && last_varies_more()))
               ? std::optional(DateOrder::ymd)
               : std::nullopt;
  if (day_first == month_first || may_be_year_first()) return std::nullopt;
  return day_first ? DateOrder::dmy : DateOrder::mdy;
}

DateOrder DateEvidence::settle(DateOrder usual, const Origin& origin,
                               const std::string& column) const {
  if (!any_) return usual;
  if (usual == DateOrder::ymd && fits(usual)) return usual;
  if (!all_dotted_ && dotted_.line > 0 && shown() == DateOrder::mdy)
    refuse_input(origin.at(dotted_.line) + ", " + column,
                 "{} has dots, which go with the day first, and {} ({}) has its month first. Write "
                 "the dates in one order, or if they are, pass --date-order=mdy.",
                 descend::shown(dotted_.cell), descend::shown(against(DateOrder::dmy).cell),
                 origin.within(against(DateOrder::dmy).line));
  if (const std::optional<DateOrder> order = shown()) return *order;
  const Example& no_day = against(DateOrder::dmy);
  const Example& no_month = against(DateOrder::mdy);
  const Example& no_year = against(DateOrder::ymd);
  if (short_last_.line > 0 && no_year.line > 0)
    refuse_input(origin.at(short_last_.line) + ", " + column,
                 "{} can only have its year first, and {} ({}) cannot. Correct one of them.",
                 descend::shown(short_last_.cell), descend::shown(no_year.cell),
                 origin.within(no_year.line));
  if (short_last_.line > 0)
    refuse_input(origin.at(short_last_.line) + ", " + column,
                 "{} is a date only with its year first, and the others leave that open. Correct "
                 "it, or pass --date-order=ymd.",
                 descend::shown(short_last_.cell));
  if (no_day.line > 0 && no_month.line > 0)
    refuse_input(origin.at(no_day.line) + ", " + column,
                 "{} cannot have its day first, and {} ({}) cannot have its month first. Write "
                 "the dates in one order.",
                 descend::shown(no_day.cell), descend::shown(no_month.cell),
                 origin.within(no_month.line));
  if (usual != DateOrder::automatic && fits(usual)) return usual;
  if (all_dotted_ && fits(DateOrder::dmy) && !may_be_year_first()) return DateOrder::dmy;
  const Example& example = unclear_.line > 0 ? unclear_ : no_day.line > 0 ? no_day : no_month;
  if (example.line == 0) return DateOrder::automatic;
  const bool year = may_be_year_first();
  refuse_input(origin.at(example.line) + ", " + column,
               "in {} the day and the {} could be swapped, and no other date tells which is first. "
               "Pass {}.",
               descend::shown(example.cell), year ? "month or year" : "month",
               year ? say("--date-order=dmy, --date-order=mdy or --date-order=ymd")
                    : say("--date-order=dmy or --date-order=mdy"));
}

}  // namespace descend
