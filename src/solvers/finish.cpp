#include "solvers/finish.hpp"

#include "base/refusal.hpp"
#include "solvers/coordinate/working_sets.hpp"
#include "solvers/dual/dual_ascent.hpp"
#include "solvers/interior/interior_point.hpp"
#include "solvers/row_space.hpp"
#include "solvers/sequence.hpp"
#include "solvers/smooth/augmented_lagrangian.hpp"
#include "solvers/smooth/sample_start.hpp"

namespace descend {
namespace {

/// A sample's own optimum is about this far from that of all the rows.
constexpr double sample_gap = 1e-2;
constexpr Index most_sample_passes = 20;
/// A loss that is not convex starts from a Huber fit, which need only find the right valley.
constexpr double huber_gap = 1e-3;
/// The rows' Gram matrix is built at once if it costs no more passes than a fit or a path would.
constexpr double passes_in_fit = 12;
constexpr double passes_in_path = 200;

WarmStart with_hints(WarmStart start, const TrainingRows& some, const ObjectiveTerms& terms) {
  if (!terms.traits().convex) start.floor = 0;  // That of the Huber fit would not suit it.
  if (start.row_length > 0) return start;
  const HostRows few = some.sample(32);
  const double sum = evaluate_on_host(few.view(), RowPass::of_squares(true)).sums.lengths.heavy;
  start.row_length = some.ranks().as_on_first(sum / static_cast<double>(few.rows()));
  return start;
}

/// What the stages of one fit share. On a path, the penalty's strength changes.
struct Task {
  RowPasses rows;
  const TrainingRows& some;
  ObjectiveTerms terms;
  Goal goal;
  Monitor monitor;

  std::unique_ptr<Solver> quasi_newton(const WarmStart& start, const SavedSolver* saved,
                                       double most_work) const {
    if (!rows.arithmetic.on_gpu)
      require_room_for_weights(terms.features, terms.loss.outputs, finish_vectors);
    Goal limited = goal;
    limited.most_work = most_work;
    WarmStart from = with_hints(start, some, terms);
    std::unique_ptr<QuasiNewton> solver =
        terms.traits().has_kink
            ? std::make_unique<AugmentedLagrangian>(rows, terms, limited, std::move(from), monitor)
            : std::make_unique<QuasiNewton>(rows, terms, limited, std::move(from), monitor);
    if (saved != nullptr) solver->restore(*saved);
    return solver;
  }

  static std::unique_ptr<Solver> begun(std::unique_ptr<QuickSolver> solver, const WarmStart& start,
                                       const SavedSolver* saved) {
    saved != nullptr ? solver->restore(*saved) : solver->start_from(start);
    return solver;
  }

  template <class Quick>
  std::unique_ptr<Solver> quick(const WarmStart& start, const SavedSolver* saved) const {
    return begun(std::make_unique<Quick>(rows, terms, goal, monitor), start, saved);
  }

  /// Whether the quasi-Newton solver can take over from a quick one.
  bool has_fallback() const {
    return goal.solver == SolverChoice::automatic &&
           has_room_for_weights(terms.features, terms.loss.outputs, finish_vectors);
  }

  /// Dual ascent cannot start from weights alone, and a smooth loss gains much from them.
  bool would_waste(const WarmStart& start) const {
    if (!start.duals.empty() || terms.traits().has_kink || !is_small_model(terms)) return false;
    for (Index at = 0; at < std::ssize(start.weights); ++at)
      if (start.weights[at] != 0 && !terms.is_intercept(at)) return true;
    return false;
  }
};

/// First any solver that is quick on such data, and last the one that takes any.
std::vector<SolverStage> minimiser_stages(const std::shared_ptr<const Task>& task) {
  const auto& [rows, some, terms, goal, monitor] = *task;
  std::vector<SolverStage> stages;
  const auto add = [&](const char* name, auto make) { stages.push_back({name, make, 0, true}); };
  const auto dual = [task](const WarmStart& start, const SavedSolver* saved) {
    const bool skips =
        saved == nullptr && task->has_fallback() && (start.is_hard || task->would_waste(start));
    return skips ? nullptr : task->quick<DualAscent>(start, saved);
  };
  const auto quasi_newton = [task](double most_work) {
    return [=](const WarmStart& start, const SavedSolver* saved) {
      return task->quasi_newton(start, saved, most_work);
    };
  };
  if (goal.solver == SolverChoice::dual) {
    refuse_if(!terms.traits().convex, "--solver=dual needs a convex loss");
    if (const std::optional<Message> obstacle = DualAscent::obstacle(rows, terms))
      refuse("--solver=dual {}", *obstacle);
    add("dual", dual);
    return stages;
  }
  if (goal.solver == SolverChoice::automatic) {
    const bool is_convex = terms.traits().convex;
    if (is_convex && WorkingSets::suits(rows, terms, goal))
      add("working sets", [task](const WarmStart& start, const SavedSolver* saved) {
        return saved == nullptr && task->has_fallback() && start.is_hard
                   ? nullptr
                   : task->quick<WorkingSets>(start, saved);
      });
    const std::optional<double> gram = RowSpaceFit::cost(rows, terms, goal);
    if (!gram || *gram > (goal.on_path ? passes_in_path : passes_in_fit) *
                             PassCosts(rows.shape, terms).pass()) {
      if (is_convex && DualAscent::suits(rows, terms, goal)) {
        add("dual", dual);
      } else if (gram && task->has_fallback()) {
        add("first steps", quasi_newton(*gram));
      }
    }
    if (gram)
      add("row space", [task](const WarmStart& start, const SavedSolver* saved) {
        return std::make_unique<RowSpaceFit>(task->rows, task->some, task->terms, task->goal, start,
                                             saved, task->monitor);
      });
  }
  if (!stages.empty() && !task->has_fallback()) return stages;
  const std::optional<double> last_resort = goal.solver == SolverChoice::automatic
                                                ? InteriorPoint::cost(rows, terms, goal)
                                                : std::nullopt;
  add("finish", quasi_newton(last_resort.value_or(HUGE_VAL)));
  if (!last_resort) return stages;
  add("interior point", [task](const WarmStart& start, const SavedSolver* saved) {
    return Task::begun(std::make_unique<InteriorPoint>(task->some.backend(), task->rows,
                                                       task->terms, task->goal, task->monitor),
                       start, saved);
  });
  // Rounding stalls that method if few rows face a very weak penalty.
  add("last steps", quasi_newton(HUGE_VAL));
  return stages;
}

class Minimisers final : public Sequence {
 public:
  Minimisers(Task task, const WarmStart& start, const SavedSolver* saved)
      : task_(std::make_shared<Task>(std::move(task))) {
    begin(minimiser_stages(task_), start, saved);
  }

  void change_penalty(double l1, double l2) override {
    task_->terms.l1 = l1;
    task_->terms.l2 = l2;
    Sequence::change_penalty(l1, l2);
  }

 private:
  std::shared_ptr<Task> task_;
};

}  // namespace

std::unique_ptr<Solver> make_minimiser(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const WarmStart& start, const SavedSolver* saved,
                                       const Monitor& monitor) {
  return std::make_unique<Minimisers>(Task{rows, some, terms, goal, monitor}, start, saved);
}

std::vector<SolverStage> finish_stages(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const Monitor& monitor) {
  ObjectiveTerms convex = terms;
  if (!terms.traits().convex) convex.loss.kind = Loss::huber;

  const Index count = SampleStart::rows_for(rows.shape, some, convex);
  const auto on_sample = [=, &some](const WarmStart& start, const SavedSolver* saved) {
    const Goal near{sample_gap, goal.scaled, goal.seed, most_sample_passes};
    if (saved == nullptr && !start.is_zero()) return std::unique_ptr<SampleStart>();
    return std::make_unique<SampleStart>(some, count, rows.shape.rows, convex, near,
                                         with_hints(start, some, convex), saved);
  };

  const Task huber{rows, some, convex, {huber_gap, goal.scaled, goal.seed}, monitor};
  const auto on_huber = [huber](const WarmStart& start, const SavedSolver* saved) {
    const bool skips = saved == nullptr && !start.is_zero() && !start.from_sample;
    return skips ? nullptr : huber.quasi_newton(start, saved, HUGE_VAL);
  };

  std::vector<SolverStage> stages =
      minimiser_stages(std::make_shared<Task>(Task{rows, some, terms, goal, monitor}));
  if (!terms.traits().convex) stages.insert(stages.begin(), {"huber", on_huber});
  if (count > 0 && stages.front().name != "dual")
    stages.insert(stages.begin(), {"sample", on_sample});
  return stages;
}

}  // namespace descend
