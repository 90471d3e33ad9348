#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descend/train.hpp"

namespace descend {

struct BenchOptions {
  std::string device = "auto";  ///< The GPU to time beside the CPU, or "cpu" for none.
  bool quick = false;
  std::optional<int> threads;
};

/// Shuffled steps at a constant rate, in float32, on synthetic rows that are already on the device.
struct BenchJob {
  Loss loss = Loss::log_loss;
  std::int64_t rows = 0;
  std::int64_t features = 0;
  std::int64_t nonzeros = 0;  ///< In each row. 0 for dense rows.
  std::int64_t classes = 2;   ///< 0 for a numeric target.
  std::int64_t batch_size = 1;
  std::int64_t runs = 1;  ///< That advance together, as in a sweep.

  bool operator==(const BenchJob&) const = default;
};

struct BenchTiming {
  BenchJob job;
  /// As Placement::kernel. "full batch" is one pass of the finish.
  std::string kernel;
  std::int64_t steps = 0;       ///< That were timed.
  double seconds_per_step = 0;  ///< Of all the runs.
  double error = 0;             ///< Against the reference, by the rules of verify().
  double tolerance = 0;

  bool passed() const { return error <= tolerance; }
};

struct DeviceBench {
  std::string device;
  std::string hardware;
  bool emulated = false;
  int threads = 0;  ///< For the CPU.
  double bytes_per_second = 0;
  // For a GPU. Its start counts only if it had not been started before.
  double upload_bytes_per_second = 0;
  double start_seconds = 0;
  std::vector<BenchTiming> timings;
};

struct Bench {
  bool quick = false;
  DeviceBench cpu;
  std::optional<DeviceBench> gpu;
  std::string why_no_gpu;  ///< If `auto` found none.
  double seconds = 0;

  bool passed() const;
};

/// Times each kernel over batch sizes, widths and classes, and checks each against the reference.
/// See docs/benchmark.md.
Bench bench(const BenchOptions& options = {}, const Observer& observer = {});

/// Keeps the timings, by card and version, for the automatic choice of device and kernel. Returns
/// the folder. Throws WriteError.
std::filesystem::path store_bench(const Bench& bench);

/// One HTML file with SVG plots.
std::string bench_report(const Bench& bench);
std::string bench_json(const Bench& bench);
/// The tables, for a terminal.
std::string bench_text(const Bench& bench);

}  // namespace descend
