// Several targets of a training table. A fit classifies them if they have two values in all, so
// labels that are written in different ways all become 0 and 1.

#include <set>

#include "data/blocks.hpp"
#include "data/label_spellings.hpp"
#include "data/labels/yes_or_no.hpp"
#include "data/table/table_reader.hpp"

namespace descend {
namespace {

using NoAndYes = std::pair<double, double>;

/// None for a column whose one value is no answer.
std::optional<NoAndYes> no_and_yes(const ValueRange& range) {
  if (range.least < range.most) return NoAndYes(range.least, range.most);
  if (range.most == 0 || range.most == 1) return NoAndYes(0, 1);
  return range.most == -1 ? std::optional(NoAndYes(-1, 1)) : std::nullopt;
}

/// Whether each target of numbers is a label, with no third value.
bool numbers_are_labels(const TableContents& table, const std::map<Index, ValueRange>& numbers) {
  bool are_labels =
      std::ranges::all_of(numbers, [](auto& each) { return no_and_yes(each.second).has_value(); });
  for_each_label_block(*table.cells, [&](Index, const LabelBlock& labels) {
    for (const auto& [target, range] : numbers)
      for (Index at = target; at < std::ssize(labels.targets); at += table.mapping.targets)
        are_labels &= !(labels.targets[at] > range.least && labels.targets[at] < range.most);
    return are_labels;
  });
  return table.ranks.all(are_labels);
}

}  // namespace

void learn_several_targets(TableContents& table) {
  const ColumnMapping& mapping = table.mapping;
  Schema& schema = table.schema;
  std::vector<std::vector<std::int32_t>> places(mapping.targets);  // Of words, by their codes.
  std::map<Index, ValueRange> numbers;
  std::set<double> ends;
  std::optional<Index> word_slot;
  for (Index target = 0; target < mapping.targets; ++target) {
    const Index slot = mapping.target_slot() + target;
    Column& column =
        schema.targets.emplace_back(Column{mapping.slots[slot].name, mapping.slots[slot].position});
    if (const auto words = table.words.find(slot); words != table.words.end()) {
      Vocabulary::Sorted classes = two_classes_of(words->second.vocabulary, mapping.column(slot));
      column.categories = std::move(classes.words);
      places[target] = words->second.by_own_codes(std::move(classes.places));
      ends.insert({0, 1});
      word_slot = slot;
    } else if (table.has_numbers(slot) && table.totals.count(slot) > 0) {
      column.unit = mapping.as<NumberColumn>(slot)->unit;
      const ValueRange& range = numbers[target] = table.totals.range(slot);
      ends.insert({range.least, range.most});
      if (range.least == 1 && range.most == 1 &&
          table.totals.count(slot) < table.rows + table.summary.rows_without_target)
        refuse_input(mapping.origin.name,
                     "{} is 1 or empty, and an empty cell is a missing target. Write 0 for no, or "
                     "pass a --target that leaves it out.",
                     mapping.column(slot).title());
    } else {
      refuse_input(mapping.origin.name,
                   "no row has a value in {}. Pass a --target that leaves it out.",
                   mapping.column(slot).title());
    }
  }

  const bool differ = ends.size() > 2 && !table.target_is_number;
  const bool recodes = differ && numbers_are_labels(table, numbers);
  if (differ && !recodes && word_slot)
    table.note(
        fmt::format("Some targets are numbers, so labels such as those in {} are fitted as the "
                    "numbers 0 and 1. "
                    "To classify them, fit them apart.",
                    mapping.column(*word_slot).title()));
  std::vector<std::optional<double>> yes(mapping.targets);
  for (const auto& [target, range] : numbers) {
    const NoAndYes both = no_and_yes(range).value_or(NoAndYes());
    if (!recodes || both == NoAndYes(0, 1)) continue;
    yes[target] = both.second;
    Schema spelled;
    if (target < std::ssize(table.label_spellings))
      spelled.label_spellings = table.label_spellings[target];
    schema.targets[target].categories =
        as_written({spell_class(both.first + 0.0), spell_class(both.second + 0.0)}, spelled);
  }
  if (!recodes && !word_slot) return;
  schema.label_spellings = {};
  table.cells->change_targets([&](Index target, double cell) -> double {
    if (!places[target].empty()) return places[target][static_cast<Index>(cell)];
    return !yes[target] ? cell : cell == yes[target] ? 1 : 0;
  });
}

}  // namespace descend
