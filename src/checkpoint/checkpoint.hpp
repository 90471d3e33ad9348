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
  Json progress;           ///< What the fit's solvers saved.
  bool finishing = false;  ///< Its finish has begun.
  bool under_way = false;  ///< It has done some work, and has more to do.
  /// Such a run reads its file by the rules of then, and holds out rows whatever their class.
  bool began_in_format_1 = false;
  /// What the file was read in, if that may not be the precision of the choices.
  std::optional<Precision> data_precision;
  /// Its progress is that of the search for a strength, and it has no choices yet.
  bool searching = false;
  /// It reads dates as Calendar::seen does, whatever its options say.
  bool began_before_format_5 = false;
  bool began_before_format_6 = false;  ///< Its texts have no punctuation.

  bool has_sgd() const { return choices.planned_steps > 0; }
  /// Taken on the fit's own loss, while its finish has not begun.
  Index own_sgd_steps() const;

  void save(const std::filesystem::path& path) const;
  static Checkpoint from_text(const std::string& text, const std::string& origin);
};

}  // namespace descend
