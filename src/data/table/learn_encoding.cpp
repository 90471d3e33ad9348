// From a training table's cells to its schema and its features.

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/wording.hpp"
#include "data/blocks.hpp"
#include "data/limits.hpp"
#include "data/store/encoded_source.hpp"
#include "data/table/table_reader.hpp"
#include "ranks/wire.hpp"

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
    learn_placeholders();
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
    std::vector<std::string> labels = schema.target.value_or(Column()).categories;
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
    Column column{mapping_.slots[slot].name, mapping_.slots[slot].position};
    if (const auto* numbers = mapping_.as<NumberColumn>(slot)) column.unit = numbers->unit;
    if (const auto* categories = mapping_.as<CategoryColumn>(slot)) column.kind = categories->kind;
    if (const auto* text = mapping_.as<TextColumn>(slot)) {
      column.kind = ColumnKind::text;
      column.punctuation = text->punctuation;
    }
    if (const auto* times = mapping_.as<TimeColumn>(slot)) {
      column.kind = times->kind;
      column.in_minutes = times->in_minutes;
      if (times->zone) column.zone = times->zone->name();
    }
    return column;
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
        table_.note(fmt::format("There are no values in {}.", mapping_.column(slot).title()));
      return column;
    }
    WordColumn& words = found->second;
    if (const auto cells = words.is_hashed
                               ? std::nullopt
                               : mapping_.read_as_values(slot, words.vocabulary, table_.date_order,
                                                         table_.dates[slot]))
      return column_of_values(slot, words, *cells);
    if (!mapping_.categories(slot).as_written && words.holds_identifiers()) {
      identifiers_.push_back(slot);
      column.kind = ColumnKind::crossed;
      return mapping_.slots[slot].crossed ? std::optional(column) : std::nullopt;
    }
    table_.summary.missing_values += table_.rows - words.cells();
    encoding_.category_cells += words.cells() - words.other_ranks_cells;
    codes_[slot].places =
        words.is_hashed ? std::move(words.hashed_features) : learn_categories(slot, column);
    return column;
  }

  void count_numbers(Index present) {
    table_.summary.missing_values += table_.rows - present;
    encoding_.numbers_missing |= present < table_.rows;
  }

  Column column_of_values(Index slot, const WordColumn& words, const std::vector<double>& cells) {
    Column column = plain_column(slot);
    codes_[slot].cells = words.by_own_codes(cells);
    if (column.kind != ColumnKind::plain) return column;
    Moments amounts;
    for (std::size_t code = 0; code < cells.size(); ++code)
      if (!std::isnan(cells[code]))
        amounts.add(cells[code], static_cast<double>(words.vocabulary.words()[code].count));
    column.fill = amounts.mean;
    count_numbers(static_cast<Index>(amounts.weight));
    return column;
  }

  /// Returns the place of each code that the cells hold.
  std::vector<std::int32_t> learn_categories(Index slot, Column& column) {
    const Vocabulary& vocabulary = table_.words.at(slot).vocabulary;
    const ColumnContext context = mapping_.column(slot);
    column.as_written = mapping_.categories(slot).as_written;
    Vocabulary::Sorted sorted =
        vocabulary.sorted(column.as_written || !mapping_.rules.knows_codes());
    if (auto doubt = doubtful_category(vocabulary, sorted, context)) table_.note(*std::move(doubt));
    if (mapping_.categories(slot).holds_codes && !column.as_written)
      table_.note(
          say("The values in {}, such as {}, are read as codes, not numbers. If they are "
              "amounts, pass --numeric={}.",
              context.title(), shown(sorted.words.front()), context.argument()));
    column.categories = std::move(sorted.words);
    return table_.words.at(slot).by_own_codes(std::move(sorted.places));
  }

  /// A column whose dates leave their order open follows the others that are written like it.
  void settle_date_order(Index slot) {
    const DateEvidence& dates = table_.dates[slot];
    DateOrder usual = DateOrder::automatic;
    for (const auto& [other, like] : table_.dates)
      if (like.is_dotted() == dates.is_dotted()) usual = like.shown().value_or(usual);
    const DateOrder given = table_.date_order;
    columns_[slot]->dotted_dates = dates.is_dotted();
    if (dates.any() || given == DateOrder::ymd)
      columns_[slot]->date_order =
          given != DateOrder::automatic
              ? given
              : dates.settle(usual, mapping_.origin, mapping_.column(slot).title());
  }

  /// Reads the stored cells of some slots, on all the ranks. Each has its own Findings, which
  /// `add(findings, cell, column)` adds to.
  template <class Findings, class Add>
  std::map<Index, Findings> scan(std::map<Index, Findings> found, Add add) const {
    if (found.empty()) return found;
    for_each_block(*table_.cells, 1, [&](Index, const RowBlock& block, int) {
      for (auto& [slot, own] : found)
        for (Index row = 0; row < block.rows; ++row)
          add(own,
              CellRule::cell_for(codes_[slot].cells, block.values[row * block.features + slot]),
              *columns_[slot]);
    });
    for (auto& [slot, own] : found)
      if constexpr (std::is_trivially_copyable_v<Findings>) {
        own = table_.ranks.total(own, &Findings::merge);
      } else {
        own = merge_all(table_.ranks, std::move(own));
      }
    return found;
  }

  std::map<Index, TimeRange> scan_times(std::map<Index, TimeRange> ranges) const {
    return scan(std::move(ranges), [&](TimeRange& range, double cell, const Column& column) {
      if (const auto time = TimeValue::of(cell, column, mapping_.rules)) range.add(*time);
    });
  }

  void learn_times() {
    const bool by_column = mapping_.rules.settles_by_column();
    std::map<Index, TimeRange> ranges;
    std::map<Index, CenturyAndClock> dates;
    for (Index slot = 0; slot < mapping_.width(); ++slot) {
      if (mapping_.as<TimeColumn>(slot) == nullptr) continue;
      settle_date_order(slot);
      ranges[slot] = {};
      if (by_column && columns_[slot]->kind == ColumnKind::date) dates[slot] = {};
    }
    dates = scan(std::move(dates), std::mem_fn(&CenturyAndClock::add));
    for (const auto& [slot, found] : dates)
      if (auto note = found.settle(*columns_[slot], mapping_.column(slot)))
        table_.note(*std::move(note));
    ranges = scan_times(std::move(ranges));

    std::map<Index, Placeholders> suspects;
    for (const auto& [slot, found] : dates)
      if (const Placeholders finder{true};
          finder.may_be_in(ranges[slot].all) && mapping_.missing.given().empty())
        suspects[slot] = finder;
    const auto add = [&](Placeholders& found, double cell, const Column& column) {
      if (const auto time = TimeValue::of(cell, column, mapping_.rules)) found.add(time->value);
    };
    for (auto& [slot, found] : scan(std::move(suspects), add))
      if (take_placeholders(slot, found)) ranges[slot] = scan_times({{slot, {}}})[slot];

    for (const auto& [slot, range] : ranges) {
      Column& column = *columns_[slot];
      column.fill = range.all.moments.mean;
      column.parts = range.parts(column.kind, table_.calendar);
      column.averages_parts = table_.calendar != Calendar::seen;
      const auto present = static_cast<Index>(range.all.moments.weight);
      if (present > 0 && dates.contains(slot) && dates[slot].short_years.none())
        column.first_year = century_around(range.first_year, range.last_year);
      count_numbers(present);
      encoding_.parts_missing |= present < table_.rows;
    }
  }

  void learn_placeholders() {
    if (!mapping_.rules.settles_by_column() || !mapping_.missing.given().empty()) return;
    std::map<Index, Placeholders> suspects;
    for (Index slot = 0; slot < mapping_.width(); ++slot)
      if (table_.has_numbers(slot) && !table_.words.contains(slot) &&
          !mapping_.as<NumberColumn>(slot)->is_literal &&
          Placeholders().may_be_in(table_.totals.range(slot)))
        suspects[slot] = {};
    const auto add = [](Placeholders& found, double cell, const Column&) { found.add(cell); };
    for (auto& [slot, found] : scan(std::move(suspects), add)) {
      if (!take_placeholders(slot, found)) continue;
      columns_[slot]->fill = found.rest.moments.mean;
      table_.summary.missing_values +=
          table_.totals.count(slot) - static_cast<Index>(found.rest.moments.weight);
    }
  }

  bool take_placeholders(Index slot, Placeholders& found) {
    const std::vector<double>& values = columns_[slot]->placeholders = found.settle();
    if (values.empty()) return false;
    table_.note(
        say("In {}, {} lies far from all the rest, and is taken for a missing value. If it is "
            "real, [pass --missing \"\"|give X as an array].",
            mapping_.column(slot).title(),
            found.of_dates ? "a date at the end of a calendar"
                           : fmt::to_string(fmt::join(values, " or "))));
    return true;
  }

  void add_to_schema(Index slot) {
    if (!columns_[slot]) {
      table_.schema.left_out.push_back({mapping_.slots[slot].name, mapping_.slots[slot].position});
      encoding_.rules.emplace_back();
      return;
    }
    CellRule& rule = encoding_.rules.emplace_back(
        table_.schema.columns.emplace_back(*std::move(columns_[slot])), mapping_.rules);
    rule.places = std::move(codes_[slot].places);
    rule.cells = std::move(codes_[slot].cells);
  }

  void tell_of_identifiers() {
    if (identifiers_.empty()) return;
    constexpr std::size_t most_named = 10;
    std::vector<std::string> names;
    for (const Index slot :
         std::span(identifiers_).first(std::min(identifiers_.size(), most_named)))
      names.push_back(mapping_.column(slot).title());
    if (identifiers_.size() > most_named)
      names.push_back(fmt::format("{} more", identifiers_.size() - most_named));
    const Message sentence =
        say("Left out, as identifiers or free text: {0}. To learn from a column's words, pass "
            "--text={1}. For a feature a value, pass --categorical={1}.",
            fmt::join(names, ", "), mapping_.column(identifiers_.front()).argument());
    if (table_.schema.columns.empty())
      refuse_input(mapping_.origin.name, "there is no column to learn from. {}", sentence);
    table_.summary.notes.insert(table_.summary.notes.begin(), sentence);
  }

  void learn_labels() {
    Schema& schema = table_.schema;
    if (const auto& weight = mapping_.slots[mapping_.weight_slot()]; weight.position >= 0)
      schema.weight = {weight.name, weight.position};
    if (!mapping_.reads(mapping_.target_slot())) return;
    if (mapping_.targets > 1) return learn_several_targets(table_);
    Column& target = schema.target.emplace(plain_column(mapping_.target_slot()));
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
