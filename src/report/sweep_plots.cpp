#include "report/sweep_plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/charts.hpp"
#include "sweep/findings.hpp"

namespace descend {
namespace {

constexpr std::array<Rgb, 5> viridis{
    {{253, 231, 37}, {94, 201, 98}, {33, 145, 140}, {59, 82, 139}, {68, 1, 84}}};

/// A way not to reach the target, as the map of rates shows it.
struct Miss {
  const char* meaning;
  const char* colour;
  const char* mark = nullptr;
};
constexpr Miss missed_target{"missed the target", "#dcdcdc"};
constexpr Miss diverged_rate{"diverged", "#f6f6f6", "×"};
constexpr Miss too_slow{"too slow, stopped", "#f6f6f6", "–"};

Axis batch_axis(const Sweep& sweep) {
  Axis axis{"batch size (rows a step)", Axis::logarithmic};
  for (const BatchSummary& size : sizes_of(sweep, 0))
    axis.include(
        axis.ticks.emplace_back(Tick{static_cast<double>(size.batch_size), size_name(size)}).value);
  return axis;
}

/// For each variant, a measure of each batch size that has it. Then a ring around the fastest.
template <class Measure>
std::vector<Series> by_batch_size(const Sweep& sweep, Measure measure) {
  std::vector<Series> series;
  for (const Variant& variant : sweep.variants)
    series.push_back(
        {variant.name.empty() ? "at its best rate" : variant.name, {}, Series::marked_line});
  for (const BatchSummary& size : sweep.batch_sizes) {
    const std::optional<Spread> spread = std::invoke(measure, size);
    if (!spread) continue;
    const PlotPoint point{static_cast<double>(size.batch_size), spread->median,
                          std::pair(spread->low, spread->high)};
    series[size.variant].points.push_back(point);
    if (sweep.fastest == best_setting(size))
      series.push_back({"fastest", {{point.x, point.y}}, Series::ring});
  }
  return series;
}

std::string timed_title(const Sweep& sweep, const std::string& title) {
  return sweep.placement.emulated ? title + " (EMULATED: not real times)" : title;
}

std::string with_variant(const std::string& title, const Sweep& sweep, int variant) {
  const std::string& name = sweep.variants[variant].name;
  return name.empty() ? title : shortened(title + ", " + name, 64);
}

const Miss& miss_of(const RateSummary& rate, std::span<const SweepRun> runs) {
  if (rate.diverged > 0) return diverged_rate;
  return std::ranges::any_of(runs, &SweepRun::stop_step) ? too_slow : missed_target;
}

/// The borders between a row's cells: half way, on a log scale, from each rate to the next.
std::vector<double> rate_borders(const std::vector<RateSummary>& rates) {
  constexpr double overhang = 1.4;
  std::vector<double> borders{rates.front().lr / overhang};
  for (std::size_t at = 1; at < rates.size(); ++at)
    borders.push_back(std::sqrt(rates[at - 1].lr) * std::sqrt(rates[at].lr));
  borders.push_back(rates.back().lr * overhang);
  return borders;
}

void draw_best_mark(Canvas& canvas, Pixel at) {
  canvas.dot(at, 4.2, "#000");
  canvas.dot(at, 2.8, "#fff");
}

void draw_colour_bar(Canvas& canvas, const Axis& steps, double y) {
  constexpr int slices = 60;
  for (int slice = 0; slice < slices; ++slice) {
    const double share = slice / double{slices};
    canvas.box({std::lerp(steps.low_pixel, steps.high_pixel, share), y - 12}, {steps.high_pixel, y},
               shade(viridis, share));
  }
  steps.draw_below(canvas, y, y);
}

void draw_map_key(Canvas& canvas, double x, double y) {
  draw_best_mark(canvas, {x, y});
  constexpr std::array misses{missed_target, diverged_rate, too_slow};
  for (double level = y; const Miss& miss : misses) {
    level += 18;
    canvas.box({x - 8, level - 7}, {x + 8, level + 7}, miss.colour);
    if (miss.mark != nullptr) canvas.text({x, level}, miss.mark);
  }
  canvas.text({x + 16, y}, "best rate", {"start"});
  for (const Miss& miss : misses) canvas.text({x + 16, y += 18}, miss.meaning, {"start"});
}

/// Few enough to tell apart: evenly spread, and the recommended one in place of its nearest.
std::set<std::int64_t> sizes_to_trace(const Sweep& sweep) {
  constexpr std::size_t most = 5;
  std::vector<std::int64_t> usable;
  for (const BatchSummary& size : sizes_of(sweep, sweep.best.value().variant))
    if (size.best.diverged == 0) usable.push_back(size.batch_size);
  std::set<std::int64_t> sizes;
  for (std::size_t pick = 0; pick < most; ++pick)
    sizes.insert(usable[pick * (usable.size() - 1) / (most - 1)]);
  sizes.erase(std::ranges::min(sizes, {}, [&](std::int64_t size) {
    return std::abs(std::log(size) - std::log(sweep.best->batch_size));
  }));
  sizes.insert(sweep.best->batch_size);
  return sizes;
}

std::string steps_plot(const Sweep& sweep) {
  std::vector<Series> series =
      by_batch_size(sweep, [](const BatchSummary& size) { return size.best.steps_to_target; });
  for (std::size_t at = 0; sweep.variants.size() > 1 && at < sweep.variants.size(); ++at)
    if (const std::optional<double> critical = sweep.variants[at].critical_batch_size)
      series[at].label += fmt::format(" (critical {})", in_brief(*critical, 2));
  const std::vector<PlotPoint> points = series.front().points;
  if (points.size() > 1) {
    const auto [fewest, most] = std::ranges::minmax(points, {}, &PlotPoint::y);
    const double rows = points.front().x * points.front().y;
    const double end = std::min(points.back().x, 1.5 * rows / fewest.y);
    series.push_back({"perfect scaling",
                      {{points.front().x, points.front().y}, {end, rows / end}},
                      Series::guide});
    if (const std::optional<double> critical = sweep.critical_batch_size;
        critical && sweep.variants.size() == 1)
      series.push_back({"critical batch size, " + in_brief(*critical, 2),
                        {{*critical, std::min(fewest.y, rows / end)}, {*critical, most.y}},
                        Series::guide});
  }
  return line_chart("Steps to the target loss", batch_axis(sweep), {"steps", Axis::logarithmic},
                    series);
}

std::string seconds_plot(const Sweep& sweep) {
  const std::vector<Series> series = by_batch_size(sweep, &BatchSummary::seconds_to_target);
  Axis seconds{"time", Axis::logarithmic};
  seconds.spell = seconds_in_brief;
  return line_chart(timed_title(sweep, "Time to the target loss"), batch_axis(sweep), seconds,
                    series);
}

std::string throughput_plot(const Sweep& sweep) {
  Axis speed{"rows a second"};
  speed.include(0);
  return line_chart(timed_title(sweep, "Throughput"), batch_axis(sweep), speed,
                    by_batch_size(sweep, [](const BatchSummary& size) -> std::optional<Spread> {
                      const std::optional<double> rows = size.rows_per_second;
                      return rows ? std::optional(Spread{*rows, *rows, *rows}) : std::nullopt;
                    }));
}

/// How many times as long its run is as the shortest of any variant at its size.
double length_ratio(const Sweep& sweep, const BatchSummary& size) {
  double ratio = 1;
  for (const BatchSummary& other : sweep.batch_sizes)
    if (other.batch_size == size.batch_size && size.best.steps && other.best.steps)
      ratio = std::max(ratio, size.best.steps->median / other.best.steps->median);
  return ratio;
}

std::string score_plot(const Sweep& sweep, const std::string& score_name) {
  std::vector<Series> series =
      by_batch_size(sweep, [](const BatchSummary& size) { return size.best.score; });
  Axis score{score_name};
  // A tighter scale would make much of differences that mean nothing.
  for (const Series& each : series)
    for (const PlotPoint& point : each.points) score.include(point.y - 0.01);
  Series longer{"", {}, Series::ring};
  constexpr double clearly_longer = 1.1;
  for (double most = 1; const BatchSummary& size : sweep.batch_sizes) {
    const double ratio = length_ratio(sweep, size);
    if (ratio <= clearly_longer) continue;
    longer.points.push_back({static_cast<double>(size.batch_size), size.best.score.value().median});
    if (ratio <= most) continue;
    most = ratio;
    const double steps = size.best.steps.value().median;
    longer.label = fmt::format("ran longer, up to {} steps against {}", in_brief(steps),
                               in_brief(std::round(steps / ratio)));
  }
  if (!longer.points.empty()) {
    series.resize(sweep.variants.size());  // A ring can mean only one thing.
    series.push_back(longer);
  }
  return line_chart("Final score", batch_axis(sweep), score, series);
}

std::string length_plot(const Sweep& sweep) {
  return line_chart("Steps before the final score", batch_axis(sweep), {"steps", Axis::logarithmic},
                    by_batch_size(sweep, [](const BatchSummary& size) { return size.best.steps; }));
}

std::string noise_plot(const Sweep& sweep) {
  const NoiseScale& noise = sweep.noise_scale;
  std::vector<Series> series{{"simple", {}, Series::marked_line},
                             {"weighted by the Hessian", {}, Series::marked_line}};
  Series at_target{"at the target", {}, Series::ring};
  double last = 1;
  for (const NoiseSample& sample : noise.curve) {
    last = static_cast<double>(sample.step + 1);
    for (auto line = series.begin();
         const std::optional<double> scale : {sample.simple, sample.weighted}) {
      if (scale > 0) line->points.push_back({last, scale.value()});
      if (scale > 0 && noise.at_target && sample.simple == noise.at_target)
        at_target.points.push_back(line->points.back());
      ++line;
    }
  }
  series.push_back(at_target);
  if (const std::optional<double> critical = sweep.critical_batch_size)
    series.push_back({"critical batch size, " + in_brief(*critical, 2),
                      {{1, *critical}, {last, *critical}},
                      Series::guide});
  std::erase_if(series, [](const Series& each) { return each.points.empty(); });
  return line_chart("Gradient noise scale", {"step", Axis::logarithmic},
                    {"rows", Axis::logarithmic}, series);
}

std::string rate_map(const Sweep& sweep, int variant) {
  const std::span<const BatchSummary> sizes = sizes_of(sweep, variant);
  constexpr double left = 84;
  Axis rates{"initial rate", Axis::logarithmic};
  Axis steps{"steps to the target", Axis::logarithmic};
  Axis rows{"batch size"};
  for (const BatchSummary& size : sizes) {
    rows.ticks.push_back({static_cast<double>(rows.ticks.size()), size_name(size)});
    for (const double side : {-0.5, 0.5}) rows.include(rows.ticks.back().value + side);
    for (const double border : rate_borders(size.rates)) rates.include(border);
  }
  // All variants share one scale of colours.
  for (const BatchSummary& size : sweep.batch_sizes)
    for (const RateSummary& rate : size.rates)
      if (rate.steps_to_target) steps.include(rate.steps_to_target->median);
  if (!sweep.options.lrs.empty())
    for (const RateSummary& rate : sizes.front().rates)
      rates.ticks.push_back({rate.lr, in_brief(rate.lr)});
  const double bottom = std::max(plot_bottom - 30, plot_top + 15.0 * std::ssize(sizes));
  rates.place(left, Canvas::width - 22, 0.01);
  rows.place(bottom, plot_top, 0);
  steps.place(left, 350, 0);
  Canvas canvas;
  rates.draw_below(canvas, bottom, bottom);
  rows.draw_left(canvas, left, left);
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    const BatchSummary& size = sizes[row];
    const std::vector<double> borders = rate_borders(size.rates);
    const auto level = static_cast<double>(row);
    for (std::size_t at = 0; at < size.rates.size(); ++at) {
      const RateSummary& rate = size.rates[at];
      const Miss& miss = miss_of(rate, runs_at(sweep, {variant, size.batch_size, rate.lr}));
      std::string colour = miss.colour;
      std::string outcome = miss.meaning;
      if (rate.steps_to_target) {
        colour = shade(viridis, (steps.pixel(rate.steps_to_target->median) - left) /
                                    (steps.high_pixel - left));
        outcome = counted(std::llround(rate.steps_to_target->median), "step");
      }
      canvas.box({rates.pixel(borders[at]) + 0.5, rows.pixel(level - 0.5) - 0.5},
                 {rates.pixel(borders[at + 1]) - 0.5, rows.pixel(level + 0.5) + 0.5}, colour,
                 fmt::format("batch size {}, rate {}: {}", size_name(size), rate.lr, outcome));
      const Pixel centre{rates.pixel(rate.lr), rows.pixel(level)};
      if (!rate.steps_to_target && miss.mark != nullptr) canvas.text(centre, miss.mark);
      if (rate.diverged == 0 && rate.lr == size.best.lr) draw_best_mark(canvas, centre);
    }
  }
  if (std::ranges::any_of(sweep.runs,
                          [](const SweepRun& run) { return run.steps_to_target.has_value(); }))
    draw_colour_bar(canvas, steps, bottom + 66);
  draw_map_key(canvas, 404, bottom + 60);
  return canvas.svg(with_variant("Batch size × rate", sweep, variant), bottom + 130);
}

std::string loss_curves_plot(const Sweep& sweep) {
  const double gap = sweep.target_loss - sweep.lowest_loss;
  // Far below the target, what is left of the loss is luck and rounding.
  const double floor = gap > 0 ? gap / 30 : 0;
  const std::set<std::int64_t> sizes = sizes_to_trace(sweep);
  std::vector<Series> series;
  double longest = 1;
  for (const SweepRun& run : sweep.runs) {
    const BatchSummary& size = summary_for(sweep, run.batch_size, run.variant);
    if (run.variant != sweep.best->variant || !sizes.contains(run.batch_size) ||
        run.lr != size.best.lr || run.fold != 0 || run.seed != sweep.options.seeds.front())
      continue;
    Series& curve =
        series.emplace_back(Series{size.full ? "full batch" : "batch " + size_name(size)});
    for (const auto& [step, loss] : std::span(run.curve).subspan(1))
      curve.points.push_back(
          {static_cast<double>(step), std::max(loss - sweep.lowest_loss, floor)});
    longest = std::max(longest, static_cast<double>(run.steps));
  }
  if (gap > 0) series.push_back({"target", {{1, gap}, {longest, gap}}, Series::guide});
  return line_chart(with_variant("Loss curves at the best rates", sweep, sweep.best->variant),
                    {"step", Axis::logarithmic},
                    {fmt::format("{} loss above the lowest", raced_rows(sweep)), Axis::logarithmic},
                    series);
}

}  // namespace

void add_sweep_figures(Page& page, const Sweep& sweep, const std::string& score_name) {
  if (std::ranges::any_of(sweep.batch_sizes,
                          [](auto& size) { return size.rows_to_target.has_value(); })) {
    page.figure(
        "steps", steps_plot(sweep),
        "Each size is at its best rate. Along the perfect-scaling line, twice the batch needs half "
        "the steps. Any whiskers span the seeds and folds.");
    page.figure(
        "seconds", seconds_plot(sweep),
        "Each batch size was timed with the device to itself, and without sampling the loss.");
  }
  for (int variant = 0; variant < std::ssize(sweep.variants); ++variant)
    page.figure(
        variant == 0 ? "rates" : fmt::format("rates-{}", variant + 1).c_str(),
        rate_map(sweep, variant),
        "A cell for each rate that was tried; point at one for its numbers. A cell has a "
        "colour if all its runs reached the target. Rates are ranked by their slowest seed.");
  if (!sweep.best) return;
  page.figure("curves", loss_curves_plot(sweep),
              "The first seed's runs. A curve that lies far below the target is drawn flat.");
  page.figure("throughput", throughput_plot(sweep),
              "Larger batches spread a step's fixed cost over more rows.");
  if (sweep.noise_scale.at_start > 0)
    page.figure(
        "noise", noise_plot(sweep),
        "Before each step of the recommended setting's run. In theory the critical batch size is "
        "a mean of the weighted scale on the way to the target.");
  page.figure("score", score_plot(sweep, score_name),
              "At the end of each run, not at the target. Runs differ in length, as the next plot "
              "shows. Give --steps or --epochs for equal budgets.");
  page.figure("lengths", length_plot(sweep),
              "A size that missed the target may have been given longer.");
}

}  // namespace descend
