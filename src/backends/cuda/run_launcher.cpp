#include "backends/cuda/run_launcher.hpp"

#include <bit>
#include <map>

#include "backends/cuda/device_run.hpp"
#include "step_tables.hpp"

namespace descend::gpu {
namespace {

using cost::most_cells_per_step;

Index positions_in(const StepRange& range) { return range.end_position() - range.first_position(); }

bool has_listed_rows(const StepRange& range) { return range.listed != nullptr && !range.staged; }

bool has_tabulated_rows(const BlockRun& run) {
  const StepRange& range = run.steps.range;
  return !has_listed_rows(range) && (!range.consecutive() || run.shape.path == Path::warp_rows);
}

/// Appends the tables that only the host can fill.
void list_cells(const StepRange& range, std::vector<Index>& cells) {
  const Job& job = range.job;
  double l1_total = range.l1_total;
  for (StepCursor at(job.batching, range.first_step); job.rule.l1 > 0 && at.step < range.end_step();
       at.next(job.batching)) {
    l1_total = job.factors(at, l1_total).l1_total;
    cells.push_back(std::bit_cast<Index>(l1_total));
  }
  if (has_listed_rows(range))
    cells.insert(cells.end(), range.listed + range.first_position(),
                 range.listed + range.end_position());
}

}  // namespace

RunLauncher::RunLauncher(Context& context)
    : context_(context),
      most_cells_(std::min<Index>(cost::most_shared_cells, context.free_bytes() / 128)) {}

void RunLauncher::expect(const Job& job) {
  const Index steps =
      std::min(job.schedule.total_steps, most_cells_ / most_cells_per_step(job) + 1);
  expected_cells_ = std::min(expected_cells_ + steps * most_cells_per_step(job), most_cells_);
}

void RunLauncher::advance(std::span<const RunSteps> work) {
  std::map<int, std::vector<Pending>> sharing;
  for (const auto& [run, range] : work) {
    const Pending pending{static_cast<DeviceRun*>(run), range, range.first_position()};
    if (const auto group = pending.owner->launch_group()) {
      sharing[*group].push_back(pending);
    } else {
      advance_sharing({pending});
    }
  }
  for (auto& [group, members] : sharing) advance_sharing(std::move(members));
}

void RunLauncher::advance_sharing(std::vector<Pending> work) {
  Launch launch;
  Index cells = 0;
  const auto send = [&] {
    prepare(launch);
    launch.owners.front()->queue(launch);
    launch = {};
    cells = 0;
  };
  const auto is_over = [](const Pending& pending) { return pending.rest.steps == 0; };
  for (std::erase_if(work, is_over); !work.empty(); std::erase_if(work, is_over)) {
    for (auto& [owner, rest, began_at] : work) {
      const Index step_cells = most_cells_per_step(rest.job);
      StepRange part = rest;
      // Where a lone run is cut may change its rounding, so that must not follow the free memory.
      if (owner->launch_group())
        part.steps = std::clamp<Index>(most_cells_ / std::ssize(work) / step_cells, 1, part.steps);
      if (cells > 0 && cells + part.steps * step_cells > most_cells_) send();
      launch.owners.push_back(owner);
      DeviceSteps& steps = launch.runs.emplace_back(owner->begin_launch(part)).steps;
      steps.first_staged_row = steps.first_position - began_at;
      part = steps.range;
      cells += part.steps * step_cells;
      if (part.steps == rest.steps) {
        rest.steps = 0;
      } else {
        rest = part.followed_until(rest.end_step());
      }
    }
    send();
  }
}

void RunLauncher::prepare(Launch& launch) {
  Index count = 0;
  std::vector<Index> listed;
  for (const BlockRun& run : launch.runs) {
    count += run.steps.range.steps + (has_tabulated_rows(run) ? positions_in(run.steps.range) : 0);
    list_cells(run.steps.range, listed);
  }
  const cudaStream_t stream = context_.stream();
  if (count > cells_.capacity()) cells_.reserve(std::max(count, expected_cells_), stream);
  if (std::ssize(listed) > sent_cells_.capacity())
    sent_cells_.reserve(std::max(std::ssize(listed), expected_cells_ / 2), stream);
  const Index* sent = context_.upload(sent_cells_, listed);
  const Index* tabulated = cells_.data();
  const auto take = [](const Index*& next, Index cells) {
    return std::exchange(next, next + cells);
  };
  for (BlockRun& run : launch.runs) {
    DeviceSteps& steps = run.steps;
    const StepRange& range = steps.range;
    steps.rates = reinterpret_cast<const double*>(take(tabulated, range.steps));
    if (has_tabulated_rows(run)) steps.order = take(tabulated, positions_in(range));
    if (range.job.rule.l1 > 0)
      steps.l1_totals = reinterpret_cast<const double*>(take(sent, range.steps));
    if (has_listed_rows(range)) steps.order = take(sent, positions_in(range));
  }
  launch.on_device = context_.upload(runs_, launch.runs);
  fill_tables(context_.gpu(), launch.on_device, static_cast<int>(launch.runs.size()), cells_.data(),
              count);
}

}  // namespace descend::gpu
