#include "data/table/piece.hpp"

#include <cmath>

#include "base/csv_text.hpp"
#include "data/store/encoded_source.hpp"
#include "data/target_range.hpp"

namespace descend {

PieceWriter::PieceWriter(const ColumnMapping& mapping, TablePiece& piece)
    : mapping_(mapping), piece_(piece), hashed_(mapping, piece.hashed) {
  piece.block.rows = 0;
  piece.block.features = mapping.width();
  piece.targets = mapping.targets;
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
  spelled_.clear();
  return row_ = block.values.data() + block.rows * block.features;
}

void PieceWriter::set_cell(Index slot, std::string_view cell) {
  if (const auto* categories = mapping_.as<CategoryColumn>(slot)) {
    const bool is_coded = categories->vocabulary != nullptr && !mapping_.slots[slot].crossed;
    row_[slot] = is_coded ? categories->vocabulary->find(cell) : -1;
    if (row_[slot] < 0) set_other_category(slot, cell);
  } else if (const auto* numbers = mapping_.as<NumberColumn>(slot)) {
    if (const std::optional<double> value = numbers->parse(cell, line_, mapping_.column(slot))) {
      row_[slot] = *value;
      if (!std::isnan(*value)) check_number(slot, *value);
    } else if (numbers->is_undecided || (mapping_.training && slot < mapping_.width())) {
      set_word(slot, cell);  // Training refuses stray words later, in all the columns at once.
    } else {
      set_stray(slot, cell);
    }
  } else if (const auto* times = mapping_.as<TimeColumn>(slot)) {
    const std::optional<double> value =
        times->parse(cell, line_, mapping_.column(slot), piece_.dates[slot]);
    value ? void(row_[slot] = *value) : set_stray(slot, cell);
  } else {
    row_[slot] = 0;
    if (!mapping_.missing.among_words(cell)) hashed_.add_document(slot, cell);
  }
}

void PieceWriter::set_other_category(Index slot, std::string_view word) {
  row_[slot] = NAN;
  if (!mapping_.as<CategoryColumn>(slot)->is_missing(word, mapping_)) set_word(slot, word);
}

void PieceWriter::set_word(Index slot, std::string_view word) {
  row_[slot] = NAN;
  if (slot == mapping_.group_slot()) {
    group_ = static_cast<std::int64_t>(hash_category(word, 0));
    return;
  }
  const bool crossed = mapping_.slots[slot].crossed;
  if (crossed) hashed_.offer_for_crosses(slot, word);
  if (const auto* categories = mapping_.as<CategoryColumn>(slot)) {
    if (categories->kind == ColumnKind::hashed)
      row_[slot] = hashed_cell(hashed_.feature_of_category(slot, word));
    if (categories->kind != ColumnKind::plain) return;
    if (crossed && categories->vocabulary != nullptr)
      row_[slot] = categories->vocabulary->find(word);
    if (row_[slot] >= 0) return;
    row_[slot] = NAN;
  }
  piece_.new_words.push_back({piece_.block.rows, slot, line_, piece_.new_text.size(), word.size()});
  piece_.new_text += word;
  target_is_word_ |= mapping_.is_target(slot);
}

void PieceWriter::set_stray(Index slot, std::string_view word) {
  row_[slot] = NAN;
  target_is_word_ |= mapping_.is_target(slot);
  if (!stray_) stray_.emplace(slot, word);
}

void PieceWriter::check_number(Index slot, double value) const {
  if (!NumberRange(slot < mapping_.width() ? mapping_.precision : Precision::f64).holds(value))
    refuse_input(mapping_.column(slot).place(line_), "{}", NumberRange::complaint(value));
}

bool PieceWriter::keep_targets() {
  bool has_any = target_is_word_;
  for (Index slot = mapping_.target_slot(); slot < mapping_.weight_slot(); ++slot) {
    if (std::isnan(row_[slot])) continue;
    has_any = true;
    if (!is_within(mapping_.target_range, row_[slot]) && mapping_.as<NumberColumn>(slot) != nullptr)
      refuse_input(mapping_.column(slot).place(line_), "{}",
                   target_complaint(mapping_.target_range, row_[slot]));
  }
  if (!has_any && !mapping_.is_labels) return false;
  for (Index slot = mapping_.target_slot(); slot < mapping_.weight_slot(); ++slot)
    piece_.labels.targets.push_back(row_[slot]);
  return true;
}

void PieceWriter::keep_row() {
  for (const double stands_for_none : mapping_.missing.numbers())
    for (const Index slot : mapping_.fields)
      if (slot >= 0 && mapping_.as<NumberColumn>(slot) != nullptr && row_[slot] == stands_for_none)
        row_[slot] = NAN;
  if (mapping_.reads(mapping_.target_slot()) && !keep_targets()) {
    ++piece_.rows_without_target;
    return;
  }
  if (stray_) mapping_.refuse_word(line_, stray_->first, stray_->second);
  if (mapping_.reads(mapping_.weight_slot())) {
    const double weight = row_[mapping_.weight_slot()];
    if (!(weight >= 0))
      refuse_input(mapping_.column(mapping_.weight_slot()).place(line_),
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
      refuse_input(mapping_.column(slot).place(line_),
                   "the value is missing, and a model that was not trained on a table has no mean "
                   "to put there. Fill it in.");
}

void PieceWriter::copy_cells(std::span<const std::string_view> row) {
  std::string& copied = piece_.kept_cells.emplace_back();
  for (const Index position : mapping_.kept) {
    const std::string_view cell = position < std::ssize(row) ? row[position] : "";
    // No spreadsheet runs -5.
    (copied += is_number(cell) ? csv_field(cell) : csv_text(cell)) += ',';
  }
}

void PieceWriter::finish() {
  piece_.block.values.resize(piece_.block.rows * piece_.block.features);
  piece_.new_words.resize(new_words_kept_);
}

}  // namespace descend
