#include "train/fingerprint.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "data/blocks.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

/// Terms are added up, so the hash depends neither on blocks and threads nor on stored zeros.
std::uint64_t hash_term(std::uint64_t place, double value) {
  return value == 0 ? 0 : derive_key(place, std::bit_cast<std::uint64_t>(value));
}

}  // namespace

Json describe_data(const Dataset& data, int threads) {
  BySlot<std::uint64_t> hashes{};
  for_each_block(*data.source(), threads, [&](Index first, const RowBlock& block, int slot) {
    LabelBlock labels;
    data.source()->read_labels(first, block.rows, labels);
    std::uint64_t hash = 0;
    for (Index row = 0; row < block.rows; ++row) {
      const std::uint64_t key = derive_key(0, first + row);
      hash += hash_term(key - 1, labels.targets[row]) +
              hash_term(key - 2, sample_weight_of(labels, row));
      for_each_value(block.view(), row,
                     [&](Index j, double value) { hash += hash_term(key + j, value); });
    }
    hashes[slot] += hash;
  });
  return {{"features", data.features()},
          {"rows", data.rows()},
          {"labels", data.text_labels()},
          {"hash", fmt::format("{:016x}", std::reduce(hashes.begin(), hashes.end()))}};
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
