// From a training table's cells to its schema and its features.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/wording.hpp"
#include "data/blocks.hpp"
#include "data/limits.hpp"
#include "data/table/category_checks.hpp"
#include "data/table/table_reader.hpp"
#include "data/table/time_range.hpp"

namespace descend {
namespace {

class EncodingLearner {
 public:
  explicit EncodingLearner(TableContents& table)
      : table_(table),
        mapping_(table.mapping),
        columns_(mapping_.width()),
        codes_(mapping_.width()) {}

  Dataset learn() {
    for (Index slot = 0; slot < mapping_.width(); ++slot) columns_[slot] = learn_column(slot);
    learn_times();
    Schema& schema = table_.schema;
    for (Index slot = 0; slot < mapping_.width(); ++slot) add_to_schema(slot);
    for (const auto& [first, second] : mapping_.crosses)
      schema.crosses.emplace_back(mapping_.slots[first].name, mapping_.slots[second].name);
    if (table_.hashed_rows ||
        std::ranges::count(schema.columns, ColumnKind::hashed, &Column::kind) > 0) {
      encoding_.hash_bits = schema.hash_bits = mapping_.hash_bits;
      table_.summary.hashed_names = table_.names;
    }
    tell_of_identifiers();
    learn_labels();

    auto source =
        encode_cells(std::move(table_.cells), std::move(table_.hashed_rows), std::move(encoding_));
    schema.features = source->shape().features;
    if (schema.features > limits::feature_index)
      refuse_input(mapping_.origin.name, "the categories make {} features; the limit is {}.",
                   schema.features, limits::feature_index);
    std::vector<std::string> labels = schema.target->categories;
    const Dataset data(std::move(source), std::move(schema), std::move(labels),
                       std::move(table_.summary));
    return mapping_.reads(mapping_.group_slot()) ? data.with_groups(std::move(table_.groups))
                                                 : data;
  }

 private:
  /// What a column's codes stand for, as in CellRule.
  struct Codes {
    std::vector<std::int32_t> places;
    std::vector<double> cells;
  };

  Column plain_column(Index slot) const {
    const ColumnMapping::Slot& of = mapping_.slots[slot];
    return {.name = of.name,
            .position = of.position,
            .kind = of.kind,
            .unit = of.unit,
            .punctuation = of.punctuation};
  }

  /// None for one that is left out.
  std::optional<Column> learn_column(Index slot) {
    Column column = plain_column(slot);
    const auto found = table_.words.find(slot);
    if (found == table_.words.end()) {
      if (column.kind != ColumnKind::plain) return column;
      column.fill = table_.totals.mean(slot);
      count_numbers(table_.totals.count(slot));
      if (table_.totals.count(slot) == 0)
        table_.note(fmt::format("There are no values in {}.", mapping_.column(slot)));
      return column;
    }
    WordColumn& words = found->second;
    if (auto late =
            words.is_hashed ? std::nullopt : LateValues::in(mapping_, slot, words.vocabulary))
      return column_of_values(slot, words.vocabulary, *std::move(late));
    if (words.is_identifier(mapping_.slots[slot])) {
      identifiers_.push_back(slot);
      column.kind = ColumnKind::crossed;
      return mapping_.slots[slot].crossed ? std::optional(column) : std::nullopt;
    }
    table_.summary.missing_values += table_.rows - words.cells();
    encoding_.category_cells += words.cells() - words.other_ranks_cells;
    if (words.is_hashed) {
      column.kind = ColumnKind::hashed;
      codes_[slot].places = std::move(words.hashed_features);
    } else {
      codes_[slot].places = learn_categories(slot, column);
    }
    return column;
  }

  void count_numbers(Index present) {
    table_.summary.missing_values += table_.rows - present;
    encoding_.numbers_missing |= present < table_.rows;
  }

  Column column_of_values(Index slot, const Vocabulary& vocabulary, LateValues late) {
    Column column = plain_column(slot);
    table_.dates[slot] = std::move(late.dates);
    codes_[slot].cells = table_.words.at(slot).by_own_codes(late.cells);
    if (column.kind != ColumnKind::plain) return column;
    Moments amounts;
    for (std::size_t code = 0; code < vocabulary.words().size(); ++code)
      if (const double amount = late.cells[code]; !std::isnan(amount))
        amounts.add(amount, static_cast<double>(vocabulary.words()[code].count));
    column.fill = amounts.mean;
    count_numbers(static_cast<Index>(amounts.weight));
    return column;
  }

  /// Returns the place of each code that the cells hold.
  std::vector<std::int32_t> learn_categories(Index slot, Column& column) {
    const Vocabulary& vocabulary = table_.words.at(slot).vocabulary;
    column.as_written = mapping_.slots[slot].categorical;
    Vocabulary::Sorted sorted = vocabulary.sorted(column.as_written || mapping_.format_1_rules);
    if (auto doubt = doubtful_category(mapping_, slot, vocabulary, sorted))
      table_.note(*std::move(doubt));
    if (mapping_.slots[slot].holds_codes && !column.as_written)
      table_.note(
          say("The values in {}, such as {}, are read as codes, not numbers. If they are "
              "amounts, pass --numeric={}.",
              mapping_.column(slot), shown(sorted.words.front()), mapping_.argument(slot)));
    column.categories = std::move(sorted.words);
    return table_.words.at(slot).by_own_codes(std::move(sorted.places));
  }

  /// A column whose dates leave their order open follows the others that are written like it.
  void settle_date_order(Index slot) {
    const DateEvidence& dates = table_.dates[slot];
    DateOrder usual = DateOrder::automatic;
    for (const auto& [other, like] : table_.dates)
      if (like.is_dotted() == dates.is_dotted()) usual = like.shown().value_or(usual);
    const DateOrder given = mapping_.slots[slot].date_order;
    columns_[slot]->dotted_dates = dates.is_dotted();
    if (dates.any() || given == DateOrder::ymd)
      columns_[slot]->date_order =
          given != DateOrder::automatic
              ? given
              : dates.settle(usual, mapping_.origin, mapping_.column(slot));
  }

  void learn_times() {
    std::map<Index, TimeRange> ranges;
    for (Index slot = 0; slot < mapping_.width(); ++slot) {
      const ColumnKind kind = mapping_.slots[slot].kind;
      if (!is_date_or_time(kind)) continue;
      settle_date_order(slot);
      ranges[slot] = {};
    }
    if (ranges.empty()) return;
    for_each_block(*table_.cells, 1, [&](Index, const RowBlock& block, int) {
      for (auto& [slot, range] : ranges)
        for (Index row = 0; row < block.rows; ++row)
          range.add(
              CellRule::cell_for(codes_[slot].cells, block.values[row * block.features + slot]),
              *columns_[slot]);
    });
    for (const auto& [slot, own] : ranges) {
      const TimeRange range = table_.ranks.total(own, &TimeRange::merge);
      Column& column = *columns_[slot];
      column.fill = range.all.mean;
      column.parts = range.parts(column.kind, table_.calendar);
      column.averages_parts = table_.calendar != Calendar::seen;
      count_numbers(static_cast<Index>(range.all.weight));
      encoding_.parts_missing |= static_cast<Index>(range.all.weight) < table_.rows;
    }
  }

  void add_to_schema(Index slot) {
    if (!columns_[slot]) {
      table_.schema.left_out.push_back({mapping_.slots[slot].name, mapping_.slots[slot].position});
      encoding_.rules.emplace_back();
      return;
    }
    Column& column = table_.schema.columns.emplace_back(*std::move(columns_[slot]));
    CellRule& rule = encoding_.rules.emplace_back(column);
    rule.places = std::move(codes_[slot].places);
    rule.cells = std::move(codes_[slot].cells);
    rule.date_order = column.date_order;
  }

  void tell_of_identifiers() {
    if (identifiers_.empty()) return;
    constexpr std::size_t most_named = 10;
    std::vector<std::string> names;
    for (const Index slot :
         std::span(identifiers_).first(std::min(identifiers_.size(), most_named)))
      names.push_back(mapping_.column(slot));
    if (identifiers_.size() > most_named)
      names.push_back(fmt::format("{} more", identifiers_.size() - most_named));
    const Message sentence =
        say("Left out, as identifiers or free text: {0}. To learn from a column's words, pass "
            "--text={1}. For a feature a value, pass --categorical={1}.",
            fmt::join(names, ", "), mapping_.argument(identifiers_.front()));
    if (table_.schema.columns.empty())
      refuse_input(mapping_.origin.name, "there is no column to learn from. {}", sentence);
    table_.summary.notes.insert(table_.summary.notes.begin(), sentence);
  }

  void learn_labels() {
    Schema& schema = table_.schema;
    Column& target = schema.target.emplace(plain_column(mapping_.target_slot()));
    if (const auto& weight = mapping_.slots[mapping_.weight_slot()]; weight.position >= 0)
      schema.weight = {weight.name, weight.position};
    if (!table_.words.contains(mapping_.target_slot())) return;
    table_.cells->renumber_targets(learn_categories(mapping_.target_slot(), target));
    schema.label_spellings = {};
    if (const Index unlabelled = table_.summary.rows_without_target;
        unlabelled > 0 && schema.missing.empty() && !target.as_written)
      table_.note(say(
          "{} left out for want of a label. If a word such as NA is a class, pass --missing \"\".",
          counted(unlabelled, "row is", "rows are")));
  }

  TableContents& table_;
  ColumnMapping& mapping_;
  std::vector<std::optional<Column>> columns_;  ///< By slot, as is the next.
  std::vector<Codes> codes_;
  std::vector<Index> identifiers_;
  CellEncoding encoding_;
};

}  // namespace

Dataset learn_encoding(TableContents table) { return EncodingLearner(table).learn(); }

}  // namespace descend
