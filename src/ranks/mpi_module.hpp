#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace descend {

/// MPI's collectives, on a communicator that nothing else uses.
class Collectives {
 public:
  virtual ~Collectives() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// The lowest rank on this machine.
  virtual int machine() const = 0;

  /// Whether MPI lets the process have other threads than the one that calls it.
  bool allows_threads = true;

  virtual void add_up(std::span<double> values) = 0;
  virtual void maximise(std::span<std::int64_t> values) = 0;
  virtual void broadcast(std::string& bytes, int root) = 0;
  /// Every rank's bytes.
  virtual std::vector<std::string> gather(const std::string& bytes) = 0;
  /// Sends each rank its entry, and returns what each has sent here.
  virtual std::vector<std::string> deal(std::span<const std::string> to_each) = 0;
};

/// What the MPI module exports, from a C function named `descend_mpi_module`.
struct MpiModule {
  const char* version;  ///< The module and the library must be of one release.
  /// With no handle, for all the ranks of the job. Throws DeviceError.
  std::unique_ptr<Collectives> (*open)(std::optional<int> fortran_handle);
};

}  // namespace descend
