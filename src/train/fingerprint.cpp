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

template <class Number>
Json hash_of(const std::vector<Number>& values) {
  std::uint64_t hash = values.size();
  for (const Number value : values) hash = derive_key(hash, std::bit_cast<std::uint64_t>(value));
  return values.empty() ? Json() : Json(fmt::format("{:016x}", hash));
}

std::string spell(const Json& value) { return value.is_null() ? "not given" : value.dump(); }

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

Json describe_options(const TrainOptions& options) {
  return {{"loss", name(options.loss)},
          {"epsilon", or_null(options.epsilon)},
          {"penalty", name(options.penalty)},
          {"alpha", or_null(options.alpha)},
          {"l1-ratio", options.l1_ratio},
          {"class-weight", options.balance_classes ? Json{"balanced", options.class_weights}
                                                   : Json(options.class_weights)},
          {"batch-size", options.batch_size == full_batch ? "full" : or_null(options.batch_size)},
          {"sampling", name(options.sampling)},
          {"order", hash_of(options.order)},
          {"epochs", or_null(options.epochs)},
          {"steps", or_null(options.steps)},
          {"lr", or_null(options.lr)},
          {"schedule", name(options.schedule)},
          {"power-t", options.power_t},
          {"momentum", options.momentum},
          {"nesterov", options.nesterov},
          {"average", options.average},
          {"tol", or_null(options.tol)},
          {"patience", options.patience},
          {"validation-fraction", options.validation_fraction},
          {"scale", name(options.scale)},
          {"init", options.initial_weights.empty() ? Json(name(options.init))
                                                   : hash_of(options.initial_weights)},
          {"no-intercept", !options.intercept},
          {"precision", name(options.precision)},
          {"seed", options.seed}};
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

void require_same_options(const Json& saved, const Json& given, const std::string& origin) {
  for (const auto& [option, value] : given.items())
    if (saved.at(option) != value)
      throw InputError(fmt::format("{} is for other options: --{} was {}, and is now {}", origin,
                                   option, spell(saved[option]), spell(value)));
}

}  // namespace descend
