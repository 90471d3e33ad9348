#pragma once

#include <vector>

#include "descend/bench.hpp"
#include "math/rows.hpp"

namespace descend {

/// How much work a benchmark does.
struct BenchSize {
  Index values;  ///< In the rows of one shape.
  Index most_rows;
  Index sweep_runs;
  double least_seconds;  ///< Of one timing.
  int repeats;           ///< The best counts.
  bool every_job;

  /// The emulator is a thousand times slower than a GPU, and its times mean nothing.
  static BenchSize of(bool quick, bool emulated);
};

/// The jobs, in groups that share their rows.
std::vector<std::vector<BenchJob>> bench_jobs(const BenchSize& size);

}  // namespace descend
