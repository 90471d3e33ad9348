#include "data/columns/number_column.hpp"

#include "data/text/amounts.hpp"

namespace descend {

std::optional<double> NumberColumn::parse(std::string_view cell, Index line,
                                          const ColumnContext& column) const {
  const TableTraits& table = column.table;
  if (cell.empty()) return NAN;
  const auto as_amount = [&] {
    const std::optional<Amount> amount = Amount::in(cell, table.rules);
    return amount && amount->unit == unit ? amount->value(mark) : std::nullopt;
  };
  if (const std::optional<double> value = unit.empty() ? std::nullopt : as_amount()) return value;
  if (const std::optional<double> number = parse_number(cell, mark)) {
    if (table.missing.is_given(cell)) return NAN;
    const bool is_code = may_hold_codes && looks_like_code(cell);
    if (is_code || (may_hold_versions && cell.ends_with('0') && *number != std::floor(*number)))
      refuse_input(column.place(line),
                   "{0} has a {2} zero, as a code does, but the column's first values are plain "
                   "numbers. Pass --categorical={1} or --numeric={1}.",
                   shown(cell), column.argument(), is_code ? "leading" : "final");
    if (unit.empty() || *number == 0 ||
        (!table.training && (unit != "%" || std::abs(*number) <= 1)))
      return number;
    refuse_input(column.place(line),
                 "{} lacks the {} of the column's {} values. Write them all with it, or all as "
                 "plain numbers{}.",
                 *number, shown(unit), table.training ? "other" : "training",
                 unit == "%" ? ", such as 0.15 for 15%" : "");
  }
  if (table.missing.among_numbers(cell)) return NAN;
  if (is_undecided) return std::nullopt;
  if (const std::optional<double> value = unit.empty() ? as_amount() : std::nullopt) return value;
  // pandas writes durations of whole days as "3 days", and others with a clock after that.
  if (const auto time = unit == "days" ? parse_time(cell, table.rules) : std::nullopt)
    if (time->shape == ParsedTime::span) return time->milliseconds / milliseconds_in_day;
  if (const std::string word = caseless(cell); takes_booleans && is_listed(word, " true false "))
    return word == "true" ? 1 : 0;
  return std::nullopt;
}

void NumberColumn::refuse(std::string_view word, Index line, const ColumnContext& column) const {
  const std::optional<Amount> amount = unit.empty() ? std::nullopt : Amount::in(word);
  if (!unit.empty() && !(amount && amount->unit == unit))
    column.refuse_stray(line, word, "an amount with " + shown(unit));
  const bool has_commas = mark == DecimalMark::comma;
  if (parse_number(amount ? amount->number : word,
                   has_commas ? DecimalMark::point : DecimalMark::comma))
    refuse_input(
        column.place(line),
        "{} is not a number with a decimal {}, which the column is read with. Correct it[, or "
        "pass --decimal point or --decimal comma].",
        shown(word), has_commas ? "comma" : "point");
  if (!column.table.training || column.role == ColumnContext::other)
    refuse_input(column.place(line),
                 "{} is not a number, which this column needs. Correct it[, remove the line if it "
                 "holds units, or list the word in --missing].",
                 shown(word));
  refuse_input(
      column.place(line),
      "{} is not a number, though the column's other values are. Correct it, or pass "
      "--categorical={}{}.{}",
      shown(word), column.argument(),
      column.role == ColumnContext::feature ? say(" or --ignore={}", column.argument()) : "",
      line == 1 ? say("[ If this line is the header, give --target a name from it.]") : "");
}

DecimalMark NumberColumn::mark_by_money(const NumberSample& sample, const TableTraits& table,
                                        DecimalMark known, DecimalMark trained) const {
  if (sample.unclear_money_mark == 0) return known;
  // Beside 950 €, the mark in 1.200 € separates thousands. By itself it could be a price of fuel.
  // Beside $100, $99.125 is nearer as it stands than a thousand times as large.
  const double size = std::max(sample.most_whole_money, trained_size);
  const bool is_large = size >= 100 && (size > std::sqrt(1000) * sample.least_unclear_money ||
                                        !table.rules.settles_by_column());
  if (known == DecimalMark::unsettled) known = trained;
  if (!is_large && known != DecimalMark::unsettled) return known;
  return sample.unclear_money_mark == '.' && (is_large || table.separator == ';')
             ? DecimalMark::comma
             : DecimalMark::point;
}

void NumberColumn::settle_mark(const ColumnSample& sample, const ColumnContext& column) {
  const NumberSample& own = sample.number;
  if (column.table.rules.settles_by_column()) {
    // A few cells with the other mark are more likely slips or lists.
    const Index half = (sample.numbers + own.amounts) / 2;
    if (own.with_comma + own.with_point == 0) mark = mark_by_money(own, column.table, mark, mark);
    if (own.with_comma > half) mark = DecimalMark::comma;
    if (own.with_point > half) mark = DecimalMark::point;
  }
  if (mark == DecimalMark::unsettled && own.unclear_line > 0)
    refuse_input(column.place(own.unclear_line),
                 "{} could have a decimal mark or a thousands separator, and no other number "
                 "nearby tells which. Pass --decimal point or --decimal comma.",
                 shown(own.unclear_cell));
}

}  // namespace descend
