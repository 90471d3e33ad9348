#include "train/fingerprint.hpp"

#include <fmt/format.h>

#include "data/blocks.hpp"
#include "math/columns.hpp"

namespace descend {

Json describe_data(Backend& backend, const RowSource& rows,
                   const std::vector<std::string>& text_labels) {
  std::uint64_t hash = backend.hash(rows);
  for_each_label_block(rows, [&](Index first, const LabelBlock& labels) {
    for (Index row = 0; row < std::ssize(labels.targets); ++row)
      hash += hash_cell(first + row, -1, labels.targets[row]) +
              hash_cell(first + row, -2, sample_weight_of(labels, row));
    return true;
  });
  return {{"features", rows.shape().features},
          {"rows", rows.shape().rows},
          {"labels", text_labels},
          {"hash", fmt::format("{:016x}", hash)}};
}

void require_same_data(const Json& saved, const Json& given, const std::string& origin) {
  for (const char* count : {"features", "rows"})
    if (saved.at(count) != given.at(count))
      throw InputError(fmt::format("{} is for data with {} {}, but this data has {}", origin,
                                   saved[count].dump(), count, given[count].dump()));
  if (saved != given)
    throw InputError(
        fmt::format("{} is for other data: the size is the same, but the values differ", origin));
}

}  // namespace descend
