#include "cv/folds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "cv/copies.hpp"
#include "cv/far_rows.hpp"
#include "cv/target_folds.hpp"
#include "data/forwarding_source.hpp"
#include "prepare/held_out.hpp"
#include "prepare/seen.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

// The quick search takes only as many folds as hold out so many telling rows,
constexpr double enough_held_out_rows = 1000;
// or so many groups,
constexpr double enough_held_out_groups = 20;
// and if one tenth does that, only the tenth.
constexpr int parts_of_large_data = 10;
/// Data is cheap up to so many values times outputs. A row's loss, or the work on a weight, counts
/// as some.
constexpr double most_cheap_values = 3e5;
constexpr double values_for_row_or_weight = 16;
/// More targets of 0 than so many for each other one tell nothing more.
constexpr double zeros_for_event = 4;

/// The rows that a fold trains on: the others have a weight of 0.
class TrainedSource final : public ForwardingSource {
 public:
  TrainedSource(std::shared_ptr<RowSource> source, std::span<const Role> roles)
      : ForwardingSource(std::move(source)), roles_(roles) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_sample_weights = true;
    return shape;
  }

  void read_labels(Index first, Index count, LabelBlock& labels) const override {
    ForwardingSource::read_labels(first, count, labels);
    labels.sample_weights.resize(count, 1);
    for (Index row = 0; row < count; ++row)
      if (roles_[first + row] != Role::trained) labels.sample_weights[row] = 0;
  }

 private:
  std::span<const Role> roles_;
};

std::vector<Role> roles_in(const Fold& split, Index rows) {
  std::vector<Role> roles(rows, Role::unused);
  for (const auto& [listed, role] :
       {std::pair{&split.trained, Role::trained}, {&split.held_out, Role::held_out}})
    for (const Index row : *listed) {
      refuse_if(row < 0 || row >= rows, "a split of --folds names row {}, and the rows are 0 to {}",
                row, rows - 1);
      refuse_if(roles[row] != Role::unused && roles[row] != role,
                "a split of --folds both trains on row {} and holds it out", row);
      roles[row] = role;
    }
  return roles;
}

/// Several targets share their folds, so those do not go by any one's values.
std::shared_ptr<RowSource> for_folds(const std::shared_ptr<RowSource>& rows, const Units& units) {
  return clipped(units.targets.each.empty() ? rows : with_blank_target(rows), units.wild);
}

class FoldPlanner {
 public:
  FoldPlanner(Backend& backend, const Split& rows, const Units& units, const ResolvedFit& fit)
      : rows_{backend, for_folds(rows.kept, units), fit.options.communicator},
        validation_(fit.validation ? for_folds(rows.held_out, units) : nullptr),
        units_(units),
        fit_(fit),
        options_(fit.options),
        classes_(units.targets.strata()),
        stats_(options_.scale == Scale::none
                   ? measure(*rows_.source)
                   : columns_in(units.seen, rows.kept->shape().features)) {}

  Folds plan() && {
    const double values =
        std::reduce(stats_.nonzeros.begin(), stats_.nonzeros.end()) +
        values_for_row_or_weight * static_cast<double>(units_.seen.rows + stats_.features());
    folds_.is_cheap = values * of_one_target(units_.targets.loss).outputs <= most_cheap_values;
    make_folds(true);
    // Each class may be one row, many times over.
    if (folds_.list.empty() && has_copies_) make_folds(false);
    if (folds_.list.empty()) refuse_if_asked_for();
    folds_.fallback_alpha = fallback_alpha();
    if (is_thorough() && !validation_ && options_.scale != Scale::none)
      for (Folds::Member& fold : folds_.list) scale_by_own_rows(fold);
    return std::move(folds_);
  }

 private:
  bool is_thorough() const { return fit_.penalty.search == Search::thorough; }
  bool has_several_targets() const { return !units_.targets.each.empty(); }
  bool has_groups() const { return rows_.source->shape().has_groups; }

  ColumnStats measure(const RowSource& rows) const {
    ColumnStats stats(rows.shape().features);
    measure_columns(rows_.backend, rows, stats, rows_.ranks);
    return stats;
  }

  void add(std::vector<Role> roles) { folds_.list.push_back({std::move(roles)}); }

  void make_folds(bool joins_copies) {
    pick_rows(joins_copies);
    leave_far_rows_unjudged();
    double events = 0;
    for (Folds::Member& fold : folds_.list) events += weigh(fold);
    // Counts of 0 alone would reward ever weaker penalties.
    if (events == 0 && units_.targets.needs_positive_mean()) folds_.list.clear();
    std::erase_if(folds_.list, [](const Folds::Member& fold) { return fold.held_out_rows == 0; });
  }

  /// Lone rows of a class, or a lone event, call for caution. But a line might as well go through
  /// two points.
  double fallback_alpha() const {
    if (!units_.targets.class_values.empty()) return 1 / static_cast<double>(units_.seen.rows);
    const bool has_lone_event = units_.targets.needs_positive_mean() && has_zero_targets_;
    return has_lone_event ? static_cast<double>(stats_.features()) : alpha_of({});
  }

  void pick_rows(bool joins_copies) {
    const RowSource& rows = *rows_.source;
    folds_.held_out_by.clear();
    if (validation_) {
      folds_.held_out_by = "the validation set";
      folds_.validation_roles.emplace(validation_->shape().rows, Role::held_out);
      return add(std::vector(rows.shape().rows, Role::trained));
    }
    if (!options_.splits.empty()) {
      folds_.held_out_by = "the given splits";
      for (const Fold& split : options_.splits) add(roles_in(split, rows.shape().rows));
      return;
    }
    std::optional<RowSets> sets;
    if (has_groups()) {
      folds_.held_out_by = options_.ordered ? "later groups" : "whole groups";
      sets.emplace(rows, classes_, rows_.ranks);
    } else if (options_.ordered) {
      folds_.held_out_by = "later rows";
    } else if (auto keys = joins_copies
                               ? keys_of_copies(rows_, stats_, thread_count(options_.threads))
                               : std::nullopt) {
      has_copies_ = true;
      folds_.held_out_by = "rows with their copies";
      sets.emplace(rows, *std::move(keys), classes_, rows_.ranks);
    }
    const auto [parts, count] = parts_and_folds(sets ? sets->count() : units_.seen.rows);
    if (options_.ordered) {
      for (int fold = parts - count; fold < parts; ++fold)
        add(roles_in_ordered_fold(rows, parts, fold, rows_.ranks));
      return;
    }
    folds_.are_dealt = true;
    const std::vector<std::uint8_t> dealt =
        sets ? sets->deal(equal_shares(parts), options_.seed)
             : deal_rows(rows, parts, options_.seed, classes_, rows_.ranks);
    for (int fold = 0; fold < count; ++fold) add(roles_for_part(dealt, fold));
  }

  /// How many parts so many rows or sets are dealt to, and how many of those are held out in turn.
  std::pair<int, int> parts_and_folds(Index sets) const {
    const int parts = static_cast<int>(std::min<Index>(options_.folds, sets));
    if (is_thorough() || options_.folds != TrainOptions().folds) return {parts, parts};
    // A rare class, or a few heavy rows, tell less than the number of rows says.
    std::vector<double> sums(classes_.size() + 2);
    double& squares = sums.back();
    for_each_label(*rows_.source, [&](Index, double target, double weight) {
      sums[place_among(classes_, target)] += weight;
      squares += weight * weight;
    });
    rows_.ranks.add_up(sums);
    const double total = std::reduce(sums.begin(), sums.end() - 1);
    const double largest = classes_.empty() ? usual_majority() * total
                                            : *std::max_element(sums.begin(), sums.end() - 1);
    const double telling = std::min(total * total / squares, static_cast<double>(sets)) *
                           std::min(1.0, 2.5 * (1 - largest / total));
    const double share =
        has_groups() ? std::max(enough_held_out_groups / static_cast<double>(sets),
                                enough_held_out_rows / static_cast<double>(units_.seen.rows))
                     : std::max(enough_held_out_rows / telling, share_for_rare_labels());
    if (share * parts_of_large_data <= 1 && !folds_.is_cheap) return {parts_of_large_data, 1};
    return {parts,
            folds_.is_cheap ? parts : static_cast<int>(std::ceil(std::min(share, 1.0) * parts))};
  }

  /// Of several labels: the median share of the commoner class. Otherwise 0.
  double usual_majority() const {
    if (!has_several_targets() || units_.targets.class_values.empty()) return 0;
    std::vector<double> shares;
    for (const TargetCoding& own : units_.targets.each) shares.push_back(1 - own.rarest_share);
    const auto middle = shares.begin() + std::ssize(shares) / 2;
    std::ranges::nth_element(shares, middle);
    return *middle;
  }

  /// Of several labels: the share to hold out that serves all but the rarest tenth. Otherwise 0.
  double share_for_rare_labels() const {
    if (!has_several_targets() || units_.targets.class_values.empty()) return 0;
    std::vector<double> rows;
    for (const TargetCoding& own : units_.targets.each)
      if (scarce_rows(own) > 0) rows.push_back(scarce_rows(own));
    const auto tenth = rows.begin() + std::ssize(rows) / 10;
    std::ranges::nth_element(rows, tenth);
    return rows.empty() ? 0 : least_rare_held_out_rows / *tenth;
  }

  /// A row that cannot judge a fold trains it instead, unless that would give its neighbours away.
  Role role_of_unjudged() const {
    return folds_.are_dealt && !has_groups() ? Role::trained : Role::unused;
  }

  void leave_far_rows_unjudged() {
    std::vector<std::span<Role>> all;
    for (Folds::Member& fold : folds_.list) all.emplace_back(fold.roles);
    if (all.empty()) return;
    if (validation_) all = {folds_.validation_roles.value()};
    const RawRows rows{rows_.backend, validation_ ? validation_ : rows_.source, rows_.ranks};
    std::vector<bool> held_out(all.front().size());
    for (const std::span<const Role> roles : all)
      for (std::size_t row = 0; row < roles.size(); ++row)
        if (roles[row] == Role::held_out) held_out[row] = true;
    for (const Index row :
         find_far_rows(rows, held_out, validation_ ? measure(*validation_) : stats_,
                       units_.targets.class_values.empty()))
      for (const std::span<Role> roles : all)
        if (roles[row] == Role::held_out) roles[row] = role_of_unjudged();
  }

  /// For each class, or for counts of 0 and the others: the weight and the number of its rows.
  struct Tally {
    std::vector<double> weights;
    std::vector<double> rows;
    std::vector<double> counted;  ///< Those whose weight is above 0.

    static double total(const std::vector<double>& sums) {
      return std::reduce(sums.begin(), sums.end());
    }
  };

  std::size_t kind_of(double target) const {
    return classes_.empty() ? target != 0 : place_among(classes_, target);
  }

  std::array<Tally, 3> tally_by_role(const RowSource& rows, std::span<const Role> roles) const {
    const std::vector<double> zeros(std::max<std::size_t>(classes_.size(), 2));
    std::array<Tally, 3> tallies;
    tallies.fill({zeros, zeros, zeros});
    for_each_label(rows, [&](Index row, double target, double weight) {
      Tally& tally = tallies[static_cast<int>(roles[row])];
      const std::size_t kind = kind_of(target);
      tally.weights[kind] += weight;
      tally.rows[kind] += 1;
      tally.counted[kind] += weight > 0;
    });
    const TargetCoding& coding = units_.targets;
    for (Tally& tally : tallies) {
      for (auto* sums : {&tally.weights, &tally.rows, &tally.counted}) rows_.ranks.add_up(*sums);
      for (std::size_t k = 0; k < zeros.size() && coding.weighs(rows.shape()); ++k)
        tally.weights[k] = coding.weigh(classes_.empty() ? 0 : classes_[k], tally.weights[k]);
    }
    return tallies;
  }

  /// A fold that can teach nothing is left with no held-out rows. Returns how many of those have a
  /// target that is not 0.
  double weigh(Folds::Member& fold) {
    constexpr int trained = static_cast<int>(Role::trained);
    constexpr int held_out = static_cast<int>(Role::held_out);
    std::array<Tally, 3> tallies = tally_by_role(*rows_.source, fold.roles);
    folds_.rows_that_count = 0;
    for (const Tally& tally : tallies) {
      folds_.rows_that_count += Tally::total(tally.counted);
      has_zero_targets_ |= tally.counted[0] > 0;
    }
    const std::vector<double> known = tallies[trained].weights;
    const auto lacking = static_cast<std::size_t>(std::ranges::count(known, 0.0));
    const RowSource& judges = validation_ ? *validation_ : *rows_.source;
    // No strength helps a row of a class that the fold has not seen.
    if (!classes_.empty() && lacking > 0 && !validation_) {
      for_each_class(judges, classes_, [&](Index row, Index k) {
        if (known[k] == 0 && fold.roles[row] == Role::held_out)
          fold.roles[row] = role_of_unjudged();
      });
      tallies = tally_by_role(judges, fold.roles);
    }
    if (validation_) tallies[held_out] = tally_by_role(judges, *folds_.validation_roles)[held_out];

    const double rows = Tally::total(tallies[trained].rows);
    const bool can_learn =
        !classes_.empty() ? lacking + 2 <= classes_.size()
                          : known[1] > 0 || (known[0] > 0 && !units_.targets.needs_positive_mean());
    fold.held_out_weight = Tally::total(tallies[held_out].weights);
    if (!can_learn || rows < 2 || !(fold.held_out_weight > 0)) return 0;
    fold.trained_rows = static_cast<Index>(rows);
    const std::vector<double>& judged = tallies[held_out].counted;
    fold.held_out_rows = static_cast<Index>(Tally::total(judged));
    fold.telling_rows = classes_.empty()
                            ? judged[1] + std::min(judged[0], zeros_for_event * judged[1])
                            : Tally::total(judged);
    fold.factor = static_cast<double>(units_.seen.rows) /
                  (options_.scale == Scale::none ? rows : Tally::total(tallies[trained].weights));
    return judged[1];
  }

  void refuse_if_asked_for() const {
    refuse_if(has_groups() && options_.splits.empty(),
              "there are too few groups{} to hold some out and train on the rest",
              options_.ordered ? " that begin in later rows" : "");
    refuse_if(is_thorough() || !options_.splits.empty(),
              "there are too few rows that count to hold some out and train on the rest. Give "
              "--alpha a number.");
  }

  /// The fold then has the loss of a plain fit to its rows. Centres do not matter: the intercept
  /// has no penalty, and takes up any shift.
  void scale_by_own_rows(Folds::Member& fold) const {
    const auto trained = std::make_shared<TrainedSource>(rows_.source, fold.roles);
    fold.ratios = standard_scaling(measure(*trained), options_.intercept).multipliers;
    const std::vector<double>& common = units_.scaling.multipliers;
    for (std::size_t j = 0; j < common.size(); ++j)
      fold.ratios[j] = common[j] > 0 ? fold.ratios[j] / common[j] : 0;
    fold.ratios.push_back(1);
    if (!classes_.empty() || has_several_targets()) return;

    // The target's unit is in the loss to one power, and in the penalty to another.
    TargetCoding own = fit_.targets;
    fit_targets(own, trained, options_, Steps::full_batch);
    const UpdateRule rule = make_rule(options_, own.loss.kind);
    fold.factor *= units_.targets.loss_unit() / own.loss_unit() *
                   std::pow(own.prediction_unit() / units_.targets.prediction_unit(),
                            2 - rule.l1 / (rule.l1 + rule.l2));
  }

  RawRows rows_;
  std::shared_ptr<RowSource> validation_;
  const Units& units_;
  const ResolvedFit& fit_;
  const TrainOptions& options_;
  std::span<const double> classes_;
  ColumnStats stats_;
  Folds folds_;
  bool has_copies_ = false;
  bool has_zero_targets_ = false;
};

}  // namespace

Folds plan_folds(Backend& backend, const Split& rows, const Units& units, const ResolvedFit& fit) {
  return FoldPlanner(backend, rows, units, fit).plan();
}

}  // namespace descend
