#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/wording.hpp"
#include "data/limits.hpp"
#include "data/readers.hpp"
#include "data/store/encoded_source.hpp"
#include "data/table/category_checks.hpp"

namespace descend {
namespace {

/// The sum and count of each slot's numbers.
class NumberTotals {
 public:
  void measure(const TablePiece& piece) {
    const RowBlock& block = piece.block;
    reset(block.features + 1);
    for (Index row = 0; row < block.rows; ++row) {
      const double* values = block.values.data() + row * block.features;
      for (Index j = 0; j < block.features; ++j) add(j, values[j]);
      add(block.features, piece.labels.targets[row]);
    }
  }

  void merge(const NumberTotals& other) {
    if (sums_.empty()) reset(std::ssize(other.sums_));
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      sums_[j] += other.sums_[j];
      counts_[j] += other.counts_[j];
    }
  }

  Index count(Index slot) const { return static_cast<Index>(counts_[slot]); }
  double mean(Index slot) const {
    return count(slot) > 0 ? sums_[slot] / counts_[slot] / scale : 0;
  }

 private:
  static constexpr double scale = 0x1p-40;  // Exact, and keeps sums of huge numbers finite.

  void reset(Index slots) {
    sums_.assign(slots, 0);
    counts_.assign(slots, 0);
  }
  void add(Index slot, double value) {
    sums_[slot] += std::isnan(value) ? 0 : value * scale;
    counts_[slot] += std::isnan(value) ? 0.0 : 1.0;
  }

  std::vector<double> sums_;
  std::vector<double> counts_;
};

struct MeasuredPiece : TablePiece {
  NumberTotals totals;
};

/// Stores the pieces of a training file, and learns from them how to encode each column.
class TableLearner {
 public:
  TableLearner(const ColumnMapping& mapping, const StoreSettings& storage)
      : mapping_(mapping),
        store_(std::make_shared<RowStore>(storage)),
        summary_{.notes = mapping.notes} {
    for (Index slot = 0; slot < mapping.width(); ++slot)
      for (const std::string& level : mapping.slots[slot].levels)
        vocabularies_[slot].add({slot, with_plain_spaces(without_zero_fraction(level))});
  }

  void add(std::span<MeasuredPiece> pieces) {
    for (MeasuredPiece& piece : pieces) {
      totals_.merge(piece.totals);
      summary_.rows_without_target += piece.rows_without_target;
      for (TablePiece::Word& word : piece.words) word.code = vocabularies_[word.slot].add(word);
      piece.write_codes();
      if (piece.block.rows == 0) continue;
      last_row_ = {piece.last_line,
                   {piece.block.values.end() - piece.block.features, piece.block.values.end()}};
      last_row_.cells.push_back(piece.labels.targets.back());
    }
    // Checking the first batch as well spares the wait for a long file that will be refused.
    const bool first = store_->shape().rows == 0;
    const auto is_refused = [&](const auto& entry) {
      const auto& [slot, vocabulary] = entry;
      const bool due =
          first || has_numbers(slot) || std::ssize(vocabulary.words()) > limits::categories;
      return due && fault_of(slot, false);
    };
    if (std::ranges::any_of(vocabularies_, is_refused)) refuse_faulty_columns();
    store_->append(pieces);
  }

  Dataset finish(Format format, const TableLayout& layout, std::vector<std::string> spellings) {
    const Index rows = store_->shape().rows;
    if (rows == 0 && summary_.rows_without_target > 0)
      refuse_input(mapping_.origin.name,
                   "no row has a value in the target, {}. Pass another --target.",
                   mapping_.column(mapping_.target_slot()));
    if (rows == 0) refuse_input(mapping_.origin.name, "there are no rows of data.");

    refuse_faulty_columns();
    Schema schema{.format = format,
                  .has_header = mapping_.has_header,
                  .file_columns = std::ssize(mapping_.fields),
                  .decimal_comma = mapping_.decimal == DecimalMark::comma,
                  .missing = layout.missing.given(),
                  .units = layout.units};
    std::vector<std::vector<std::int32_t>> places(mapping_.width() + 1);
    for (Index slot = 0; slot < mapping_.width(); ++slot)
      schema.columns.push_back(learned_column(slot, places[slot]));
    schema.target = learned_column(mapping_.target_slot(), places.back());
    if (places.back().empty()) schema.label_spellings = std::move(spellings);
    if (!places.back().empty()) store_->renumber_targets(places.back());
    if (const auto& weight = mapping_.slots[mapping_.weight_slot()]; weight.position >= 0)
      schema.weight = {weight.name, weight.position};

    check_for_unlabelled_total(rows);
    if (summary_.rows_without_target > 0 && !schema.target->categories.empty() &&
        schema.missing.empty() && !schema.target->as_written)
      note(fmt::format(
          "{} left out for want of a label. If a word such as NA is a class, pass --missing \"\".",
          counted(summary_.rows_without_target, "row is", "rows are")));

    CellEncoding encoding(schema.columns);
    encoding.places = std::move(places);
    count_cells(encoding);
    auto source = encode_cells(std::move(store_), std::move(encoding));
    schema.features = source->shape().features;
    if (schema.features > limits::feature_index)
      refuse_input(mapping_.origin.name, "the categories make {} features; the limit is {}.",
                   schema.features, limits::feature_index);
    std::vector<std::string> labels = schema.target->categories;
    return {std::move(source), std::move(schema), std::move(labels), std::move(summary_)};
  }

 private:
  bool has_numbers(Index slot) const {
    return totals_.count(slot) > 0 ||
           mapping_.fields[mapping_.slots[slot].position].type == FieldType::number;
  }

  /// Why a column with words cannot be read as it is, if it cannot.
  std::optional<std::string> fault_of(Index slot, bool complete) const {
    const Vocabulary& vocabulary = vocabularies_.at(slot);
    try {
      const TablePiece::Word& word = vocabulary.words()[0];
      if (has_numbers(slot)) mapping_.refuse_word(word.first_line, slot, word.text);
      check_categories(mapping_, slot, vocabulary, complete);
      return std::nullopt;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  /// One message names them all, to spare the user a run for each.
  void refuse_faulty_columns() const {
    constexpr std::size_t most_shown = 20;
    std::vector<std::string> faults;
    for (const auto& entry : vocabularies_)
      if (auto fault = fault_of(entry.first, true)) faults.push_back(*std::move(fault));
    if (faults.empty()) return;
    if (faults.size() == 1) throw InputError(faults[0]);
    const std::size_t count = faults.size();
    faults.resize(std::min(count, most_shown));
    throw InputError(fmt::format("{} columns cannot be read as they are{}:\n{}", count,
                                 count > most_shown ? ", among them" : "",
                                 fmt::join(faults, "\n")));
  }

  Column learned_column(Index slot, std::vector<std::int32_t>& places) {
    Column column{mapping_.slots[slot].name, mapping_.slots[slot].position};
    const auto found = vocabularies_.find(slot);
    if (found == vocabularies_.end()) {
      if (slot < mapping_.width()) column.fill = totals_.mean(slot);
      if (totals_.count(slot) == 0)
        note(fmt::format("There are no values in {}.", mapping_.column(slot)));
      return column;
    }
    check_no_summary_row(mapping_, slot, found->second, last_row_.line);
    column.as_written = mapping_.slots[slot].categorical;
    Vocabulary::Sorted sorted = found->second.sorted(column.as_written || mapping_.format_1_rules);
    if (auto doubt = doubtful_category(mapping_, slot, found->second, sorted))
      note(*std::move(doubt));
    if (mapping_.slots[slot].holds_codes && !column.as_written)
      note(
          fmt::format("The values in {}, such as {}, are read as codes, not numbers. If they are "
                      "amounts, pass --numeric {}.",
                      mapping_.column(slot), shown(sorted.words.front()), mapping_.argument(slot)));
    column.categories = std::move(sorted.words);
    places = std::move(sorted.places);
    return column;
  }

  void count_cells(CellEncoding& encoding) {
    const Index rows = store_->shape().rows;
    for (Index slot = 0; slot < mapping_.width(); ++slot) {
      const auto found = vocabularies_.find(slot);
      const bool is_text = found != vocabularies_.end();
      const Index present = is_text ? found->second.cells() : totals_.count(slot);
      summary_.missing_values += rows - present;
      encoding.category_cells += is_text ? present : 0;
      encoding.numbers_missing |= !is_text && present < rows;
    }
  }

  /// The label of a row of totals may be missing, or in a column that is ignored.
  void check_for_unlabelled_total(Index rows) {
    const auto is_total = [&](Index slot) {
      const double sum = totals_.mean(slot) * static_cast<double>(totals_.count(slot));
      const double last = last_row_.cells[slot];
      return std::abs(last) > 1 && std::abs(sum - 2 * last) < 1e-6 * std::abs(last);
    };
    if (rows <= 5 || !is_total(mapping_.target_slot())) return;
    // The target alone may add up by chance. With no ordinary value beside it, it does not.
    bool any_ordinary = false;
    for (Index slot = 0; slot < mapping_.width(); ++slot)
      any_ordinary |= !std::isnan(last_row_.cells[slot]) && !is_total(slot);
    if (!any_ordinary && !mapping_.format_1_rules)
      refuse_input(
          mapping_.origin.at(last_row_.line),
          "the row holds the sums of the others. Remove it, or if it is data, move it up.");
    note(fmt::format(
        "The target on {} {} is the sum of all the others. Remove the row if it holds totals.",
        mapping_.origin.unit, last_row_.line));
  }

  void note(std::string sentence) {
    constexpr std::size_t most_notes = 20;
    if (summary_.notes.size() < most_notes) summary_.notes.push_back(std::move(sentence));
  }

  const ColumnMapping& mapping_;
  std::shared_ptr<RowStore> store_;
  ReadSummary summary_;
  NumberTotals totals_;
  struct {
    Index line = 0;
    std::vector<double> cells;  ///< Up to the target.
  } last_row_;
  std::map<Index, Vocabulary> vocabularies_;
};

}  // namespace

Dataset read_table(TableFile& file, const ReadJob& job) {
  const ColumnMapping mapping = map_for_training(file.layout(), job.options);
  std::vector<std::string> spellings =
      file.spellings_in(mapping.slots[mapping.target_slot()].position);
  TableLearner learner(mapping, job.storage);
  run_in_batches<MeasuredPiece>(
      job.run, [&](Chunk& chunk) { return file.next(chunk); },
      [&](const Chunk& chunk, MeasuredPiece& piece) {
        file.parse(chunk, mapping, piece);
        piece.totals.measure(piece);
      },
      [&](std::span<MeasuredPiece> pieces) { learner.add(pieces); });
  return learner.finish(file.format(), file.layout(), std::move(spellings));
}

}  // namespace descend
