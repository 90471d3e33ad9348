#include "data/table/sample_rows.hpp"

#include <algorithm>
#include <map>

#include "data/limits.hpp"
#include "data/text/numbers.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

/// Stops at a stray quote, which may only be where the sample was cut, and at a row that is too
/// wide.
std::vector<SampleRow> split_sample(FieldReader& reader, Index most_rows) {
  constexpr Index most_cells = 4 * limits::columns;
  const char* text = reader.position();
  std::vector<SampleRow> rows;
  for (Index cells = 0; std::ssize(rows) < most_rows && cells < most_cells && reader.start_row();) {
    SampleRow row{.line = reader.line(), .starts_quoted = *reader.position() == '"'};
    while (!reader.row_ended() && std::ssize(row.cells) <= limits::columns) {
      row.cells.push_back(reader.next());
      if (!row.cells.back().empty()) row.filled = std::ssize(row.cells);
    }
    if (reader.stray_quote() && !rows.empty()) break;
    row.end = reader.position() - text;
    cells += std::ssize(row.cells);
    if (row.filled > 0 || reader.stray_quote() || !reader.row_ended())
      rows.push_back(std::move(row));
    if (!reader.row_ended()) return {std::move(rows.back())};
  }
  return rows;
}

struct UsualWidth {
  Index cells = 0;
  Index rows = 0;
};

/// The later rows count, as titles may outnumber the rows of a short table.
UsualWidth usual_width(std::span<const SampleRow> rows) {
  std::map<Index, Index> rows_by_width;
  for (const SampleRow& row : rows.subspan(rows.size() / 3)) ++rows_by_width[std::ssize(row.cells)];
  UsualWidth usual;
  for (const auto& [cells, count] : rows_by_width)
    if (count >= usual.rows) usual = {cells, count};
  usual.rows = std::count_if(rows.begin(), rows.end(), [&](const SampleRow& row) {
    return row.filled <= usual.cells && usual.cells <= std::ssize(row.cells);
  });
  return usual;
}

char find_separator(std::string_view text) {
  if (text.starts_with("sep=") && text.find('\n') == 5 && text[4] != '"') return text[4];
  char best = ',';
  Index best_rows = 0;
  // Commas lose a tie, as they may be decimal marks.
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (separator == ' ' && best_rows > 0) break;
    if (text.find(separator) == text.npos) continue;
    FieldReader reader(text, separator, 1);
    const std::vector<SampleRow> rows = split_sample(reader, 200);
    const UsualWidth usual = usual_width(rows);
    if (usual.cells < 2 || usual.rows <= best_rows) continue;
    // Spaces between words alone are more likely one column of text.
    if (separator == ' ' && std::ranges::none_of(rows.back().cells, is_number)) continue;
    best = separator;
    best_rows = usual.rows;
  }
  return best;
}

/// Values such as Jan 20 2024 may look like fields, but then no row that is split has the name.
char separator_under(const std::string& sole_name, std::string_view text) {
  constexpr char no_separator = '\x1F';
  const auto has_name = [&](char separator, Index least_cells) {
    FieldReader reader(text, separator, 1);
    return std::ranges::any_of(split_sample(reader, 100), [&](const SampleRow& row) {
      return std::ssize(row.cells) >= least_cells &&
             std::ranges::count(row.cells, folded(sole_name), folded) > 0;
    });
  };
  const char found = find_separator(text);
  return sole_name.empty() || has_name(found, 2) || !has_name(no_separator, 1) ? found
                                                                               : no_separator;
}

}  // namespace

SampleRows::SampleRows(std::string_view text, const Origin& origin, const std::string& sole_name)
    : separator_(separator_under(sole_name, text)),
      reader_(text, separator_, 1),
      rows_(split_sample(reader_, 2000)),
      width_(usual_width(rows_).cells) {
  if (rows_.empty()) refuse_input(origin.name, "the file is empty.");
  if (reader_.stray_quote() && rows_.size() == 1 && rows_[0].filled < width_)
    refuse_input(origin.at(rows_[0].line), "a quote is never closed. Close or remove it.");
  if (width_ > limits::columns)
    refuse_input(origin.at(rows_[0].line),
                 "there are more than {} columns, the limit. Save wider data as LIBSVM text.",
                 limits::columns);
}

}  // namespace descend
