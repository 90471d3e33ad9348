#pragma once

#include <type_traits>

#include "descend/host_array.hpp"
#include "math/halves.hpp"

namespace descend {

/// Calls `body` with a value of that type.
template <class Body>
DESCEND_HOST_DEVICE auto with_value_type(ValueType type, Body body) {
  switch (type) {
    case ValueType::f32:
      return body(float{});
    case ValueType::f64:
      break;
    case ValueType::u8:
      return body(std::uint8_t{});
    case ValueType::i8:
      return body(std::int8_t{});
    case ValueType::i16:
      return body(std::int16_t{});
    case ValueType::i32:
      return body(std::int32_t{});
    case ValueType::i64:
      return body(std::int64_t{});
    case ValueType::f16:
      return body(Float16{});
    case ValueType::bf16:
      return body(BFloat16{});
  }
  return body(double{});
}

/// Whether a float holds every value of the type.
constexpr bool fits_in_float(ValueType type) {
  return type != ValueType::f64 && type != ValueType::i32 && type != ValueType::i64;
}

template <class To, class From>
DESCEND_HOST_DEVICE To widened_to(From value) {
  using Exact = std::conditional_t<std::is_class_v<From>, float, From>;
  return static_cast<To>(static_cast<Exact>(value));
}

}  // namespace descend
