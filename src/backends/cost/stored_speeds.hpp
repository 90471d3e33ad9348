#pragma once

// Measured speeds, in the user's cache: a file for each processor or card, in a folder for each
// version of descend. A file that cannot be read counts as none.

#include <filesystem>
#include <optional>

#include "backends/cost/speeds.hpp"
#include "base/sealed_json.hpp"

namespace descend {

void list_fields(BenchJob& job, auto field) {
  field("loss", job.loss);
  field("rows", job.rows);
  field("features", job.features);
  field("nonzeros", job.nonzeros);
  field("classes", job.classes);
  field("batch_size", job.batch_size);
  field("runs", job.runs);
}

void list_fields(BenchTiming& timing, auto field) {
  list_fields(timing.job, field);
  field("kernel", timing.kernel);
  field("steps", timing.steps);
  field("seconds_per_step", timing.seconds_per_step);
  field("error", timing.error);
  field("tolerance", timing.tolerance);
}

}  // namespace descend

namespace descend::cost {

enum class Hardware { cpu, gpu };

/// Empty if the user has no cache.
std::filesystem::path speeds_folder();

std::optional<Speeds> stored_speeds(Hardware kind, const std::string& hardware);
std::vector<Speeds> all_stored_speeds(Hardware kind);

/// Earlier timings of other jobs are kept, so a quick benchmark does not undo a full one. Throws
/// WriteError.
void store_speeds(Hardware kind, Speeds speeds);

}  // namespace descend::cost
