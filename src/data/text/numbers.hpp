#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "descend/message.hpp"
#include "descend/options.hpp"

namespace descend {

/// `unsettled` reads as `point` does, but refuses "1,234", which could be either.
enum class DecimalMark { point, comma, unsettled };

/// A whole cell as a number, with any sign and thousands separators. It may be infinite.
std::optional<double> parse_number(std::string_view cell, DecimalMark mark);

/// With either decimal mark.
inline bool is_number(std::string_view cell) {
  return parse_number(cell, DecimalMark::point) || parse_number(cell, DecimalMark::comma);
}

/// The numbers that a precision holds without turning them into infinity or 0.
class NumberRange {
 public:
  explicit NumberRange(Precision precision)
      : least_(precision == Precision::f32 ? std::numeric_limits<float>::denorm_min() : 0.0),
        most_(precision == Precision::f32 ? std::numeric_limits<float>::max()
                                          : std::numeric_limits<double>::max()) {}

  bool holds(double value) const {
    const double size = std::abs(value);
    return size <= most_ && !((size < least_) & (size > 0));  // No branch on zeros.
  }

  /// What is wrong with a number that is not held, and the way out.
  static Message complaint(double value);

 private:
  double least_;
  double most_;
};

}  // namespace descend
