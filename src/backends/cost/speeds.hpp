#pragma once

// How fast a processor or card is: estimates, and whatever `descend bench` has measured of it.

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "card_limits.hpp"
#include "descend/bench.hpp"
#include "math/job.hpp"

namespace descend::cost {

/// The kernel's name in the timing of a pass of the finish.
inline constexpr const char* finish_kernel = "full batch";

/// A job, and the shape of its rows.
struct Workload {
  Job job;
  RowShape rows;

  static Workload of(const BenchJob& job, Index steps);

  double batch() const { return static_cast<double>(job.batching.batch_size); }
  double outputs() const { return job.loss.outputs; }
  double weights() const { return static_cast<double>(job.weight_count()); }
  double row_values() const {
    return static_cast<double>(rows.stored_values) / static_cast<double>(rows.rows);
  }
  double row_bytes() const { return row_values() * static_cast<double>(bytes_of(rows.precision)); }
};

/// The defaults are estimates for an H100, from its specifications.
struct Speeds {
  std::string hardware;  ///< Empty if nothing has been measured.
  gpu::CardLimits card;
  int threads = 1;  ///< That a CPU's timings had.
  double start_seconds = 0.4;
  double upload_bytes_per_second = 10e9;
  double bytes_per_second = 2.8e12;
  std::vector<BenchTiming> timings;

  /// What to multiply an estimate by: how the kernel's nearest timings compare with their own
  /// estimates. At a job that was timed, the result is that time. 1 if there are none.
  double correction(const std::string& kernel, const Workload& work,
                    const std::function<double(const Workload&)>& estimate) const;
};

}  // namespace descend::cost
