#include "model/far_values.hpp"

#include <algorithm>

#include "base/refusal.hpp"
#include "simd/decisions.hpp"

namespace descend {

FarValueWatch::FarValueWatch(const ModelView& model) : seen_(model.seen) {
  const bool is_linear = model.is_linear();
  centres_.resize(model.outputs(), 0);
  scales_.resize(model.outputs(), 1);
  for (int k = 0; is_linear && k < model.outputs(); ++k) {
    const SeenTarget usual = model.usual_decision(k);
    centres_[k] = usual.centre;
    scales_[k] = std::isnormal(usual.spread) ? 1 / usual.spread : 0;
  }
}

ExtremeRow FarValueWatch::extreme_of(const double* decisions, Index first, Index count) const {
  constexpr double extreme_distance = 30;
  const Index outputs = std::ssize(centres_);
  const auto distance_of = [&](Index row, Index rows) {
    return farthest_decision(decisions + row * outputs, rows, outputs, centres_.data(),
                             scales_.data());
  };
  const double farthest = distance_of(0, count);
  if (!(farthest > extreme_distance)) return {.all_finite = !std::isnan(farthest)};
  Index row = 0;
  while (count > 1) {
    const Index half = count / 2;
    const bool is_early = distance_of(row, half) == farthest;
    row += is_early ? 0 : half;
    count = is_early ? half : count - half;
  }
  return {farthest, first + row};
}

void FarValueWatch::look_at(const RowSource& rows, const ExtremeRow& extreme) {
  constexpr double far_deviations = 1000;
  if (extreme.distance == 0 || seen_ == nullptr || seen_->features.empty() || found_) return;
  const Seen& seen = *seen_;
  RowBlock row;
  rows.read(extreme.row, 1, row);
  const auto measured = static_cast<double>(seen.measured_rows);
  for_each_value(row.view(), 0, [&](Index j, double value) {
    const Index at = std::ranges::lower_bound(seen.features, j) - seen.features.begin();
    if (at == std::ssize(seen.features) || seen.features[at] != j || seen.deviations[at] == 0)
      return;
    // No training value lies beyond the second, and a rare column's are large beside its deviation.
    const double limit =
        std::max(far_deviations * std::sqrt(measured / static_cast<double>(seen.nonzeros[at])),
                 2 * std::sqrt(measured));
    if (std::abs(value - seen.means[at]) > limit * seen.deviations[at]) found_.emplace(j, value);
  });
}

Messages FarValueWatch::notes(const Schema& schema) const {
  if (!found_) return {};
  return {
      say("\"{}\" has the value {}, which is far beyond any in training, and decides that row's "
          "prediction. Check its unit, or make it a missing value.",
          schema.feature_name(found_->first), found_->second)};
}

}  // namespace descend
