#include "solvers/dual/dual_ascent.hpp"

#include "base/parallel.hpp"
#include "base/refusal.hpp"
#include "solvers/dual/one_output.hpp"
#include "solvers/dual/softmax_outputs.hpp"

namespace descend {
namespace {

/// About what the quasi-Newton solver takes: passes with no matrix, or builds of the whole Hessian.
struct Rival {
  double passes;
  double builds;
};
constexpr Rival smooth_rival{100, 8};
constexpr Rival rival_with_kink{1000, 30};

/// The objective of so many rows says when all are worth measuring.
constexpr Index rows_for_value = 256;
/// Resting rows are looked at again once the others' gap has fallen to this share, or after so many
/// passes' work.
constexpr double share_to_wake = 0.1;
constexpr double passes_to_wake = 5;
constexpr double levelled_share = 0.95;
/// A sweep's estimate is of the gap that it began with, or halfway.
constexpr double early_measure = 1.5;

std::shared_ptr<const std::vector<double>> lengths_of(const RowsInMemory& rows, int output) {
  const std::vector<double> stretch = DualProblem::stretch_of(rows, output);
  const SingleRows code = SingleRows::of(rows.rows);
  std::vector<double> lengths(rows.rows.rows);
  for (Index row = 0; row < rows.rows.rows; ++row)
    lengths[row] = code.squares(rows.rows, row, stretch.empty() ? nullptr : stretch.data());
  return std::make_shared<const std::vector<double>>(std::move(lengths));
}

}  // namespace

std::optional<Message> DualAscent::obstacle(const RowPasses& rows, const ObjectiveTerms& terms) {
  if (terms.l2 == 0 || terms.l1 > 0) return say("needs --penalty=l2");
  if (!rows.in_memory || rows.shape.rows > std::numeric_limits<std::int32_t>::max())
    return say("needs --device=cpu, with all the rows in one process's memory");
  if (uses_softmax(terms.loss) && !rows.shape.sparse)
    return say("takes several classes under --loss=log_loss only if the rows are sparse");
  return std::nullopt;
}

bool DualAscent::suits(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal) {
  if (obstacle(rows, terms)) return false;
  const RowShape& shape = rows.shape;
  const PassCosts costs(shape, terms, goal.memory);
  const auto whole = costs.of(costs.whole_form(), terms.features, false);
  constexpr Index bytes_for_row = 64;
  if ((whole && whole->build <= costs.cheap_build()) ||
      shape.rows * terms.loss.outputs * bytes_for_row > goal.memory)
    return false;
  // With more dense rows than features, those on the kink are about as many as the features. They
  // are then all but dependent, and sweeps crawl.
  if (terms.traits().has_kink) return shape.sparse || shape.rows <= shape.features;
  // Rows with few values have columns that barely meet, which a diagonal Hessian suits. Where each
  // column is in many rows, passes share their work among threads, and sweeps cannot.
  constexpr Index few_values = 8;
  constexpr Index many_rows_for_column = 256;
  return !shape.sparse ? 2 * shape.rows <= shape.features
                       : (shape.values_per_row() >= few_values || !is_small_model(terms)) &&
                             shape.stored_values <= many_rows_for_column * shape.features;
}

DualAscent::DualAscent(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal,
                       Monitor monitor)
    : QuickSolver(Method::dual, rows, terms, goal, std::move(monitor)),
      parts_(uses_softmax(terms.loss) ? 1 : terms.loss.outputs) {
  auto lengths = lengths_of(memory_, 0);
  for (int output = 0; output < std::ssize(parts_); ++output) {
    if (output > 0 && terms.loss.same_target && !memory_.ratios.empty())
      lengths = lengths_of(memory_, output);
    std::unique_ptr<DualProblem>& problem = parts_[output].problem;
    if (uses_softmax(terms.loss)) {
      with_precision(rows.shape.precision, [&]<class T>(T) {
        problem = std::make_unique<SoftmaxOutputs<T>>(memory_, terms, lengths);
      });
    } else if (terms.traits().least_squares || uses_floor(terms.traits())) {
      problem = std::make_unique<OneOutput<PiecewiseSteps>>(memory_, terms, output, lengths);
    } else {
      problem = std::make_unique<OneOutput<SmoothSteps>>(memory_, terms, output, lengths);
    }
  }
}

void DualAscent::start_from(const WarmStart& start) {
  loss_at_zero_ = loss_at_zero_of(memory_, terms_.loss);
  if (std::ssize(start.duals) != rows_.shape.rows * terms_.loss.outputs) return;
  std::vector<double> intercepts;
  for (Index at = terms_.features; at < terms_.weight_count(); at += terms_.features + 1)
    intercepts.push_back(start.weights[at]);
  // At a weaker strength the same duals would give larger weights, and the truth lies between.
  constexpr double power_of_strength = 0.7;
  const double share = std::pow(std::min(terms_.l2 / start.dual_l2, 1.0), power_of_strength);
  parallel_for(std::ssize(parts_), memory_.threads, [&](Index at, int) {
    parts_[at].problem->start(share_of(std::span(start.duals), at), share,
                              share_of(std::span(intercepts), at));
  });
  passes_ += 0.5;
}

/// About one pass's work, unless it is within what it is `allowed` of the gap. If that is negative,
/// it is measured in any case.
void DualAscent::step_part(Part& part, double allowed, std::uint64_t seed) const {
  DualProblem& problem = *part.problem;
  const auto rows = static_cast<double>(rows_.shape.rows);
  part.passes = 0;
  if (part.gap <= allowed) return;
  bool is_due = false;
  while (!is_due && part.passes * rows < 0.9 * static_cast<double>(problem.trained_rows)) {
    const DualSweep sweep =
        problem.sweep(derive_key(seed, static_cast<std::uint64_t>(part.sweeps++)));
    const double passes = (sweep.steps + 1) / rows;
    // Rounding can hold an estimate above the true gap.
    const bool has_levelled = sweep.gap > levelled_share * std::exchange(part.estimate, sweep.gap);
    part.passes += passes;
    part.unmeasured += passes;
    const bool some_rest = std::ssize(problem.active) < problem.trained_rows;
    is_due = allowed < 0 || !(part.estimate > early_measure * allowed) ||
             ((some_rest || has_levelled) && part.unmeasured >= passes_to_wake) ||
             (some_rest && part.gap < 1e100 && part.estimate <= share_to_wake * part.gap);
  }
  if (!is_due && problem.trained_rows > 0) {
    part.value = problem.measure(divide_up(rows_.shape.rows, rows_for_value) + 1).value;
    part.gap = std::max(part.gap, part.estimate);
    return;
  }
  const DualMeasure measure = problem.measure(1);
  part.value = measure.value;
  part.estimate = part.gap = measure.gap;
  part.passes += 0.5;
  part.unmeasured = 0;
}

double DualAscent::total(double Part::*member) const {
  double sum = 0;
  for (const Part& part : parts_) sum += part.*member;
  return sum;
}

void DualAscent::step() {
  const auto count = static_cast<double>(parts_.size());
  const double before = total(&Part::value) + 1e-300;
  // The parts share the gap by their objectives. One that is all but 0 still has a little.
  const double allowed = is_wild() ? -1 : (count > 1 ? 0.95 : 1) * goal_.target() * unit_at(before);
  parallel_for(std::ssize(parts_), memory_.threads, [&](Index at, int) {
    step_part(parts_[at], allowed * (0.9 * parts_[at].value / before + 0.1 / count),
              derive_key(goal_.seed, at));
  });
  ++steps_;
  passes_ += total(&Part::passes) / count;
  const double unit = unit_at(total(&Part::value));
  note_gap(is_wild() ? 1 : total(&Part::gap) / unit);
  review_pace(is_wild() ? 1e6 : total(&Part::estimate) / unit, passes_allowed());
  const int together = terms_.loss.outputs / static_cast<int>(parts_.size());
  if (end_)
    hold_out([&](Index row, int k) {
      return parts_[k / together].problem->prediction(row, k % together);
    });
}

double DualAscent::passes_allowed() const {
  if (goal_.solver == SolverChoice::dual) return HUGE_VAL;
  const Rival rival = terms_.traits().has_kink ? rival_with_kink : smooth_rival;
  // The rival would take several times the memory, which is worth some time.
  if (!is_small_model(terms_)) return 10 * rival.passes;
  const auto whole = costs_.of(costs_.whole_form(), terms_.features, false);
  return whole ? std::min(rival.passes, rival.builds * (2 + whole->build / costs_.pass()))
               : rival.passes;
}

WarmStart DualAscent::in_rows_units() const {
  WarmStart result = hints();
  result.weights.resize(terms_.weight_count());
  result.duals.resize(rows_.shape.rows * terms_.loss.outputs);
  result.dual_l2 = terms_.l2;
  for (std::size_t at = 0; at < parts_.size(); ++at)
    parts_[at].problem->read(share_of(std::span(result.weights), at),
                             share_of(std::span(result.duals), at));
  return result;
}

WarmStart DualAscent::result() const {
  WarmStart result = in_rows_units();
  if (end_ && is_wild()) {
    std::ranges::fill(result.weights, 0);
    result.duals.clear();
  }
  for (std::size_t at = 0; at < memory_.ratios.size(); ++at)
    result.weights[at] = memory_.ratios[at] != 0 ? result.weights[at] / memory_.ratios[at] : 0;
  return result;
}

void DualAscent::list_state(const DualProblem::Fields& field) {
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    Part& part = parts_[at];
    const auto own = [&](const std::string& key, std::vector<double>& values) {
      field(key + "_" + std::to_string(at), values);
    };
    std::vector<double> scalars{part.value, part.gap, part.estimate, part.sweeps, part.unmeasured};
    own("progress", scalars);
    std::tie(part.value, part.gap, part.estimate, part.sweeps, part.unmeasured) =
        std::tie(scalars[0], scalars[1], scalars[2], scalars[3], scalars[4]);
    part.problem->list_state(own);
  }
}

void DualAscent::save_state(Json& saved) const {
  const WarmStart state = in_rows_units();
  saved["active"] = Json::array();
  for (const Part& part : parts_) saved["active"].push_back(part.problem->active);
  Json parts = Json::object();
  const_cast<DualAscent&>(*this).list_state(
      [&](const std::string& key, const std::vector<double>& values) { parts[key] = values; });
  saved["parts"] = std::move(parts);
  saved["duals"] = state.duals;
  saved["weights"] = state.weights;
}

void DualAscent::restore_state(const SavedSolver& saved) {
  const std::vector<double> weights = saved.numbers("weights", terms_.weight_count());
  const std::vector<double> duals = saved.numbers("duals", rows_.shape.rows * terms_.loss.outputs);
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    DualProblem& problem = *parts_[at].problem;
    problem.write(share_of(std::span(weights), at), share_of(std::span(duals), at));
    saved.state.at("active").at(at).get_to(problem.active);
    saved.require(std::ranges::all_of(
        problem.active, [&](std::int32_t row) { return row >= 0 && row < rows_.shape.rows; }));
  }
  const SavedSolver parts{saved.state.at("parts"), saved.origin};
  list_state([&](const std::string& key, std::vector<double>& values) {
    values = parts.numbers(key, std::ssize(values));
  });
}

}  // namespace descend
