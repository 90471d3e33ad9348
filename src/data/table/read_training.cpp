#include <algorithm>
#include <cmath>
#include <map>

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
        summary_{.notes = mapping.notes} {}

  void add(std::span<MeasuredPiece> pieces) {
    for (MeasuredPiece& piece : pieces) {
      totals_.merge(piece.totals);
      summary_.rows_without_target += piece.rows_without_target;
      for (TablePiece::Word& word : piece.words) word.code = vocabularies_[word.slot].add(word);
      piece.write_codes();
      if (piece.block.rows > 0) last_row_ = {piece.last_line, piece.labels.targets.back()};
    }
    // Checking the first batch as well spares the wait for a long file that will be refused.
    const bool first = store_->shape().rows == 0;
    for (const auto& [slot, vocabulary] : vocabularies_) {
      const TablePiece::Word& word = vocabulary.words()[0];
      if (totals_.count(slot) > 0) mapping_.refuse_word(word.first_line, slot, word.text);
      if (first || std::ssize(vocabulary.words()) > limits::categories)
        check_categories(mapping_, slot, vocabulary, false);
    }
    store_->append(pieces);
  }

  Dataset finish(Format format) {
    const Index rows = store_->shape().rows;
    if (rows == 0 && summary_.rows_without_target > 0)
      refuse_input(mapping_.origin.name,
                   "no row has a value in the target, {}. Pass another --target.",
                   mapping_.column(mapping_.target_slot()));
    if (rows == 0) refuse_input(mapping_.origin.name, "there are no rows of data.");

    Schema schema{.format = format,
                  .has_header = mapping_.has_header,
                  .file_columns = std::ssize(mapping_.fields),
                  .decimal_comma = mapping_.decimal == DecimalMark::comma};
    std::vector<std::vector<std::int32_t>> places(mapping_.width() + 1);
    for (Index slot = 0; slot < mapping_.width(); ++slot)
      schema.columns.push_back(learned_column(slot, places[slot]));
    schema.target = learned_column(mapping_.target_slot(), places.back());
    if (!places.back().empty()) store_->renumber_targets(places.back());
    if (const auto& weight = mapping_.slots[mapping_.weight_slot()]; weight.position >= 0)
      schema.weight = {weight.name, weight.position};

    note_unlabelled_total(rows);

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
  Column learned_column(Index slot, std::vector<std::int32_t>& places) {
    Column column{mapping_.slots[slot].name, mapping_.slots[slot].position};
    const auto found = vocabularies_.find(slot);
    if (found == vocabularies_.end()) {
      if (slot < mapping_.width()) column.fill = totals_.mean(slot);
      if (totals_.count(slot) == 0)
        note(fmt::format("There are no values in {}.", mapping_.column(slot)));
      return column;
    }
    check_categories(mapping_, slot, found->second, true);
    check_no_summary_row(mapping_, slot, found->second, last_row_.line);
    if (auto doubt = doubtful_category(mapping_, slot, found->second)) note(*std::move(doubt));
    Vocabulary::Sorted sorted = found->second.sorted();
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
  void note_unlabelled_total(Index rows) {
    const double sum = totals_.mean(mapping_.target_slot()) * static_cast<double>(rows);
    const double last = last_row_.target;
    if (rows > 5 && std::abs(last) > 1 && std::abs(sum - 2 * last) < 1e-6 * std::abs(last))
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
    double target = 0;
  } last_row_;
  std::map<Index, Vocabulary> vocabularies_;
};

}  // namespace

Dataset read_table(TableFile& file, const ReadJob& job) {
  const ColumnMapping mapping = map_for_training(file.layout(), job.options);
  TableLearner learner(mapping, job.storage);
  run_in_batches<MeasuredPiece>(
      job.run, [&](Chunk& chunk) { return file.next(chunk); },
      [&](const Chunk& chunk, MeasuredPiece& piece) {
        file.parse(chunk, mapping, piece);
        piece.totals.measure(piece);
      },
      [&](std::span<MeasuredPiece> pieces) { learner.add(pieces); });
  return learner.finish(file.format());
}

}  // namespace descend
