#pragma once

#include <string>

namespace descend {

/// What `--device` names.
struct DeviceName {
  enum class Kind { automatic, cpu, reference, cuda };
  Kind kind = Kind::automatic;
  int index = 0;           ///< Among the GPUs.
  bool any_index = false;  ///< Plain "cuda": the GPU that holds the rows, else the first.

  /// Throws OptionError.
  static DeviceName parse(const std::string& text);
  std::string text() const;

  bool operator==(const DeviceName&) const = default;
};

}  // namespace descend
