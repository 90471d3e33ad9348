#pragma once

#include "backends/cuda/class_products.hpp"
#include "backends/slope.hpp"
#include "slopes.hpp"

namespace descend::gpu {

/// LoadedRows::slope on a device. It keeps its memory from one pass to the next.
class DeviceSlopePass {
 public:
  DeviceSlopePass(Context& context, ClassProducts& products)
      : context_(context), products_(products) {}

  /// `DeviceRows` is Records or SparseRows.
  template <class DeviceRows>
  Slope over(const DeviceRows& rows, const RowShape& shape, const SlopeRequest& request);

 private:
  template <class DeviceRows>
  SlopeSums add_slice(const DeviceRows& rows, const SlopeRequest& request);
  template <class DeviceRows>
  void add_to_blocks(const DeviceRows& rows, const SlopeRequest& request, const RowTerms& terms);
  /// Lists the picked rows, and returns how many there are.
  Index list_picks(const double* picks, Index rows);

  Context& context_;
  ClassProducts& products_;
  DeviceArray<double> weights_;
  DeviceArray<std::int32_t> places_;
  DeviceArray<double> sums_;  ///< The gradient, and then any firsts and squares, and any blocks.
  DeviceArray<double> terms_;
  DeviceArray<double> multipliers_;
  DeviceArray<unsigned long long> largest_;
  DeviceArray<SlopeSums> by_warp_;
  DeviceArray<double> scratch_;
  DeviceArray<Index> stretches_;
  DeviceArray<Index> list_;
};

}  // namespace descend::gpu
