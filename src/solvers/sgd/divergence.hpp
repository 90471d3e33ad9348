#pragma once

#include <optional>
#include <span>
#include <vector>

#include "math/job.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// A run has diverged when a weight is not finite, or when its loss ends, or stays, far above that
/// of its start. The loss is watched on a few rows, and confirmed on all of them.
class DivergenceCheck {
 public:
  /// `runaway_loss` is a mean loss to go by, in place of the start's.
  DivergenceCheck(const Problem& problem, std::vector<double> initial_weights,
                  std::optional<double> runaway_loss);

  /// Call after an epoch. `high_losses` counts the checks in a row that found the loss high.
  bool loss_ran_away(std::span<const double> weights, bool at_end, int& high_losses);

 private:
  template <class Measure>
  bool is_high(std::span<const double> weights, std::optional<double>& limit, Measure totals) const;

  const Problem& problem_;
  std::vector<double> start_;
  std::optional<double> runaway_loss_;
  std::optional<double> limit_on_few_;
  std::optional<double> limit_on_all_;
};

/// For sums that are not finite whatever the rate. Throws InputError if the data is to blame, and
/// else DivergedError.
[[noreturn]] void throw_overflowed(const Problem& problem);

/// Throws DivergedError with a rate that works, or InputError if the data is to blame.
[[noreturn]] void throw_diverged(const Problem& problem, const TrainOptions& options,
                                 const Job& job, Index epoch);

}  // namespace descend
