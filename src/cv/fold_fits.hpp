#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cv/fold_products.hpp"
#include "cv/fold_rows.hpp"
#include "solvers/finish.hpp"

namespace descend {

/// A model for each fold, which follows a path of strengths downwards.
class FoldFits {
 public:
  /// `rows` must outlive it. A path should come to about `passes_in_path`, if it goes by passes.
  FoldFits(const FoldRows& rows, const Goal& goal, bool with_l1, double passes_in_path);

  /// Starts on the next strength. They should fall in equal ratios.
  void begin(const UpdateRule& rule);
  /// Starts on models that have only an intercept.
  void begin_constant(bool intercept);
  /// About one pass's work.
  void advance();
  bool done() const {
    return state_.next == (products_ ? rows_.count() : std::ssize(rows_.groups()));
  }

  // The rest are for when it is done.

  /// In the fold's own units, laid out as in a Job.
  std::span<const double> weights(int fold) const {
    return std::span(state_.weights).subspan(fold * fold_weights(), fold_weights());
  }
  /// The mean loss of the held-out rows, and its standard error.
  std::pair<double, double> held_out_loss() const;
  /// The objective's gradient for each fold's weights, and the mean training loss.
  std::pair<std::vector<double>, double> gradient_and_loss();
  /// Their mean over the folds. Empty unless each has some.
  std::vector<double> mean_duals() const;
  /// Has no weights.
  WarmStart hints() const;

  Index passes() const { return state_.passes + (products_ ? products_->passes() : 0); }
  /// Whether some fit ended short of its optimum.
  bool fell_short() const { return state_.fell_short; }

  Json save() const;
  /// In place of all earlier calls. `rule` is the latest that was begun, unless that was constant.
  void restore(const SavedSolver& saved, const UpdateRule& rule);

  struct State {
    std::vector<double> weights;  ///< Fold after fold, as are the next two.
    std::vector<double> before;   ///< At the strength before.
    std::vector<double> last_move;
    std::vector<double> duals;    ///< Fold after fold, if dual ascent has fitted any.
    std::vector<double> dual_l2;  ///< For each fold, as in WarmStart. 0 if it has no duals.
    double move_growth = 0;       ///< The last move's length, over that of the one before.
    bool is_constant = false;
    Index next = 0;  ///< The group that is being fitted, or with products the fold.
    HeldOutSums held_out;
    WarmStart hints;  ///< For one fold.
    Index passes = 0;
    bool fell_short = false;
  };

 private:
  Index fold_weights() const { return rows_.loss().outputs * (rows_.features() + 1); }
  Index fold_duals() const { return rows_.loss().outputs * rows_.problem().rows().rows(); }
  std::span<double> weights_of(FoldGroup group);
  void make_solver(const SavedSolver* saved);
  bool has_duals() const { return !state_.dual_l2.empty() && std::ranges::min(state_.dual_l2) > 0; }
  void keep_duals(FoldGroup group, const WarmStart& result);
  void take_result();
  void extrapolate();

  const FoldRows& rows_;
  Goal goal_;
  UpdateRule rule_;
  State state_;
  std::optional<FoldProducts> products_;
  /// If all the folds are one group, it goes on from each strength with what it has learned.
  std::unique_ptr<Solver> solver_;
};

}  // namespace descend
