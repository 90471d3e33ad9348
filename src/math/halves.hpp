#pragma once

// Numbers of 16 bits. A float holds each of them exactly.

#include <bit>
#include <cstdint>

#include "math/host_device.hpp"

namespace descend {

/// IEEE's half precision: a sign, 5 bits of exponent and 10 of fraction.
struct Float16 {
  std::uint16_t bits;

  /// It has no branch, so that loops vectorise.
  DESCEND_HOST_DEVICE explicit operator float() const {
    constexpr std::uint32_t exponent_mask = 0x1F << 23;
    constexpr std::uint32_t between_biases = (127 - 15) << 23;
    const std::uint32_t size = (bits & 0x7FFFU) << 13;
    const std::uint32_t exponent = size & exponent_mask;
    // A subnormal one is given a leading 1, which is then taken off. Infinity and NaN keep the top.
    const std::uint32_t more = (exponent == 0 ? 1 << 23 : 0) |  //
                               (exponent == exponent_mask ? between_biases : 0);
    const float value =
        std::bit_cast<float>(size + between_biases + more) - (exponent == 0 ? 0x1p-14F : 0);
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | (bits & 0x8000U) << 16);
  }
};

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  DESCEND_HOST_DEVICE explicit operator float() const {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

}  // namespace descend
