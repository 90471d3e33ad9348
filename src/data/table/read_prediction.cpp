#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "data/readers.hpp"
#include "data/store/encoded_source.hpp"
#include "data/table/category_finder.hpp"
#include "data/table/vocabulary.hpp"

namespace descend {
namespace {

struct CodedPiece : TablePiece {
  Index missing_values = 0;
  Index unseen_categories = 0;
  Index category_cells = 0;
};

/// Gives the feature columns' words their places among the model's categories.
void code_features(const std::deque<CategoryFinder>& finders, CodedPiece& piece) {
  const std::vector<double>& values = piece.block.values;
  piece.missing_values =
      std::count_if(values.begin(), values.end(), [](double value) { return std::isnan(value); });
  piece.unseen_categories = piece.category_cells = 0;
  for (TablePiece::Word& word : piece.words) {
    if (word.slot >= piece.block.features) continue;
    const std::optional<Index> seen = finders[word.slot].find(word.text);
    word.code = seen ? static_cast<double>(*seen) : NAN;
    if (seen) {
      piece.category_cells += word.count;
    } else {
      piece.unseen_categories += word.count;
    }
    piece.missing_values -= word.count;
  }
}

/// Counts go on adding up over batches that hand over no rows.
class PieceMaker {
 public:
  PieceMaker(const ColumnMapping& mapping, const Schema& schema, int threads)
      : mapping_(mapping), schema_(schema), threads_(threads), summary_{.notes = mapping.notes} {
    if (schema.target) classes_.emplace(*schema.target);
  }

  std::optional<Dataset> make(std::span<CodedPiece> pieces) {
    CellEncoding encoding(schema_.columns);
    Vocabulary labels;
    for (CodedPiece& piece : pieces) {
      for (TablePiece::Word& word : piece.words) {
        if (word.slot != mapping_.target_slot()) continue;
        if (const auto known = classes_ ? classes_->find(word.text) : std::nullopt)
          word.text = schema_.target->categories[*known];
        word.code = labels.add(word);
      }
      if (piece.first_empty_line > 0 && !std::exchange(noted_empty_row_, true))
        summary_.notes.push_back(fmt::format(
            "Line {} has no values. It and any other such row get a prediction all the same.",
            piece.first_empty_line));
      piece.write_codes();
      summary_.missing_values += piece.missing_values;
      summary_.unseen_categories += piece.unseen_categories;
      summary_.rows_without_target += piece.rows_without_target;
      encoding.category_cells += piece.category_cells;
    }
    const auto store = std::make_shared<RowStore>(StoreSettings{.threads = threads_});
    store->append(pieces);
    if (store->shape().rows == 0) return std::nullopt;

    Vocabulary::Sorted sorted = labels.sorted(true);
    if (labels.cells() > 0) {
      if (const TablePiece::Word& word = labels.words()[0]; labels.cells() < store->shape().rows)
        mapping_.refuse_word(word.first_line, word.slot, word.text);
      store->renumber_targets(sorted.places);
    }
    encoding.numbers_missing = summary_.missing_values > 0;
    return Dataset(encode_cells(store, std::move(encoding)), schema_, std::move(sorted.words),
                   std::exchange(summary_, {}));
  }

 private:
  const ColumnMapping& mapping_;
  const Schema& schema_;
  int threads_;
  ReadSummary summary_;
  std::optional<CategoryFinder> classes_;
  bool noted_empty_row_ = false;
};

}  // namespace

void read_table_in_pieces(TableFile& file, const Schema& schema, Targets targets,
                          const ReadJob& job, const ConsumePiece& consume) {
  const ColumnMapping mapping = map_for_prediction(file.layout(), schema, targets, job.options);
  PieceMaker maker(mapping, schema, job.run.threads);
  const std::deque<CategoryFinder> finders(schema.columns.begin(), schema.columns.end());
  bool any_rows = false;
  run_in_batches<CodedPiece>(
      job.run, [&](Chunk& chunk) { return file.next(chunk); },
      [&](const Chunk& chunk, CodedPiece& piece) {
        file.parse(chunk, mapping, piece);
        code_features(finders, piece);
      },
      [&](std::span<CodedPiece> pieces) {
        if (const std::optional<Dataset> dataset = maker.make(pieces)) {
          any_rows = true;
          consume(*dataset);
        }
      });
  if (!any_rows && targets == Targets::required)
    refuse_input(mapping.origin.name, "there are no rows with a target.");
}

}  // namespace descend
