#include "data/table/piece.hpp"

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"
#include "data/target_range.hpp"
#include "data/text/words.hpp"

namespace descend {

void TablePiece::write_codes() {
  for (const auto [row, number] : word_cells) {
    const Word& word = words[number];
    (word.slot < block.features ? block.values[row * block.features + word.slot]
                                : labels.targets[row]) = word.code;
  }
}

PieceWriter::PieceWriter(const ColumnMapping& mapping, TablePiece& piece)
    : mapping_(mapping), piece_(piece) {
  piece.block.rows = 0;
  piece.block.features = mapping.width();
  piece.labels.targets.clear();
  piece.labels.sample_weights.clear();
  piece.words.clear();
  piece.word_cells.clear();
  piece.rows_without_target = 0;
  piece.first_empty_line = 0;
}

double* PieceWriter::start_row() {
  // The target and the weight land where the next row will start.
  RowBlock& block = piece_.block;
  const std::size_t needed = block.rows * block.features + mapping_.slots.size();
  if (block.values.size() < needed) block.values.resize(needed + 256);
  row_words_.clear();
  target_is_word_ = false;
  return row_ = block.values.data() + block.rows * block.features;
}

void PieceWriter::set_word(Index slot, std::string_view word) {
  row_[slot] = NAN;
  row_words_.emplace_back(slot, is_ascii_digit(word.back()) ? without_zero_fraction(word) : word);
  target_is_word_ |= slot == mapping_.target_slot();
}

void PieceWriter::check_number(Index line, Index slot, double value) const {
  if (!NumberRange(slot < mapping_.width() ? mapping_.precision : Precision::f64).holds(value))
    refuse_input(mapping_.place(line, slot), "{}", NumberRange::complaint(value));
}

void PieceWriter::keep_row(Index line) {
  for (const double stands_for_none : mapping_.missing.numbers())
    std::replace(row_, row_ + mapping_.slots.size(), stands_for_none, double{NAN});
  if (mapping_.reads(mapping_.target_slot())) {
    const double target = row_[mapping_.target_slot()];
    if (std::isnan(target) && !target_is_word_) {
      ++piece_.rows_without_target;
      return;
    }
    if (!target_is_word_ && !is_within(mapping_.target_range, target))
      refuse_input(mapping_.place(line, mapping_.target_slot()), "{}",
                   target_complaint(mapping_.target_range, target));
    piece_.labels.targets.push_back(target);
  }
  if (mapping_.reads(mapping_.weight_slot())) {
    const double weight = row_[mapping_.weight_slot()];
    if (!(weight >= 0))
      refuse_input(mapping_.place(line, mapping_.weight_slot()),
                   "the weight is {}. Give each row a weight of 0 or more.",
                   std::isnan(weight) ? "missing" : fmt::to_string(weight));
    piece_.labels.sample_weights.push_back(weight);
  }
  if (!mapping_.allows_missing) check_complete(line);
  keep_words(line);
  ++piece_.block.rows;
  piece_.last_line = line;
}

void PieceWriter::keep_empty_row(Index line) {
  if (piece_.first_empty_line == 0) piece_.first_empty_line = line;
  keep_row(line);
}

void PieceWriter::check_complete(Index line) const {
  for (Index slot = 0; slot < mapping_.width(); ++slot)
    if (std::isnan(row_[slot]))
      refuse_input(mapping_.place(line, slot),
                   "the value is missing, and a model that was not trained on a table has no mean "
                   "to put there. Fill it in.");
}

void PieceWriter::keep_words(Index line) {
  for (const SlotWord& key : row_words_) {
    const auto [found, is_new] = word_numbers_.try_emplace(key, piece_.words.size());
    if (is_new) {
      const auto& [slot, text] = key;
      if (mapping_.training && std::ssize(text) > limits::category_bytes)
        refuse_input(mapping_.place(line, slot),
                     "{} is longer than the {} bytes that a category may have. Look for a stray "
                     "quote, or pass --ignore {}.",
                     shown(text), limits::category_bytes, mapping_.argument(slot));
      piece_.words.push_back({slot, with_plain_spaces(text), line});
    }
    ++piece_.words[found->second].count;
    piece_.word_cells.push_back({static_cast<std::int32_t>(piece_.block.rows), found->second});
  }
}

void PieceWriter::finish() {
  piece_.block.values.resize(piece_.block.rows * piece_.block.features);
}

}  // namespace descend
