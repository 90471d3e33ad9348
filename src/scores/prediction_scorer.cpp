#include "scores/prediction_scorer.hpp"

#include "scores/measures.hpp"

namespace descend {
namespace {

/// Each score's mean over those that have it.
Scores mean_scores(const std::vector<const Scores*>& all, Index rows) {
  Scores mean{rows};
  for (const Measure& measure : measures) {
    double sum = 0;
    double count = 0;
    for (const Scores* each : all)
      if (const std::optional<double>& value = each->*measure.value) {
        sum += *value;
        ++count;
      }
    if (count > 0) mean.*measure.value = sum / count;
  }
  return mean;
}

}  // namespace

Scores mean_of(std::vector<Scores> targets, Index rows) {
  std::vector<const Scores*> scored;
  std::vector<const Scores*> constants;
  for (const Scores& target : targets) {
    if (!target.constant) continue;
    scored.push_back(&target);
    constants.push_back(target.constant.get());
  }
  if (scored.empty()) require_scored_rows({});
  Scores mean = mean_scores(scored, rows);
  mean.constant = std::make_shared<const Scores>(mean_scores(constants, rows));
  for (const Scores& target : targets) mean.unknown_labels += target.unknown_labels;
  mean.targets = std::move(targets);
  return mean;
}

}  // namespace descend
