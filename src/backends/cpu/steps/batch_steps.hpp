#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cost/cpu_costs.hpp"
#include "backends/cpu/steps/dense_kernels.hpp"
#include "backends/cpu/steps/row_window.hpp"
#include "backends/cpu/steps/sparse_rows.hpp"
#include "backends/cpu/tile.hpp"
#include "base/parallel.hpp"

namespace descend::cpu {

/// The general step: sum a batch's gradient, then update every weight.
///
/// A large batch is cut into parts by its shape alone, and their sums are added in order, so the
/// thread count changes no bit.
template <class T>
class BatchSteps {
 public:
  /// `state` is changed in place, and by nothing else.
  BatchSteps(const StepRows<T>& data, const Job& job, State& state)
      : data_(data),
        job_(job),
        state_(state),
        width_(padded_width<T>(job.features)),
        rounded_(aligned_zeros<T>(job.loss.outputs * width_)),
        sums_(job.weight_count()),
        workers_(data.threads) {
    round_weights();
  }

  void advance(const StepRange& range) {
    const Job& job = range.job;
    StepCursor at(job.batching, range.first_step);
    StepFactors step{.l1_total = range.l1_total};
    const Index batch = job.batching.batch_size;
    if (data_.rows.sparse() || batch > RowWindow::usual_rows || parts_for(batch) > 1) {
      for (; at.step < range.end_step(); at.next(job.batching)) {
        accumulate(range, at.position, at.size);
        apply(step = job.factors(at, step.l1_total));
      }
      return;
    }
    // A small batch needs no sum in double, and shares its window of rows with its neighbours.
    Worker& self = worker(0);
    self.window.for_steps(range, at, range.end_step(), [&](const Index* rows, Index end) {
      for (; at.step < end; rows += at.size, at.next(job.batching)) {
        add_gradient(range, rows, at.size, self);
        step = job.factors(at, step.l1_total);
        data_.kernels.apply_padded(job, step, self.gradient.get(), state_.data(), rounded_.get());
      }
    });
  }

  void accumulate(const StepRange& range, Index position, Index count) {
    const Index parts = parts_for(count);
    const auto add_part = [&](Index part, int thread, double* sums) {
      const Index first = count * part / parts;
      sum_part(range, position + first, count * (part + 1) / parts - first, worker(thread), sums);
    };
    // A dense part of one window is added all at once, so it needs no sums of its own for the same
    // bits.
    const bool adds_once = !data_.rows.sparse() && divide_up(count, parts) <= RowWindow::usual_rows;
    if (parts == 1 || (data_.threads == 1 && adds_once)) {
      for (Index part = 0; part < parts; ++part) add_part(part, 0, sums_.data());
      return;
    }
    // Each part's sums start on a cache line of their own.
    const Index stride = round_up<Index>(job_.weight_count(), 8) + 8;
    part_sums_.resize(std::max<Index>(std::ssize(part_sums_), parts * stride));
    parallel_for(parts, data_.threads, [&](Index part, int thread) {
      double* sums = &part_sums_[part * stride];
      std::fill_n(sums, job_.weight_count(), 0.0);
      add_part(part, thread, sums);
    });
    for (Index part = 0; part < parts; ++part)
      for (Index at = 0; at < job_.weight_count(); ++at)
        sums_[at] += part_sums_[part * stride + at];
  }

  void apply(const StepFactors& step) {
    data_.kernels.apply_sum(job_, step, sums_.data(), state_.data(), rounded_.get());
  }

  // For a caller that applies the sums itself.
  bool has_loss(const LossFunction& loss) const {
    return loss.kind == job_.loss.kind && loss.epsilon == job_.loss.epsilon;
  }

  void set_weights(std::span<const double> weights) {
    std::ranges::copy(weights, state_.begin());
    if (!data_.rows.sparse()) round_weights();
  }

  /// Adds them, and starts again from 0.
  void move_sums_to(std::span<double> sum) {
    for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += std::exchange(sums_[at], 0);
  }

 private:
  static constexpr int least_tile_outputs = 8;
  static constexpr Index least_tile_batch = 16;
  static constexpr Index tile_rows_ahead = 4;

  /// It decides how rows are grouped in sums, so it must not depend on whether they are staged.
  static bool in_sequence(const StepRange& range) {
    return range.job.order.sampling == Sampling::sequential;
  }

  struct Worker {
    RowWindow window;
    hwy::AlignedFreeUniquePtr<T[]> gradient;
    std::vector<T> derivatives;
    std::optional<Tile<T>> tile;  ///< Only for many classes.
  };

  void round_weights() {
    for (int k = 0; k < job_.loss.outputs; ++k)
      std::copy_n(&state_[k * (job_.features + 1)], job_.features + 1, &rounded_[k * width_]);
  }

  Index parts_for(Index count) const {
    return cost::cpu_batch_parts(job_, RowShape::of(data_.rows), count);
  }

  Worker& worker(int index) {
    Worker& worker = workers_[index];
    if (!worker.gradient && !data_.rows.sparse()) {
      worker.gradient = aligned_zeros<T>(job_.loss.outputs * width_);
      Index rows = DenseKernels<T>::rows_at_once;
      if (job_.loss.outputs >= least_tile_outputs && job_.batching.batch_size >= least_tile_batch) {
        rows = Tile<T>::usual_rows(width_);
        worker.tile.emplace(rows, width_);
      }
      // The spare line keeps two workers' scratch from sharing one.
      worker.derivatives.resize(rows * job_.loss.outputs + widest_vector<T>);
    }
    return worker;
  }

  /// Adds the gradient of some dense rows to the worker's.
  void add_gradient(const StepRange& range, const Index* rows, Index count, Worker& worker) const {
    const DenseRows<T>& dense = data_.dense;
    T* derivatives = worker.derivatives.data();
    if (!worker.tile)
      return data_.kernels.add_gradient(dense, job_.loss, rows, count, in_sequence(range),
                                        rounded_.get(), worker.gradient.get(), derivatives);
    // With many classes a step is two products of matrices.
    Tile<T>& tile = *worker.tile;
    const Index outputs = job_.loss.outputs;
    const Index step = divide_up(count, divide_up(count, Tile<T>::usual_rows(width_)));
    for (Index size = 0; count > 0; rows += size, count -= size) {
      size = std::min(round_up<Index>(step, 4), count);
      for (Index r = 0; r < size; ++r) {
        const T* coming = dense.row(rows[r + tile_rows_ahead]);
        for (Index j = 0; j < dense.features; j += widest_vector<T>) prefetch(coming + j);
        tile.set_row(r, dense.row(rows[r]), dense.features);
      }
      products_.predict(tile, size, rounded_.get(), outputs, {derivatives, 1, outputs});
      if (uses_softmax(job_.loss)) products_.softmax(derivatives, size, outputs);
      for (Index r = 0; r < size; ++r) {
        T* of_row = derivatives + r * outputs;
        if (uses_softmax(job_.loss)) {
          softmax_to_derivatives(of_row, job_.loss.outputs, dense.labels.target(rows[r]),
                                 dense.labels.weight(rows[r]));
        } else {
          to_derivatives(job_.loss, of_row, dense.labels, rows[r]);
        }
      }
      products_.add_rows(tile, size, {derivatives, 1, outputs}, outputs, dense.features + 1,
                         worker.gradient.get());
    }
  }

  void sum_part(const StepRange& range, Index position, Index count, Worker& worker,
                double* sums) const {
    for (Index done = 0; done < count; done += RowWindow::usual_rows) {
      const Index length = std::min(RowWindow::usual_rows, count - done);
      const Index* rows = worker.window.at(range, position + done, length);
      if (data_.rows.sparse()) {
        const SparseRows<T> sparse(data_.rows);
        std::vector<double> derivatives(job_.loss.outputs);
        for (Index i = 0; i < length; ++i) {
          sparse.prefetch(rows + i);
          sparse.add_gradient(job_, rows[i], state_.data(), derivatives.data(), sums);
        }
        continue;
      }
      // Each window's sum moves into double, so float32 holds for any number of rows.
      T* gradient = worker.gradient.get();
      add_gradient(range, rows, length, worker);
      const Index columns = job_.features + 1;
      for (int k = 0; k < job_.loss.outputs; ++k)
        for (Index j = 0; j < columns; ++j)
          sums[k * columns + j] += std::exchange(gradient[k * width_ + j], 0);
    }
  }

  const StepRows<T>& data_;
  Job job_;
  State& state_;
  Index width_;
  hwy::AlignedFreeUniquePtr<T[]> rounded_;
  std::vector<double> sums_;
  std::vector<double> part_sums_;
  std::vector<Worker> workers_;
  TileProducts<T> products_ = TileProducts<T>::best();
};

}  // namespace descend::cpu
