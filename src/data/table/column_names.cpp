#include "data/table/column_names.hpp"

#include <charconv>

#include "data/text/words.hpp"

namespace descend {

ColumnNames::ColumnNames(const TableLayout& layout)
    : layout_(layout), names_(layout.header), repeated_(layout.columns.size()) {
  names_.resize(layout.columns.size());
  // Names that are written out go first, so that a made-up one never takes their place.
  std::vector<Index> to_name;
  for (Index j = 0; j < std::ssize(names_); ++j)
    if (names_[j].empty() || !exact_.emplace(names_[j], j).second) to_name.push_back(j);
  std::unordered_map<std::string, Index> copies;
  for (const Index j : to_name) {
    if (!names_[j].empty()) repeated_[exact_[names_[j]]] = true;
    const std::string stem = names_[j].empty() ? fmt::format("x{}", j + 1) : names_[j];
    for (names_[j] = stem; !exact_.emplace(names_[j], j).second;)
      names_[j] = fmt::format("{}.{}", stem, ++copies[stem]);
  }
}

std::optional<Index> ColumnNames::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  if (folded_.empty())
    for (Index j = 0; j < std::ssize(names_); ++j) folded_.emplace(folded(names_[j]), j);
  const auto [first, end] = folded_.equal_range(folded(trimmed(name)));
  if (first == end || std::next(first) != end) return std::nullopt;
  return first->second;
}

Index ColumnNames::chosen_by(std::string_view option, const std::string& choice) const {
  if (const std::optional<Index> named = find(choice)) {
    if (repeated(*named))
      refuse_input(layout_.origin.name,
                   "several columns are named {}. Give --{} a column's number.", shown(choice),
                   option);
    return *named;
  }
  Index number = 0;
  const char* end = choice.data() + choice.size();
  if (std::from_chars(choice.data(), end, number).ptr == end && number >= 1 &&
      number <= std::ssize(names_))
    return number - 1;
  if (layout_.header.empty())
    refuse_input(layout_.origin.name,
                 "--{} {} is not a column. There is no header that fits the {} columns, so give a "
                 "number from 1 to {}.",
                 option, shown(choice), names_.size(), names_.size());
  refuse_input(layout_.origin.name,
               "--{} {} is not a column. Give one of {}, or a number from 1 to {}.", option,
               shown(choice), listed(), names_.size());
}

std::vector<Index> ColumnNames::all_chosen_by(std::string_view option,
                                              const std::string& choices) const {
  if (find(choices)) return {chosen_by(option, choices)};
  std::vector<Index> positions;
  std::vector<bool> taken(names_.size());
  for (const std::string& choice : split_at_commas(choices)) {
    const Index position = positions.emplace_back(chosen_by(option, choice));
    if (taken[position])
      refuse_input(layout_.origin.name, "--{} lists {} twice.", option, shown(names_[position]));
    taken[position] = true;
  }
  return positions;
}

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    items.emplace_back(trimmed(list.substr(start, end - start)));
  }
  return items;
}

std::vector<std::string> label_names(const TableLayout& layout) {
  const ColumnNames names(layout);
  std::vector<std::string> all(layout.columns.size(), "label");
  for (Index j = 0; j < std::ssize(all); ++j) {
    if (!layout.header.empty()) {
      all[j] = names[j];
    } else if (all.size() > 1) {
      all[j] = fmt::format("y{}", j + 1);
    }
  }
  return all;
}

}  // namespace descend
