#pragma once

#include <optional>
#include <vector>

#include "cv/fold_fits.hpp"
#include "cv/ladder.hpp"
#include "cv/weight_paths.hpp"

namespace descend {

/// Goes down a path of strengths, and judges each by held-out rows. See docs/alpha.md. Its steps
/// are its trials.
class AlphaSearcher final : public Solver {
 public:
  /// `problem` and `fit` must outlive it. There must be a fold. It goes on from any search that the
  /// fit resumes.
  AlphaSearcher(const Problem& problem, Folds folds, const ResolvedFit& fit);

  void advance() override;
  SolverStatus status() const override;
  /// The best trial's weights, as a mean over the folds.
  WarmStart result() const override;
  Json save() const override;

  // These two are for when it is done.
  double alpha() const { return ladder_.choice(state_.trials); }
  AlphaSearch summary() const;

  struct State {
    std::optional<double> alpha;  ///< None while the constant is fitted, to find where to start.
    std::vector<AlphaTrial> trials;
    std::vector<KeptWeights> kept;  ///< For each trial, if a report may want them.
    std::vector<double> best_weights;
    std::vector<double> best_duals;  ///< If dual ascent found them.
  };

 private:
  UpdateRule rule_at(double alpha) const;
  ObjectiveTerms terms_at(double alpha) const;
  double start_by_gradient();
  void begin(double alpha);
  void record(double alpha);
  double held_out_score() const;

  const ResolvedFit& fit_;
  const TrainOptions& options_;
  FoldRows rows_;
  Ladder ladder_;
  FoldFits fits_;
  State state_;
  bool has_ended_ = false;
};

}  // namespace descend
