#include "cv/ladder.hpp"

#include <algorithm>
#include <cmath>

#include "base/wording.hpp"

namespace descend {
namespace {

/// The held-out loss is clearly rising once it is this share above its least, half a decade on.
constexpr double clear_rise = 0.01;
/// A signal may hide between correlated columns, and show only under a weak penalty. So until some
/// trial has gained this share, the path goes on for its least length.
constexpr double clear_gain = 0.1;
/// Where weak penalties are cheap, a probe so many decades on looks for such a signal.
constexpr int decades_to_probe = 4;
/// A classifier whose held-out losses add up to less has made no error. Weaker penalties would only
/// make it surer than so many rows can justify.
constexpr double least_total_loss = 0.5;
/// It has settled once a decade changes it by the first share, and the penalty is below the second.
constexpr double settled_change = 1e-4;
constexpr double settled_penalty = 1e-3;
/// A loss below this share of the first is as good as none.
constexpr double least_loss_share = 1e-6;

/// Each decade of weakening must gain this much on the held-out rows together. On a few rows a
/// small gain is mostly luck, and trusting it makes a model too sure.
constexpr double nats_for_decade = 2.5;

struct Decades {
  int least;
  int most;
};
constexpr Decades l1_decades{2, 7};
constexpr Decades l2_decades{6, 12};

/// Round strengths in equal ratios. Rung 0 is 1.
double strength_at(double rung, int in_decade) {
  return to_digits(std::pow(10.0, rung / in_decade), 2);
}

double rung_of(double alpha, int in_decade) { return std::log10(alpha) * in_decade; }

bool is_probe(const AlphaTrial& before, const AlphaTrial& trial) {
  return std::log10(before.alpha / trial.alpha) > decades_to_probe - 1;
}

bool has_probe(std::span<const AlphaTrial> trials) {
  return std::ranges::adjacent_find(trials, is_probe) != trials.end();
}

double least_loss_of(std::span<const AlphaTrial> trials) {
  return std::ranges::min(trials, {}, &AlphaTrial::loss).loss;
}

/// What changes of the loss are measured against.
double size_of_loss(std::span<const AlphaTrial> trials) {
  return std::max(least_loss_of(trials), least_loss_share * trials.front().loss);
}

}  // namespace

/// Under L1 the held-out loss has a sharper minimum.
int Ladder::in_decade() const {
  if (!is_quick) return with_l1 ? 10 : 4;
  return with_l1 && !stops_at_first_rise ? 4 : 2;
}

double Ladder::first(double alpha) const {
  if (!listed.empty()) return listed.front();
  if (!std::isnormal(alpha)) return 1;
  const double rung = std::ceil(rung_of(alpha, in_decade()));
  return strength_at(rung + (strength_at(rung, in_decade()) < alpha), in_decade());
}

std::optional<double> Ladder::next(std::span<const AlphaTrial> trials) const {
  if (!listed.empty())
    return trials.size() < listed.size() ? std::optional(listed[trials.size()]) : std::nullopt;
  if (has_nothing_to_gain(trials)) return std::nullopt;
  const double rung = std::round(rung_of(trials.back().alpha, in_decade()));
  if (has_probe(trials)) {
    if (best(trials) + 1 < std::ssize(trials)) return std::nullopt;
  } else if (has_passed_least(trials)) {
    if (!probes) return std::nullopt;
    return strength_at(rung - decades_to_probe * in_decade(), in_decade());
  }
  return strength_at(rung - 1, in_decade());
}

/// What a choice goes by. A quick search counts in nats, and charges for a weak penalty.
double Ladder::cost_of(const AlphaTrial& trial) const {
  if (!is_quick) return trial.loss;
  const double of_row = classifies ? trial.loss : std::log(trial.loss + 1e-300) / 2;
  return held_out_rows * of_row - nats_for_decade * std::log10(std::min(trial.alpha, safe_alpha));
}

int Ladder::best(std::span<const AlphaTrial> trials) const {
  const auto badness = [&](const AlphaTrial& trial) {
    return std::pair(-trial.score.value_or(0), cost_of(trial));
  };
  return static_cast<int>(std::ranges::min_element(trials, {}, badness) - trials.begin());
}

/// Where a parabola through three trials is lowest, in rungs above the middle one.
double Ladder::vertex_of(std::span<const AlphaTrial> three) const {
  if (has_probe(three)) return NAN;
  const double stronger = cost_of(three[0]) - cost_of(three[1]);
  const double weaker = cost_of(three[2]) - cost_of(three[1]);
  return stronger + weaker > 0 ? (weaker - stronger) / (weaker + stronger) / 2 : NAN;
}

/// The last trial has gained little, and lies past the vertex. The next would be the dearest.
bool Ladder::has_levelled_off(std::span<const AlphaTrial> trials) const {
  constexpr double small_gain = 0.04;
  return trials.size() >= 3 && best(trials) + 1 == std::ssize(trials) &&
         vertex_of(trials.last(3)) > -1 &&
         trials.back().loss > (1 - small_gain) * trials.last(2)[0].loss;
}

bool Ladder::has_passed_least(std::span<const AlphaTrial> trials) const {
  const auto steps = static_cast<int>(trials.size()) - 1;
  const int decade = in_decade();
  const auto least = std::ranges::min_element(trials, {}, &AlphaTrial::loss);
  if (stops_at_first_rise && least != trials.begin() && least != trials.end() - 1) return true;
  if (stops_at_first_rise && has_levelled_off(trials)) return true;
  const bool has_searched = stops_at_first_rise ||
                            steps >= (with_l1 ? l1_decades : l2_decades).least * decade ||
                            least->loss < (1 - clear_gain) * trials.front().loss;
  const auto since = steps - std::max<std::int64_t>(least - trials.begin(), best(trials));
  return steps >= decade && has_searched && since >= std::max(decade / 2, 2) &&
         trials.back().loss > least->loss + clear_rise * size_of_loss(trials);
}

bool Ladder::has_nothing_to_gain(std::span<const AlphaTrial> trials) const {
  const auto steps = static_cast<int>(trials.size()) - 1;
  const int decade = in_decade();
  if (steps >= (with_l1 ? l1_decades : l2_decades).most * decade) return true;
  if (steps < decade) return false;
  const bool is_charged = is_quick && trials.back().alpha <= safe_alpha;
  if (classifies &&
      least_loss_of(trials) * held_out_rows < (is_charged ? nats_for_decade / 2 : least_total_loss))
    return true;
  const double size = size_of_loss(trials);
  const auto [lowest, highest] =
      std::ranges::minmax(trials.last(decade + 1), {}, &AlphaTrial::loss);
  return highest.loss - lowest.loss <= settled_change * size &&
         trials.back().penalty <= settled_penalty * size;
}

double Ladder::choice(std::span<const AlphaTrial> trials) const {
  const int at = best(trials);
  if (!is_quick) return trials[at].alpha;
  if (at + 1 < std::ssize(trials) && has_probe(trials.last(2)))
    trials = trials.first(trials.size() - 1);
  double rung = std::round(rung_of(trials[at].alpha, in_decade()));
  if (at > 0 && at + 1 < std::ssize(trials)) {
    if (const double offset = vertex_of(trials.subspan(at - 1, 3)); std::isfinite(offset))
      rung += offset;
  } else if (stops_at_first_rise && has_levelled_off(trials)) {
    rung += 1 + vertex_of(trials.last(3));
  }
  // Under L1 the first strength stands for no weights at all.
  if (at > 0) rung += rung_of(trained_share, in_decade()) / (with_l1 ? 2 : 1);
  return strength_at(std::round(2 * rung), 2 * in_decade());
}

std::int64_t Ladder::expected(std::int64_t tried) const {
  if (!listed.empty()) return std::ssize(listed);
  return std::max<std::int64_t>(std::int64_t{with_l1 ? 3 : 4} * in_decade(), tried + in_decade());
}

}  // namespace descend
