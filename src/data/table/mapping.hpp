#pragma once

#include <string>
#include <vector>

#include "data/table/layout.hpp"
#include "data/text/numbers.hpp"
#include "descend/dataset.hpp"

namespace descend {

class Vocabulary;

enum class FieldType : std::uint8_t {
  skipped,
  number,
  text,  ///< Categories.
  time,
  document,   ///< Its words are hashed.
  undecided,  ///< Empty in the first rows: numbers or words, whichever come.
};

/// Where each column of a file goes. A parsed row has a slot for each feature column, then one each
/// for the target, the weight and the group.
struct ColumnMapping {
  struct Field {
    FieldType type = FieldType::skipped;
    std::int32_t slot = 0;
  };
  struct Slot {
    std::string name;
    Index position = -1;          ///< In the file; -1 for a label that is not read.
    bool categorical = false;     ///< The user said so, and its values are taken as written.
    bool holds_codes = false;     ///< Its words are digits, such as 01569.
    bool may_hold_codes = false;  ///< It is read as numbers, but its first rows leave that open.
    bool takes_booleans = false;  ///< Its numbers may have been a data frame's False and True.
    std::vector<std::string> levels;  ///< Categories that it has, whether or not they occur.
    std::string unit;                 ///< Its numbers are amounts with this.
    bool has_hundreds = false;        ///< In training, their mean was 100 or more.
    ColumnKind kind = ColumnKind::plain;
    DateOrder date_order = DateOrder::automatic;  ///< If it is known before the rows are read.
    bool crossed = false;
    bool punctuation = false;  ///< As in Column.
    std::uint64_t seed = 0;    ///< The hash of its name in the model.
    /// The words that have codes so far, if any. It changes only between batches.
    const Vocabulary* vocabulary = nullptr;

    /// That, if a known word needs nothing but its code.
    const Vocabulary* known_words() const { return crossed ? nullptr : vocabulary; }
  };

  Origin origin;
  char separator = ',';
  DecimalMark decimal = DecimalMark::point;
  bool has_header = false;
  bool training = false;
  bool allows_missing = true;
  bool keeps_empty_rows = false;
  bool format_1_rules = false;  ///< See ReadOptions.
  MissingValues missing;
  Precision precision = Precision::f64;
  TargetRange target_range = TargetRange::any;
  std::vector<Field> fields;
  std::vector<std::string> header;  ///< Of the first training file.
  std::vector<Slot> slots;
  Messages notes;
  std::vector<std::pair<Index, Index>> crosses;  ///< By their slots.
  int hash_bits = 0;
  const HashedNames* hashed_names = nullptr;  ///< In training. It too changes only between batches.
  std::vector<Index> kept;                    ///< The positions of the columns to copy.
  std::vector<std::string> kept_names;
  Index line_offset = 0;  ///< What a reader of several files adds to this one's lines.

  /// Whether rows have hashed features that stand in no cell.
  bool has_hashed_rows() const {
    return !crosses.empty() || std::ranges::count(slots, ColumnKind::text, &Slot::kind) > 0;
  }

  Index width() const { return std::ssize(slots) - 3; }
  Index target_slot() const { return width(); }
  Index weight_slot() const { return width() + 1; }
  Index group_slot() const { return width() + 2; }
  bool reads(Index slot) const { return slots[slot].position >= 0; }
  /// For a slot that is read.
  FieldType& type_of(Index slot) { return fields[slots[slot].position].type; }
  FieldType type_of(Index slot) const { return fields[slots[slot].position].type; }
  /// For a column of words. A declared category is not missing, unless --missing lists it.
  bool is_missing_word(Index slot, std::string_view word) const {
    if (missing.is_given(word)) return true;
    const Slot& of = slots[slot];
    return missing.among_words(word) && (!of.categorical || format_1_rules) &&
           std::ranges::find(of.levels, word) == of.levels.end();
  }
  /// For a column of numbers: an amount with its unit, if it has one.
  std::optional<double> amount_in(Index slot, std::string_view word) const;
  /// Refuses a plain number that could be misread: 15 beside 15%, or a late code such as 01569.
  void check_written_number(Index line, Index slot, std::string_view cell, double value) const;

  /// Gives the next slot to the column at `position`.
  void add_slot(std::string name, Index position, FieldType type, bool categorical = false);

  /// For messages: `column "age"`, or `column 3` where there is no header.
  std::string column(Index slot) const;
  std::string place(Index line, Index slot) const { return origin.at(line) + ", " + column(slot); }
  /// The column as an option's argument: for a command line, and as advice its plain name.
  Message argument(Index slot) const;
  [[noreturn]] void refuse_word(Index line, Index slot, std::string_view word) const;
};

/// A mapping with no slots yet, for the first `columns` columns.
ColumnMapping empty_mapping(const TableLayout& layout, Index columns);

FieldType sampled_type(const ColumnSample& sample, bool is_target);

/// Sets the decimal mark: as `option` says, else as the number columns show, else as `known`.
void settle_decimal_mark(ColumnMapping& mapping, const TableLayout& layout,
                         const std::string& option, DecimalMark known);

/// Picks the columns that the options ask for, and tells numbers from categories.
ColumnMapping map_for_training(const TableLayout& layout, const ReadOptions& options);

/// For a later training file: finds in it the columns of the first.
ColumnMapping map_like(const ColumnMapping& first, const TableLayout& layout,
                       const ReadOptions& options);

/// Finds the columns that a model was trained on.
ColumnMapping map_for_prediction(const TableLayout& layout, const Schema& schema, Targets targets,
                                 const ReadOptions& options);

}  // namespace descend
