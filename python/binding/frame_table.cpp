#include "frame_table.hpp"

#include "descend/names.hpp"

namespace descend::python {
namespace {

constexpr Index counted_rows = 2000;
constexpr Index most_sampled_words = 20000;

std::string spell(const FrameColumn& column, double number) {
  return with_precision(column.precision(),
                        [&]<class T>(T) { return fmt::to_string(static_cast<T>(number + 0.0)); });
}

}  // namespace

FrameTable::FrameTable(const Frame& frame, Index chunk_rows, const MissingValues& missing,
                       Index rows_before, ReadingRules rules)
    : frame_(frame),
      chunk_rows_(chunk_rows),
      rows_before_(rows_before),
      rules_(rules),
      layout_{.origin = {"X", "row"}, .filled_columns = std::ssize(frame), .missing = missing} {
  for (const FrameColumn& column : frame) {
    if (column.rows() != frame[0].rows()) refuse("the columns of X differ in length");
    layout_.header.push_back(column.name);
    layout_.columns.push_back(sample_of(column));
    zones_.emplace_back();
    if (!column.zone.empty())
      zones_.back() =
          TimeColumn::zone_named(column.zone, {{layout_.origin, ',', true}, column.name, 0, {}});
  }
}

/// As in a file, text that spells numbers, amounts or dates is those.
ColumnSample FrameTable::sample_of(const FrameColumn& column) const {
  ColumnSample sample;
  if (column.kind != ColumnKind::plain) {
    sample.words = (column.kind == ColumnKind::date ? sample.time.dates : sample.time.times) = 1;
    sample.time.is_sure = true;
    sample.time.is_duration = column.kind == ColumnKind::duration;
    // One offset says nothing of the clock in another season.
    if (!column.zone.starts_with("Fixed/")) sample.time.zone = column.zone;
    return sample;
  }
  if (column.numeric) {
    std::vector<double> first;
    for (Index row = 0; row < std::min(column.rows(), counted_rows) &&
                        (row < 2 || first[row - 1] == first[row - 2] + 1);
         ++row)
      first.push_back(column.at(row));
    sample.numbers = 1;
    sample.number.counts_rows = counts_rows(first);
    return sample;
  }
  std::vector<std::pair<std::string_view, Index>> cells;
  std::vector<bool> met(column.words.size());
  // The first rows show how often words come, and the rest which others there are.
  for (Index row = 0, count = 0;
       row < column.rows() && (row < counted_rows || count < std::ssize(met)); ++row) {
    if (std::isnan(column.at(row))) continue;
    const auto place = static_cast<std::size_t>(column.at(row));
    if (met.at(place) && row >= counted_rows) continue;
    count += !met[place];
    met[place] = true;
    const std::string_view word = trimmed(column.words[place]);
    if (count <= most_sampled_words || looks_like_code(word))
      cells.emplace_back(word, rows_before_ + row + 1);
  }
  sample = ColumnSample::of(cells, '\t', layout_.missing, rules_);
  for (const std::string& word : column.words)
    if (column.declared_categorical && !trimmed(word).empty())
      sample.levels.emplace_back(trimmed(word));
  return sample;
}

std::string FrameTable::decimal_mark() const {
  const auto holds_amounts = [&](const ColumnSample& sample) {
    return sample.holds_amounts(rules_);
  };
  return std::ranges::any_of(layout_.columns, holds_amounts) ? "auto" : "point";
}

bool FrameTable::next(Chunk& chunk) {
  chunk.first_line = std::exchange(next_row_, next_row_ + chunk_rows_);
  return chunk.first_line < frame_[0].rows();
}

double FrameTable::time_cell(Index j, double milliseconds, Index line,
                             const ColumnMapping& mapping) const {
  const ColumnKind kind = frame_[j].kind;
  const ColumnContext column = mapping.column(mapping.fields[j]);
  const auto* times = mapping.as<TimeColumn>(mapping.fields[j]);
  const auto* numbers = mapping.as<NumberColumn>(mapping.fields[j]);
  if (kind == ColumnKind::duration && numbers != nullptr && numbers->unit == "days")
    return milliseconds / milliseconds_in_day;
  if (times == nullptr || (times->kind == ColumnKind::date) != (kind == ColumnKind::date))
    refuse_input(column.place(line), "this is a {}, and the column's earlier values were not.",
                 name(kind));
  if (kind != ColumnKind::date) return milliseconds;
  const auto time = static_cast<std::int64_t>(std::clamp(milliseconds, -1e15, 1e15));
  if (!zones_[j]) return times->cell_of(time, std::nullopt, line, column);
  const int offset = zones_[j].value().offset_at(time);
  return times->cell_of(time + offset * milliseconds_in_minute, offset, line, column);
}

void FrameTable::parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const {
  PieceWriter writer(mapping, piece);
  const Index end = std::min(frame_[0].rows(), chunk.first_line + chunk_rows_);
  for (Index row = chunk.first_line; row < end; ++row) {
    const Index line = rows_before_ + row + 1;
    double* slots = writer.start_row(line);
    for (Index j = 0; j < std::ssize(mapping.fields); ++j) {
      const Index slot = mapping.fields[j];
      if (slot < 0) continue;
      const FrameColumn& column = frame_[j];
      const double value = column.at(row);
      if (std::isnan(value)) {
        writer.set_cell(slot, "");
      } else if (column.kind != ColumnKind::plain && slot != mapping.group_slot()) {
        slots[slot] = time_cell(j, value, line, mapping);
      } else if (column.words.empty() ||
                 (column.numeric && mapping.as<NumberColumn>(slot) != nullptr)) {
        writer.set_number(slot, value, [&] { return spell(column, value); });
      } else {
        writer.set_cell(slot, trimmed(column.words.at(static_cast<std::size_t>(value))));
      }
    }
    writer.keep_row();
  }
  writer.finish();
}

}  // namespace descend::python
