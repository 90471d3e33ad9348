#include "backends/scaled_rows.hpp"

#include <numeric>

#include "backends/check/self_check.hpp"
#include "backends/finite.hpp"
#include "base/clock.hpp"
#include "data/subset.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

constexpr Index least_pass_chunk_bytes = 8 << 20;

bool is_too_large(const RowSource& source, const Scaling& scaling, const Storage& storage) {
  const RowShape shape = scaling.shape_of(source.shape(), storage.precision);
  return storage.memory && is_over_budget(shape, *storage.memory) &&
         !HostRows::can_borrow(source, scaling, shape);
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
  const bool too_large = is_too_large(*source, scaling, storage);
  // A seed gives one row order on every device, so rows that stream on a CPU do so on a GPU too.
  const bool must_stream = blocks_.rows > 0 || (too_large && !source->shape().gpu_only);
  if (!must_stream && !storage.on_host && fits_on_device(storage.rows_to_come)) {
    if (auto kept = backend_.scale_and_keep(*source, scaling, shape_)) {
      kept_ = kept.get();
      loaded_ = std::move(kept);
      return;
    }
  }
  host_ = std::make_shared<const HostRows>(
      HostRows::scale(backend_, std::move(source), scaling, shape_, too_large));
  shape_ = host_->shape();
  if (too_large && blocks_.rows == 0)
    blocks_ = BlockSizes::for_budget(shape_, storage.memory.value());
  load_host_rows(storage.rows_to_come);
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

BlockSizes ScaledRows::blocks_for(const RowSource& source, const Scaling& scaling,
                                  const Storage& storage) {
  if (storage.blocks.rows > 0 || !is_too_large(source, scaling, storage)) return storage.blocks;
  return BlockSizes::for_budget(scaling.shape_of(source.shape(), storage.precision),
                                storage.memory.value());
}

bool ScaledRows::fits_on_device(Index others) const {
  return shape_.rows + others <= backend_.capacity(shape_, loss_.outputs);
}

void ScaledRows::load_host_rows(Index others) {
  chunk_ = HostRows(shape_);
  if (blocks_.rows == 0 && fits_on_device(others)) {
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

HostRows ScaledRows::sample(Index count) const { return copy_of(sampled_rows(share(), count)); }

std::unique_ptr<TrainingRows> ScaledRows::loaded_sample(Index count) const {
  return std::make_unique<ScaledRows>(backend_, sample(count), loss_);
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
        kept_->fetch(listed.subspan(first, std::min(piece_rows, std::ssize(listed) - first)));
    for (Index row = 0; row < fetched.rows; ++row) sample.append_row(fetched, row);
  }
  return sample;
}

template <class Visit>
void ScaledRows::for_each_piece(Index least_bytes, Visit visit) const {
  const Index piece_rows = rows_in_chunk(std::max(backend_.traits().chunk_bytes, least_bytes));
  HostRows piece(shape_);
  for (Index first = 0; first < rows(); first += piece_rows) {
    const Index count = std::min(piece_rows, rows() - first);
    if (!host_) {
      std::vector<Index> listed(count);
      std::iota(listed.begin(), listed.end(), first);
      visit(first, kept_->fetch(listed));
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

template <class Visit>
void ScaledRows::for_each_chunk(Index least_bytes, Visit visit) const {
  if (all_loaded()) return visit(*loaded_, 0, rows());
  // Chunks of its own leave the runs' alone, and let several threads make passes at once.
  std::unique_ptr<LoadedRows> chunk;
  for_each_piece(least_bytes, [&](Index first, const Rows& piece) {
    if (chunk) {
      chunk->replace(piece);
    } else {
      chunk = backend_.load(piece);
    }
    visit(*chunk, first, piece.rows);
  });
}

template <class Pass>
auto ScaledRows::sum_over_numbered_chunks(Index least_bytes, Pass pass) const {
  if (all_loaded()) return pass(*loaded_, 0);
  decltype(pass(*loaded_, 0)) sums;
  for_each_chunk(least_bytes,
                 [&](LoadedRows& chunk, Index first, Index) { sums.add(pass(chunk, first)); });
  return sums;
}

template <class Pass>
auto ScaledRows::sum_over_chunks(Pass pass) const {
  return sum_over_numbered_chunks(least_pass_chunk_bytes,
                                  [&](LoadedRows& rows, Index) { return pass(rows); });
}

RowSquares ScaledRows::squares(bool intercept, double heavy) const {
  check_passes(*this, "squares", check_sample_, &ScaledPasses::squares);
  return sum_over_chunks([&](LoadedRows& rows) { return rows.squares(intercept, heavy); });
}

Totals ScaledRows::totals(std::span<const double> weights) const {
  check_passes(*this, "loss", check_sample_, &ScaledPasses::totals);
  return sum_over_chunks([&](LoadedRows& rows) { return rows.totals(loss_, weights); });
}

ScoreSums ScaledRows::scores(std::span<const double> weights,
                             std::span<const double> class_weights) const {
  check_passes(*this, "scores", check_sample_,
               [&](const ScaledPasses& passes) { passes.scores(class_weights); });
  return sum_over_chunks(
      [&](LoadedRows& rows) { return rows.scores(loss_, weights, class_weights); });
}

void ScaledRows::for_each_scored(std::span<const double> weights,
                                 const std::function<void(const ScoredRow&)>& visit) const {
  constexpr Index rows_at_once = 1 << 16;
  check_passes(*this, "scored rows", check_sample_, &ScaledPasses::scored_rows);
  std::vector<ScoredRow> scored;
  for_each_chunk(least_pass_chunk_bytes, [&](LoadedRows& chunk, Index, Index count) {
    for (Index first = 0; first < count; first += rows_at_once) {
      scored.resize(std::min(rows_at_once, count - first));
      chunk.score_each(weights, first, scored);
      for (const ScoredRow& row : scored) visit(row);
    }
  });
}

void ScaledRows::check_gradient() const {
  // It is in the rows' precision, where rounding may tip a row over a kink.
  if (!traits_of(loss_.kind).has_kink)
    check_passes(*this, "gradient", check_sample_, &ScaledPasses::gradient);
}

LossAndGradient ScaledRows::gradient(const LossFunction& loss,
                                     std::span<const double> weights) const {
  check_gradient();
  return sum_over_chunks([&](LoadedRows& rows) { return rows.gradient(loss, weights); });
}

Slope ScaledRows::slope(SlopeRequest request) const {
  const std::string whose = loss_.same_target ? "folds' " : "";
  if (!request.in_double)
    check_passes(*this, whose + "slopes", check_sample_,
                 [](const ScaledPasses& passes) { passes.slope(CurvatureForm::none, false); });
  if (request.in_double || request.form != CurvatureForm::none)
    check_passes(*this, whose + "curvature " + name(request.form), check_sample_,
                 [&](const ScaledPasses& passes) { passes.slope(request.form, true); });
  // Each chunk has sums of its own, which should not outweigh it.
  const Index sums = std::ssize(request.weights) + request.matrix_size() * request.matrix_size();
  const Index least_bytes = std::max(least_pass_chunk_bytes, sums * Index{sizeof(double)});
  const Index first_row = request.first_row;
  return sum_over_numbered_chunks(least_bytes, [&](LoadedRows& rows, Index first) {
    request.first_row = first_row + first;
    return rows.slope(request);
  });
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
  check_gradient();
  for_each_visited(step, [&](const Rows& rows) {
    loaded_->replace(rows);
    run.accumulate();
  });
  run.apply(step.job.factors(StepCursor(step.job.batching, step.first_step), step.l1_total));
}

void ScaledRows::add_gradient_of(const StepRange& range, std::span<const double> weights,
                                 std::span<double> sum) {
  const Index position = range.first_position();
  const Index count = range.end_position() - position;
  if (count == 0 || (all_loaded() && loaded_->add_gradient_of(range, weights, sum))) return;
  check_gradient();
  const Index most = all_loaded() ? rows_in_chunk(backend_.traits().chunk_bytes) : chunk_rows_;
  for (Index done = 0; done < count; done += most) {
    const Rows rows = gather(range, position + done, std::min(most, count - done));
    if (batch_) {
      batch_->replace(rows);
    } else {
      batch_ = backend_.load(rows);
    }
    add_multiple(1, batch_->gradient(range.job.loss, weights).gradient, sum);
  }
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
