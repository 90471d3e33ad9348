#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace descend {

/// Base of every error that descend throws. The message names the place, the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad options, data, model or checkpoint.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An option has a value that it cannot take. The message spells the option as the program does.
class OptionError : public InputError {
 public:
  OptionError(const std::string& option, const std::string& complaint)
      : InputError("--" + option + " " + complaint), option_size_(option.size()) {}

  /// Such as "batch-size".
  std::string option() const { return std::string(what()).substr(2, option_size_); }
  /// What follows it in the message, such as "must be 0 or more, not -1".
  std::string complaint() const { return std::string(what()).substr(option_size_ + 3); }

 private:
  std::size_t option_size_;
};

/// A file could not be written. What was at its path before is untouched.
class WriteError : public Error {
 public:
  using Error::Error;
};

/// The weights ran away. The message gives a rate that works.
class DivergedError : public Error {
 public:
  using Error::Error;
};

/// The GPU is missing or failed, or MPI is missing.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The caller's progress callback asked to stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};

}  // namespace descend
