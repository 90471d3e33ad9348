#include <algorithm>

#include "data/limits.hpp"
#include "data/table/column_names.hpp"
#include "data/table/mapping.hpp"
#include "data/text/amounts.hpp"

namespace descend {
namespace {

bool may_identify_rows(std::string_view name, const NumberSample& sample) {
  for (const char* ending : {"_id", " id", ".id", "_ID", " ID", "Id", "Number", "_number"})
    if (name.ends_with(ending)) return true;
  // A count of the rows may also be meant, as a trend.
  const bool names_trend =
      name.size() == 1 || is_listed(caseless(name), " time trend period hour day week month year ");
  return name == "id" || name == "ID" || (sample.counts_rows && !names_trend);
}

/// The columns that the options single out.
struct ColumnChoices {
  std::vector<Index> targets;  ///< None if they are in a file of their own.
  Index weight = -1;
  Index group = -1;
  std::vector<bool> ignored;
  std::vector<bool> categorical;
  std::vector<bool> numeric;
  std::vector<bool> text;
  std::vector<std::pair<Index, Index>> crosses;
  std::vector<bool> is_target;

  bool is_crossed(Index position) const {
    return std::ranges::any_of(
        crosses, [&](auto pair) { return pair.first == position || pair.second == position; });
  }
};

/// A name may hold a colon itself.
std::pair<Index, Index> crossed_columns(const TableLayout& layout, const ColumnNames& names,
                                        const std::string& cross) {
  std::size_t colon = cross.find(':');
  if (colon == cross.npos)
    throw OptionError("cross", fmt::format("needs two columns, as in A:B, not {}", shown(cross)));
  for (std::size_t later = colon; later != cross.npos; later = cross.find(':', later + 1))
    if (names.find(cross.substr(0, later)) && names.find(cross.substr(later + 1))) colon = later;
  const Index first = names.chosen_by("cross", cross.substr(0, colon));
  const Index second = names.chosen_by("cross", cross.substr(colon + 1));
  if (first == second)
    refuse_input(layout.origin.name, "--cross {} needs two different columns.", shown(cross));
  return std::minmax(first, second);
}

void check_hashed_choices(const TableLayout& layout, const ColumnNames& names,
                          const ColumnChoices& choices) {
  for (Index j = 0; j < std::ssize(choices.text); ++j) {
    const bool crossed = choices.is_crossed(j);
    if ((choices.text[j] || crossed) && (choices.is_target[j] || j == choices.weight))
      refuse_input(layout.origin.name,
                   "{} is the target or the weight, so it cannot be given to --text or --cross.",
                   shown(names[j]));
    if (choices.text[j] &&
        (crossed || choices.ignored[j] || choices.categorical[j] || choices.numeric[j]))
      refuse_input(layout.origin.name,
                   "{} is given to --text, so it cannot be given to --cross, --ignore, "
                   "--categorical or --numeric.",
                   shown(names[j]));
    if (crossed && !choices.categorical[j] && layout.columns[j].holds_times())
      refuse_input(layout.origin.name,
                   "--cross pairs categories or numbers, and {} holds dates or times. To pair them "
                   "as written, give it to --categorical too.",
                   shown(names[j]));
  }
}

std::vector<Index> choose_targets(const TableLayout& layout, const ColumnNames& names,
                                  const ReadOptions& options) {
  if (!options.labels.empty()) return {};
  if (!options.target.empty()) return names.all_chosen_by("target", options.target);
  if (!layout.header.empty())
    refuse_input(layout.origin.name, "pass --target with the column to predict, one of {}.",
                 names.listed());
  if (layout.filled_columns == 0) refuse_input(layout.origin.name, "there are no rows of data.");
  return {layout.filled_columns - 1};
}

ColumnChoices choose_columns(const TableLayout& layout, const ColumnNames& names,
                             std::vector<Index> targets, const ReadOptions& options) {
  const auto marked = [&](const char* option, const std::vector<std::string>& choices) {
    std::vector<bool> marks(layout.columns.size());
    for (const std::string& choice : choices) marks[names.chosen_by(option, choice)] = true;
    return marks;
  };
  ColumnChoices choices{
      .targets = std::move(targets),
      .weight = options.weight.empty() ? -1 : names.chosen_by("weight", options.weight),
      .group = options.group.empty() ? -1 : names.chosen_by("group", options.group),
      .ignored = marked("ignore", options.ignore),
      .categorical = marked("categorical", options.categorical),
      .numeric = marked("numeric", options.numeric),
      .text = marked("text", options.text),
      .is_target = std::vector<bool>(layout.columns.size())};
  if (std::ssize(options.cross) > limits::crosses)
    throw OptionError("cross", fmt::format("takes at most {} pairs", limits::crosses));
  for (const std::string& cross : options.cross)
    if (const auto pair = crossed_columns(layout, names, cross);
        std::ranges::count(choices.crosses, pair) == 0)
      choices.crosses.push_back(pair);
  for (const Index j : choices.targets) {
    choices.is_target[j] = true;
    if (choices.ignored[j] || j == choices.weight)
      refuse_input(layout.origin.name, "the target, {}, cannot be given to --ignore or --weight.",
                   shown(names[j]));
  }
  if (choices.weight >= 0 &&
      (choices.ignored[choices.weight] || choices.categorical[choices.weight]))
    refuse_input(layout.origin.name, "--weight={} cannot be given to --ignore or --categorical.",
                 shown(names[choices.weight]));
  if (const Index j = choices.group; j >= 0 && (choices.is_target[j] || j == choices.weight ||
                                                choices.text[j] || choices.is_crossed(j)))
    refuse_input(layout.origin.name,
                 "--group={} is no feature, so it cannot be the target or be given to --weight, "
                 "--text or --cross.",
                 shown(names[j]));
  check_hashed_choices(layout, names, choices);
  return choices;
}

/// Whether a column is a leftover of how the table was saved.
bool is_leftover(const TableLayout& layout, Index position, ColumnMapping& mapping) {
  if (layout.header.empty()) return false;
  const std::string& name = layout.header[position];
  const bool unnamed = name.empty() || name.starts_with("Unnamed: ");
  if (unnamed && layout.columns[position].empty()) return true;
  if (name.starts_with("__index_level_")
          ? !mapping.rules.knows_more_spellings()
          : !names_row_index(name, position) || (!unnamed && !mapping.rules.knows_codes()))
    return false;
  mapping.notes.push_back(fmt::format(
      "Column {} {} and is left out, as a row index. To train on it, give it {} name.",
      position + 1, unnamed ? "has no name" : "is named " + name, unnamed ? "a" : "another"));
  return true;
}

ColumnReader choose_reader(const ColumnMapping& mapping, const ColumnContext& column,
                           const ColumnSample& sample, const ColumnChoices& choices,
                           const ReadOptions& options) {
  const Index j = column.position;
  const bool knows_more = mapping.rules.knows_more_spellings();
  const bool is_class =
      choices.is_target[j] && options.target_is_class && knows_more && sample.numeric();
  if (choices.text[j]) return TextColumn{options.punctuation && knows_more};
  if (choices.categorical[j] || choices.ignored[j])
    return CategoryColumn{choices.ignored[j] ? ColumnKind::crossed : ColumnKind::plain,
                          choices.categorical[j], sample.holds_codes(choices.is_target[j]),
                          sample.levels};
  // An array whose targets lie apart may be read in place, where nothing looks for placeholders.
  if (choices.numeric[j] || (choices.targets.empty() && mapping.origin.unit == "row"))
    return NumberColumn{.unit = sample.holds_amounts(mapping.rules) ? sample.number.unit : "",
                        .is_literal = true};
  if (is_class && sample.holds_versions()) return CategoryColumn{.holds_codes = true};
  ColumnReader reader = mapping.reader_for(sample, column, options.date_order);
  if (auto* numbers = std::get_if<NumberColumn>(&reader))
    numbers->may_hold_versions =
        is_class && sample.number.fraction_lengths != 0 && !sample.number.has_padded_fraction;
  return reader;
}

void note_guesses(ColumnMapping& mapping, const TableLayout& layout, Index slot) {
  const NumberColumn* numbers = mapping.as<NumberColumn>(slot);
  if (numbers == nullptr || numbers->is_undecided) return;
  const ColumnContext column = mapping.column(slot);
  if (!numbers->unit.empty() && !makes_numbers(numbers->unit, 0))
    mapping.notes.push_back(
        say("The values in {} are read as numbers with the unit {}. If they are codes, pass "
            "--categorical={}.",
            column.title(), shown(numbers->unit), column.argument()));
  if (slot < mapping.width() &&
      may_identify_rows(column.name, layout.columns[column.position].number))
    mapping.notes.push_back(
        say("Column {0} is read as a number. If it only identifies the rows, pass --ignore={1}. If "
            "rows that share a value belong together, pass --categorical={1}.",
            shown(column.name), column.argument()));
}

ColumnMapping with_no_slots(const TableLayout& layout, const ColumnChoices& choices,
                            const ReadOptions& options, ReadingRules rules) {
  Index columns = std::max({layout.filled_columns, choices.weight + 1, choices.group + 1});
  for (const Index j : choices.targets) columns = std::max(columns, j + 1);
  ColumnMapping mapping = ColumnMapping::of(layout, columns, rules);
  mapping.targets = std::max<Index>(std::ssize(choices.targets), 1);
  mapping.training = true;
  mapping.header = layout.header;
  mapping.precision = options.precision;
  mapping.hash_bits = options.hash_bits;
  mapping.target_range = options.target_range;
  return mapping;
}

/// Call it once the targets have their slots.
void add_last_slots(ColumnMapping& mapping, const TableLayout& layout, const ColumnNames& names,
                    const ColumnChoices& choices, const ReadOptions& options) {
  mapping.add_slot(choices.weight >= 0 ? names[choices.weight] : "", choices.weight);
  mapping.add_slot(choices.group >= 0 ? names[choices.group] : "", choices.group, CategoryColumn());
  for (Index slot = 0; slot < mapping.weight_slot(); ++slot) note_guesses(mapping, layout, slot);
  mapping.settle_decimal_marks(layout, options.decimal, DecimalMark::unsettled);
}

}  // namespace

std::vector<Index> label_columns(const TableLayout& layout, const std::string& target) {
  const ColumnNames names(layout);
  if (!target.empty() && layout.header.empty() && target.starts_with('y')) {
    TableLayout named = layout;  // By the names that summaries give them.
    named.header = label_names(layout);
    return ColumnNames(named).all_chosen_by("target", target);
  }
  if (!target.empty()) return names.all_chosen_by("target", target);
  const bool has_index =
      layout.filled_columns > 1 && !layout.header.empty() && names_row_index(layout.header[0], 0);
  std::vector<Index> columns;
  for (Index j = has_index ? 1 : 0; j < layout.filled_columns; ++j) columns.push_back(j);
  if (columns.empty()) refuse_input(layout.origin.name, "there are no labels.");
  return columns;
}

ColumnMapping map_labels_for_training(const TableLayout& layout, const ReadOptions& options,
                                      ReadingRules rules) {
  const ColumnNames names(layout);
  const ColumnChoices choices =
      choose_columns(layout, names, label_columns(layout, options.target), options);
  ColumnMapping mapping = with_no_slots(layout, choices, options, rules);
  mapping.is_labels = mapping.keeps_empty_rows = true;
  const std::vector<std::string> labels = label_names(layout);
  const bool has_row_numbers = layout.columns[0].number.may_number_rows &&
                               !layout.columns[choices.targets.back()].number.may_number_rows;
  for (const Index j : choices.targets) {
    if (options.target.empty() && mapping.targets > 1 &&
        (may_identify_rows(labels[j], layout.columns[j].number) || (j == 0 && has_row_numbers)))
      refuse_input(layout.origin.name,
                   "every column would be a target, and {} seems to identify the rows. Pass "
                   "--target with those to predict. Rows are matched by their order alone.",
                   ColumnContext{mapping, labels[j], j, ColumnContext::target}.title());
    mapping.add_slot(labels[j], j,
                     choose_reader(mapping, {mapping, labels[j], j, ColumnContext::target},
                                   layout.columns[j], choices, options));
  }
  add_last_slots(mapping, layout, names, choices, options);
  return mapping;
}

ColumnMapping map_for_training(const TableLayout& layout, const ReadOptions& options,
                               ReadingRules rules) {
  const ColumnNames names(layout);
  if (options.hash_bits < 1 || options.hash_bits > limits::hash_bits)
    throw OptionError("hash-bits", fmt::format("must be from 1 to {}, not {}", limits::hash_bits,
                                               options.hash_bits));
  const ColumnChoices choices =
      choose_columns(layout, names, choose_targets(layout, names, options), options);
  ColumnMapping mapping = with_no_slots(layout, choices, options, rules);
  mapping.keeps_empty_rows = choices.targets.empty();  // Each has its row of labels.
  const auto add = [&](Index j, ColumnContext::Role role) {
    mapping.add_slot(
        names[j], j,
        choose_reader(mapping, {mapping, names[j], j, role}, layout.columns[j], choices, options));
    mapping.slots.back().crossed = choices.is_crossed(j);
  };

  for (Index j = 0; j < std::ssize(mapping.fields); ++j) {
    if (choices.is_target[j] || j == choices.weight || j == choices.group ||
        (choices.ignored[j] && !choices.is_crossed(j)))
      continue;
    const bool is_asked_for = choices.categorical[j] || choices.text[j] || choices.is_crossed(j);
    if (!is_asked_for && is_leftover(layout, j, mapping)) continue;
    add(j, ColumnContext::feature);
    if (names.repeated(j))
      mapping.notes.push_back(fmt::format("Several columns are named {}. The second is called {}.",
                                          shown(names[j]), shown(names[j] + ".1")));
  }
  if (mapping.slots.empty())
    refuse_input(layout.origin.name,
                 "there is no column to learn from beside the target. Columns are separated by "
                 "commas, semicolons, tabs, bars or spaces.");
  for (const auto& [first, second] : choices.crosses) {
    if (second >= std::ssize(mapping.fields))
      refuse_input(layout.origin.name, "--cross names {}, which has no values.",
                   shown(names[second]));
    mapping.crosses.emplace_back(mapping.fields[first], mapping.fields[second]);
  }
  for (const Index j : choices.targets) add(j, ColumnContext::target);
  if (choices.targets.empty()) mapping.add_slot("", -1);
  add_last_slots(mapping, layout, names, choices, options);
  return mapping;
}

ColumnMapping map_like(const ColumnMapping& first, const TableLayout& layout,
                       const ReadOptions& options) {
  const ColumnNames names(layout);
  ColumnMapping mapping = first;
  mapping.origin = layout.origin;
  mapping.separator = layout.separator;
  mapping.notes = {};
  if (first.has_header && layout.header.empty())
    refuse_input(layout.origin.name, "there is no header that names the columns of {}.",
                 first.origin.name);
  if (!first.has_header && layout.filled_columns > std::ssize(first.fields))
    refuse_input(layout.origin.name, "there are {} columns, and {} has {}.", layout.filled_columns,
                 first.origin.name, first.fields.size());
  if (first.has_header) {
    mapping.fields.assign(layout.filled_columns, -1);
    for (Index slot = 0; slot < std::ssize(first.slots); ++slot) {
      if (!first.reads(slot)) continue;
      const std::optional<Index> position = names.find(first.slots[slot].name);
      if (!position || *position >= layout.filled_columns || mapping.fields[*position] >= 0)
        refuse_input(layout.origin.name, "{} has a column {}, and here there are only {}.",
                     first.origin.name == layout.origin.name ? "its first part" : first.origin.name,
                     shown(first.slots[slot].name), names.listed());
      mapping.fields[*position] = slot;
      mapping.slots[slot].position = *position;
    }
    const auto is_new = [&](const std::string& name) {
      return !name.empty() && std::ranges::none_of(first.header, [&](const std::string& known) {
        return folded(known) == folded(name);
      });
    };
    bool has_more = false;
    for (Index j = 0; j < layout.filled_columns; ++j)
      has_more |= mapping.fields[j] < 0 && is_new(layout.header[j]);
    if (has_more)
      mapping.notes.push_back(fmt::format("{} has columns that {} lacks, which are left out.",
                                          layout.origin.name, first.origin.name));
  }
  if (std::ssize(layout.columns) < std::ssize(mapping.fields))
    refuse_input(layout.origin.name, "there are {} columns, and {} has {}.", layout.columns.size(),
                 first.origin.name, first.fields.size());
  mapping.settle_decimal_marks(
      layout, options.decimal,
      layout.separator == first.separator ? first.decimal : DecimalMark::unsettled);
  return mapping;
}

}  // namespace descend
