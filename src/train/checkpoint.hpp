#pragma once

#include <filesystem>

#include "base/sealed_json.hpp"
#include "train/trainer.hpp"

namespace descend {

/// All that a run needs to go on, on any device. It holds the scaling and the automatic choices,
/// so it stays valid in a release that would derive them differently.
// NOLINTNEXTLINE(bugprone-exception-escape): destroying a Json allocates.
struct Checkpoint {
  Json data;     ///< describe_data
  Json options;  ///< describe_options
  Units units;
  Choices choices;
  Position position;
  State state;

  void save(const std::filesystem::path& path) const;
  static Checkpoint load(const std::filesystem::path& path);
};

Json units_to_json(const Units& units);
Units units_from_json(const Json& json);
Json choices_to_json(const Choices& choices);

}  // namespace descend
