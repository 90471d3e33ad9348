#include "data/text/amounts.hpp"

#include <algorithm>

#include "data/text/words.hpp"

namespace descend {
namespace {

constexpr std::size_t longest_amount = 64;
constexpr std::size_t longest_unit = 16;
constexpr std::int64_t most_unit_categories = 12;

constexpr std::string_view currencies =
    " $ € £ ¥ ₹ ₩ ₽ US$ R$ A$ C$ kr zł USD EUR GBP CHF JPY CAD AUD ";
constexpr std::string_view more_currencies =
    " ₺ ₪ ฿ ₫ ₱ ₦ ₴ ￥ 円 元 Rs Rp Kč Ft CA$ AU$ NZ$ HK$ MX$ S$ INR CNY RMB SEK NOK DKK PLN CZK "
    "HUF "
    "BRL MXN ZAR NZD HKD SGD KRW RUB TRY AED ";

/// Narrow spaces stand before % and € in French.
std::string_view without_any_spaces(std::string_view text) {
  constexpr std::string_view narrow_space = "\u202F";
  if (text.starts_with(narrow_space)) text.remove_prefix(narrow_space.size());
  if (text.ends_with(narrow_space)) text.remove_suffix(narrow_space.size());
  return trimmed(text);
}

/// Takes a sign off either end. Says whether it was a minus.
bool take_sign(std::string_view& text) {
  for (const std::string_view sign : {"-", "\u2212", "+"}) {
    if (!text.starts_with(sign) && !text.ends_with(sign)) continue;
    text = without_any_spaces(
        text.substr(text.starts_with(sign) ? sign.size() : 0, text.size() - sign.size()));
    return sign != "+";
  }
  return false;
}

}  // namespace

bool is_currency(std::string_view unit, ReadingRules rules) {
  return is_listed(unit, currencies) ||
         (rules.knows_more_spellings() && is_listed(unit, more_currencies));
}

bool makes_numbers(std::string_view unit, std::int64_t distinct_values, ReadingRules rules) {
  return unit == "%" || is_currency(unit, rules) || distinct_values > most_unit_categories;
}

std::optional<Amount> Amount::in(std::string_view cell, ReadingRules rules) {
  if (cell.size() > longest_amount) return std::nullopt;
  const bool knows_more = rules.knows_more_spellings();
  const bool in_brackets = cell.ends_with(')') && cell.find('(') != cell.npos;
  if (in_brackets) cell.remove_suffix(1);
  std::size_t first = cell.find_first_of("0123456789");
  if (first == cell.npos)  // A spreadsheet's accounting format writes 0 as a dash.
    return knows_more && take_sign(cell) && is_currency(cell) ? std::optional(Amount{"0", cell})
                                                              : std::nullopt;
  const bool is_abbreviated = knows_more && cell.starts_with("Rs.");
  if (first > 0 && cell[first - 1] == '.' && !is_abbreviated) --first;
  const std::size_t end = cell.find_last_of("0123456789") + 1;

  std::string_view before = without_any_spaces(cell.substr(0, is_abbreviated ? 2 : first));
  std::string_view after = without_any_spaces(cell.substr(end));
  if (in_brackets) {  // Accounts have both ($3) and $(3).
    if (!before.starts_with('(') && !before.ends_with('(')) return std::nullopt;
    before = without_any_spaces(before.substr(before.starts_with('(') ? 1 : 0, before.size() - 1));
  }
  const bool ends_in_minus = knows_more && after == "-" && take_sign(after);
  const bool negative = take_sign(before) || in_brackets || ends_in_minus;
  const Amount amount{cell.substr(first, end - first), before.empty() ? after : before, negative};
  const bool is_marked = !before.empty()
                             ? after.empty() && (is_currency(before, rules) || before == "%")
                         : !after.empty() ? after.size() <= longest_unit
                                          : knows_more && (in_brackets || ends_in_minus);
  if (!is_marked || !(amount.value(DecimalMark::point) || amount.value(DecimalMark::comma)))
    return std::nullopt;
  return amount;
}

std::optional<double> Amount::value(DecimalMark mark) const {
  const bool is_unsettled_money = mark == DecimalMark::unsettled && is_currency(unit);
  const std::optional<double> size =
      parse_number(number, is_unsettled_money ? DecimalMark::point : mark);
  if (!size) return std::nullopt;
  // Money rarely has a third decimal, so $1,200 is in no doubt, and 1.200 € is.
  if (is_unsettled_money && parse_number(number, DecimalMark::comma) > size) return std::nullopt;
  return (negative ? -*size : *size) / (unit == "%" ? 100 : 1);
}

}  // namespace descend
