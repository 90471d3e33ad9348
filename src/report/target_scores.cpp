#include "report/target_scores.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "data/text/words.hpp"
#include "report/canvas.hpp"
#include "report/charts.hpp"

namespace descend {
namespace {

constexpr std::size_t most_listed_targets = 8;
constexpr std::size_t most_tabled_targets = 40;

std::string measure_text(const Measure& measure, const std::optional<double>& value) {
  return value ? fmt::format(fmt::runtime(*value < -1e4 ? "{:.6g}" : measure.format), *value) : "";
}

/// The targets from the best down, by a score that has no unit and does not flatter a rare label.
struct Ranking {
  explicit Ranking(const Scores& scores)
      : measure(*std::ranges::find(measures,
                                   scores.d2         ? &Scores::d2
                                   : scores.auc      ? &Scores::auc
                                   : scores.accuracy ? &Scores::accuracy
                                                     : &Scores::r2,
                                   &Measure::value)) {
    for (std::size_t target = 0; target < scores.targets.size(); ++target)
      if (const std::optional<double>& score = scores.targets[target].*measure.value) {
        ranked.emplace_back(*score, target);
      } else {
        unscored.push_back(target);
      }
    std::ranges::stable_sort(ranked, std::greater(), &Entry::first);
  }

  /// The score that this share of the targets lie below.
  std::string quantile(double share) const {
    const auto place = std::lround((1 - share) * static_cast<double>(ranked.size() - 1));
    return measure_text(measure, ranked[place].first);
  }

  using Entry = std::pair<double, std::size_t>;
  Measure measure;
  std::vector<Entry> ranked;
  std::vector<std::size_t> unscored;  ///< Such as a label that is never yes in these rows.
};

using ScoredRows = std::vector<std::pair<std::string, const Scores*>>;

void add_target_charts(Page& page, const Fit& fit, const Ranking& ranking,
                       const std::string& rows) {
  const std::string label = ranking.measure.label;
  const std::string caption = fmt::format("On the {} rows.", rows);
  Series by_rank{
      "", {}, ranking.ranked.size() <= most_tabled_targets ? Series::marked_line : Series::line};
  Series by_alpha{"", {}, Series::dots};
  // A few hundred points show the shape, and keep the page small.
  const std::size_t count = std::min<std::size_t>(ranking.ranked.size(), 500);
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t rank = at * (ranking.ranked.size() - 1) / std::max<std::size_t>(count - 1, 1);
    const auto [score, target] = ranking.ranked[rank];
    by_rank.points.push_back({static_cast<double>(rank + 1), score});
    if (target < fit.targets.size() && fit.targets[target].alpha > 0)
      by_alpha.points.push_back({fit.targets[target].alpha, score});
  }
  if (by_rank.points.empty()) return;
  page.figure("targets",
              line_chart(label + " by target", {"targets, from the best down", Axis::whole},
                         {label}, {by_rank}),
              caption);
  if (std::ranges::adjacent_find(by_alpha.points, std::not_equal_to(), &PlotPoint::x) !=
      by_alpha.points.end())
    page.figure(
        "strengths",
        line_chart(label + " by chosen alpha", {"alpha", Axis::logarithmic}, {label}, {by_alpha}),
        caption + " A dot is a target.");
}

void add_target_table(Page& page, const Fit& fit, const Ranking& ranking, const ScoredRows& sets) {
  std::vector<std::size_t> order;
  for (const auto& [score, target] : ranking.ranked) order.push_back(target);
  order.insert(order.end(), ranking.unscored.begin(), ranking.unscored.end());
  std::vector<Measure> shown_measures{ranking.measure};
  for (const Measure& measure : measures)
    if (measure.value != ranking.measure.value && (*sets.front().second.*measure.value) &&
        shown_measures.size() < 2)
      shown_measures.push_back(measure);

  TextTable table{{"target", "rows", "alpha"}};
  for (const Measure& measure : shown_measures)
    for (const auto& [rows, scores] : sets) table[0].push_back(rows + " " + measure.label);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    if (rank == most_tabled_targets / 2 && order.size() > most_tabled_targets) {
      table.push_back(
          {fmt::format("({} more)", fmt::group_digits(order.size() - most_tabled_targets))});
      table.back().resize(table[0].size());
      rank = order.size() - most_tabled_targets / 2;
    }
    const std::size_t target = order[rank];
    const TargetFit own =
        target < fit.targets.size() ? fit.targets[target] : TargetFit{fit.rows, fit.choices.alpha};
    table.push_back({shortened(fit.model.schema.targets.at(target).name, 48),
                     fmt::to_string(fmt::group_digits(own.rows)), fmt::format("{:g}", own.alpha)});
    for (const Measure& measure : shown_measures)
      for (const auto& [rows, scores] : sets)
        table.back().push_back(measure_text(measure, scores->targets.at(target).*measure.value));
  }
  page.table(table, 0);
}

}  // namespace

std::string list_measures(const Scores& scores, std::span<const Measure> listed) {
  std::vector<std::string> parts;
  for (const Measure& measure : listed)
    if (const std::optional<double>& value = scores.*measure.value)
      parts.push_back(fmt::format("{} {}", measure.label, measure_text(measure, value)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_target_scores(const Scores& scores, const Schema& schema) {
  const auto name_of = [&](std::size_t target) { return shown(schema.targets.at(target).name); };
  std::vector<std::string> lines;
  if (scores.targets.size() <= most_listed_targets) {
    const std::span listed(
        measures.begin(), std::ranges::find(measures, &Scores::average_precision, &Measure::value));
    for (const Scores& own : scores.targets)
      lines.push_back(fmt::format("{}: {}{}{}", name_of(lines.size()), list_measures(own, listed),
                                  own.rows > 0 ? " on " : "", counted(own.rows, "row")));
    return fmt::to_string(fmt::join(lines, "\n"));
  }
  const Ranking ranking(scores);
  const auto first_three = [&](auto entry) {
    std::vector<std::string> parts;
    for (; parts.size() < std::min<std::size_t>(ranking.ranked.size(), 3); ++entry)
      parts.push_back(name_of(entry->second) + ' ' + measure_text(ranking.measure, entry->first));
    return fmt::to_string(fmt::join(parts, ", "));
  };
  if (!ranking.ranked.empty())
    lines = {fmt::format("{} by target: median {}, quartiles {} and {}", ranking.measure.label,
                         ranking.quantile(0.5), ranking.quantile(0.25), ranking.quantile(0.75)),
             "best " + first_three(ranking.ranked.begin()),
             "worst " + first_three(ranking.ranked.rbegin())};
  if (!ranking.unscored.empty())
    lines.push_back(fmt::format("these rows give no {} for {}, such as {}", ranking.measure.label,
                                counted(std::ssize(ranking.unscored), "target"),
                                name_of(ranking.unscored.front())));
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string describe_strengths(const Fit& fit) {
  if (fit.targets.empty()) return fmt::format("alpha {:g}", fit.choices.alpha);
  const auto [least, most] = std::ranges::minmax(fit.targets, {}, &TargetFit::alpha);
  if (least.alpha == most.alpha) return fmt::format("alpha {:g} for each target", most.alpha);
  if (fit.targets.size() > most_listed_targets)
    return fmt::format("alpha from {:g} to {:g} by target, with a median of {:g}", least.alpha,
                       most.alpha, fit.choices.alpha);
  std::vector<std::string> parts;
  for (const TargetFit& target : fit.targets)
    parts.push_back(fmt::format("{:g} for {}", target.alpha,
                                shown(fit.model.schema.targets.at(parts.size()).name)));
  return fmt::format("alpha {}", fmt::join(parts, ", "));
}

void add_target_section(Page& page, const Fit& fit, const std::optional<Scores>& test) {
  ScoredRows sets;
  if (fit.train) sets.emplace_back("train", &*fit.train);
  if (fit.validation) sets.emplace_back("validation", &*fit.validation);
  if (test) sets.emplace_back("test", &*test);
  std::erase_if(sets, [](const auto& set) { return set.second->targets.empty(); });
  if (sets.empty()) return;
  const Ranking ranking(*sets.back().second);
  page.heading("Targets");
  add_target_charts(page, fit, ranking,
                    sets.size() == 1 && fit.train ? "training" : sets.back().first);
  add_target_table(page, fit, ranking, sets);
  page.heading("The fit");
}

}  // namespace descend
