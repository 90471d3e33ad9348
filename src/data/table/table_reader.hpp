#pragma once

#include <map>
#include <optional>

#include "data/hashed_names.hpp"
#include "data/readers.hpp"
#include "data/table/number_totals.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// The cells of a training table, and what reading has found in them.
struct TableContents {
  ColumnMapping mapping;  ///< That of the first file.
  Schema schema;          ///< What the first file's layout gives.
  std::shared_ptr<RowStore> cells;
  std::shared_ptr<RowStore> hashed_rows;  ///< Null unless there are texts or crosses.
  std::shared_ptr<HashedNames> names;
  std::vector<std::int64_t> groups;
  ReadSummary summary;
  NumberTotals totals{0};
  std::map<Index, WordColumn> words;  ///< By slot, as is the next.
  std::map<Index, DateEvidence> dates;
  struct LastRow {
    Index line = 0;
    std::vector<double> cells;  ///< Up to any first target.
  } last_row;
  std::vector<Index> last_lines;  ///< Of each file.
  Index rows = 0;                 ///< Of all the ranks. It is set at the end.
  Ranks ranks;
  Calendar calendar = Calendar::automatic;
  DateOrder date_order = DateOrder::automatic;
  bool target_is_number = false;  ///< As in ReadOptions.
  /// For each of the first targets, as in Schema::label_spellings.
  std::vector<std::vector<std::string>> label_spellings;

  bool has_numbers(Index slot) const {
    const auto* numbers = mapping.as<NumberColumn>(slot);
    return numbers != nullptr && (!numbers->is_undecided || totals.count(slot) > 0);
  }
  /// Whether a column's words are times or amounts.
  bool has_values(Index slot, const Vocabulary& vocabulary) const {
    DateEvidence ignored;
    return ColumnMapping(mapping).read_as_values(slot, vocabulary, date_order, ignored).has_value();
  }
  void start_hashing(Index slot) {
    if (!words[slot].is_hashed)
      words[slot].start_hashing(mapping.slots[slot].name, mapping.hash_bits, *names);
    mapping.slots[slot].reader.emplace<CategoryColumn>(mapping.categories(slot)).kind =
        ColumnKind::hashed;
  }

  void note(Message sentence) {
    constexpr std::size_t most_notes = 20;
    if (summary.notes.size() < most_notes) summary.notes.push_back(std::move(sentence));
  }
};

// For tables of which each rank reads a share.

/// Gives every rank the mapping and the schema that `root` has.
void share_columns(TableContents& table, int root);
/// Adds what the other ranks have found, so that all go on to the same encoding.
void merge_findings(TableContents& table);

/// Decides how each column is encoded. Throws InputError.
Dataset learn_encoding(TableContents table);

/// Its part for several targets. Those that are labels become 0 and 1.
void learn_several_targets(TableContents& table);

/// Reads one training table from one or more files. The first settles the columns' types.
class TableReader {
 public:
  /// `options` must outlive it.
  explicit TableReader(const ReadOptions& options, ReadingRules rules = {})
      : options_(options),
        rules_(rules),
        table_{.ranks = options.communicator,
               .calendar = rules.tests_calendar() ? options.calendar : Calendar::seen,
               .date_order = options.date_order,
               .target_is_number = options.target_is_number} {}

  /// Settles the columns by the lowest rank's `first` file, which is null on a rank that has none.
  /// `names` are those of all the ranks' files. The first add() calls it, if nothing else has.
  void begin(TableFile* first, const ReadJob& job, const std::vector<std::string>& names = {});
  /// In place of add() and finish(), for the only `file`: its rows where they lie, if they are all
  /// finite features and every rank can do the same.
  std::optional<Dataset> read_in_place(const TableFile* file, const ReadJob& job);
  /// If it `continues` the last one, it has the same name in messages.
  void add(TableFile& file, const ReadJob& job, bool continues = false);
  /// Replaces each numeric target t so far with `numbers[t]`.
  void renumber_targets(std::span<const std::int32_t> numbers) {
    table_.cells->renumber_targets(numbers);
  }
  Dataset finish();

 private:
  struct Piece : TablePiece {
    NumberTotals totals{0};
  };

  void open_stores(const ReadJob& job);
  void commit(std::span<Piece> pieces, Index line_offset);
  void count_codes(std::span<Piece> pieces, int threads);
  void take_words(Piece& piece, Index line_offset);
  void check_words(bool is_first_batch);
  void share_words(ColumnMapping& mapping);
  std::optional<Message> fault_of(Index slot, bool complete);
  void refuse_faulty_columns();
  void check_for_unlabelled_total();

  const ReadOptions& options_;
  ReadingRules rules_;
  TableContents table_;
  const TableFile* first_file_ = nullptr;  ///< Until it is added.
  bool has_first_rows_ = false;            ///< Another rank cannot judge a column by its own words.
};

}  // namespace descend
