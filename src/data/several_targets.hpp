#pragma once

#include <memory>

#include "data/row_source.hpp"
#include "descend/dataset.hpp"

namespace descend {

/// The one target or the several, if the schema names them.
inline std::span<const Column> targets_of(const Schema& schema) {
  return schema.target ? std::span(&*schema.target, 1) : std::span(schema.targets);
}

inline std::vector<std::string> target_names(const Schema& schema) {
  std::vector<std::string> names;
  for (const Column& target : targets_of(schema)) names.push_back(target.name);
  return names;
}

inline bool has_targets_apart(const Schema& schema) {
  return !targets_of(schema).empty() && targets_of(schema).front().position == Column::apart;
}

/// So many of those. With no `names` they are y1, y2 and so on.
std::vector<Column> targets_apart(Index count, std::vector<std::string> names = {});

/// For a file that cannot hold a model's targets.
[[noreturn]] void refuse_without_labels(const std::string& file);

/// The same rows, whose targets are the dense features of `targets`. Nothing is copied.
std::shared_ptr<RowSource> with_targets(std::shared_ptr<RowSource> rows,
                                        std::shared_ptr<RowSource> targets);

}  // namespace descend
