#pragma once

// Each chart is a whole SVG. Its colours are safe for colour-blind readers.

#include <array>
#include <cstdint>
#include <optional>

#include "report/axis.hpp"

namespace descend {

/// Each has a colour of its own. As many again differ from these by their dashes.
inline constexpr std::size_t most_series = 6;
/// Where a plot starts, below its title, and where its x axis usually lies.
inline constexpr double plot_top = 36;
inline constexpr double plot_bottom = 296;

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::optional<std::pair<double, double>> whisker;
};

struct Series {
  /// A guide is a grey line to compare with, and a ring picks out a point.
  enum Style { line, marked_line, dots, guide, ring };

  std::string label;
  std::vector<PlotPoint> points;
  Style style = line;
};

/// With a legend, if there are several series.
std::string line_chart(const std::string& title, Axis x, Axis y, const std::vector<Series>& series);

/// Bars that run left or right of zero, from the top down.
std::string bar_chart(const std::string& title, Axis x, const std::vector<Tick>& bars);

/// `counts` is actual × predicted.
std::string confusion_chart(const std::vector<std::string>& classes,
                            const std::vector<std::int64_t>& counts);

using Rgb = std::array<double, 3>;

/// The colour a share of the way along a ramp.
std::string shade(std::span<const Rgb> ramp, double share);

}  // namespace descend
