#pragma once

#include "descend/sweep.hpp"

namespace descend {

std::string steps_plot(const Sweep& sweep);
std::string seconds_plot(const Sweep& sweep);
std::string throughput_plot(const Sweep& sweep);
std::string score_plot(const Sweep& sweep, const std::string& score_name);
std::string rate_map(const Sweep& sweep, int variant);
std::string loss_curves_plot(const Sweep& sweep);

}  // namespace descend
