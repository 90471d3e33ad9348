#include "data/table/piece.hpp"

#include <cmath>

#include "base/csv_text.hpp"
#include "data/store/encoded_source.hpp"
#include "data/target_range.hpp"
#include "data/text/hashing.hpp"
#include "data/text/words.hpp"
#include "descend/names.hpp"

namespace descend {

PieceWriter::PieceWriter(const ColumnMapping& mapping, TablePiece& piece)
    : mapping_(mapping), piece_(piece), hashed_(mapping, piece.hashed) {
  piece.block.rows = 0;
  piece.block.features = mapping.width();
  piece.labels.targets.clear();
  piece.labels.sample_weights.clear();
  piece.labels.groups.clear();
  piece.new_words.clear();
  piece.new_text.clear();
  piece.dates.clear();
  piece.kept_cells.clear();
  piece.rows_without_target = 0;
  piece.first_empty_line = 0;
}

double* PieceWriter::start_row(Index line) {
  // The labels land where the next row will start.
  RowBlock& block = piece_.block;
  const std::size_t needed = block.rows * block.features + mapping_.slots.size();
  if (block.values.size() < needed) block.values.resize(needed + 256);
  piece_.new_words.resize(new_words_kept_);
  hashed_.start_row();
  line_ = line;
  group_ = 0;
  target_is_word_ = false;
  stray_.reset();
  return row_ = block.values.data() + block.rows * block.features;
}

bool PieceWriter::set_number(Index slot, std::string_view cell) {
  double& value = row_[slot] = NAN;
  if (const std::optional<double> amount = mapping_.amount_in(slot, cell)) {
    check_number(slot, value = *amount);
  } else if (const std::optional<double> number = parse_number(cell, mapping_.decimal)) {
    check_number(slot, value = *number);
    mapping_.check_written_number(line_, slot, cell, value);
  } else if (mapping_.slots[slot].takes_booleans) {
    if (const std::string word = caseless(cell); word == "true" || word == "false")
      value = word == "true" ? 1 : 0;
  }
  return !std::isnan(value);
}

void PieceWriter::set_other_category(Index slot, std::string_view word) {
  row_[slot] = NAN;
  if (!mapping_.is_missing_word(slot, word)) set_word(slot, word);
}

void PieceWriter::set_word(Index slot, std::string_view word) {
  const ColumnMapping::Slot& of = mapping_.slots[slot];
  row_[slot] = NAN;
  if (slot == mapping_.group_slot()) {
    group_ = static_cast<std::int64_t>(hash_category(word, 0));
    return;
  }
  if (of.crossed) hashed_.offer_for_crosses(slot, word);
  if (of.kind == ColumnKind::crossed) return;
  if (of.kind == ColumnKind::hashed) {
    row_[slot] = hashed_cell(hashed_.feature_of_category(slot, word));
  } else if (const std::int32_t code =
                 of.crossed && of.vocabulary != nullptr ? of.vocabulary->find(word) : -1;
             code >= 0) {
    row_[slot] = code;
  } else {
    piece_.new_words.push_back(
        {piece_.block.rows, slot, line_, piece_.new_text.size(), word.size()});
    piece_.new_text += word;
    target_is_word_ |= slot == mapping_.target_slot();
  }
}

void PieceWriter::set_time(Index slot, std::string_view cell) {
  const ColumnMapping::Slot& of = mapping_.slots[slot];
  row_[slot] = NAN;
  if (mapping_.missing.among_numbers(cell)) return;
  const std::optional<ParsedTime> parsed = parse_time(cell, of.date_order == DateOrder::ymd);
  if (!parsed || (parsed->time.form == WrittenTime::time_of_day) != (of.kind == ColumnKind::time))
    return set_stray(slot, cell);
  WrittenTime time = parsed->time;
  if (time.is_open() && mapping_.training)
    piece_.dates[slot].add(time, cell, mapping_.line_offset + line_);
  if (time.is_open() && (!mapping_.training || of.date_order != DateOrder::automatic)) {
    DateOrder order = of.date_order;
    if (order == DateOrder::automatic) {  // The first rows had no such date.
      DateEvidence alone;
      alone.add(time, cell, line_);
      order = alone.settle(order, mapping_.origin, mapping_.column(slot));
    }
    const std::optional<std::int64_t> instant = time.instant(order);
    if (!instant)
      refuse_input(mapping_.place(line_, slot),
                   "{} is not a date in the order {}, which the column is read in. Correct it, or "
                   "pass another --date-order.",
                   shown(cell), name(order));
    time = WrittenTime::of_instant(*instant);
  }
  row_[slot] = time.cell();
}

void PieceWriter::set_document(Index slot, std::string_view text) {
  row_[slot] = 0;
  if (!mapping_.missing.among_words(text)) hashed_.add_document(slot, text);
}

void PieceWriter::set_stray(Index slot, std::string_view word) {
  row_[slot] = NAN;
  target_is_word_ |= slot == mapping_.target_slot();
  if (!stray_) stray_.emplace(slot, word);
}

void PieceWriter::check_no_stray() const {
  if (stray_) mapping_.refuse_word(line_, stray_->first, stray_->second);
}

void PieceWriter::check_number(Index slot, double value) const {
  if (!NumberRange(slot < mapping_.width() ? mapping_.precision : Precision::f64).holds(value))
    refuse_input(mapping_.place(line_, slot), "{}", NumberRange::complaint(value));
}

void PieceWriter::keep_row() {
  for (const double stands_for_none : mapping_.missing.numbers())
    for (const auto [type, slot] : mapping_.fields)
      if ((type == FieldType::number || type == FieldType::undecided) &&
          row_[slot] == stands_for_none)
        row_[slot] = NAN;
  if (mapping_.reads(mapping_.target_slot())) {
    const double target = row_[mapping_.target_slot()];
    if (std::isnan(target) && !target_is_word_) {
      ++piece_.rows_without_target;
      return;
    }
    if (!target_is_word_ && !is_within(mapping_.target_range, target))
      refuse_input(mapping_.place(line_, mapping_.target_slot()), "{}",
                   target_complaint(mapping_.target_range, target));
    piece_.labels.targets.push_back(target);
  }
  check_no_stray();
  if (mapping_.reads(mapping_.weight_slot())) {
    const double weight = row_[mapping_.weight_slot()];
    if (!(weight >= 0))
      refuse_input(mapping_.place(line_, mapping_.weight_slot()),
                   "the weight is {}. Give each row a weight of 0 or more.",
                   std::isnan(weight) ? "missing" : fmt::to_string(weight));
    piece_.labels.sample_weights.push_back(weight);
  }
  if (mapping_.reads(mapping_.group_slot())) piece_.labels.groups.push_back(group_);
  if (!mapping_.allows_missing) check_complete();
  new_words_kept_ = piece_.new_words.size();
  hashed_.keep_row(row_);
  ++piece_.block.rows;
  piece_.last_line = line_;
}

void PieceWriter::keep_empty_row() {
  if (piece_.first_empty_line == 0) piece_.first_empty_line = line_;
  keep_row();
}

void PieceWriter::check_complete() const {
  for (Index slot = 0; slot < mapping_.width(); ++slot)
    if (std::isnan(row_[slot]))
      refuse_input(mapping_.place(line_, slot),
                   "the value is missing, and a model that was not trained on a table has no mean "
                   "to put there. Fill it in.");
}

void PieceWriter::copy_cells(std::span<const std::string_view> row) {
  std::string& copied = piece_.kept_cells.emplace_back();
  for (const Index position : mapping_.kept) {
    const std::string_view cell = position < std::ssize(row) ? row[position] : "";
    // No spreadsheet runs -5.
    const bool is_number =
        parse_number(cell, DecimalMark::point) || parse_number(cell, DecimalMark::comma);
    (copied += is_number ? csv_field(cell) : csv_text(cell)) += ',';
  }
}

void PieceWriter::finish() {
  piece_.block.values.resize(piece_.block.rows * piece_.block.features);
  piece_.new_words.resize(new_words_kept_);
}

}  // namespace descend
