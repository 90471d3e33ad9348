#pragma once

#include <functional>
#include <memory>

#include "backends/check/pass_comparison.hpp"

namespace descend {

/// The reference takes about a millisecond over so many values.
inline constexpr Index values_for_step_check = 1 << 18;
inline constexpr Index values_for_pass_check = 1 << 15;

/// Numbers the columns that occur from 0, in their order, and returns how many there are.
Index number_used_columns(std::vector<std::int32_t>& columns);

/// How many rows hold about so many values.
Index checked_rows(Index values, Index row_values);

/// A few scaled rows, on their device and on the reference. If their own numbers could hide a fault
/// or look like one, they get made-up ones.
class CheckSample {
 public:
  /// About so many values of `rows`, counting each once for every output.
  CheckSample(const ScaledRows& rows, Index values, bool made_up = false);

  /// The error of the job's first few steps on these rows, from zero weights, with the kernel and
  /// the launch shape that `wish` gives.
  double error_of_steps(Job job, KernelWish wish);

  /// Whether those steps may have hidden a fault that made-up numbers would show.
  bool needs_made_up_numbers() const { return !is_made_up_ && !was_sensitive_; }

  /// The worst error of the passes that `make` makes.
  PassError error_of_passes(const std::function<void(const ScaledPasses&)>& make);

 private:
  struct Sizes {
    double row_square = 0;       ///< The largest, with the intercept's 1.
    double weighted_square = 0;  ///< The largest of that times the row's weight.
    double derivative = 0;       ///< At zero weights: the root of the weighted mean square.
    bool are_telling = false;

    Sizes() = default;
    Sizes(const Rows& rows, const LossFunction& loss);
  };

  HostRows telling(HostRows rows, const LossFunction& loss);

  bool is_made_up_;
  bool was_sensitive_ = false;
  Sizes sizes_;
  ScaledRows device_;
  std::unique_ptr<Backend> reference_backend_;
  ScaledRows reference_;
  std::vector<double> trial_weights_;
};

/// As CheckSample::error_of_steps, on a sample of the right size.
double error_of_steps(const ScaledRows& rows, const Job& job, KernelWish wish);

}  // namespace descend
