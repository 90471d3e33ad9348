#pragma once

// The rules by which a device's passes are held against the reference's.

#include <string>
#include <vector>

#include "backends/scaled_rows.hpp"

namespace descend {

struct PassError {
  std::string pass;
  double error = 0;  ///< Relative. NaN counts as infinity.
};

/// From -0.5 to 0.5.
double arbitrary(Index index);

/// Rows whose squared length is about `row_square` get predictions of about 1 from these.
std::vector<double> trial_weights(const RowShape& shape, int outputs, double row_square);

/// Of a pass's products. See Request::in_double and Request::coarse.
enum class Rounding { none, single, coarse };

/// Keeps the largest error of those that it is shown.
class PassComparison {
 public:
  const PassError& worst() const { return worst_; }
  /// Whether all of the reference's results were numbers.
  bool expected_numbers() const { return expected_numbers_; }

  /// The error is the largest difference over the largest expected size, or over `least_size`.
  void note(const char* pass, const std::vector<double>& actual,
            const std::vector<double>& expected, double least_size = 0);
  /// Of the lower triangles.
  void note(const char* pass, const Matrix& actual, const Matrix& expected);
  /// Takes another's worst, which was allowed so many times the error.
  void add(const PassComparison& other, double leeway);

  void note_stats(const ColumnStats& actual, const ColumnStats& expected);
  void note_rows(const HostRows& actual, const HostRows& expected);

 private:
  PassError worst_;
  bool expected_numbers_ = true;
};

/// Makes a pass over the same scaled rows on a device and on the reference, and notes the results.
struct ScaledPasses {
  ScaledRows& device;
  ScaledRows& reference;
  const std::vector<double>& weights;
  PassComparison& comparison;
  int slices = 1;  ///< At least, where a GPU takes rows a slice at a time.

  /// A matrix is compared on a few columns, and only where rounding can tip no row over a kink.
  /// With `folds`, the rows get roles. More than one needs a loss with one output.
  void compare(Wanted wanted, HessianForm form = HessianForm::none,
               Rounding rounding = Rounding::none, int folds = 0) const;
  /// The same for a step whose batch comes in parts.
  void compare_step_in_parts() const;
};

}  // namespace descend
