// Row order and rates do not depend on the weights, so Thrust tabulates them ahead of the steps.

#include "step_tables.hpp"

#include "launch.cuh"

namespace descend::gpu {
namespace {

struct CurandPhilox {
  __device__ std::uint64_t operator()(std::uint64_t position, std::uint64_t pass,
                                      std::uint64_t seed) const {
    const uint4 counter{static_cast<unsigned>(position), static_cast<unsigned>(position >> 32),
                        static_cast<unsigned>(pass), static_cast<unsigned>(pass >> 32)};
    const uint2 key{static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32)};
    const uint4 bits = curand_Philox4x32_10(counter, key);
    return std::uint64_t{bits.y} << 32 | bits.x;
  }
};

struct RowAtPosition {
  RowOrder order;
  Index pass_rows;
  Index first_position;

  __device__ Index operator()(Index offset) const {
    const Index position = first_position + offset;
    return order.at(position / pass_rows, position % pass_rows, CurandPhilox{});
  }
};

struct RateAtStep {
  Job job;
  Index first_step;

  __device__ double operator()(Index offset) const { return job.rate_at(first_step + offset); }
};

__global__ void empty_kernel() {}

}  // namespace

void fill_order(const Gpu& gpu, const StepRange& range, Index* order) {
  const RowAtPosition row_at{range.job.order, range.job.batching.pass_rows, range.first_position()};
  check(try_tabulate(gpu.stream, order, range.end_position() - range.first_position(), row_at),
        "ordering the rows");
}

void fill_rates(const Gpu& gpu, const StepRange& range, double* rates) {
  check(try_tabulate(gpu.stream, rates, range.steps, RateAtStep{range.job, range.first_step}),
        "tabulating the rates");
}

void require_kernel_image() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(empty_kernel)),
        "loading the kernels");
}

bool is_emulated() { return emulated; }

}  // namespace descend::gpu
