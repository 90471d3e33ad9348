#pragma once

// Full-batch steps with curvature, until the objective is within a gap of its minimum. See
// docs/finish.md.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "finish/curvature_choice.hpp"
#include "finish/state.hpp"

namespace descend {

inline constexpr double usual_gap = 1e-6;

struct FinishGoal {
  std::optional<double> gap;  ///< If it was asked for.
  bool scaled = true;         ///< The targets have a spread of 1.
  std::uint64_t seed = 0;

  double target() const { return gap.value_or(usual_gap); }
};

/// What a finish needs of its rows.
struct FinishRows {
  RowShape shape;
  std::function<Slope(const SlopeRequest&)> slope;
  const TrainingRows& some;  ///< All of them, or a fair share, to take samples from.

  static FinishRows of(const TrainingRows& rows) {
    return {rows.shape(), [&rows](const SlopeRequest& request) { return rows.slope(request); },
            rows};
  }
};

class Finish {
 public:
  /// Of `job` it takes the loss and the penalty. To start, `state` needs only its weights.
  Finish(FinishRows rows, const Job& job, const FinishGoal& goal, FinishState state);
  Finish(const Finish&) = delete;
  Finish& operator=(const Finish&) = delete;

  /// Takes a step, or measures curvature, or ends. That is usually one pass over the rows.
  void advance();

  const FinishState& state() const { return state_; }
  /// The same, with the multipliers that other ranks have kept up for their rows.
  FinishState whole_state() const;
  bool done() const { return state_.end.has_value(); }
  /// Whether the objective or its gradient was not finite at the start. It is then done.
  bool overflowed() const { return overflowed_; }
  /// Whether it has ended without doing all that was asked.
  bool fell_short() const;
  /// How many steps it should come to, at its pace so far.
  Index expected_steps() const;

 private:
  struct Proposal {
    std::vector<double> step;
    double gain = 0;  ///< By the model.
    double left = 0;  ///< The estimate of what there is to gain.
    double work = 0;  ///< That a model with an L1 penalty took to solve.
    bool sure = true;
    bool needs_care = false;
  };

  LossFunction loss() const;
  bool has_corners() const { return traits_of(job_.loss.kind).has_kink; }
  bool has_lasso_model() const { return curvature_.hessian && job_.rule.l1 > 0; }
  bool predicts_in_double() const;

  SlopeRequest request_for(std::span<const double> weights, const Measurement& measurement);
  Point evaluate(std::vector<double> weights, Measurement& measurement, Slope& slope);
  void use_curvature(const Measurement& measurement, Slope& slope, const Point& at);
  void adopt(Measurement measurement, Slope& slope);
  void measure(Measurement measurement);
  void take_care();

  void begin();
  double loss_at_zero() const;
  bool start_on_sample();
  Proposal propose() const;
  void conclude(const Proposal& proposal);
  void narrow_corners();
  void note_progress();
  bool is_idle() const;
  bool is_out_of_passes() const;
  bool search(const Proposal& proposal, int most_trials);
  void accept(Point point, double gain);
  void recover();
  void end(StopReason reason);

  FinishRows rows_;
  Job job_;
  FinishGoal goal_;
  FinishState state_;
  CurvatureChoice choice_;
  Curvature curvature_;
  bool overflowed_ = false;
};

}  // namespace descend
