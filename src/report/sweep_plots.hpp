#pragma once

#include "descend/sweep.hpp"
#include "report/page.hpp"

namespace descend {

inline const char* raced_rows(const Sweep& sweep) {
  return sweep.options.race_on == RaceOn::train ? "training" : "held-out";
}

/// `score_name` labels the axis of the final score.
void add_sweep_figures(Page& page, const Sweep& sweep, const std::string& score_name);

}  // namespace descend
