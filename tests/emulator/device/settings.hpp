#pragma once

// The DESCEND_EMULATOR_* variables. Each is read anew when used, so a test may change it between
// runs. A value that makes no sense aborts: a misspelt fault must not pass as a clean run.

#include <cstddef>
#include <cstdint>
#include <string>

#include "device/limits.hpp"

namespace descend::emulator {

struct OrderSetting {
  enum Kind { forward, reverse, random } kind = random;
  std::uint64_t seed = 1;
  bool operator==(const OrderSetting&) const = default;
};

enum class Fault {
  none,
  no_driver,
  old_driver,
  no_device,
  no_kernel_image,
  no_cublas,
  out_of_memory,
  launch_failure,
  wrong_result
};

struct FaultSetting {
  Fault kind = Fault::none;
  std::uint64_t first_failing_call = 1;
  std::string kernel;  ///< For wrong_result: part of the name of the only ones that are wrong.
  bool operator==(const FaultSetting&) const = default;
};

OrderSetting order_setting();
FaultSetting fault_setting();
const limits::Card& card_setting();
int multiprocessor_setting();
int device_count_setting();
std::size_t memory_setting();

}  // namespace descend::emulator
