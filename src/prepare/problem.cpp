#include "prepare/problem.hpp"

#include "backends/check/self_check.hpp"
#include "backends/cost/kernel_choice.hpp"
#include "backends/devices.hpp"
#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "prepare/held_out.hpp"

namespace descend {
namespace {

std::unique_ptr<TrainingRows> scaled(Backend& backend, std::shared_ptr<RowSource> rows,
                                     const Units& units, const Preparation& how,
                                     const Storage& storage) {
  return std::make_unique<TrainingRows>(backend, for_scaling(std::move(rows), units), units.scaling,
                                        units.targets.loss, storage, how.ranks, how.sync_every);
}

std::unique_ptr<TrainingRows> scale_held_out(Backend& backend, std::shared_ptr<RowSource> rows,
                                             const Units& units, const Preparation& how,
                                             Index training_rows) {
  if (!rows) return nullptr;
  if (!how.ranks.any(first_row_that_counts(*rows).has_value()))
    refuse(
        "every held-out row has a weight of 0. Hold out more, with a larger --validation-fraction "
        "or fewer --folds.");
  Storage storage{.precision = how.storage.precision,
                  .memory = how.storage.memory,
                  .rows_to_come = training_rows};
  if (storage.memory) *storage.memory /= 4;
  return scaled(backend, std::move(rows), units, how, storage);
}

Units units_for(const Split& rows, const Preparation& how) {
  Units units = how.units(rows.kept);
  if (how.before_scaling) how.before_scaling(rows, units);
  return units;
}

/// For rows that have groups or are in time order.
std::vector<Role> roles_for(const RowSource& rows, const Preparation& how) {
  const double share = how.held_out_share;
  if (how.ordered && how.folds > 0)
    return roles_in_ordered_fold(rows, how.folds, how.fold, how.ranks);
  if (how.ordered) return roles_in_order(rows, 1 - share, 1, how.ranks);
  constexpr int most_folds = 255;
  refuse_if(how.folds > most_folds, "groups can be dealt to at most {} --folds", most_folds);
  const std::vector<double> shares =
      how.folds > 0 ? equal_shares(how.folds) : std::vector{share, 1 - share};
  return roles_for_part(RowSets(rows, how.classes, how.ranks).deal(shares, how.seed), how.fold);
}

HostRows few_of(const TrainingRows& rows) {
  return rows.sample(std::clamp<Index>((1 << 20) / rows.shape().bytes_per_row(), 8, 512));
}

}  // namespace

Split hold_out(std::shared_ptr<RowSource>&& source, const Preparation& how) {
  const std::shared_ptr<RowSource> rows = std::move(source);
  if (how.folds == 0 && how.held_out_share == 0) return {rows, how.validation};
  if (how.ordered || rows->shape().has_groups) {
    Split split = split_by_roles(rows, roles_for(*rows, how));
    for (const RowSource* side : {split.kept.get(), split.held_out.get()})
      refuse_if(how.ranks.sum(side->shape().rows) == 0,
                "there are too few {} to hold some out and train on the rest",
                !rows->shape().has_groups ? "rows"
                : how.ordered             ? "groups that begin in later rows"
                                          : "groups");
    return split;
  }
  if (how.folds > 0) return split_fold(rows, how.folds, how.fold, how.seed, how.classes);
  return split_share(rows, how.held_out_share, how.seed, how.classes, how.ranks);
}

std::shared_ptr<RowSource> for_scaling(std::shared_ptr<RowSource> rows, const Units& units) {
  return with_coded_labels(clipped(std::move(rows), units.wild), units.targets);
}

Problem::Problem(Backend& backend, std::shared_ptr<RowSource> rows, const Preparation& how)
    : Problem(backend, hold_out(std::move(rows), how), how) {}

Problem::Problem(Backend& backend, Split rows, const Preparation& how)
    : intercept_(how.intercept),
      memory_(how.storage.memory),
      units_(units_for(rows, how)),
      validation_(
          scale_held_out(backend, std::move(rows.held_out), units_, how, rows.kept->shape().rows)),
      rows_(scaled(backend, std::move(rows.kept), units_, how, how.storage)),
      few_(few_of(*rows_)) {}

const Spectrum& Problem::spectrum() const {
  if (spectrum_) return *spectrum_;
  const Spectrum measured = measure_spectrum(*rows_, intercept_);
  if (!std::isfinite(measured.largest_row)) {
    rows_->ranks().together([&] {
      if (const ScaledRows* own = rows_->own()) own->require_finite();
    });
    refuse("the features are too large to train on as they are. Leave out --scale=none.");
  }
  return spectrum_.emplace(measured);
}

Totals Problem::totals_of_few(std::span<const double> weights) const {
  return rows_->ranks().as_on_first(evaluate_on_host(few_.view(), {loss()}, weights).sums.totals);
}

}  // namespace descend
