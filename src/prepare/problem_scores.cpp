// The scores of some weights on a problem's rows, from the back end that holds those.

#include <numeric>

#include "backends/check/self_check.hpp"
#include "backends/cost/kernel_choice.hpp"
#include "backends/vector_scorer.hpp"
#include "base/resources.hpp"
#include "prepare/problem.hpp"
#include "scores/prediction_scorer.hpp"

namespace descend {
namespace {

Index spare_bytes_on_device(const TrainingRows& rows) {
  return rows.backend().capacity(rows.shape(), rows.loss().outputs) * rows.shape().bytes_per_row();
}

void add_on_host(const Vector& scored, const TargetCoding& targets, Scorer& scorer) {
  const double* weights = targets.class_weights.empty() ? nullptr : targets.class_weights.data();
  for (ScoredRow row : scored_on_host(scored)) {
    row.sample_weight = without_class_weight(targets.loss, weights, row.target, row.sample_weight);
    scorer.add(row);
  }
}

/// From all the ScoredRows of one among several targets. One that no row has gets no scores.
Scores score_one_target(const Vector& scored, const TargetCoding& own, bool counts_all_rows) {
  const Index rows = scored.size() / ScoredRow::size;
  const Vector class_weights = Vector::view(scored.space(), own.class_weights);
  const auto [sums, counted] = sums_of_scored(
      scored, own.loss, class_weights, own.summary ? own.encode(own.summary->moments.mean) : 0);
  if (counted == 0) return {};
  VectorScorer on_device(scored.space(), own.loss, rows, class_weights);
  on_device.add(scored);
  std::optional<OrderSums> order = on_device.order_sums(sums);
  if (!order) {
    Scorer scorer(own.loss, {}, Ranks::alone());
    add_on_host(scored, own, scorer);
    order = scorer.order_sums(sums);
  }
  return scores_from(own.loss, own.spread, sums, *order, counts_all_rows ? rows : counted);
}

/// For one process. Each pass takes as many targets as there is room to keep the predictions of.
Scores score_each_target(const TrainingRows& rows, const TargetCoding& targets,
                         std::span<const double> weights, std::optional<Index> memory) {
  constexpr Index most_bytes = Index{4} << 30;
  Backend& backend = rows.backend();
  check_sorting(backend, targets.each.front().loss);
  const Index count = targets.loss.outputs;
  const Index room = backend.in_host_memory() ? memory_budget(memory) : spare_bytes_on_device(rows);
  const Vector of_target(backend, {1, rows.rows() * ScoredRow::size});
  const Index at_once = std::clamp<Index>(
      std::min(room / 4, most_bytes) / (rows.rows() * Index{sizeof(ScoredRow)}), 1, count);
  const Vector kept(backend, {1, at_once * of_target.size()});
  const Vector all_weights = Vector::view(backend, weights, count);
  std::vector<Scores> each;
  for (Index first = 0; first < count; first += at_once) {
    std::vector<Index> some(std::min(at_once, count - first));
    std::iota(some.begin(), some.end(), first);
    const Vector listed = list_in(backend, some);
    Request request{{targets.loss, Wanted::scores}, all_weights.parts(first, listed.size())};
    request.loss.outputs = static_cast<int>(listed.size());
    request.targets = listed.data();
    request.in_double = !backend.traits().arithmetic.has_slow_double;
    Index filled = 0;
    request.each_row = [&](const Vector& scored) {
      kept.slice(std::exchange(filled, filled + scored.size()), scored.size()).assign(scored);
    };
    rows.evaluate(request);
    for (const Index target : some) {
      check_interruption();
      of_target.run(ops::PickScored{
          of_target.data(), kept.data() + (target - first) * ScoredRow::size, listed.size()});
      each.push_back(score_one_target(of_target, targets.each[target], !targets.weighs_each));
    }
  }
  return mean_of(std::move(each), rows.rows());
}

}  // namespace

bool can_sort_on_device(const TrainingRows& rows) {
  if (rows.backend().in_host_memory() || rows.ranks().are_several()) return false;
  return rows.shape().rows <=
         std::min<Index>(spare_bytes_on_device(rows) / VectorScorer::bytes_per_row,
                         std::numeric_limits<int>::max());
}

Scores Problem::score(const TrainingRows& rows, std::span<const double> weights,
                      const RowRoles& roles) const {
  if (loss().several_targets) return score_each_target(rows, units_.targets, weights, memory_);
  Backend& backend = rows.backend();
  const TargetCoding& targets = units_.targets;
  const Vector class_weights = Vector::view(backend, targets.class_weights);
  Request request{{loss(), Wanted::scores}, Vector::view(backend, weights, loss().outputs)};
  request.roles = roles;
  request.class_weights = class_weights.data();
  request.in_double = !(backend.traits().arithmetic.has_slow_double &&
                        loss().outputs >= cost::least_product_outputs);

  if (can_sort_on_device(rows)) {
    check_sorting(backend, loss());
    VectorScorer scorer(backend, loss(), rows.rows(), class_weights);
    request.each_row = [&](const Vector& some) { scorer.add(some); };
    const ScoreSums sums = rows.evaluate(request).sums.scores;
    if (const std::optional<OrderSums> order = scorer.order_sums(sums))
      return scores_from(loss(), targets.spread, sums, *order, rows.rows());
  }
  Scorer scorer(loss(), memory_, rows.ranks());
  request.each_row = [&](const Vector& some) { add_on_host(some, targets, scorer); };
  const ScoreSums sums = rows.evaluate(request).sums.scores;
  return scores_from(loss(), targets.spread, sums, scorer.order_sums(sums), rows.rows());
}

}  // namespace descend
