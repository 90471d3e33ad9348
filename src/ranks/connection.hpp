#pragma once

#include <memory>
#include <string>
#include <vector>

#include "descend/communicator.hpp"
#include "ranks/mpi_module.hpp"

namespace descend {

/// What the copies of a Communicator share.
struct Connection {
  std::unique_ptr<Collectives> mpi;
  int rank_on_machine = 0;
  int ranks_on_machine = 1;
  int ranks_on_processors = 1;     ///< That may run on a processor that this one may.
  std::vector<std::string> files;  ///< That this rank has read, for messages.
  bool failure_is_shared = false;  ///< Every rank is now throwing the same error.
  std::int64_t exchanges = 0;
  std::int64_t exchanged_bytes = 0;
};

}  // namespace descend
