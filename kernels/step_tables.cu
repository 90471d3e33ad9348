// Row order and rates do not depend on the weights, so Thrust tabulates them ahead of the steps.

#include "step_tables.hpp"

#include <bit>

#include <cuda_libraries.cuh>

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

struct TableCell {
  const BlockRun* runs;
  int count;
  const Index* cells;

  __device__ Index start_of(int run) const {
    return reinterpret_cast<const Index*>(runs[run].steps.rates) - cells;
  }

  __device__ Index operator()(Index cell) const {
    int run = 0;
    for (int end = count; end - run > 1;) {
      const int middle = (run + end) / 2;
      if (start_of(middle) <= cell) {
        run = middle;
      } else {
        end = middle;
      }
    }
    const DeviceSteps& steps = runs[run].steps;
    const StepRange& range = steps.range;
    const Index at = cell - start_of(run);
    if (at < range.steps) return std::bit_cast<Index>(range.job.rate_at(range.first_step + at));
    if (range.staged) return steps.first_staged_row + at - range.steps;
    const Index position = steps.first_position + at - range.steps;
    const Index pass_rows = range.job.batching.pass_rows;
    return range.job.order.at(position / pass_rows, position % pass_rows, CurandPhilox{});
  }
};

__global__ void empty_kernel() {}

}  // namespace

void fill_tables(const Gpu& gpu, const BlockRun* runs, int count, Index* cells, Index cell_count) {
  check(try_tabulate(gpu.stream, cells, cell_count, TableCell{runs, count, cells}),
        "tabulating the rates and the order of the rows");
}

void require_kernel_image() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(empty_kernel)),
        "loading the kernels");
}

bool is_emulated() { return emulated; }

}  // namespace descend::gpu
