#include <algorithm>
#include <numeric>

#include "base/wording.hpp"
#include "data/several_targets.hpp"
#include "data/table/column_names.hpp"
#include "data/table/mapping.hpp"

namespace descend {
namespace {

/// Where a model's columns are in a new file; -1 for a weight that is not there.
struct FoundColumns {
  std::vector<Index> features;
  std::vector<Index> targets;  ///< All of them, or none.
  Index weight = -1;
  Index file_columns = 0;
};

std::string and_targets(const Schema& schema, Targets targets) {
  if (targets == Targets::ignored) return "";
  return schema.targets.empty() ? " and a target"
                                : " and " + counted(schema.target_count(), "target");
}

/// None unless `find` gives a place to each of the model's targets.
std::vector<Index> all_targets_named(const Schema& schema, const auto& find) {
  std::vector<Index> positions;
  std::set<Index> taken;
  for (const Column& target : targets_of(schema)) {
    const std::optional<Index> position = find(target.name);
    if (!position || !taken.insert(*position).second) return {};
    positions.push_back(*position);
  }
  return positions;
}

FoundColumns find_by_name(const TableLayout& layout, const ColumnNames& names, const Schema& schema,
                          Targets targets) {
  std::vector<bool> taken(layout.columns.size());
  const auto find = [&](const Column& column, bool needed) -> Index {
    const std::optional<Index> position = names.find(column.name);
    if (position && !taken[*position]) {
      taken[*position] = true;
      return *position;
    }
    if (!needed) return -1;
    refuse_input(layout.origin.name, "the model needs a column {}, and the header has only {}.",
                 shown(column.name), names.listed());
  };
  FoundColumns found{.file_columns = layout.filled_columns};
  for (const Column& column : schema.columns) found.features.push_back(find(column, true));
  for (const Column& target : targets_of(schema)) {
    if (targets == Targets::required && target.position == Column::apart &&
        !names.find(target.name))
      refuse_without_labels(layout.origin.name);
    found.targets.push_back(find(target, targets == Targets::required));
  }
  if (schema.weight) found.weight = find(*schema.weight, false);
  for (Index j = 0; j < std::ssize(taken); ++j) {
    if (!taken[j]) continue;
    found.file_columns = std::max(found.file_columns, j + 1);
    // Where training used both, their order tells them apart.
    if (names.repeated(j) && !taken[names.find(names[j] + ".1").value_or(j)])
      refuse_input(layout.origin.name, "several columns are named {}. Rename or remove one.",
                   shown(names[j]));
  }
  return found;
}

/// The training file's columns, less some of those that are not features.
FoundColumns training_columns(const Schema& schema, bool with_target, bool with_weight,
                              bool with_ignored) {
  Index count = schema.file_columns;
  for (const Column& column : schema.columns) count = std::max(count, column.position + 1);
  const std::span targets =
      has_targets_apart(schema) ? std::span<const Column>() : targets_of(schema);
  for (const Column& column : targets) count = std::max(count, column.position + 1);
  if (schema.weight) count = std::max(count, schema.weight->position + 1);
  std::vector<Index> kept(count + 1, with_ignored ? 1 : 0);
  for (const Column& column : schema.columns) kept[column.position] = 1;
  for (const Column& column : targets) kept[column.position] = with_target ? 1 : 0;
  if (schema.weight) kept[schema.weight->position] = with_weight ? 1 : 0;
  std::vector<Index> position(count + 1);
  std::exclusive_scan(kept.begin(), kept.end(), position.begin(), Index{0});

  FoundColumns found{.file_columns = position[count]};
  for (const Column& column : schema.columns) found.features.push_back(position[column.position]);
  for (const Column& column : targets)
    if (with_target) found.targets.push_back(position[column.position]);
  if (schema.weight && with_weight) found.weight = position[schema.weight->position];
  return found;
}

FoundColumns find_by_position(const TableLayout& layout, const Schema& schema, Targets targets) {
  if (targets == Targets::required && has_targets_apart(schema))
    refuse_without_labels(layout.origin.name);
  const Index columns = std::ssize(layout.columns);
  // Empty last columns are missing values if they can be, else stray separators.
  for (const Index count : {columns, columns - 1, layout.filled_columns}) {
    std::optional<FoundColumns> found;
    for (int kept = 7; kept >= 0 && count >= layout.filled_columns; --kept) {
      FoundColumns option = training_columns(schema, kept & 1, kept & 2, kept & 4);
      if (option.file_columns != count || (targets == Targets::required && option.targets.empty()))
        continue;
      if (found && (found->features != option.features ||
                    (targets == Targets::required && found->targets != option.targets)))
        refuse_input(layout.origin.name,
                     "there is no header, and the {} columns fit the training file's {} in more "
                     "than one way. Add a header, or keep all the columns.",
                     count, schema.file_columns);
      if (!found) found = std::move(option);
    }
    if (found) return *found;
  }
  refuse_input(layout.origin.name,
               "there are {} columns and no header that names them. The model reads {} feature "
               "columns{}, from a training file of {}.",
               columns, schema.columns.size(), and_targets(schema, targets), schema.file_columns);
}

/// For a model that knows only its number of features: they come in order, the targets last.
FoundColumns find_plain_matrix(const TableLayout& layout, const ColumnNames& names,
                               const Schema& schema, Targets targets, const ReadOptions& options) {
  const Index first = !layout.header.empty() && names_row_index(layout.header[0], 0) ? 1 : 0;
  const Index count = layout.filled_columns - first;
  if (count != schema.features + schema.target_count() &&
      (count != schema.features || targets == Targets::required))
    refuse_input(layout.origin.name, "there are {} columns, and the model reads {} features{}.{}",
                 count, schema.features, and_targets(schema, targets),
                 count == schema.features ? say(" --labels takes a file of targets.") : "");
  FoundColumns found{.file_columns = layout.filled_columns};
  if (count > schema.features) {
    found.targets =
        options.target.empty() || !options.labels.empty()
            ? all_targets_named(schema, [&](const std::string& name) { return names.find(name); })
            : names.all_chosen_by("target", options.target);
    if (found.targets.empty())
      for (Index j = first + schema.features; j < layout.filled_columns; ++j)
        found.targets.push_back(j);
  }
  const std::set<Index> taken(found.targets.begin(), found.targets.end());
  for (Index j = first; j < layout.filled_columns; ++j)
    if (!taken.contains(j)) found.features.push_back(j);
  if (std::ssize(found.features) != schema.features)
    refuse_input(layout.origin.name, "--target={} has no values.", shown(options.target));
  return found;
}

ColumnReader trained_reader(const Column& trained, const ColumnSample& sample,
                            const ColumnContext& column) {
  if (is_date_or_time(trained.kind)) return TimeColumn::of(trained, sample.time, column);
  if (trained.kind == ColumnKind::text) return TextColumn{trained.punctuation};
  if (trained.is_number())
    return NumberColumn{.unit = trained.unit,
                        .takes_booleans = column.role == ColumnContext::feature &&
                                          trained.fill >= 0 && trained.fill <= 1,
                        .trained_size = std::abs(trained.fill)};
  CategoryColumn categories{trained.kind};
  std::ranges::copy_if(trained.categories, std::back_inserter(categories.levels), is_missing_text);
  return categories;
}

/// Gives a slot to each of the targets, which are at `positions`.
void add_targets(ColumnMapping& mapping, const TableLayout& layout, const ColumnNames& names,
                 const Schema& schema, const std::vector<Index>& positions) {
  if (positions.empty()) return mapping.add_slot("", -1);
  mapping.targets = std::ssize(positions);
  const std::span trained = targets_of(schema);
  for (std::size_t at = 0; at < positions.size(); ++at) {
    const ColumnContext column{mapping, names[positions[at]], positions[at], ColumnContext::target};
    const ColumnSample& sample = layout.columns[column.position];
    ColumnReader reader = trained.empty() ? mapping.reader_for(sample, column, {})
                                          : trained_reader(trained[at], sample, column);
    // What training had as 0 and 1 may come as false and true.
    if (mapping.targets > 1 && trained[at].unit.empty() && sample.words > 0 && sample.numbers == 0)
      reader = CategoryColumn();
    mapping.add_slot(column.name, column.position, std::move(reader));
  }
}

/// The order for dates that leave theirs open. If another of the model's columns shows a new one,
/// this file was saved in another country than the training file.
DateOrder usual_date_order(const ColumnMapping& mapping, const TableLayout& layout,
                           const Schema& schema, Index slot) {
  const auto evidence = [&](Index of) -> auto& {
    return layout.columns[mapping.slots[of].position].time.evidence;
  };
  const auto trained_order = [&](Index of) {
    const Column& column = schema.columns[of];
    const bool is_alike = !evidence(of).any() || column.dotted_dates == evidence(of).is_dotted();
    return is_alike ? column.date_order : DateOrder::automatic;
  };
  const DateOrder own = trained_order(slot);
  for (Index other = 0; other < mapping.width(); ++other) {
    if (schema.columns[other].kind != ColumnKind::date ||
        evidence(other).is_dotted() != evidence(slot).is_dotted())
      continue;
    const std::optional<DateOrder> order = evidence(other).shown();
    if (order && (own == DateOrder::automatic || *order != trained_order(other))) return *order;
  }
  return own;
}

void settle_date_orders(ColumnMapping& mapping, const TableLayout& layout, const Schema& schema,
                        DateOrder given) {
  for (Index slot = 0; slot < mapping.width(); ++slot)
    if (auto* times = mapping.as<TimeColumn>(slot);
        times != nullptr && times->kind == ColumnKind::date)
      times->order = given != DateOrder::automatic
                         ? given
                         : layout.columns[mapping.slots[slot].position].time.evidence.settle(
                               usual_date_order(mapping, layout, schema, slot), mapping.origin,
                               mapping.column(slot).title());
}

/// A file settles its own decimal mark, as in training. It may lean on the training file only if it
/// is clearly saved in the same way.
void settle_marks(ColumnMapping& mapping, const TableLayout& layout, const Schema& schema,
                  const std::string& option) {
  const DecimalMark trained = schema.decimal_comma ? DecimalMark::comma : DecimalMark::point;
  const auto has_unclear_point = [](const ColumnSample& sample) {
    return sample.number.unclear_cell.find('.') != std::string::npos;
  };
  const bool is_alike = !mapping.rules.settles_by_column() ||
                        schema.decimal_given_beside == std::string{layout.separator} ||
                        (schema.decimal_comma && layout.separator == ';' &&
                         std::ranges::none_of(layout.columns, has_unclear_point));
  mapping.settle_decimal_marks(layout, option, is_alike ? trained : DecimalMark::unsettled,
                               trained);
}

void add_crosses(ColumnMapping& mapping, const Schema& schema) {
  const auto slot_named = [&](const std::string& name) {
    const Index slot =
        std::ranges::find(schema.columns, name, &Column::name) - schema.columns.begin();
    mapping.slots[slot].crossed = true;
    return slot;
  };
  for (const auto& [first, second] : schema.crosses)
    mapping.crosses.emplace_back(slot_named(first), slot_named(second));
}

}  // namespace

ColumnMapping map_for_prediction(const TableLayout& layout, const Schema& schema, Targets targets,
                                 const ReadOptions& options) {
  const ColumnNames names(layout);
  const bool plain = schema.columns.empty();
  FoundColumns found = plain ? find_plain_matrix(layout, names, schema, targets, options)
                       : schema.has_header && !layout.header.empty()
                           ? find_by_name(layout, names, schema, targets)
                           : find_by_position(layout, schema, targets);
  if (targets == Targets::ignored) found.targets.clear();
  if (targets == Targets::ignored && options.labels.empty()) found.weight = -1;
  if (targets == Targets::required && found.targets.empty())
    refuse_input(layout.origin.name, "the model does not say which column is the target.");

  ColumnMapping mapping = ColumnMapping::of(layout, found.file_columns, {schema.reading_rules});
  mapping.allows_missing = !plain;  // Such a model has no means to fill them with.
  mapping.target_range = options.target_range;
  mapping.keeps_empty_rows = targets == Targets::ignored;
  if (!plain && !schema.has_header && !layout.header.empty())
    mapping.notes.push_back(
        fmt::format("The row {} is taken for a header, and gets no prediction.", names.listed()));
  const auto add = [&](Index position, ColumnContext::Role role, const Column* trained) {
    if (position < 0) return mapping.add_slot("", position);
    const ColumnContext column{mapping, names[position], position, role};
    const ColumnSample& sample = layout.columns[position];
    mapping.add_slot(
        column.name, position,
        trained != nullptr ? trained_reader(*trained, sample, column) : NumberColumn());
    if (trained != nullptr) mapping.slots.back().seed = hash_text(trained->name);
  };
  for (std::size_t j = 0; j < found.features.size(); ++j)
    add(found.features[j], ColumnContext::feature, plain ? nullptr : &schema.columns[j]);
  add_targets(mapping, layout, names, schema, found.targets);
  add(found.weight, ColumnContext::other, nullptr);
  mapping.add_slot("", -1);  // Groups are for training alone.
  mapping.hash_bits = schema.hash_bits;
  add_crosses(mapping, schema);
  settle_date_orders(mapping, layout, schema, options.date_order);
  for (const std::string& column : options.keep) {
    mapping.kept.push_back(names.chosen_by("keep", column));
    mapping.kept_names.push_back(names[mapping.kept.back()]);
  }
  settle_marks(mapping, layout, schema, options.decimal);
  return mapping;
}

ColumnMapping map_labels_for_model(const TableLayout& layout, const Schema& schema,
                                   const ReadOptions& options) {
  const ColumnNames names(layout);
  TableLayout with_header = layout;
  with_header.header = label_names(layout);
  const ColumnNames labels(with_header);
  const auto find = [&](const std::string& name) { return labels.find(name); };
  std::vector<Index> positions = all_targets_named(schema, find);
  if (positions.empty()) {
    // They go by their order, unless some names say that it differs.
    positions = label_columns(
        layout, layout.header.empty() && layout.filled_columns == schema.target_count()
                    ? ""
                    : options.target);
    const auto is_named = [&](const Column& target) { return find(target.name).has_value(); };
    if (std::ssize(positions) != schema.target_count() ||
        (!layout.header.empty() && std::ranges::any_of(targets_of(schema), is_named)))
      refuse_input(layout.origin.name, "the model has {}{}{}, and the columns here are {}.",
                   counted(schema.target_count(), "target"), targets_of(schema).empty() ? "" : ", ",
                   shown_list(target_names(schema)), labels.listed());
  }
  ColumnMapping mapping =
      ColumnMapping::of(layout, std::max(layout.filled_columns, std::ranges::max(positions) + 1),
                        {schema.reading_rules});
  mapping.target_range = options.target_range;
  mapping.is_labels = mapping.keeps_empty_rows = true;
  add_targets(mapping, layout, names, schema, positions);
  mapping.add_slot("", -1);
  mapping.add_slot("", -1);
  settle_marks(mapping, layout, schema, options.decimal);
  return mapping;
}

}  // namespace descend
