#include "backends/training_rows.hpp"

#include "backends/shared/shared_runs.hpp"
#include "backends/shared/sums.hpp"
#include "data/subset.hpp"

namespace descend {
namespace {

/// A checkpoint has one size of blocks, so all ranks take the smallest that any needs.
BlockSizes common_blocks(const Ranks& ranks, const BlockSizes& own) {
  BlockSizes least;
  for (const BlockSizes& blocks : ranks.gather(own))
    if (blocks.rows > 0 &&
        (least.rows == 0 || blocks.rows * blocks.in_buffer < least.rows * least.in_buffer))
      least = blocks;
  return least;
}

}  // namespace

TrainingRows::TrainingRows(Backend& backend, std::shared_ptr<RowSource> source,
                           const Scaling& scaling, const LossFunction& loss, Storage storage,
                           Ranks ranks, Index sync_every)
    : backend_(backend), loss_(loss), ranks_(std::move(ranks)), sync_every_(sync_every) {
  const bool has_rows = source->shape().rows > 0;
  if (ranks_.are_several())
    storage.blocks = common_blocks(
        ranks_,
        has_rows ? ScaledRows::blocks_for(backend, *source, scaling, loss, storage) : BlockSizes());
  if (has_rows)
    own_ = std::make_unique<ScaledRows>(backend, std::move(source), scaling, loss, storage);
  blocks_ = ranks_.are_several() ? storage.blocks : own_->blocks();
  agree_on_shape();
}

TrainingRows::TrainingRows(const TrainingRows& all, Index count)
    : backend_(all.backend_), loss_(all.loss_), ranks_(all.ranks_), sync_every_(all.sync_every_) {
  if (HostRows part = all.own_part_of_sample(count); part.rows() > 0)
    own_ = std::make_unique<ScaledRows>(backend_, std::move(part), loss_);
  agree_on_shape();
}

TrainingRows::TrainingRows(Backend& backend, HostRows rows, const LossFunction& loss)
    : backend_(backend),
      loss_(loss),
      ranks_(Ranks::alone()),
      sync_every_(1),
      own_(std::make_unique<ScaledRows>(backend, std::move(rows), loss)) {
  agree_on_shape();
}

void TrainingRows::agree_on_shape() {
  starts_ = {0};
  struct Own {
    RowShape shape;
    Arithmetic arithmetic;
  };
  for (const auto& [part, arithmetic] :
       ranks_.gather(Own{own_ ? own_->shape() : RowShape(), backend_.traits().arithmetic})) {
    if (shape_.rows == 0) {
      shape_ = part;
      arithmetic_ = arithmetic;
    } else {
      shape_.rows += part.rows;
      shape_.stored_values += part.stored_values;
    }
    starts_.push_back(shape_.rows);
  }
}

HostRows TrainingRows::own_part_of_sample(Index count) const {
  return own_ ? own_->copy_of(sampled_rows(share(), count)) : HostRows();
}

HostRows TrainingRows::sample(Index count) const {
  return rows_of_all(ranks_, own_part_of_sample(count));
}

Evaluation TrainingRows::evaluate(Request request) const {
  request.first_row = share().first;
  Evaluation sums =
      own_ ? own_->evaluate(request) : Evaluation::zeros(backend_, request, shape_.features);
  add_up(ranks_, request.wanted, sums);
  return sums;
}

Index TrainingRows::rows_in_step(Index batch_size) const {
  return ranks_.are_several() && sync_every_ > 1 ? usual_part(starts_, batch_size) : batch_size;
}

std::unique_ptr<Run> TrainingRows::start(const Job& job, const State& state, KernelWish wish) {
  if (!ranks_.are_several()) return own_->start(job, state, wish);
  const RunShare share{ranks_, starts_, own_.get()};
  return sync_every_ > 1 ? start_averaging_run(share, job, state, wish, sync_every_)
                         : start_synchronous_run(share, job, state);
}

void TrainingRows::advance(std::span<const RunSteps> work) {
  if (!ranks_.are_several()) return own_->advance(work);
  for (const auto& [run, range] : work) run->advance(range);
}

}  // namespace descend
