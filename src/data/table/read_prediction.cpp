#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "data/labels/yes_or_no.hpp"
#include "data/readers.hpp"
#include "data/store/encoded_source.hpp"

namespace descend {
namespace {

std::string loose_key(std::string_view word) {
  while (looks_like_code(word)) word.remove_prefix(1);
  return caseless(word);
}

/// Finds a word among a model's categories. It is safe from several threads.
class CategoryFinder {
 public:
  explicit CategoryFinder(const Column& column) : column_(column) {}

  /// By its spelling, else as the only one that differs in letter case, Unicode form or the leading
  /// zeros that a spreadsheet drops.
  std::optional<Index> find(const std::string& word) const {
    const std::vector<std::string>& categories = column_.categories;
    if (const auto found = std::ranges::lower_bound(categories, word);
        found != categories.end() && *found == word)
      return found - categories.begin();
    if (column_.as_written) return std::nullopt;
    std::call_once(keyed_, [&] {
      for (Index at = 0; at < std::ssize(categories); ++at)
        by_key_.emplace(loose_key(categories[at]), at);
    });
    const auto [first, end] = by_key_.equal_range(loose_key(word));
    if (first == end || std::next(first) != end) return std::nullopt;
    return first->second;
  }

 private:
  const Column& column_;
  mutable std::once_flag keyed_;
  mutable std::unordered_multimap<std::string, Index> by_key_;
};

struct CodedPiece : TablePiece {
  Index missing_values = 0;
  Index unseen_categories = 0;
  Index category_cells = 0;
};

/// Gives the words that are not spelled as in the model their places among its categories.
void code_features(const Schema& schema, const std::deque<CategoryFinder>& finders,
                   std::span<const CellRule> rules, CodedPiece& piece) {
  piece.missing_values = piece.unseen_categories = piece.category_cells = 0;
  for (const TablePiece::NewWord& word : piece.new_words) {
    if (word.slot >= piece.block.features) continue;
    const std::optional<Index> seen = finders[word.slot].find(as_category(piece.text_of(word)));
    if (seen) piece.cell(word.row, word.slot) = static_cast<double>(*seen);
    piece.unseen_categories += !seen;
  }
  for (Index slot = 0; slot < piece.block.features; ++slot) {
    const Column* column = schema.columns.empty() ? nullptr : &schema.columns[slot];
    if (column == nullptr || column->kind == ColumnKind::crossed) continue;
    Index missing = 0;
    for (Index row = 0; row < piece.block.rows; ++row)
      missing += column->placeholders.empty() ? std::isnan(piece.cell(row, slot))
                                              : rules[slot].is_missing(piece.cell(row, slot));
    piece.missing_values += missing;
    if (!column->categories.empty() || column->kind == ColumnKind::hashed)
      piece.category_cells += piece.block.rows - missing;
  }
  piece.missing_values -= piece.unseen_categories;
}

/// Turns the words of several targets into 0 and 1.
void code_answers(const Schema& schema, const ColumnMapping& mapping, CodedPiece& piece) {
  for (const TablePiece::NewWord& word : piece.new_words) {
    if (!mapping.is_target(word.slot)) continue;
    const std::vector<std::string>& spellings =
        schema.targets[word.slot - mapping.target_slot()].categories;
    const std::optional<bool> answer = answer_among(piece.text_of(word), spellings);
    if (!answer && spellings.empty())
      mapping.refuse_word(word.line, word.slot, piece.text_of(word));
    if (!answer)
      refuse_input(mapping.column(word.slot).place(word.line),
                   "{} is not among the target's labels, {}. Correct it, or leave the cell empty.",
                   shown(piece.text_of(word)), shown_list(spellings));
    piece.cell(word.row, word.slot) = *answer ? 1 : 0;
  }
}

/// Lets the parsers code the words that are spelled as in the model.
std::deque<Vocabulary> share_categories(const Schema& schema, ColumnMapping& mapping) {
  std::deque<Vocabulary> vocabularies;
  for (Index slot = 0; slot < std::ssize(schema.columns); ++slot) {
    const std::vector<std::string>& categories = schema.columns[slot].categories;
    if (categories.empty() || mapping.as<CategoryColumn>(slot) == nullptr) continue;
    Vocabulary& known = vocabularies.emplace_back();
    for (std::int32_t place = 0; place < std::ssize(categories); ++place)
      if (!mapping.missing.is_given(categories[place])) known.insert(categories[place], place);
    std::get<CategoryColumn>(mapping.slots[slot].reader).vocabulary = &known;
  }
  return vocabularies;
}

/// Counts go on adding up over batches that hand over no rows.
class PieceMaker {
 public:
  PieceMaker(const ColumnMapping& mapping, const Schema& schema, int threads)
      : mapping_(mapping),
        schema_(schema),
        threads_(threads),
        summary_{.notes = mapping.notes, .kept_names = mapping.kept_names} {
    if (schema.target) classes_.emplace(*schema.target);
    for (const Column& column : schema.columns) rules_.emplace_back(column, mapping.rules);
  }

  std::span<const CellRule> rules() const { return rules_; }

  std::optional<Dataset> make(std::span<CodedPiece> pieces) {
    CellEncoding encoding{.rules = rules_, .hash_bits = schema_.hash_bits, .parts_missing = true};
    Vocabulary labels;
    Index labelled = 0;
    for (CodedPiece& piece : pieces) {
      for (const TablePiece::NewWord& word : piece.new_words)
        if (word.slot == mapping_.target_slot() && mapping_.targets == 1)
          labels.count(
              code_label(piece.text_of(word), word.line, labels, piece.cell(word.row, word.slot)));
      labelled +=
          std::ranges::count_if(piece.labels.targets, [](double y) { return !std::isnan(y); });
      std::ranges::move(piece.kept_cells, std::back_inserter(summary_.kept_cells));
      if (piece.first_empty_line > 0 && !std::exchange(noted_empty_row_, true))
        summary_.notes.push_back(fmt::format(
            "Line {} has no values. It and any other such row get a prediction all the same.",
            piece.first_empty_line));
      summary_.missing_values += piece.missing_values;
      summary_.unseen_categories += piece.unseen_categories;
      summary_.rows_without_target += piece.rows_without_target;
      encoding.category_cells += piece.category_cells;
    }
    const auto store = std::make_shared<RowStore>(StoreSettings{.threads = threads_});
    store->append(pieces);
    if (store->shape().rows == 0) return std::nullopt;

    std::shared_ptr<RowStore> hashed;
    if (mapping_.has_hashed_rows()) {
      hashed = std::make_shared<RowStore>(StoreSettings{.threads = threads_});
      hashed->append(pieces, &CodedPiece::hashed);
    }
    labels.settle_counts();
    Vocabulary::Sorted sorted = labels.sorted(true);
    if (labels.cells() > 0) {
      if (const Vocabulary::Word& word = labels.words()[0]; labels.cells() < labelled)
        mapping_.refuse_word(word.first_line, mapping_.target_slot(), word.text);
      store->renumber_targets(sorted.places);
    }
    encoding.numbers_missing = summary_.missing_values > 0;
    return Dataset(encode_cells(store, hashed, std::move(encoding)), schema_,
                   std::move(sorted.words), std::exchange(summary_, {}));
  }

 private:
  /// Another spelling of one of the model's classes gets that class's code.
  std::int32_t code_label(std::string_view label, Index line, Vocabulary& labels,
                          double& cell) const {
    std::int32_t code = labels.find(label);
    if (code < 0) {
      const std::string word = as_category(label);
      const auto known = classes_ ? classes_->find(word) : std::nullopt;
      code = labels.add(known ? schema_.target->categories[*known] : word, line);
    }
    cell = code;
    return code;
  }

  const ColumnMapping& mapping_;
  const Schema& schema_;
  int threads_;
  ReadSummary summary_;
  std::vector<CellRule> rules_;
  std::optional<CategoryFinder> classes_;
  bool noted_empty_row_ = false;
};

}  // namespace

void read_table_in_pieces(TableFile& file, const Schema& schema, Targets targets,
                          const ReadJob& job, const ConsumePiece& consume) {
  ColumnMapping mapping = job.is_labels
                              ? map_labels_for_model(file.layout(), schema, job.options)
                              : map_for_prediction(file.layout(), schema, targets, job.options);
  const auto takes_all = [](const Column& column) { return column.placeholders.empty(); };
  if (mapping.is_plain_matrix() && std::ranges::all_of(schema.columns, takes_all))
    if (std::shared_ptr<RowSource> rows = finite_rows_in_place(file, job))
      return consume({std::move(rows), schema});
  const std::deque<Vocabulary> categories = share_categories(schema, mapping);
  PieceMaker maker(mapping, schema, job.run.threads);
  const std::deque<CategoryFinder> finders(schema.columns.begin(), schema.columns.end());
  bool any_rows = false;
  run_in_batches<CodedPiece>(
      job.run, [&](Chunk& chunk) { return file.next(chunk); },
      [&](const Chunk& chunk, CodedPiece& piece) {
        file.parse(chunk, mapping, piece);
        code_features(schema, finders, maker.rules(), piece);
        if (mapping.targets > 1) code_answers(schema, mapping, piece);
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
