#include "frame_table.hpp"

#include <forward_list>

#include "data/table/column_sampler.hpp"

namespace descend::python {
namespace {

constexpr Index counted_rows = 2000;
constexpr Index most_sampled_words = 20000;
/// The years 100 and 10,000.
constexpr double earliest_time = -59'011'459'200'000;
constexpr double latest_time = 253'402'300'800'000;

std::string spell(const FrameColumn& column, double number) {
  return with_precision(column.precision(),
                        [&]<class T>(T) { return fmt::to_string(static_cast<T>(number + 0.0)); });
}

double time_in(double milliseconds, const ColumnMapping& mapping, Index line, Index slot) {
  if (!(milliseconds >= earliest_time && milliseconds < latest_time))
    refuse_input(mapping.place(line, slot),
                 "the date is not in the years 100 to 9999. Correct it.");
  return WrittenTime::of_instant(static_cast<std::int64_t>(milliseconds)).cell();
}

}  // namespace

FrameTable::FrameTable(const Frame& frame, Index chunk_rows, const MissingValues& missing,
                       Index rows_before)
    : frame_(frame),
      chunk_rows_(chunk_rows),
      rows_before_(rows_before),
      layout_{.origin = {"X", "row"}, .filled_columns = std::ssize(frame), .missing = missing} {
  for (const FrameColumn& column : frame) {
    if (column.rows() != frame[0].rows()) refuse("the columns of X differ in length");
    layout_.header.push_back(column.name);
    layout_.columns.push_back(sample_of(column));
  }
}

/// As in a file, text that spells numbers, amounts or dates is those.
ColumnSample FrameTable::sample_of(const FrameColumn& column) const {
  ColumnSample sample;
  if (column.holds_times) {
    sample.words = sample.dates = 1;
    sample.sure_time = true;
    return sample;
  }
  sample.numbers = 1;
  if (column.numeric) return sample;
  ColumnSampler sampler('\t', layout_.missing);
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
      sampler.add(word, rows_before_ + row + 1);
  }
  sample = sampler.finish();
  for (const std::string& word : column.words)
    if (column.declared_categorical && !trimmed(word).empty())
      sample.levels.emplace_back(trimmed(word));
  return sample;
}

std::string FrameTable::decimal_mark() const {
  return std::ranges::any_of(layout_.columns, &ColumnSample::holds_amounts) ? "auto" : "point";
}

bool FrameTable::next(Chunk& chunk) {
  chunk.first_line = std::exchange(next_row_, next_row_ + chunk_rows_);
  return chunk.first_line < frame_[0].rows();
}

void FrameTable::parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const {
  PieceWriter writer(mapping, piece);
  const NumberRange range(mapping.precision);
  std::forward_list<std::string> spelled;
  const Index end = std::min(frame_[0].rows(), chunk.first_line + chunk_rows_);
  for (Index row = chunk.first_line; row < end; ++row) {
    const Index line = rows_before_ + row + 1;
    double* slots = writer.start_row(line);
    spelled.clear();
    for (std::size_t j = 0; j < mapping.fields.size(); ++j) {
      const auto [type, slot] = mapping.fields[j];
      if (type == FieldType::skipped) continue;
      const FrameColumn& column = frame_[j];
      double& value = slots[slot] = column.at(row);
      const auto word = [&]() -> std::string_view {
        if (std::isnan(value)) return "";
        if (column.words.empty()) return spelled.emplace_front(spell(column, value));
        return trimmed(column.words.at(static_cast<std::size_t>(value)));
      };
      if (type == FieldType::document) {
        writer.set_document(slot, word());
      } else if (std::isnan(value)) {
        continue;
      } else if (column.holds_times && slot != mapping.group_slot()) {
        if (mapping.slots[slot].kind != ColumnKind::date)
          refuse_input(mapping.place(line, slot),
                       "this is a date, and the column's earlier values were not.");
        value = time_in(value, mapping, line, slot);
      } else if (type == FieldType::text || (type == FieldType::undecided && !column.numeric &&
                                             !parse_number(word(), mapping.decimal))) {
        writer.set_category(slot, word());
      } else if (type == FieldType::time) {
        writer.set_time(slot, word());
      } else if (column.numeric) {
        if (!range.holds(value)) writer.check_number(slot, value);
      } else if (const std::string_view cell = word(); mapping.missing.is_given(cell)) {
        value = NAN;
      } else if (!writer.set_number(slot, cell) && !mapping.missing.among_numbers(cell)) {
        mapping.refuse_word(line, slot, cell);
      }
    }
    writer.keep_row();
  }
  writer.finish();
}

}  // namespace descend::python
