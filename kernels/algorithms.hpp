#pragma once

// Sorting, selecting and scanning, by CUB. Counts are under 2³¹.

#include <cstdint>
#include <functional>

#include "gpu.hpp"
#include "math/rows.hpp"

namespace descend::gpu {

/// Gives so many bytes on the device, which last until it is next called.
using Scratch = std::function<void*(std::size_t)>;

/// Sorts keys, and their places with them. Equal keys keep their order. Only the lowest `bits` of
/// each count.
template <class Key>
void sort_with_places(const Gpu& gpu, const Key* keys, const std::int32_t* places, Index count,
                      int bits, Key* sorted_keys, std::int32_t* sorted_places,
                      const Scratch& scratch);

void sort_values(const Gpu& gpu, const double* values, Index count, double* sorted,
                 const Scratch& scratch);

/// Lists the places of the values that are not 0, rising, and sets `found` to their number.
void list_nonzeros(const Gpu& gpu, const double* values, Index count, Index* list, Index* found,
                   const Scratch& scratch);

/// In place. The order of the additions changes from run to run, so they must all be exact.
void running_totals(const Gpu& gpu, double* values, Index count, const Scratch& scratch);

}  // namespace descend::gpu
