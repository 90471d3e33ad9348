#include "backends/cost/stored_speeds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/atomic_file.hpp"
#include "base/json_fields.hpp"

namespace descend::cost {

void list_fields(Speeds& speeds, auto field) {
  field("hardware", speeds.hardware);
  field("multiprocessors", speeds.card.multiprocessors);
  field("shared_bytes_per_block", speeds.card.shared_bytes_per_block);
  field("cooperative", speeds.card.cooperative);
  field("threads", speeds.threads);
  field("start_seconds", speeds.start_seconds);
  field("upload_bytes_per_second", speeds.upload_bytes_per_second);
  field("bytes_per_second", speeds.bytes_per_second);
  field("timings", speeds.timings);
}

namespace {

constexpr FileKind speeds_file{"speeds", 1};

const char* prefix_of(Hardware kind) { return kind == Hardware::cpu ? "cpu-" : "gpu-"; }

std::filesystem::path path_of(Hardware kind, std::string hardware) {
  std::ranges::replace_if(
      hardware, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return speeds_folder() / (prefix_of(kind) + hardware + ".json");
}

std::optional<Speeds> read_speeds(const std::filesystem::path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return std::nullopt;
  try {
    return read_sealed(speeds_file, read_file(path), path, [](const Json& json) {
      Speeds speeds;
      read_json(json, speeds);
      return speeds;
    });
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::filesystem::path speeds_folder() {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  std::filesystem::path cache = folder_in("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = folder_in("HOME") / ".cache";
  return cache.is_absolute() ? cache / "descend" / DESCEND_VERSION : "";
}

std::optional<Speeds> stored_speeds(Hardware kind, const std::string& hardware) {
  return speeds_folder().empty() ? std::nullopt : read_speeds(path_of(kind, hardware));
}

std::vector<Speeds> all_stored_speeds(Hardware kind) {
  std::vector<Speeds> all;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(speeds_folder(), ignored))
    if (entry.path().filename().string().starts_with(prefix_of(kind)))
      if (auto speeds = read_speeds(entry.path())) all.push_back(*std::move(speeds));
  return all;
}

void store_speeds(Hardware kind, Speeds speeds) {
  const std::filesystem::path folder = speeds_folder();
  if (folder.empty()) throw WriteError("there is no cache folder: set HOME or XDG_CACHE_HOME");
  std::error_code error;
  create_directories(folder, error);
  if (error) throw WriteError(fmt::format("cannot make {}: {}", folder.string(), error.message()));

  const auto earlier = stored_speeds(kind, speeds.hardware);
  const std::vector<BenchTiming> fresh = speeds.timings;
  const auto is_timed_again = [&](const BenchTiming& old) {
    return std::ranges::any_of(fresh, [&](const BenchTiming& timing) {
      return timing.job == old.job && timing.kernel == old.kernel;
    });
  };
  if (earlier && earlier->threads == speeds.threads)
    std::ranges::remove_copy_if(earlier->timings, std::back_inserter(speeds.timings),
                                is_timed_again);
  write_file(path_of(kind, speeds.hardware), seal(speeds_file, json_of(speeds)));
}

}  // namespace descend::cost
