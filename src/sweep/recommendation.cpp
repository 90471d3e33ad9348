#include "sweep/recommendation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "math/rows.hpp"
#include "sweep/findings.hpp"

namespace descend {
namespace {

constexpr double log_loss_slack = 0.1;

/// On few held-out rows, a row or two is luck.
double score_slack(const Sweep& sweep) {
  constexpr double usual = 0.01;
  if (sweep.held_out_rows == 0) return usual;
  return std::max(usual, std::ceil(200 / static_cast<double>(sweep.held_out_rows)) / 100);
}

std::optional<double> median_of(const std::optional<Spread>& spread) {
  return spread ? std::optional(spread->median) : std::nullopt;
}

std::optional<Setting> fastest_setting(const Sweep& sweep) {
  const auto cost_of = [&](const BatchSummary& size) {
    if (!size.seconds_to_target) return infinity;
    // The product is least at the critical batch size.
    return sweep.placement.emulated
               ? size.best.steps_to_target->median * size.rows_to_target->median
               : size.seconds_to_target->median;
  };
  const BatchSummary& quickest = *std::ranges::min_element(sweep.batch_sizes, {}, cost_of);
  return quickest.seconds_to_target ? std::optional(best_setting(quickest)) : std::nullopt;
}

std::optional<Setting> best_scoring_setting(const Sweep& sweep) {
  std::optional<Setting> best;
  std::pair lowest{infinity, infinity};
  for (const BatchSummary& size : sweep.batch_sizes) {
    for (const RateSummary& rate : size.rates) {
      if (!rate.score) continue;
      const std::pair cost{-rate.score->median, median_of(rate.log_loss).value_or(0)};
      if (!(cost < lowest)) continue;
      lowest = cost;
      best = Setting{size.variant, size.batch_size, rate.lr};
    }
  }
  return best;
}

template <class Test>
std::string sizes_where(const Sweep& sweep, Test test) {
  std::vector<std::string> by_variant;
  for (int variant = 0; variant < std::ssize(sweep.variants); ++variant) {
    std::vector<std::string> names;
    for (const BatchSummary& size : sizes_of(sweep, variant))
      if (test(size)) names.push_back(size_name(size));
    if (names.empty()) continue;
    const std::string& name = sweep.variants[variant].name;
    by_variant.push_back(fmt::format("batch size{} {}{}", names.size() > 1 ? "s" : "",
                                     fmt::join(names, ", "), name.empty() ? "" : " with " + name));
  }
  return fmt::to_string(fmt::join(by_variant, "; and "));
}

/// Whether it needs more steps than a smaller size, and has a short last batch to blame.
bool suffers_from_short_batch(const Sweep& sweep, const BatchSummary& size) {
  const Index left_over = sweep.rows % size.batch_size;
  if (sweep.variants[size.variant].options.sampling == Sampling::replacement || left_over == 0 ||
      8 * left_over > size.batch_size)
    return false;
  const auto steps_of = [](const BatchSummary& any) {
    return median_of(any.best.steps_to_target).value_or(infinity);
  };
  return std::ranges::any_of(sizes_of(sweep, size.variant), [&](const BatchSummary& other) {
    return other.batch_size < size.batch_size && steps_of(size) > 1.5 * steps_of(other);
  });
}

}  // namespace

bool scores_clearly_worse(const Sweep& sweep, double score, std::optional<double> log_loss,
                          const RateSummary& other) {
  return !(score >= other.score.value().median - score_slack(sweep)) ||
         (log_loss && other.log_loss &&
          !(*log_loss <= other.log_loss->median * (1 + log_loss_slack)));
}

void recommend(Sweep& sweep) {
  sweep.fastest = fastest_setting(sweep);
  sweep.best_scoring = best_scoring_setting(sweep);
  sweep.best.reset();
  if (!sweep.best_scoring) return;
  const auto choose = [&](const Setting& setting, std::string reason) {
    sweep.best = {.batch_size = setting.batch_size,
                  .reason = std::move(reason),
                  .variant = setting.variant,
                  .lr = setting.lr};
  };
  if (!sweep.fastest)
    return choose(*sweep.best_scoring, "It scores best, and no setting has a time to the target.");
  const std::string is_fastest = sweep.placement.emulated
                                     ? "It best balances steps against rows to the target"
                                     : "It reaches the target in the least time";
  if (sweep.fastest == sweep.best_scoring)
    return choose(*sweep.fastest, is_fastest + ", and it scores best.");
  const RateSummary& quick = summary_for(sweep, *sweep.fastest);
  const RateSummary& top = summary_for(sweep, *sweep.best_scoring);
  if (scores_clearly_worse(sweep, quick.score.value().median, median_of(quick.log_loss), top))
    return choose(*sweep.best_scoring,
                  fmt::format("It scores best, and clearly better than the fastest{}.",
                              top.ends_at_target ? "" : ", though its loss ends above the target"));
  choose(*sweep.fastest, fmt::format("{}, and its score is within {} of the best.", is_fastest,
                                     score_slack(sweep)));
}

Messages caveats(const Sweep& sweep) {
  Messages notes;
  const auto note = [&](const Message& finding, auto test) {
    if (const std::string sizes = sizes_where(sweep, test); !sizes.empty())
      notes.push_back(say("At {}, {}", sizes, finding));
  };
  if (sweep.placement.emulated) notes.emplace_back(emulation_warning);
  note(say("every rate diverged. Try lower --lrs, with any --schedule but optimal."),
       [](const BatchSummary& size) { return size.best.diverged > 0; });
  for (const bool highest : {false, true})
    note(say("the best rate is the {} tried: the edge of the grid. Try {} --lrs.",
             highest ? "highest" : "lowest", highest ? "higher" : "lower"),
         [&](const BatchSummary& size) {
           return size.best_at_edge && size.best.diverged == 0 &&
                  (size.best.lr == size.rates.back().lr) == highest;
         });
  note(
      "each epoch ends with a very short batch, whose noise holds the rate down. A size "
      "that divides the training rows more evenly may do better.",
      [&](const BatchSummary& size) { return suffers_from_short_batch(sweep, size); });
  const double start = sweep.runs.front().curve.front().loss;
  if (start > sweep.target_loss) {
    note(say("no rate reached the target in every run. Try more --epochs or a higher "
             "--target-loss."),
         [](const BatchSummary& size) { return size.best.score && !size.best.steps_to_target; });
  } else if (sweep.best) {
    notes.push_back(
        fmt::format("The loss starts at {:.6g}, which already meets the target, so there are no "
                    "steps to count.",
                    start));
  }
  return notes;
}

}  // namespace descend
