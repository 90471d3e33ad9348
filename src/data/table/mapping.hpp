#pragma once

#include <variant>

#include "data/columns/category_column.hpp"
#include "data/columns/number_column.hpp"
#include "data/columns/time_column.hpp"
#include "data/table/layout.hpp"

namespace descend {

using ColumnReader = std::variant<NumberColumn, CategoryColumn, TimeColumn, TextColumn>;

/// Where each column of a file goes. A parsed row has a slot for each feature column, then one for
/// each target, and one each for the weight and the group.
struct ColumnMapping : TableTraits {
  struct Slot {
    std::string name;
    Index position = -1;  ///< In the file; -1 for a label that is not read.
    ColumnReader reader;
    std::uint64_t seed = 0;  ///< The hash of its name in the model.
    bool crossed = false;

    void serialize(auto& archive) { archive(name, position, reader, seed, crossed); }
  };

  bool allows_missing = true;
  bool keeps_empty_rows = false;
  bool is_labels = false;  ///< A file of targets alone. A row that has none keeps its place.
  Index targets = 1;       ///< One slot stays, where none is read.
  Precision precision = Precision::f64;
  TargetRange target_range = TargetRange::any;
  std::vector<Index> fields;        ///< For each of the file's columns its slot, or -1.
  std::vector<std::string> header;  ///< Of the first training file.
  std::vector<Slot> slots;
  Messages notes;
  std::vector<std::pair<Index, Index>> crosses;  ///< By their slots.
  int hash_bits = 0;
  const HashedNames* hashed_names = nullptr;  ///< In training. It changes only between batches.
  std::vector<Index> kept;                    ///< The positions of the columns to copy.
  std::vector<std::string> kept_names;

  /// One with no slots yet, for the first `columns` columns.
  static ColumnMapping of(const TableLayout& layout, Index columns, ReadingRules rules);

  Index width() const { return std::ssize(slots) - targets - 2; }
  Index target_slot() const { return width(); }  ///< The first.
  Index weight_slot() const { return std::ssize(slots) - 2; }
  Index group_slot() const { return std::ssize(slots) - 1; }
  bool is_target(Index slot) const { return slot >= width() && slot < weight_slot(); }
  /// Whether the file's columns are the features, in order, and plain numbers.
  bool is_plain_matrix() const;
  bool reads(Index slot) const { return slots[slot].position >= 0; }

  /// Null if the slot is of another kind.
  template <class Reader>
  const Reader* as(Index slot) const {
    return std::get_if<Reader>(&slots[slot].reader);
  }
  template <class Reader>
  Reader* as(Index slot) {
    return std::get_if<Reader>(&slots[slot].reader);
  }
  template <class Reader>
  bool has_feature() const {
    return std::any_of(slots.begin(), slots.begin() + width(), [](const Slot& slot) {
      return std::holds_alternative<Reader>(slot.reader);
    });
  }
  /// The rules for a slot's words, also where they came among numbers.
  CategoryColumn categories(Index slot) const {
    return as<CategoryColumn>(slot) != nullptr ? *as<CategoryColumn>(slot) : CategoryColumn();
  }
  /// Whether rows have hashed features that stand in no cell.
  bool has_hashed_rows() const { return !crosses.empty() || has_feature<TextColumn>(); }

  /// Call it once all the slots are there.
  ColumnContext column(Index slot) const {
    using enum ColumnContext::Role;
    return {*this, slots[slot].name, slots[slot].position,
            slot < width()    ? feature
            : is_target(slot) ? target
                              : other};
  }
  [[noreturn]] void refuse_word(Index line, Index slot, std::string_view word) const;

  /// Gives the next slot to the column at `position`.
  void add_slot(std::string name, Index position, ColumnReader reader = {});
  /// What a column's first rows say that it holds.
  ColumnReader reader_for(const ColumnSample& sample, const ColumnContext& column,
                          DateOrder order) const;
  /// For a column whose words turn out to be times or amounts: the slot becomes that kind, and this
  /// gives each word's cell. Throws InputError if most are, and some are not.
  std::optional<std::vector<double>> read_as_values(Index slot, const Vocabulary& words,
                                                    DateOrder order, DateEvidence& dates);
  /// As `option` says, else as the columns show, else as `known`. Money may go by `trained`.
  void settle_decimal_marks(const TableLayout& layout, const std::string& option, DecimalMark known,
                            DecimalMark trained = DecimalMark::unsettled);
};

/// Picks the columns that the options ask for, and tells their kinds.
ColumnMapping map_for_training(const TableLayout& layout, const ReadOptions& options,
                               ReadingRules rules = {});

/// The same for a file of labels.
ColumnMapping map_labels_for_training(const TableLayout& layout, const ReadOptions& options,
                                      ReadingRules rules);

/// For a later training file: finds in it the columns of the first.
ColumnMapping map_like(const ColumnMapping& first, const TableLayout& layout,
                       const ReadOptions& options);

/// Finds the columns that a model was trained on.
ColumnMapping map_for_prediction(const TableLayout& layout, const Schema& schema, Targets targets,
                                 const ReadOptions& options);
/// The same for a file of labels.
ColumnMapping map_labels_for_model(const TableLayout& layout, const Schema& schema,
                                   const ReadOptions& options);

/// Those that `target` lists, or else all but a row index. Throws InputError.
std::vector<Index> label_columns(const TableLayout& layout, const std::string& target);

}  // namespace descend
