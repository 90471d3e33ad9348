#include "gemv_steps.hpp"

#include <bit>

#include "launch.cuh"

namespace descend::gpu {
namespace {

/// The least n for which 2^n reaches `count`.
int bits_to_count(int count) { return std::bit_width(static_cast<unsigned>(count - 1)); }

template <class T>
__global__ void gather_kernel(Records<T> records, const Index* order, Records<T> batch) {
  const auto* from = reinterpret_cast<const Packed<T>*>(records.values);
  auto* to = reinterpret_cast<Packed<T>*>(batch.values);
  const Index vectors = records.vectors();
  for (Index at = thread_in_grid(); at < batch.rows * vectors; at += threads_in_grid())
    to[at] = from[order[at / vectors] * vectors + at % vectors];
}

/// A row takes enough lanes for its classes, up to a warp.
template <class T>
__global__ void differentiate_kernel(Records<T> batch, LossFunction loss, int lane_bits,
                                     T* predictions) {
  const int lanes = 1 << lane_bits;
  const int lane = lane_in_warp();
  for (Index first = thread_in_grid() - lane; first < batch.rows << lane_bits;
       first += threads_in_grid()) {
    const bool is_past_end = (first + lane) >> lane_bits >= batch.rows;
    const Index row = is_past_end ? 0 : (first + lane) >> lane_bits;
    to_derivatives(loss, predictions + row * loss.outputs, batch.labels_of(row), 0,
                   RowLanes{is_past_end ? loss.outputs : lane & (lanes - 1), lanes});
  }
}

template <class T>
__global__ void add_gradient_kernel(const T* part, Index count, double* sum) {
  for (Index at = thread_in_grid(); at < count; at += threads_in_grid()) sum[at] += part[at];
}

/// Each output has 2^`block_bits` blocks, so no weight needs a division to find its column.
template <class T>
__global__ void apply_gradient_kernel(Job job, StepFactors step, int block_bits, double* sum,
                                      const T* last_part, double* state, T* rounded) {
  const WeightArrays arrays = arrays_in(state, job.rule, job.weight_count());
  const Index output = blockIdx.x >> block_bits;
  const Index threads = Index{blockDim.x} << block_bits;
  for (Index j = thread_in_grid() - output * threads; j <= job.features; j += threads) {
    const Index at = output * (job.features + 1) + j;
    const double gradient = as_result(sum[at] + (last_part != nullptr ? last_part[at] : 0));
    sum[at] = 0;
    const double weight = update_weight(job.rule, step, arrays, at, gradient, j == job.features);
    if (rounded != nullptr) rounded[at] = static_cast<T>(weight);
  }
}

template <class T>
__global__ void round_weights_kernel(const double* weights, Index count, T* rounded) {
  for (Index at = thread_in_grid(); at < count; at += threads_in_grid())
    rounded[at] = static_cast<T>(weights[at]);
}

}  // namespace

template <class T>
void gather(const Gpu& gpu, const Records<T>& records, const Index* order,
            const Records<T>& batch) {
  launch("gathering a batch", gather_kernel<T>, strided(gpu, batch.rows * batch.vectors()), records,
         order, batch);
}

template <class T>
void differentiate(const Gpu& gpu, const Records<T>& batch, const LossFunction& loss,
                   T* predictions) {
  const int lane_bits = bits_to_count(std::min(loss.outputs, warp_size));
  launch("differentiating the loss", differentiate_kernel<T>, strided(gpu, batch.rows << lane_bits),
         batch, loss, lane_bits, predictions);
}

template <class T>
void add_gradient(const Gpu& gpu, const T* part, Index count, double* sum) {
  launch("summing a gradient", add_gradient_kernel<T>, strided(gpu, count), part, count, sum);
}

template <class T>
void apply_gradient(const Gpu& gpu, const Job& job, const StepFactors& step, double* sum,
                    const T* last_part, double* state, T* rounded) {
  LaunchShape shape = strided(gpu, job.features + 1);
  const int block_bits = bits_to_count(shape.blocks);
  shape.blocks = job.loss.outputs << block_bits;
  launch("updating the weights", apply_gradient_kernel<T>, shape, job, step, block_bits, sum,
         last_part, state, rounded);
}

template <class T>
void round_weights(const Gpu& gpu, const double* weights, Index count, T* rounded) {
  launch("rounding the weights", round_weights_kernel<T>, strided(gpu, count), weights, count,
         rounded);
}

template void gather(const Gpu&, const Records<float>&, const Index*, const Records<float>&);
template void gather(const Gpu&, const Records<double>&, const Index*, const Records<double>&);
template void differentiate(const Gpu&, const Records<float>&, const LossFunction&, float*);
template void differentiate(const Gpu&, const Records<double>&, const LossFunction&, double*);
template void add_gradient(const Gpu&, const float*, Index, double*);
template void add_gradient(const Gpu&, const double*, Index, double*);
template void apply_gradient(const Gpu&, const Job&, const StepFactors&, double*, const float*,
                             double*, float*);
template void apply_gradient(const Gpu&, const Job&, const StepFactors&, double*, const double*,
                             double*, double*);
template void round_weights(const Gpu&, const double*, Index, float*);
template void round_weights(const Gpu&, const double*, Index, double*);

}  // namespace descend::gpu
