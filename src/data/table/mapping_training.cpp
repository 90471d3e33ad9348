#include <algorithm>

#include "data/table/column_names.hpp"
#include "data/table/mapping.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

bool is_named_as_identifier(std::string_view name) {
  for (const char* ending : {"_id", " id", ".id", "_ID", " ID", "Id"})
    if (name.ends_with(ending)) return true;
  return name == "id" || name == "ID";
}

/// The columns that the options single out.
struct ColumnChoices {
  Index target = -1;
  Index weight = -1;
  std::vector<bool> ignored;
  std::vector<bool> categorical;
  std::vector<bool> numeric;
};

ColumnChoices choose_columns(const TableLayout& layout, const ColumnNames& names,
                             const ReadOptions& options) {
  if (options.target.empty() && !layout.header.empty())
    refuse_input(layout.origin.name, "pass --target with the column to predict, one of {}.",
                 names.listed());
  const auto marked = [&](const char* option, const std::vector<std::string>& choices) {
    std::vector<bool> marks(layout.columns.size());
    for (const std::string& choice : choices) marks[names.chosen_by(option, choice)] = true;
    return marks;
  };
  ColumnChoices choices{
      .target = options.target.empty() ? layout.filled_columns - 1
                                       : names.chosen_by("--target", options.target),
      .weight = options.weight.empty() ? -1 : names.chosen_by("--weight", options.weight),
      .ignored = marked("--ignore", options.ignore),
      .categorical = marked("--categorical", options.categorical),
      .numeric = marked("--numeric", options.numeric)};
  if (choices.target < 0) refuse_input(layout.origin.name, "there are no rows of data.");
  if (choices.ignored[choices.target] || choices.target == choices.weight)
    refuse_input(layout.origin.name, "the target, {}, cannot be given to --ignore or --weight.",
                 shown(names[choices.target]));
  if (choices.weight >= 0 &&
      (choices.ignored[choices.weight] || choices.categorical[choices.weight]))
    refuse_input(layout.origin.name, "--weight {} cannot be given to --ignore or --categorical.",
                 shown(names[choices.weight]));
  return choices;
}

/// Whether a column is a leftover of how the table was saved.
bool is_leftover(const TableLayout& layout, Index position, std::vector<std::string>& notes) {
  if (layout.header.empty()) return false;
  const std::string& name = layout.header[position];
  const bool unnamed = name.empty() || name.starts_with("Unnamed: ");
  if (unnamed && layout.columns[position].empty()) return true;
  if (!names_row_index(name, position)) return false;
  notes.push_back(fmt::format(
      "Column {} {} and is left out, as a row index. To train on it, give it {} name.",
      position + 1, unnamed ? "has no name" : "is named " + name, unnamed ? "a" : "another"));
  return true;
}

}  // namespace

ColumnMapping map_for_training(const TableLayout& layout, const ReadOptions& options) {
  const ColumnNames names(layout);
  const ColumnChoices choices = choose_columns(layout, names, options);
  ColumnMapping mapping = empty_mapping(
      layout, std::max({layout.filled_columns, choices.target + 1, choices.weight + 1}));
  mapping.training = true;
  mapping.format_1_rules = options.format_1_rules;
  mapping.precision = options.precision;
  mapping.target_range = options.target_range;
  const auto add = [&](Index j) {
    const ColumnSample& sample = layout.columns[j];
    const bool categorical = choices.categorical[j];
    const bool numeric = choices.numeric[j] || (options.format_1_rules && sample.numeric());
    const FieldType type = categorical ? FieldType::text
                           : numeric   ? FieldType::number
                                       : sampled_type(sample, j == choices.target);
    mapping.add_slot(names[j], j, type, categorical);
    ColumnMapping::Slot& slot = mapping.slots.back();
    slot.holds_codes = type == FieldType::text && sample.holds_codes(j == choices.target);
    slot.may_hold_codes =
        !numeric && !options.format_1_rules && sample.digit_strings == sample.numbers;
    slot.levels = sample.levels;
  };

  for (Index j = 0; j < std::ssize(mapping.fields); ++j) {
    if (j == choices.target || j == choices.weight || choices.ignored[j]) continue;
    const bool was_feature = options.format_1_rules && names[j].starts_with("row");
    if (!choices.categorical[j] && !was_feature && is_leftover(layout, j, mapping.notes)) continue;
    add(j);
    if (names.repeated(j))
      mapping.notes.push_back(fmt::format("Several columns are named {}. The second is called {}.",
                                          shown(names[j]), shown(names[j] + ".1")));
    if (mapping.fields[j].type == FieldType::number && is_named_as_identifier(names[j]))
      mapping.notes.push_back(fmt::format(
          "Column {0} is read as a number. If it only identifies the rows, pass --ignore {1}. If "
          "rows that share a value belong together, pass --categorical {1}.",
          shown(names[j]), mapping.argument(mapping.fields[j].slot)));
  }
  if (mapping.slots.empty())
    refuse_input(layout.origin.name,
                 "there is no column to learn from beside the target. Columns are separated by "
                 "commas, semicolons, tabs, bars or spaces.");
  add(choices.target);
  mapping.add_slot(choices.weight >= 0 ? names[choices.weight] : "", choices.weight,
                   FieldType::number);
  settle_decimal_mark(mapping, layout, options.decimal, DecimalMark::unsettled);
  return mapping;
}

}  // namespace descend
