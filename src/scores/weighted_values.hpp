#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/byte_store.hpp"
#include "math/rows.hpp"

namespace descend {

/// Numbers with weights, to be read in order. Those beyond its memory go to a temporary file, in
/// sorted runs.
class WeightedValues {
 public:
  struct Entry {
    double value = 0;
    double weight = 0;
    double positive = 0;  ///< The part of the weight that belongs to the positive class.
  };

  /// It takes a small share of this budget for data.
  explicit WeightedValues(std::optional<Index> memory);

  void add(const Entry& entry) {
    if (std::ssize(held_) == most_held_) spill();
    held_.push_back(entry);
    weight_ += entry.weight;
  }

  /// Visits each distinct value once, from the least up, with its weights added together.
  void for_each_rising(const std::function<void(const Entry&)>& visit);
  /// In no particular order, and perhaps with a value's weight in several parts.
  void for_each(const std::function<void(const Entry&)>& visit);
  /// The least value that has this share of the weight at or below it.
  double quantile(double share);

 private:
  void sort_held();
  void spill();

  Index most_held_;
  std::vector<Entry> held_;
  double weight_ = 0;
  ByteStore runs_;
  std::vector<Index> run_ends_;
};

}  // namespace descend
