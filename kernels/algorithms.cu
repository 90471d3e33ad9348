#include "algorithms.hpp"

#include <cuda_algorithms.cuh>

namespace descend::gpu {
namespace {

/// CUB is called twice: to ask how much room it needs, and to do the work.
template <class Call>
void with_room(const Scratch& scratch, const char* action, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), action);
  check(call(scratch(std::max<std::size_t>(bytes, 1)), bytes), action);
}

struct IsNonzero {
  const double* values;
  __device__ bool operator()(Index at) const { return values[at] != 0; }
};

}  // namespace

template <class Key>
void sort_with_places(const Gpu& gpu, const Key* keys, const std::int32_t* places, Index count,
                      int bits, Key* sorted_keys, std::int32_t* sorted_places,
                      const Scratch& scratch) {
  with_room(scratch, "sorting", [&](void* room, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(room, bytes, keys, sorted_keys, places, sorted_places,
                                           static_cast<int>(count), 0, bits, gpu.stream);
  });
}

void sort_values(const Gpu& gpu, const double* values, Index count, double* sorted,
                 const Scratch& scratch) {
  with_room(scratch, "sorting", [&](void* room, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(room, bytes, values, sorted, static_cast<int>(count), 0,
                                          64, gpu.stream);
  });
}

void list_nonzeros(const Gpu& gpu, const double* values, Index count, Index* list, Index* found,
                   const Scratch& scratch) {
  with_room(scratch, "picking rows", [&](void* room, std::size_t& bytes) {
    return cub::DeviceSelect::If(room, bytes, thrust::counting_iterator<Index>(0), list, found,
                                 static_cast<int>(count), IsNonzero{values}, gpu.stream);
  });
}

void running_totals(const Gpu& gpu, double* values, Index count, const Scratch& scratch) {
  with_room(scratch, "adding up", [&](void* room, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(room, bytes, values, values, static_cast<int>(count),
                                         gpu.stream);
  });
}

template void sort_with_places(const Gpu&, const std::uint32_t*, const std::int32_t*, Index, int,
                               std::uint32_t*, std::int32_t*, const Scratch&);
template void sort_with_places(const Gpu&, const double*, const std::int32_t*, Index, int, double*,
                               std::int32_t*, const Scratch&);

}  // namespace descend::gpu
