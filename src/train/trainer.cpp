#include "train/trainer.hpp"

#include "backends/cost/speeds.hpp"
#include "base/clock.hpp"
#include "checkpoint/saved_fields.hpp"
#include "math/sums.hpp"
#include "solvers/finish.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {

Trainer::Trainer(Problem& problem, const TrainOptions& options, Plan plan, const SavedSolver* saved,
                 Index runs)
    : problem_(problem),
      options_(options),
      plan_(std::move(plan)),
      kernel_name_(cost::finish_kernel) {
  std::vector<SolverStage> stages;
  if (plan_.choices.finish)
    stages = finish_stages(passes_over(problem.rows()), problem.rows(), plan_.objective,
                           goal_of(options), options.history ? monitor() : nullptr);
  for (std::size_t index = 0; index < plan_.sgd.size(); ++index)
    stages.insert(stages.begin() + static_cast<Index>(index), sgd_stage(index, runs));
  begin(std::move(stages), plan_.start, saved);
  if (plan_.sgd.empty()) plan_.start = {};
  if (saved != nullptr) read_json(saved->state.value("history", Json::array()), history_);
  for (EpochRecord& record : history_)
    if (record.batch_size == 0)  // Checkpoints before version 6 lack it.
      record.batch_size =
          record.stage <= std::ssize(plan_.sgd) ? plan_.choices.batch_size : problem.rows().rows();
  started_ = host_clock() - (history_.empty() ? 0 : history_.back().seconds);
}

std::string Trainer::name_of_sgd(std::size_t index) const {
  return index + 1 == plan_.sgd.size() ? "sgd" : "huber sgd " + std::to_string(index + 1);
}

SolverStage Trainer::sgd_stage(std::size_t index, Index runs) {
  const auto make = [this, index, runs](const WarmStart& start, const SavedSolver* saved) {
    const Job& job = plan_.sgd[index].first();
    std::optional<DivergenceCheck> divergence;
    if (index + 1 == plan_.sgd.size())
      divergence.emplace(problem_, plan_.start.weights, std::nullopt);
    auto solver = std::make_unique<Sgd>(
        problem_, options_, plan_.sgd[index],
        saved != nullptr ? Sgd::Start::from(*saved, job) : Sgd::Start{state_at(job, start.weights)},
        std::move(divergence), monitor(), runs);
    kernel_name_ = solver->kernel_names();
    return solver;
  };
  return {name_of_sgd(index), make, plan_.sgd[index].steps()};
}

std::optional<QueuedSteps> Trainer::steps_to_queue(Index most) {
  const Index taken = steps_taken();
  return Sequence::steps_to_queue(
      std::min({most, stop_at_ - taken, pause_at_ > taken ? pause_at_ - taken : most}));
}

void Trainer::advance() {
  if (const Sgd* steps = sgd()) kernel_name_ = steps->kernel_names();
  Sequence::advance();
}

SolverStatus Trainer::status() const {
  SolverStatus status = Sequence::status();
  if (!status.end && status.steps >= stop_at_) status.end = StopReason::steps;
  return status;
}

Json Trainer::save() const {
  Json saved = Sequence::save();
  if (!saved.is_null()) saved["history"] = json_of(history_);
  return saved;
}

void Trainer::run(const Hooks& hooks) {
  drive({this}, hooks);
  throw_if_diverged();
}

void Trainer::throw_if_diverged() const {
  if (!status().diverged) return;
  if (const Sgd* steps = sgd()) steps->throw_diverged();
  throw_overflowed(problem_);
}

Monitor Trainer::monitor() {
  return [this](double lr, const Vector& weights) {
    const EpochRecord record = measure(lr, weights);
    if (!history_.empty() && history_.back().step == record.step) history_.pop_back();
    if (options_.history) history_.push_back(record);
    return record;
  };
}

/// Every stage is measured by the fit's own loss, so the history is one curve.
EpochRecord Trainer::measure(double lr, const Vector& weights) {
  const TrainingRows& rows = problem_.rows();
  const Request request{{rows.loss()}, weights};
  const Totals totals = rows.evaluate(request).sums.totals;
  const double unit = problem_.units().targets.loss_unit();
  EpochRecord record{
      .step = steps_taken(),
      .lr = lr,
      .loss = totals.mean_loss() * unit,
      // The steps follow the weighted sum over the number of rows, whatever the weights add up to.
      .objective =
          totals.loss / static_cast<double>(rows.rows()) + plan_.objective.penalty(weights),
      .score = 1 - totals.mean_error(),
      .stage = 0,
      .batch_size = sgd() != nullptr ? sgd()->phase().job.batching.batch_size : rows.rows()};
  for (const Stage& stage : stages()) {
    record.epoch += stage.epochs;
    ++record.stage;
  }
  if (!classifies(rows.loss().kind)) {
    if (!target_variance_)
      target_variance_ =
          rows.evaluate({{rows.loss(), Wanted::scores}, weights}).sums.scores.targets.variance();
    record.score = r_squared(totals.mean_error(), *target_variance_);
  }
  if (problem_.validation())
    record.validation_loss =
        problem_.validation()->evaluate(request).sums.totals.mean_loss() * unit;
  record.seconds = host_clock() - started_;
  return record;
}

std::vector<Stage> Trainer::stages() const {
  std::vector<Stage> stages;
  const double spread = problem_.units().targets.spread;
  Index left = steps_taken();
  for (std::size_t index = 0; index < plan_.sgd.size(); ++index) {
    const std::optional<Index> steps = steps_in(name_of_sgd(index));
    if (!steps) break;
    const Job& job = plan_.sgd[index].first();
    stages.push_back({job.loss.kind, job.loss.epsilon * spread, job.schedule.initial,
                      plan_.sgd[index].epochs_in(*steps), *steps});
    left -= *steps;
  }
  const LossFunction& loss = problem_.loss();
  if (sgd() == nullptr) stages.push_back({loss.kind, loss.epsilon * spread, 1, left, left, true});
  return stages;
}

}  // namespace descend
