#pragma once

// Which strength a search tries next, when it has tried enough, and which it chooses.

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "descend/train.hpp"

namespace descend {

struct Ladder {
  std::vector<double> listed;  ///< If there are any, these are tried and no others. They fall.
  bool is_quick = false;       ///< It takes long strides, and chooses a strength between them.
  bool stops_at_first_rise = false;
  bool with_l1 = false;
  bool classifies = false;
  bool probes = false;  ///< Before it ends at a rise, it tries one far weaker strength.
  double held_out_rows = 0;
  /// A model of all the rows needs less of a penalty than one of this share of them.
  double trained_share = 1;
  /// A stronger penalty than this cannot leave a model too sure, so it is not charged for.
  double safe_alpha = std::numeric_limits<double>::infinity();

  /// The round strength to start from, which is not below `alpha`.
  double first(double alpha) const;
  /// None if these are enough.
  std::optional<double> next(std::span<const AlphaTrial> trials) const;
  /// It is on a fixed grid, so that devices and ranks agree on it.
  double choice(std::span<const AlphaTrial> trials) const;
  /// How many trials there should come to be.
  std::int64_t expected(std::int64_t tried) const;

  /// By their scores if they have any, and then by their losses.
  int best(std::span<const AlphaTrial> trials) const;

 private:
  int in_decade() const;
  double cost_of(const AlphaTrial& trial) const;
  double vertex_of(std::span<const AlphaTrial> three) const;
  bool has_levelled_off(std::span<const AlphaTrial> trials) const;
  bool has_passed_least(std::span<const AlphaTrial> trials) const;
  bool has_nothing_to_gain(std::span<const AlphaTrial> trials) const;
};

}  // namespace descend
