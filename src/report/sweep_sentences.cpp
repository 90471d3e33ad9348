#include "report/sweep_sentences.hpp"

#include <fmt/format.h>

#include <cmath>

#include "math/loss.hpp"
#include "sweep/findings.hpp"

namespace descend {
namespace {

std::string describe_setting(const Sweep& sweep, const Setting& setting) {
  const BatchSummary& size = summary_for(sweep, setting.batch_size, setting.variant);
  const std::string& variant = sweep.variants[setting.variant].name;
  return fmt::format("{} at rate {:g}{}",
                     size.full ? "the full batch" : "batch size " + size_name(size), setting.lr,
                     variant.empty() ? "" : " with " + variant);
}

std::string describe_outcome(const Sweep& sweep, const Setting& setting) {
  const RateSummary& rate = summary_for(sweep, setting);
  const Spread& score = rate.score.value();
  std::string text = fmt::format("{}: {} {:.4f}", describe_setting(sweep, setting),
                                 score_name(sweep), score.median);
  if (const std::string range = half_range(score); !range.empty()) text += ' ' + range;
  if (rate.log_loss) text += fmt::format(", log loss {:.4g}", rate.log_loss->median);
  return text;
}

std::string describe_bend(std::span<const BatchSummary> sizes) {
  const std::optional<double> bend = fit_bend(sizes);
  if (!bend) return "too few sizes reached the target to show a critical batch size.";
  std::vector<const BatchSummary*> reached;
  for (const BatchSummary& size : sizes)
    if (size.best.steps_to_target) reached.push_back(&size);
  const BatchSummary& first = *reached.front();
  const BatchSummary& last = *reached.back();
  std::string text = "the critical batch size ";
  if (*bend < static_cast<double>(first.batch_size)) {
    text +=
        fmt::format("is below {}, the smallest size that reached the target.", first.batch_size);
  } else if (*bend > static_cast<double>(last.batch_size)) {
    text += fmt::format("is above {}, the largest size that reached the target.", last.batch_size);
  } else {
    text += fmt::format("is about {}.", in_brief(*bend, 2));
  }
  const auto steps_at = [](const BatchSummary* size) { return size->best.steps_to_target->median; };
  const BatchSummary* fewest = std::ranges::min(reached, {}, steps_at);
  return text + fmt::format(" The fewest steps are {}, at batch size {}.",
                            in_brief(std::round(steps_at(fewest))), size_name(*fewest));
}

}  // namespace

std::string score_name(const Sweep& sweep) {
  const LossTraits traits = traits_of(sweep.loss);
  return fmt::format("{} {}", sweep.held_out_rows > 0 ? "held-out" : "training",
                     traits.classifies                   ? "accuracy"
                     : traits.log_link || traits.pinball ? "D²"
                                                         : "R²");
}

std::string half_range(const Spread& score) {
  return score.high > score.low ? fmt::format("±{:.4f}", (score.high - score.low) / 2) : "";
}

Facts describe_leaders(const Sweep& sweep) {
  Facts facts;
  if (const std::optional<Setting>& fastest = sweep.fastest)
    facts.emplace_back(
        "fastest",
        fmt::format("{}; {} to the target", describe_outcome(sweep, *fastest),
                    seconds_in_brief(summary_for(sweep, fastest->batch_size, fastest->variant)
                                         .seconds_to_target.value()
                                         .median)));
  if (sweep.best_scoring)
    facts.emplace_back("best score", describe_outcome(sweep, *sweep.best_scoring));
  return facts;
}

std::string describe_recommendation(const Sweep& sweep, const Recommendation& best) {
  return fmt::format(
      "Use {}. {}", describe_setting(sweep, {best.variant, best.batch_size, best.lr}), best.reason);
}

std::vector<std::string> describe_scaling(const Sweep& sweep) {
  std::vector<std::string> lines;
  for (int variant = 0; variant < std::ssize(sweep.variants); ++variant) {
    const std::string& name = sweep.variants[variant].name;
    const std::string bend = describe_bend(sizes_of(sweep, variant));
    lines.push_back(name.empty() ? 'T' + bend.substr(1) : fmt::format("With {}, {}", name, bend));
  }
  if (const auto& [at_start, at_target] = sweep.noise_scale; at_start)
    lines.push_back(fmt::format(
        "The gradient noise scale is {} at the start{}.", in_brief(*at_start, 2),
        at_target ? fmt::format(" and {} at the target", in_brief(*at_target, 2)) : ""));
  return lines;
}

}  // namespace descend
