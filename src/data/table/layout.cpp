#include "data/table/layout.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "data/table/sample_rows.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

bool is_word(std::string_view cell) { return !is_number(cell) && !is_missing_number(cell); }

ColumnSample sample_column(std::span<const SampleRow> rows, Index column, char separator,
                           const HeaderHints& hints) {
  std::vector<std::pair<std::string_view, Index>> cells;
  for (const SampleRow& row : rows)
    if (column < row.filled) cells.emplace_back(row.cells[column], row.line);
  return ColumnSample::of(cells, separator, hints.missing, hints.rules);
}

/// A full row that starts with a value such as #12 is data.
bool is_comment_row(const SampleRow& row, Index width) {
  const std::string_view first = row.cells[0];
  return first.starts_with('#') && !is_missing_number(first) &&
         (row.filled != width || first.starts_with("# ") || first == "#");
}

/// R's write.table gives the row names, which are quoted or counted, no cell in the header.
bool lacks_row_name_cell(Index width, std::span<const SampleRow> data) {
  std::unordered_set<std::string_view> names;
  bool any_full = false;
  for (const SampleRow& row : data) {
    const bool counted = row.cells[0] == std::to_string(names.size() + 1);
    if (std::ssize(row.cells) <= width || row.filled > width + 1 ||
        !(row.starts_quoted || counted) || !names.insert(row.cells[0]).second)
      return false;
    any_full |= row.filled > width;
  }
  return any_full;
}

/// As Excel reads and writes it.
bool names_separator(const SampleRow& row) { return row.cells[0] == "sep="; }

/// Tells titles, headers and units from data, by what they hold where the data has numbers.
class HeaderFinder {
 public:
  HeaderFinder(const SampleRows& sample, const HeaderHints& hints)
      : rows_(sample.rows()), numeric_(sample.width()), hints_(hints) {
    const auto body = rows_.subspan(rows_.size() / 2);
    for (Index j = 0; j < sample.width(); ++j) {
      const auto first_of_body = body.first(std::min<std::size_t>(body.size(), 100));
      numeric_[j] = sample_column(first_of_body, j, sample.separator(), hints).numeric();
    }
    any_numeric_ = std::find(numeric_.begin(), numeric_.end(), true) != numeric_.end();
    for (const SampleRow& row : body)
      if (std::ssize(row.cells) == sample.width()) filled_ = std::max(filled_, row.filled);
    for (const std::string& name : hints.names) expected_.insert(folded(name));
    for (const std::string& number : hints.numbers)
      if (parse_number(number, DecimalMark::point) > static_cast<double>(sample.width()))
        numbered_names_.insert(number);
  }

  std::optional<Index> header() const {
    constexpr Index most_title_rows = 100;
    std::optional<Index> best;
    Contents best_contents;
    for (Index at = 0; at < std::min(std::ssize(rows_), most_title_rows); ++at) {
      const Contents contents = contents_of(rows_[at]);

      const bool commented_out = rows_[at].cells[0] == "#" && rows_[at].filled > filled_;
      // A header that is too short is still the header, so that the message can say so.
      if (commented_out || names_separator(rows_[at]) ||
          !(contents.wide_enough || contents.expected > 0))
        continue;
      if ((!best || contents.rank() > best_contents.rank()) && could_be_header(at, contents)) {
        best = at;
        best_contents = contents;
      }
      const bool is_data = contents.words == 0 && (contents.numbers > 0 || !any_numeric_) &&
                           2 * contents.cells > filled_;
      if (is_data) break;
    }
    return best;
  }

  /// One word alone is more likely a stray than a unit, unless it is in brackets.
  bool holds_units(const SampleRow& row) const {
    const Contents contents = contents_of(row);
    const bool bracketed = std::any_of(row.cells.begin(), row.cells.end(), [](auto cell) {
      return cell.starts_with('[') || cell.starts_with('(');
    });
    if (contents.numbers > 0 || contents.words < (bracketed ? 1 : 2)) return false;
    if (!hints_.for_prediction) return true;
    const auto& known = hints_.known_units;
    const auto is_known = [&](std::string_view cell) {
      return cell.empty() || std::ranges::find(*known, cell) != known->end();
    };
    if (known && std::ranges::all_of(row.cells, is_known)) return true;
    // One word over and over, or alone, more likely stands for missing values.
    return contents.distinct_words > 1 && (bracketed || !known);
  }

 private:
  struct Contents {
    Index expected = 0;  ///< Cells that are expected names.
    bool wide_enough = false;
    Index cells = 0;                                   ///< That are not empty.
    Index numbers = 0, words = 0, distinct_words = 0;  ///< In the numeric columns.

    std::tuple<Index, bool, Index, Index> rank() const {
      return {expected, wide_enough, distinct_words, cells};
    }
  };

  Contents contents_of(const SampleRow& row) const {
    Contents contents{.wide_enough = std::ssize(row.cells) >= filled_};
    std::unordered_set<std::string_view> words;
    std::unordered_set<std::string_view> names;
    Index expected_numbers = 0;
    for (Index j = 0; j < row.filled; ++j) {
      const std::string_view cell = row.cells[j];
      if (cell.empty()) continue;
      ++contents.cells;
      const bool is_given = hints_.missing.is_given(cell);
      const bool number = !is_given && is_number(cell);
      const bool word = !is_given && is_word(cell);
      // A class may have a column's name, and then comes several times in a row of data.
      if (!expected_.empty() && expected_.contains(folded(cell)) && names.insert(cell).second) {
        expected_numbers += number;
        contents.expected += !number;
      }
      contents.expected += numbered_names_.contains(cell);
      if (j >= std::ssize(numeric_) || !numeric_[j]) continue;
      contents.numbers += number;
      contents.words += word;
      if (word) words.insert(cell);
    }
    // Names such as 2019 could be data, unless all of them are there.
    if (contents.expected > 0 ||
        expected_numbers >=
            std::max<Index>(hints_.for_prediction && hints_.rules.knows_more_spellings() ? 1 : 2,
                            std::ssize(expected_)))
      contents.expected += expected_numbers;
    contents.distinct_words = std::ssize(words);
    return contents;
  }

  bool could_be_header(Index at, const Contents& contents) const {
    if (contents.expected > 0) return true;
    if (hints_.is_labels && (heads_row_index(at) || numbers_the_labels(at))) return true;
    if (hints_.for_prediction && contents.distinct_words < contents.words) return false;
    if (any_numeric_)
      return contents.words > contents.numbers || numbers_the_columns(at) || names_years(at);
    if (!hints_.guess_among_words) return false;
    // All text: a header's names do not come again further down.
    const SampleRow& row = rows_[at];
    if (std::ranges::any_of(row.cells, [&](auto cell) { return hints_.classes.contains(cell); }))
      return false;
    for (const SampleRow& later : rows_.subspan(at + 1))
      for (Index j = 0; j < std::min(row.filled, later.filled); ++j)
        if (!row.cells[j].empty() && row.cells[j] == later.cells[j]) return false;
    return std::ranges::any_of(row.cells, is_word);
  }

  /// pandas saves a series with nothing above its index, and perhaps only a 0 above its values.
  bool heads_row_index(Index at) const {
    if (at > 0 || rows_.size() < 3 || rows_[0].filled < 2 || !rows_[0].cells[0].empty())
      return false;
    std::unordered_set<std::string_view> numbers;
    return std::all_of(rows_.begin() + 1, rows_.end(), [&](const SampleRow& later) {
      return later.filled > 0 && is_all_digits(later.cells[0]) &&
             numbers.insert(later.cells[0]).second;
    });
  }

  /// pandas heads unnamed columns with 0, 1, 2, ... Gives how many there are, or 0.
  Index numbered_columns(Index at) const {
    const SampleRow& row = rows_[at];
    const Index first = row.cells[0].empty() ? 1 : 0;
    if (at > 0 || rows_.size() < 3) return 0;
    for (Index j = first; j < row.filled; ++j)
      if (row.cells[j] != std::to_string(j - first)) return 0;
    return row.filled - first;
  }

  /// It writes its floats with a fraction.
  bool numbers_the_columns(Index at) const {
    const Index first = rows_[0].filled - numbered_columns(at);
    return numbered_columns(at) >= 2 &&
           std::all_of(rows_.begin() + 1, rows_.end(), [&](const SampleRow& later) {
             return later.filled > first &&
                    later.cells[first].find_first_of(".e") != std::string::npos;
           });
  }

  /// A first row of 0, or of 0 and 1, is data if whole numbers follow.
  bool numbers_the_labels(Index at) const {
    const Index count = hints_.guess_among_words ? numbered_columns(at) : 0;
    const auto is_whole = [&](const SampleRow& later) {
      return later.filled == rows_[0].filled && !later.cells[later.filled - 1].empty() &&
             later.cells[later.filled - 1].find_first_not_of("+-0123456789") == std::string::npos;
    };
    return count > 2 || (count > 0 && std::none_of(rows_.begin() + 1, rows_.end(), is_whole));
  }

  /// Years in order, over columns that hold something else.
  bool names_years(Index at) const {
    if (!hints_.rules.knows_more_spellings() || hints_.for_prediction ||
        at + 1 == std::ssize(rows_))
      return false;
    const auto number_in = [](const SampleRow& row, Index j) {
      return j < row.filled ? parse_number(row.cells[j], DecimalMark::point).value_or(0) : 0;
    };
    std::vector<double> years;
    double nearest_below = HUGE_VAL;
    for (Index j = 0; j < std::min(std::ssize(numeric_), rows_[at].filled); ++j) {
      if (!numeric_[j] || !is_number(rows_[at].cells[j])) continue;
      const double year = years.emplace_back(number_in(rows_[at], j));
      if (!is_all_digits(rows_[at].cells[j]) || year < 1800 || year > 2100) return false;
      nearest_below =
          std::min(nearest_below, std::max(std::abs(number_in(rows_[at + 1], j) - year),
                                           std::abs(number_in(rows_.back(), j) - year)));
    }
    if (years.size() > 1 && years[0] > years[1]) std::ranges::reverse(years);
    if (years.size() < 2 || std::ranges::adjacent_find(years, std::greater_equal()) != years.end())
      return false;
    // Years that follow one another are unlikely to be data, unless the rows below hold years too.
    const bool follow = years.back() - years.front() + 1 == static_cast<double>(years.size());
    return nearest_below > (follow ? 100 : 1500);
  }

  std::span<const SampleRow> rows_;
  std::vector<bool> numeric_;
  const HeaderHints& hints_;
  bool any_numeric_ = false;
  Index filled_ = 0;
  std::unordered_set<std::string> expected_;
  std::unordered_set<std::string_view> numbered_names_;
};

std::vector<std::string> names_in(const SampleRow& row) {
  std::vector<std::string> names(row.cells.begin(), row.cells.end());
  if (names[0].starts_with("# ")) names[0].erase(0, 2);  // As numpy.savetxt writes a header.
  return names;
}

}  // namespace

bool names_row_index(std::string_view name, Index position) {
  return name == "Unnamed: 0" || (position == 0 && (name.empty() || name.starts_with("Unnamed: ") ||
                                                    name == "row.names" || name == "rownames"));
}

TableLayout find_layout(std::string_view sample, const Origin& origin, const HeaderHints& hints) {
  const SampleRows split(sample, origin,
                         hints.for_prediction && hints.names.size() == 1 ? hints.names[0] : "");
  const HeaderFinder finder(split, hints);
  TableLayout layout{.origin = origin, .separator = split.separator(), .missing = hints.missing};
  std::span<const SampleRow> data = split.rows();
  Index width = split.width();
  const SampleRow* last_skipped = nullptr;
  const auto skip_rows = [&](Index count) {
    last_skipped = &data[count - 1];
    data = data.subspan(count);
  };

  if (const std::optional<Index> header = finder.header()) {
    skip_rows(*header + 1);
    layout.header = names_in(*last_skipped);
    layout.filled_columns = last_skipped->filled;
    // Under padding, values in every row may as well mean that the first name is the missing one.
    const auto is_longer = [&](const SampleRow& row) { return row.filled > layout.filled_columns; };
    if (hints.rules.knows_more_spellings() && !layout.header[0].empty() && !data.empty() &&
        std::ranges::all_of(data, is_longer))
      layout.header.resize(layout.filled_columns);
    if (lacks_row_name_cell(std::ssize(layout.header), data)) {
      layout.header.insert(layout.header.begin(), "");
      ++layout.filled_columns;
    }
    width = std::ssize(layout.header);
    if (*header > 0)
      layout.notes.push_back(fmt::format(
          "The header is on line {}; the lines above it are skipped.", last_skipped->line));
    if (!data.empty() && finder.holds_units(data[0])) {
      skip_rows(1);
      layout.units.assign(last_skipped->cells.begin(), last_skipped->cells.end());
      layout.notes.push_back(
          fmt::format("Line {} is skipped: it holds units, not numbers.", last_skipped->line));
    }
  } else {
    // Other lines above a table with no header may be a header that does not fit, or data.
    while (!data.empty() && (is_comment_row(data[0], width) || names_separator(data[0])))
      skip_rows(1);
  }
  if (last_skipped != nullptr) layout.data_start = last_skipped->end;

  for (const SampleRow& row : data)
    if (row.filled <= width) layout.filled_columns = std::max(layout.filled_columns, row.filled);
  for (Index j = 0; j < width; ++j)
    layout.columns.push_back(sample_column(data, j, layout.separator, hints));
  return layout;
}

}  // namespace descend
