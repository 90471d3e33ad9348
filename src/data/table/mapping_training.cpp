#include <algorithm>

#include "data/limits.hpp"
#include "data/table/column_names.hpp"
#include "data/table/mapping.hpp"
#include "data/text/amounts.hpp"
#include "data/text/hashing.hpp"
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
  Index group = -1;
  std::vector<bool> ignored;
  std::vector<bool> categorical;
  std::vector<bool> numeric;
  std::vector<bool> text;
  std::vector<std::pair<Index, Index>> crosses;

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
    if ((choices.text[j] || crossed) && (j == choices.target || j == choices.weight))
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
                                       : names.chosen_by("target", options.target),
      .weight = options.weight.empty() ? -1 : names.chosen_by("weight", options.weight),
      .group = options.group.empty() ? -1 : names.chosen_by("group", options.group),
      .ignored = marked("ignore", options.ignore),
      .categorical = marked("categorical", options.categorical),
      .numeric = marked("numeric", options.numeric),
      .text = marked("text", options.text)};
  if (std::ssize(options.cross) > limits::crosses)
    throw OptionError("cross", fmt::format("takes at most {} pairs", limits::crosses));
  for (const std::string& cross : options.cross)
    if (const auto pair = crossed_columns(layout, names, cross);
        std::ranges::count(choices.crosses, pair) == 0)
      choices.crosses.push_back(pair);
  if (choices.target < 0) refuse_input(layout.origin.name, "there are no rows of data.");
  if (choices.ignored[choices.target] || choices.target == choices.weight)
    refuse_input(layout.origin.name, "the target, {}, cannot be given to --ignore or --weight.",
                 shown(names[choices.target]));
  if (choices.weight >= 0 &&
      (choices.ignored[choices.weight] || choices.categorical[choices.weight]))
    refuse_input(layout.origin.name, "--weight={} cannot be given to --ignore or --categorical.",
                 shown(names[choices.weight]));
  if (const Index j = choices.group; j >= 0 && (j == choices.target || j == choices.weight ||
                                                choices.text[j] || choices.is_crossed(j)))
    refuse_input(layout.origin.name,
                 "--group={} is no feature, so it cannot be the target or be given to --weight, "
                 "--text or --cross.",
                 shown(names[j]));
  check_hashed_choices(layout, names, choices);
  return choices;
}

/// Whether a column is a leftover of how the table was saved.
bool is_leftover(const TableLayout& layout, Index position, Messages& notes) {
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

/// Of the latest slot.
void check_guessed_kind(ColumnMapping& mapping, const ColumnSample& sample) {
  const Index slot = std::ssize(mapping.slots) - 1;
  const ColumnMapping::Slot& of = mapping.slots[slot];
  if (of.kind == ColumnKind::time && sample.has_seconds && sample.long_clock_line > 0)
    refuse_input(mapping.place(sample.long_clock_line, slot),
                 "the time has two parts and others have three, so it may be in minutes. Write "
                 "them all as hours:minutes:seconds.");
  if (!of.unit.empty() && !makes_numbers(of.unit, 0))
    mapping.notes.push_back(
        say("The values in {} are read as numbers with the unit {}. If they are codes, pass "
            "--categorical={}.",
            mapping.column(slot), shown(of.unit), mapping.argument(slot)));
}

}  // namespace

ColumnMapping map_for_training(const TableLayout& layout, const ReadOptions& options) {
  const ColumnNames names(layout);
  if (options.hash_bits < 1 || options.hash_bits > limits::hash_bits)
    throw OptionError("hash-bits", fmt::format("must be from 1 to {}, not {}", limits::hash_bits,
                                               options.hash_bits));
  const ColumnChoices choices = choose_columns(layout, names, options);
  ColumnMapping mapping = empty_mapping(layout, std::max({layout.filled_columns, choices.target + 1,
                                                          choices.weight + 1, choices.group + 1}));
  mapping.training = true;
  mapping.header = layout.header;
  mapping.format_1_rules = options.format_1_rules;
  mapping.precision = options.precision;
  mapping.hash_bits = options.hash_bits;
  mapping.target_range = options.target_range;
  const auto add = [&](Index j) {
    const ColumnSample& sample = layout.columns[j];
    const bool categorical = choices.categorical[j];
    const bool numeric = choices.numeric[j] || (options.format_1_rules && sample.numeric());
    const FieldType type = choices.text[j]                     ? FieldType::document
                           : categorical || choices.ignored[j] ? FieldType::text
                           : numeric                           ? FieldType::number
                                     : sampled_type(sample, j == choices.target);
    mapping.add_slot(names[j], j, type, categorical);
    ColumnMapping::Slot& slot = mapping.slots.back();
    if (type == FieldType::number && sample.holds_amounts()) slot.unit = sample.unit;
    if (type == FieldType::time) slot.kind = sample.time_kind();
    if (type == FieldType::document) slot.kind = ColumnKind::text;
    slot.punctuation = type == FieldType::document && options.punctuation;
    if (choices.ignored[j]) slot.kind = ColumnKind::crossed;
    slot.date_order = options.date_order;
    slot.crossed = choices.is_crossed(j);
    slot.seed = hash_text(slot.name);
    slot.holds_codes = type == FieldType::text && sample.holds_codes(j == choices.target);
    slot.may_hold_codes =
        !numeric && !options.format_1_rules && sample.digit_strings == sample.numbers;
    slot.levels = sample.levels;
    check_guessed_kind(mapping, sample);
  };

  for (Index j = 0; j < std::ssize(mapping.fields); ++j) {
    if (j == choices.target || j == choices.weight || j == choices.group ||
        (choices.ignored[j] && !choices.is_crossed(j)))
      continue;
    const bool was_feature = options.format_1_rules && names[j].starts_with("row");
    const bool is_asked_for = choices.categorical[j] || choices.text[j] || choices.is_crossed(j);
    if (!is_asked_for && !was_feature && is_leftover(layout, j, mapping.notes)) continue;
    add(j);
    if (names.repeated(j))
      mapping.notes.push_back(fmt::format("Several columns are named {}. The second is called {}.",
                                          shown(names[j]), shown(names[j] + ".1")));
    if (mapping.fields[j].type == FieldType::number && is_named_as_identifier(names[j]))
      mapping.notes.push_back(say(
          "Column {0} is read as a number. If it only identifies the rows, pass --ignore={1}. If "
          "rows that share a value belong together, pass --categorical={1}.",
          shown(names[j]), mapping.argument(mapping.fields[j].slot)));
  }
  if (mapping.slots.empty())
    refuse_input(layout.origin.name,
                 "there is no column to learn from beside the target. Columns are separated by "
                 "commas, semicolons, tabs, bars or spaces.");
  for (const auto& [first, second] : choices.crosses) {
    if (second >= std::ssize(mapping.fields))
      refuse_input(layout.origin.name, "--cross names {}, which has no values.",
                   shown(names[second]));
    mapping.crosses.emplace_back(mapping.fields[first].slot, mapping.fields[second].slot);
  }
  add(choices.target);
  mapping.add_slot(choices.weight >= 0 ? names[choices.weight] : "", choices.weight,
                   FieldType::number);
  mapping.add_slot(choices.group >= 0 ? names[choices.group] : "", choices.group, FieldType::text);
  settle_decimal_mark(mapping, layout, options.decimal, DecimalMark::unsettled);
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
    mapping.fields.assign(layout.filled_columns, {});
    for (Index slot = 0; slot < std::ssize(first.slots); ++slot) {
      if (!first.reads(slot)) continue;
      const std::optional<Index> position = names.find(first.slots[slot].name);
      if (!position || *position >= layout.filled_columns ||
          mapping.fields[*position].type != FieldType::skipped)
        refuse_input(layout.origin.name, "{} has a column {}, and here there are only {}.",
                     first.origin.name == layout.origin.name ? "its first part" : first.origin.name,
                     shown(first.slots[slot].name), names.listed());
      mapping.fields[*position] = first.fields[first.slots[slot].position];
      mapping.slots[slot].position = *position;
    }
    const auto is_new = [&](const std::string& name) {
      return !name.empty() && std::ranges::none_of(first.header, [&](const std::string& known) {
        return folded(known) == folded(name);
      });
    };
    bool has_more = false;
    for (Index j = 0; j < layout.filled_columns; ++j)
      has_more |= mapping.fields[j].type == FieldType::skipped && is_new(layout.header[j]);
    if (has_more)
      mapping.notes.push_back(fmt::format("{} has columns that {} lacks, which are left out.",
                                          layout.origin.name, first.origin.name));
  }
  if (std::ssize(layout.columns) < std::ssize(mapping.fields))
    refuse_input(layout.origin.name, "there are {} columns, and {} has {}.", layout.columns.size(),
                 first.origin.name, first.fields.size());
  settle_decimal_mark(mapping, layout, options.decimal,
                      layout.separator == first.separator ? first.decimal : DecimalMark::unsettled);
  return mapping;
}

}  // namespace descend
