// A benchmark's results: as a page, as JSON and as text.

#include <fmt/format.h>

#include <algorithm>

#include "backends/cost/stored_speeds.hpp"
#include "base/json_fields.hpp"
#include "descend/bench.hpp"
#include "report/charts.hpp"
#include "report/page.hpp"

namespace descend {
namespace {

/// Those that take the most jobs come first, so each has the same colour in every chart.
constexpr std::array gpu_kernels{"gemv", "fused", "warp", "scan", "sparse"};

bool is_pass(const BenchTiming& timing) { return timing.kernel == cost::finish_kernel; }

std::string describe_rows(const BenchJob& job) {
  std::string text = counted(job.features, "feature");
  if (job.nonzeros > 0) text += fmt::format(", {} set", job.nonzeros);
  text += ", " + (job.classes > 2 ? counted(job.classes, "class", "classes") : name(job.loss));
  return job.runs > 1 ? text + ", " + counted(job.runs, "run") : text;
}

/// The bytes of one row that a step must read.
double row_bytes_of(const BenchJob& job) {
  return static_cast<double>(job.nonzeros > 0 ? 8 * job.nonzeros : 4 * job.features);
}

double seconds_per_row(const BenchTiming& timing) {
  return timing.seconds_per_step / static_cast<double>(timing.job.batch_size * timing.job.runs);
}

double bandwidth_share(const DeviceBench& device, const BenchTiming& timing) {
  return row_bytes_of(timing.job) / seconds_per_row(timing) / device.bytes_per_second;
}

std::string time_cell(const BenchTiming& timing) {
  return timing.passed() ? seconds_in_brief(timing.seconds_per_step) : "WRONG";
}

/// A row for each job: the CPU's time a step, and each GPU kernel's.
TextTable times_table(const Bench& bench, bool of_passes) {
  std::vector<std::string> kernels;
  if (bench.gpu && of_passes) kernels = {cost::finish_kernel};
  if (bench.gpu && !of_passes) kernels.assign(gpu_kernels.begin(), gpu_kernels.end());
  const bool compares = bench.gpu && !bench.gpu->emulated;
  TextTable table{{"job", of_passes ? "rows" : "batch", "CPU"}};
  for (const std::string& kernel : kernels) table[0].push_back(of_passes ? "GPU" : kernel);
  if (compares) table[0].emplace_back("GPU's lead");
  if (compares || !bench.gpu) table[0].emplace_back("of bandwidth");

  for (const BenchTiming& on_cpu : bench.cpu.timings) {
    if (is_pass(on_cpu) != of_passes) continue;
    const BenchJob& job = on_cpu.job;
    std::vector<std::string>& row = table.emplace_back();
    row = {describe_rows(job), fmt::format("{}", fmt::group_digits(job.batch_size)),
           time_cell(on_cpu)};
    const BenchTiming* best = nullptr;
    for (const std::string& kernel : kernels) {
      const auto found = std::ranges::find_if(bench.gpu->timings, [&](const BenchTiming& timing) {
        return timing.job == job && timing.kernel == kernel;
      });
      const bool is_timed = found != bench.gpu->timings.end();
      row.push_back(is_timed ? time_cell(*found) : "-");
      if (is_timed && found->passed() &&
          (!best || found->seconds_per_step < best->seconds_per_step))
        best = &*found;
    }
    const auto percent = [](double share) {
      return fmt::format("{:.{}f}%", 100 * share, share < 0.1 ? 1 : 0);
    };
    if (!bench.gpu) row.push_back(percent(bandwidth_share(bench.cpu, on_cpu)));
    if (!compares) continue;
    row.push_back(best ? in_brief(on_cpu.seconds_per_step / best->seconds_per_step, 2) + " ×"
                       : "-");
    row.push_back(best ? percent(bandwidth_share(*bench.gpu, *best)) : "-");
  }
  return table;
}

Facts bench_facts(const Bench& bench) {
  const auto speed = [](double bytes) { return fmt::format("{:.1f} GB/s", bytes / 1e9); };
  Facts facts{
      {"cpu", fmt::format("{}; reads {}", bench.cpu.hardware, speed(bench.cpu.bytes_per_second))}};
  std::vector<BenchTiming> all = bench.cpu.timings;
  if (const auto& gpu = bench.gpu) {
    all.insert(all.end(), gpu->timings.begin(), gpu->timings.end());
    facts.emplace_back(gpu->device, gpu->emulated
                                        ? "EMULATED: " + gpu->hardware
                                        : fmt::format("{}; copies {}, uploads {}, starts in {}",
                                                      gpu->hardware, speed(gpu->bytes_per_second),
                                                      speed(gpu->upload_bytes_per_second),
                                                      seconds_in_brief(gpu->start_seconds)));
  } else if (!bench.why_no_gpu.empty()) {
    facts.emplace_back("no GPU", bench.why_no_gpu);
  }
  facts.emplace_back("checked", fmt::format("{} of {} agreed with the reference",
                                            std::ranges::count_if(all, &BenchTiming::passed),
                                            counted(std::ssize(all), "result")));
  facts.emplace_back("took",
                     seconds_in_brief(bench.seconds) + (bench.quick ? ", with --quick" : ""));
  return facts;
}

/// Empty if there are too few batch sizes for a curve.
std::string batch_size_chart(const Bench& bench, const std::string& rows) {
  std::vector<Series> series;
  const BenchJob* job = nullptr;
  const auto add = [&](const DeviceBench& device, const std::string& kernel,
                       const std::string& label) {
    Series line{label, {}, Series::marked_line};
    for (const BenchTiming& timing : device.timings) {
      if (describe_rows(timing.job) != rows || timing.kernel != kernel || !timing.passed())
        continue;
      line.points.push_back({static_cast<double>(timing.job.batch_size), seconds_per_row(timing)});
      job = &timing.job;
    }
    if (!line.points.empty()) series.push_back(std::move(line));
  };
  for (const char* kernel : {"simd", "sparse"}) add(bench.cpu, kernel, "CPU");
  if (series.empty() || series.front().points.size() < 3) return "";
  if (bench.gpu)
    for (const char* kernel : gpu_kernels)
      add(*bench.gpu, kernel, (bench.gpu->emulated ? "emulated " : "") + std::string(kernel));
  const DeviceBench& device = bench.gpu && !bench.gpu->emulated ? *bench.gpu : bench.cpu;
  const double least = row_bytes_of(*job) / device.bytes_per_second;
  const double largest = series.front().points.back().x;
  series.push_back({&device == &bench.cpu ? "the CPU's bandwidth" : "the GPU's bandwidth",
                    {{1, least}, {largest, least}},
                    Series::guide});
  return line_chart(rows, {"batch size", Axis::logarithmic},
                    {"time a row", Axis::logarithmic, {}, seconds_in_brief}, series);
}

Json device_to_json(const DeviceBench& device) {
  Json json{{"device", device.device},
            {"hardware", device.hardware},
            {"emulated", device.emulated},
            {"bytes_per_second", device.bytes_per_second}};
  if (device.threads > 0) {
    json["threads"] = device.threads;
  } else {
    json["upload_bytes_per_second"] = device.upload_bytes_per_second;
    json["start_seconds"] = device.start_seconds;
  }
  for (const BenchTiming& timing : device.timings) {
    json["timings"].push_back(json_of(timing));
    json["timings"].back()["passed"] = timing.passed();
  }
  return json;
}

}  // namespace

std::string bench_report(const Bench& bench) {
  const bool emulated = bench.gpu && bench.gpu->emulated;
  Page page(emulated    ? "Benchmark of an emulated GPU"
            : bench.gpu ? "GPU benchmark"
                        : "CPU benchmark");
  if (emulated) page.paragraph(emulation_warning, "note");
  if (!bench.passed())
    page.paragraph("Results marked WRONG differ from the reference. Do not trust that device.",
                   "note");
  page.facts(bench_facts(bench));
  page.paragraph(
      "Each job is SGD in float32 on synthetic rows that are already on the device, shuffled "
      "unless "
      "the batch is all of them. Lower is faster.",
      "small");

  page.heading("Time a row, by batch size");
  std::vector<std::string> drawn;
  for (const BenchTiming& timing : bench.cpu.timings) {
    const std::string rows = describe_rows(timing.job);
    if (std::ranges::count(drawn, rows) > 0) continue;
    drawn.push_back(rows);
    if (const std::string chart = batch_size_chart(bench, rows); !chart.empty())
      page.figure(fmt::format("rows-{}", drawn.size()).c_str(), chart,
                  counted(timing.job.rows, "row") + ".");
  }
  page.heading("Time a step");
  page.paragraph(
      "With several runs, it is the time for all to take a step. The share of bandwidth counts one "
      "read of the batch, by the fastest kernel.",
      "small");
  page.table(times_table(bench, false), 0);
  page.heading("Time a pass of the finish");
  page.table(times_table(bench, true), 0);
  return page.html();
}

std::string bench_json(const Bench& bench) {
  const Json json{{"version", DESCEND_VERSION},
                  {"quick", bench.quick},
                  {"emulated", bench.gpu && bench.gpu->emulated},
                  {"passed", bench.passed()},
                  {"seconds", bench.seconds},
                  {"cpu", device_to_json(bench.cpu)},
                  {"gpu", bench.gpu ? device_to_json(*bench.gpu) : Json()},
                  {"why_no_gpu", bench.why_no_gpu}};
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string bench_text(const Bench& bench) {
  const bool emulated = bench.gpu && bench.gpu->emulated;
  return fmt::format("Time a step\n{}\nTime a pass of the finish\n{}\n{}{}",
                     table_lines(times_table(bench, false)), table_lines(times_table(bench, true)),
                     emulated ? std::string(emulation_warning) + "\n" : "",
                     fact_lines(bench_facts(bench)));
}

}  // namespace descend
