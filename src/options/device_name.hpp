#pragma once

#include <string>

namespace descend {

/// What `--device` names.
struct DeviceName {
  enum class Kind { automatic, cpu, reference, cuda };
  Kind kind = Kind::automatic;
  int index = 0;  ///< Among the GPUs.

  /// Throws OptionError.
  static DeviceName parse(const std::string& text);
  std::string text() const;

  bool operator==(const DeviceName&) const = default;
};

}  // namespace descend
