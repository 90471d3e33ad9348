#include "backends/shared/shared_rows.hpp"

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

SharedRows::SharedRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
                       const LossFunction& loss, Storage storage, Ranks ranks, Index sync_every)
    : backend_(backend), loss_(loss), ranks_(std::move(ranks)), sync_every_(sync_every) {
  const bool has_rows = source->shape().rows > 0;
  storage.blocks = blocks_ = common_blocks(
      ranks_, has_rows ? ScaledRows::blocks_for(*source, scaling, storage) : BlockSizes());
  if (has_rows)
    own_ = std::make_unique<ScaledRows>(backend, std::move(source), scaling, loss, storage);
  agree_on_shape();
}

SharedRows::SharedRows(const SharedRows& all, Index count)
    : backend_(all.backend_), loss_(all.loss_), ranks_(all.ranks_), sync_every_(all.sync_every_) {
  if (HostRows part = all.own_part_of_sample(count); part.rows() > 0)
    own_ = std::make_unique<ScaledRows>(backend_, std::move(part), loss_);
  agree_on_shape();
}

void SharedRows::agree_on_shape() {
  starts_ = {0};
  for (const RowShape& part : ranks_.gather(own_ ? own_->shape() : RowShape())) {
    if (shape_.rows == 0) {
      shape_ = part;
    } else {
      shape_.rows += part.rows;
      shape_.stored_values += part.stored_values;
    }
    starts_.push_back(shape_.rows);
  }
}

Share SharedRows::share() const {
  return {starts_[ranks_.rank()], own_ ? own_->rows() : 0, rows()};
}

HostRows SharedRows::own_part_of_sample(Index count) const {
  return own_ ? own_->copy_of(sampled_rows(share(), count)) : HostRows();
}

HostRows SharedRows::sample(Index count) const {
  return rows_of_all(ranks_, own_part_of_sample(count));
}

std::unique_ptr<TrainingRows> SharedRows::loaded_sample(Index count) const {
  return std::make_unique<SharedRows>(*this, count);
}

RowSquares SharedRows::squares(bool intercept, double heavy) const {
  RowSquares squares = own_ ? own_->squares(intercept, heavy) : RowSquares();
  squares.by_column.resize(shape_.features);
  add_up(ranks_, squares);
  return squares;
}

Totals SharedRows::totals(std::span<const double> weights) const {
  return ranks_.total(own_ ? own_->totals(weights) : Totals());
}

ScoreSums SharedRows::scores(std::span<const double> weights,
                             std::span<const double> class_weights) const {
  return ranks_.total(own_ ? own_->scores(weights, class_weights) : ScoreSums());
}

LossAndGradient SharedRows::gradient(std::span<const double> weights) const {
  LossAndGradient gradient = own_ ? own_->gradient(weights) : LossAndGradient();
  gradient.gradient.resize(weights.size());
  add_up(ranks_, gradient);
  return gradient;
}

Slope SharedRows::slope(SlopeRequest request) const {
  request.first_row = share().first;
  Slope slope = own_ ? own_->slope(request) : Slope::zeros(request);
  add_up(ranks_, slope);
  return slope;
}

Index SharedRows::rows_in_step(Index batch_size) const {
  return sync_every_ > 1 ? usual_part(starts_, batch_size) : batch_size;
}

std::unique_ptr<Run> SharedRows::start(const Job& job, const State& state, KernelWish wish) {
  const RunShare share{ranks_, starts_, own_.get()};
  return sync_every_ > 1 ? start_averaging_run(share, job, state, wish, sync_every_)
                         : start_synchronous_run(share, job, state);
}

void SharedRows::advance(std::span<const RunSteps> work) {
  for (const auto& [run, range] : work) run->advance(range);
}

}  // namespace descend
