#pragma once

// For a loss with a kink. It takes about twenty steps however ill conditioned the problem is, but
// each needs the whole Hessian. So it is for where the other solvers have had as long, and failed.

#include "solvers/interior/kink_program.hpp"
#include "solvers/quick_solver.hpp"

namespace descend {

class InteriorPoint final : public QuickSolver {
 public:
  /// Of a whole run, by PassCosts. None if the problem does not suit, or it would take minutes.
  static std::optional<double> cost(const RowPasses& rows, const ObjectiveTerms& terms,
                                    const Goal& goal) {
    constexpr double most_cost = 1e11;
    constexpr Index bytes_for_row = 256;
    if (!terms.traits().has_kink || !rows.in_memory || !rows.in_memory->ratios.empty() ||
        rows.shape.rows * terms.loss.outputs * bytes_for_row > goal.memory)
      return std::nullopt;
    const PassCosts costs(rows.shape, terms, goal.memory);
    const auto whole = costs.of(HessianForm::by_output, terms.features, true);
    if (!whole) return std::nullopt;
    const double cost = usual_steps * (whole->build + passes_in_step * costs.pass());
    return cost <= most_cost ? std::optional(cost) : std::nullopt;
  }

  InteriorPoint(Backend& backend, const RowPasses& rows, const ObjectiveTerms& terms,
                const Goal& goal, Monitor monitor)
      : QuickSolver(Method::interior_point, rows, terms, goal, std::move(monitor)) {
    for (int output = 0; output < terms.loss.outputs; ++output)
      programs_.emplace_back(backend, memory_, terms, output);
  }

  /// It always starts from the middle, and keeps these weights only until it has better ones.
  void start_from(const WarmStart& start) override {
    loss_at_zero_ = loss_at_zero_of(memory_, terms_.loss);
    best_ = start.weights;
    held_out_ = start.held_out;
    Request request{{terms_.loss}, Vector::view(rows_.space, best_, terms_.loss.outputs)};
    least_value_ =
        rows_.evaluate(request).sums.totals.loss / static_cast<double>(rows_.shape.rows) +
        terms_.penalty(best_);
  }

  WarmStart result() const override {
    WarmStart result = hints();
    result.weights = best_;
    return result;
  }

 private:
  static constexpr double usual_steps = 20;
  static constexpr Index most_steps = 100;
  static constexpr double passes_in_step = 8;

  void step() override {
    std::vector<KinkProgram::Measure> measures;
    std::vector<double> weights;
    double value = 0;
    double gap = 0;
    for (KinkProgram& program : programs_) {
      program.step();
      const KinkProgram::Measure& measure = measures.emplace_back(program.measure());
      weights.insert(weights.end(), measure.weights.begin(), measure.weights.end());
      value += measure.value;
      gap += measure.gap;
    }
    ++steps_;
    passes_ += passes_in_step;
    gap = std::min(gap, value) / unit_at(value);
    if (value < least_value_ || gap <= goal_.target()) {
      least_value_ = value;
      best_ = std::move(weights);
      note_gap(gap);
      hold_out([&](Index row, int output) { return measures[output].predictions[row]; });
    }
    if (!end_ && steps_ >= most_steps) end_ = StopReason::stalled;
  }

  void save_state(Json& saved) const override {
    saved["least_value"] = least_value_;
    Json programs = Json::object();
    for (std::size_t at = 0; at < programs_.size(); ++at)
      programs[std::to_string(at)] = programs_[at].state();
    saved["programs"] = std::move(programs);
    saved["weights"] = best_;
  }

  void restore_state(const SavedSolver& saved) override {
    least_value_ = saved.state.at("least_value");
    best_ = saved.numbers("weights", terms_.weight_count());
    const SavedSolver programs{saved.state.at("programs"), saved.origin};
    for (std::size_t at = 0; at < programs_.size(); ++at)
      programs_[at].set_state(
          programs.numbers(std::to_string(at), std::ssize(programs_[at].state())));
  }

  std::vector<KinkProgram> programs_;
  std::vector<double> best_;
  double least_value_ = 0;
};

}  // namespace descend
