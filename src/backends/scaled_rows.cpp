#include "backends/scaled_rows.hpp"

#include <numeric>

#include "backends/check/self_check.hpp"
#include "backends/finite.hpp"
#include "base/clock.hpp"
#include "base/interruption.hpp"
#include "data/subset.hpp"

namespace descend {
namespace {

constexpr Index least_pass_chunk_bytes = 8 << 20;

bool is_too_large(const RowSource& source, const Scaling& scaling, const Storage& storage) {
  const RowShape shape = scaling.shape_of(source.shape(), storage.precision);
  return storage.memory && is_over_budget(shape, *storage.memory) &&
         !HostRows::can_borrow(source, scaling, shape);
}

/// All else that has a claim to the device's memory, as a number of rows.
Index rows_of_others(const RowShape& shape, const LossFunction& loss, const Storage& storage) {
  const Index vector_bytes = loss.outputs * (shape.features + 1) * Index{sizeof(double)};
  return storage.rows_to_come + storage.solver_vectors * vector_bytes / shape.bytes_per_row();
}

/// Whether the rows need no copy on the host, however little memory it has.
bool stays_on_device(const Backend& backend, const RowShape& shape, const LossFunction& loss,
                     const Storage& storage) {
  return !backend.in_host_memory() && !storage.on_host &&
         shape.rows + rows_of_others(shape, loss, storage) <= backend.capacity(shape, loss.outputs);
}

}  // namespace

ScaledRows::ScaledRows(Backend& backend, std::shared_ptr<RowSource> source, const Scaling& scaling,
                       const LossFunction& loss, const Storage& storage)
    : backend_(backend),
      loss_(loss),
      shape_(scaling.shape_of(source->shape(), storage.precision)),
      blocks_(storage.blocks) {
  const ScalingCheck scaling_check(backend, source, scaling, shape_);
  scale(std::move(source), scaling, storage);
  scaling_check.check(*this);
}

void ScaledRows::scale(std::shared_ptr<RowSource> source, const Scaling& scaling,
                       const Storage& storage) {
  const Index others = rows_of_others(shape_, loss_, storage);
  if (blocks_.rows == 0 && stays_on_device(backend_, shape_, loss_, storage)) {
    loaded_ = backend_.scale_and_keep(*source, scaling, shape_);
    if (loaded_) return;
  }
  const bool too_large = is_too_large(*source, scaling, storage);
  host_ = std::make_shared<const HostRows>(
      HostRows::scale(backend_, std::move(source), scaling, shape_, too_large));
  shape_ = host_->shape();
  if (too_large && blocks_.rows == 0)
    blocks_ = BlockSizes::for_budget(shape_, storage.memory.value());
  load_host_rows(others);
}

ScaledRows::ScaledRows(Backend& backend, const ScaledRows& other)
    : backend_(backend),
      loss_(other.loss_),
      shape_(other.shape_),
      blocks_(other.blocks_),
      host_(other.host_ ? other.host_
                        : std::make_shared<const HostRows>(other.sample(other.rows()))) {
  load_host_rows(0);
}

ScaledRows::ScaledRows(Backend& backend, HostRows rows, const LossFunction& loss)
    : backend_(backend),
      loss_(loss),
      shape_(rows.shape()),
      host_(std::make_shared<const HostRows>(std::move(rows))) {
  load_host_rows(0);
}

BlockSizes ScaledRows::blocks_for(const Backend& backend, const RowSource& source,
                                  const Scaling& scaling, const LossFunction& loss,
                                  const Storage& storage) {
  const RowShape shape = scaling.shape_of(source.shape(), storage.precision);
  if (storage.blocks.rows > 0 || !is_too_large(source, scaling, storage) ||
      stays_on_device(backend, shape, loss, storage))
    return storage.blocks;
  return BlockSizes::for_budget(shape, storage.memory.value());
}

void ScaledRows::load_host_rows(Index others) {
  chunk_ = HostRows(shape_);
  if (blocks_.rows == 0 && shape_.rows + others <= backend_.capacity(shape_, loss_.outputs)) {
    const double began = host_clock();
    loaded_ = backend_.load(host_->view());
    seconds_loading_ = host_clock() - began;
    return;
  }
  chunk_rows_ = rows_in_chunk(backend_.traits().chunk_bytes);
  if (blocks_.rows > 0)
    chunk_rows_ = std::min(chunk_rows_, blocks_.rows * divide_up<Index>(blocks_.in_buffer, 4));
  chunk_.append_rows(*host_, 0, 1);  // A run needs to know what its rows are like.
  loaded_ = backend_.load(chunk_.view());
}

Index ScaledRows::rows_in_chunk(Index bytes) const {
  // Two chunks are on the device at once, and sparse ones differ in size.
  const Index most = backend_.capacity(shape_, loss_.outputs) / 4;
  if (most < 1)
    throw DeviceError("the GPU is out of memory: it has no room for the weights and a few rows");
  return std::clamp<Index>(bytes / shape_.bytes_per_row(), 1, most);
}

HostRows ScaledRows::sample(Index count) const {
  return copy_of(sampled_rows({0, rows(), rows()}, count));
}

HostRows ScaledRows::copy_of(std::span<const Index> listed) const {
  HostRows sample(shape_);
  if (host_) {
    for (const Index row : listed) sample.append_rows(*host_, row, 1);
    return sample;
  }
  const Index piece_rows = rows_in_chunk(least_pass_chunk_bytes);
  for (Index first = 0; first < std::ssize(listed); first += piece_rows) {
    const Rows fetched =
        loaded_->fetch(listed.subspan(first, std::min(piece_rows, std::ssize(listed) - first)));
    for (Index row = 0; row < fetched.rows; ++row) sample.append_row(fetched, row);
  }
  return sample;
}

template <class Visit>
void ScaledRows::for_each_piece(Index least_bytes, Visit visit) const {
  const Index piece_rows = rows_in_chunk(std::max(backend_.traits().chunk_bytes, least_bytes));
  HostRows piece(shape_);
  for (Index first = 0; first < rows(); first += piece_rows) {
    check_interruption();
    const Index count = std::min(piece_rows, rows() - first);
    if (!host_) {
      std::vector<Index> listed(count);
      std::iota(listed.begin(), listed.end(), first);
      visit(first, loaded_->fetch(listed));
    } else if (host_->on_disk()) {
      piece.clear();
      piece.append_rows(*host_, first, count);
      visit(first, piece.view());
    } else {
      visit(first, slice_of(host_->view(), first, count));
    }
  }
}

void ScaledRows::require_finite() const {
  for_each_piece(least_pass_chunk_bytes,
                 [](Index first, const Rows& piece) { descend::require_finite(piece, first); });
}

LoadedRows& ScaledRows::reload(std::unique_ptr<LoadedRows>& loaded, const Rows& rows) const {
  if (loaded) {
    loaded->replace(rows);
  } else {
    loaded = backend_.load(rows);
  }
  return *loaded;
}

Evaluation ScaledRows::evaluate(Request request) const {
  check_pass(*this, request, check_sample_);
  Evaluation sums = Evaluation::zeros(backend_, request, shape_.features);
  if (all_loaded()) {
    loaded_->evaluate(request, sums);
    return sums;
  }
  // A chunk's work on its sums should not outweigh that on its rows.
  const Index values = request.weights.size() + request.matrix_size() * request.matrix_size();
  const Index first_row = request.first_row;
  // Chunks of its own leave the runs' alone, and let several threads make passes at once.
  std::unique_ptr<LoadedRows> chunk;
  for_each_piece(std::max(least_pass_chunk_bytes, values * Index{sizeof(double)}),
                 [&](Index first, const Rows& piece) {
                   request.first_row = first_row + first;
                   reload(chunk, piece).evaluate(request, sums);
                 });
  return sums;
}

std::unique_ptr<Run> ScaledRows::start(const Job& job, const State& state, KernelWish wish) {
  std::unique_ptr<Run> run = loaded_->start(job, state, wish);
  check_steps(*this, *run, job, wish);
  return run;
}

Index ScaledRows::runs_at_once() const { return all_loaded() ? backend_.traits().runs_at_once : 1; }

void ScaledRows::advance(std::span<const RunSteps> work) {
  if (all_loaded() && work.size() > 1) return loaded_->advance_together(work);
  for (const auto& [run, range] : work) advance(*run, range);
}

void ScaledRows::advance(Run& run, const StepRange& range) {
  if (all_loaded()) return run.advance(range);
  const Index chunk_steps = chunk_rows_ / range.job.batching.batch_size;
  StepRange part = range;
  part.steps = 0;
  while (part.end_step() < range.end_step()) {
    part = part.followed_until(
        std::min(range.end_step(), part.end_step() + std::max<Index>(chunk_steps, 1)));
    if (chunk_steps == 0) {
      take_large_step(run, part);
      continue;
    }
    for_each_visited(part, [&](const Rows& rows) { loaded_->replace(rows); });
    StepRange staged = part;
    staged.staged = true;
    run.advance(staged);
  }
}

void ScaledRows::take_large_step(Run& run, const StepRange& step) {
  check_parts(*this, check_sample_);
  const StepCursor at(step.job.batching, step.first_step);
  Index left = at.size;
  for_each_visited(step, [&](const Rows& rows) {
    loaded_->replace(rows);
    left -= rows.rows;
    run.add_part(left == 0 ? std::optional(step.job.factors(at, step.l1_total)) : std::nullopt);
  });
}

void ScaledRows::add_gradient_of(const StepRange& range, std::span<const double> weights,
                                 std::span<double> sum) {
  const Index position = range.first_position();
  const Index count = range.end_position() - position;
  if (count == 0) return;
  Request request{{range.job.loss, Wanted::gradient},
                  Vector::view(backend_, weights, loss_.outputs)};
  if (all_loaded() && backend_.traits().sums_batches) {
    request.batch = &range;
    Evaluation sums{.gradient = Vector::view(backend_, sum)};
    return loaded_->evaluate(request, sums);
  }
  check_pass(*this, request, check_sample_);
  Evaluation sums = Evaluation::zeros(backend_, request, shape_.features);
  const Index most = all_loaded() ? rows_in_chunk(backend_.traits().chunk_bytes) : chunk_rows_;
  for (Index done = 0; done < count; done += most)
    reload(batch_, gather(range, position + done, std::min(most, count - done)))
        .evaluate(request, sums);
  add_multiple(1, sums.gradient.to_host(), sum);
}

void ScaledRows::for_each_visited(const StepRange& range,
                                  const std::function<void(const Rows&)>& visit) {
  const Index rows = all_loaded() ? 1024 : chunk_rows_;
  for (Index position = range.first_position(); position < range.end_position(); position += rows)
    visit(gather(range, position, std::min(rows, range.end_position() - position)));
}

Rows ScaledRows::gather(const StepRange& range, Index position, Index count) {
  chunk_.clear();
  if (blocks_.rows == 0) {
    append_visits(range, position, count, *host_, chunk_);
  } else {
    // Runs that take turns on these rows each have their own order.
    if (!stream_ || !stream_->follows(range.job)) stream_.emplace(*host_, range.job, blocks_);
    stream_->append(position, count, chunk_);
  }
  return chunk_.view();
}

}  // namespace descend
