#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "../support/value_counts.hpp"
#include "data/readers.hpp"

namespace descend::fuzz {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

inline OpenedFile file_of(std::string_view bytes) {
  const auto read_at = [bytes](Index offset, char* out, Index count) {
    return offset < std::ssize(bytes) ? static_cast<Index>(bytes.copy(out, count, offset)) : 0;
  };
  const auto produce = [bytes](char* out, Index count) mutable {
    const auto copied = bytes.copy(out, count);
    bytes.remove_prefix(copied);
    return static_cast<Index>(copied);
  };
  return {{{"input"}, produce},
          std::make_shared<Index>(),
          std::ssize(bytes),
          WholeFile{std::ssize(bytes), read_at, [] { return nullptr; }}};
}

/// What the trainer relies on.
inline void check_dataset(const Dataset& data) {
  RowBlock block;
  LabelBlock labels;
  data.source()->read(0, data.rows(), block);
  data.source()->read_labels(0, data.rows(), labels);
  require(data.rows() > 0 && data.features() > 0, "there is data");
  require(block.features == data.features(), "the schema gives the width");
  require(test::counts_its_values(data, block), "values are counted");
  for (Index row = 0; row < data.rows(); ++row) {
    Index previous = -1;
    for_each_value(block.view(), row, [&](Index column, double value) {
      require(column > previous && column < data.features(), "columns rise within the width");
      require(std::isfinite(value), "features are finite");
      previous = column;
    });
  }
  const auto classes = static_cast<double>(data.text_labels().size());
  const bool may_miss = data.schema().target_count() > 1;
  for (const double target : labels.targets)
    require(classes > 0 ? target >= 0 && target < classes
                        : std::isfinite(target) || (may_miss && std::isnan(target)),
            "targets are valid");
  for (const double weight : labels.sample_weights)
    require(std::isfinite(weight) && weight >= 0, "weights are valid");
}

/// Trains on `bytes`, then predicts on them and on their second half. Only InputError may come out.
inline void read_every_way(std::string_view bytes, ReadOptions options) {
  options.threads = 1;
  try {
    const Dataset data = read_opened(file_of(bytes), options);
    check_dataset(data);
    read_opened_in_pieces(file_of(bytes), data.schema(), Targets::required, options, check_dataset);
    read_opened_in_pieces(file_of(bytes.substr(bytes.size() / 2)), data.schema(), Targets::ignored,
                          options, check_dataset);
  } catch (const InputError&) {
  }
  try {
    read_opened_in_pieces(file_of(bytes), {.features = 2}, Targets::required, options,
                          check_dataset);
  } catch (const InputError&) {
  }
}

/// Options for a table or an array, one a bit.
inline ReadOptions options_from(std::uint8_t bits) {
  ReadOptions options;
  if ((bits & 1) != 0) options.target = "y";
  if ((bits & 2) != 0) options.target = options.target.empty() ? "2" : "2,3";
  if ((bits & 4) != 0) options.categorical = {"1"};
  if ((bits & 8) != 0) options.weight = "3";
  if ((bits & 16) != 0) options.ignore = {"4"};
  if ((bits & 32) != 0) options.precision = Precision::f64;
  if ((bits & 64) != 0) {
    options.text = {"5"};
    options.cross = {"1:4"};
    options.hash_bits = 4;
  }
  if ((bits & 128) != 0) options.encoding = "ISO-8859-1";
  return options;
}

}  // namespace descend::fuzz
