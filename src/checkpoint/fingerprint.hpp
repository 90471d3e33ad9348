#pragma once

#include <fmt/format.h>

#include <string>

#include "backends/backend.hpp"
#include "base/sealed_json.hpp"
#include "base/wording.hpp"
#include "data/blocks.hpp"
#include "math/columns.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// The shape of the data and a hash of its values, to tell whether a run may go on with it.
inline Json describe_data(Backend& backend, const RowSource& rows,
                          const std::vector<std::string>& text_labels, const Ranks& ranks) {
  std::uint64_t hash = rows.shape().rows > 0 ? backend.hash(rows) : 0;
  for_each_label_block(rows, [&](Index first, const LabelBlock& labels) {
    const int targets = rows.shape().targets;
    for (Index row = 0; row * targets < std::ssize(labels.targets); ++row) {
      hash += hash_cell(first + row, -2, sample_weight_of(labels, row));
      for (int k = 0; k < targets; ++k)
        if (const double target = labels.targets[row * targets + k]; !std::isnan(target))
          hash += hash_cell(first + row, k == 0 ? -1 : -2 - k, target);
    }
    for (Index row = 0; row < std::ssize(labels.groups); ++row)
      hash += derive_key(derive_key(1, first + row), labels.groups[row]);
    return true;
  });
  const std::vector<std::uint64_t> hashes = ranks.gather(hash);
  hash = hashes.front();
  for (const std::uint64_t later : std::span(hashes).subspan(1)) hash = derive_key(hash, later);
  Json data{{"features", rows.shape().features},
            {"rows", ranks.sum(rows.shape().rows)},
            {"labels", text_labels},
            {"hash", fmt::format("{:016x}", hash)}};
  if (ranks.are_several()) data["ranks"] = ranks.count();
  return data;
}

/// Throws InputError, naming `origin` and the difference.
inline void require_same_data(const Json& saved, const Json& given, const std::string& origin) {
  for (const char* count : {"features", "rows"})
    if (saved.at(count) != given.at(count))
      throw InputError(fmt::format("{} is for data with {} {}, but this data has {}", origin,
                                   saved[count].dump(), count, given[count].dump()));
  if (const int ranks = saved.value("ranks", 1); ranks != given.value("ranks", 1))
    throw InputError(fmt::format("{} is from a run on {}, and goes on only on as many", origin,
                                 counted(ranks, "rank")));
  if (saved.value("validation", Json()) != given.value("validation", Json()))
    throw InputError(fmt::format("{} is from a run with {} validation set", origin,
                                 saved.contains("validation") ? "another" : "no"));
  if (saved.value("splits", Json()) != given.value("splits", Json()))
    throw InputError(origin + " is from a run with other splits");
  if (saved != given)
    throw InputError(
        fmt::format("{} is for other data: the size is the same, but the values differ", origin));
}

}  // namespace descend
