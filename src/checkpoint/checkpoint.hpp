#pragma once

#include <filesystem>
#include <vector>

#include "base/sealed_json.hpp"
#include "prepare/units.hpp"
#include "solvers/sgd/huber_start.hpp"

namespace descend {

/// All that a run needs to go on, on any device. It holds the scaling and the automatic choices,
/// so it stays valid in a release that would derive them differently.
// NOLINTNEXTLINE(bugprone-exception-escape): destroying a Json allocates.
struct Checkpoint {
  Json data;     ///< describe_data
  Json options;  ///< describe_options
  Units units;
  Choices choices;
  std::vector<HuberStage> huber;
  Json progress;                   ///< What the fit's solvers saved.
  bool finishing = false;          ///< Its finish has begun.
  bool under_way = false;          ///< It has done some work, and has more to do.
  bool began_in_format_1 = false;  ///< Such a run holds out rows whatever their class.
  /// What the file was read in, if that may not be the precision of the choices.
  std::optional<Precision> data_precision;
  /// Its progress is that of a search for a strength, or of several targets, and it has no choices.
  bool searching = false;
  int reading_rules = Schema::latest_reading_rules;  ///< For its table. See ReadingRules.

  bool has_sgd() const { return choices.planned_steps > 0; }
  /// Taken on the fit's own loss, while its finish has not begun.
  Index own_sgd_steps() const;

  void save(const std::filesystem::path& path) const;
  static Checkpoint from_text(const std::string& text, const std::string& origin);
};

}  // namespace descend
