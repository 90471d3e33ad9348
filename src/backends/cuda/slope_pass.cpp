#include "backends/cuda/slope_pass.hpp"

#include <numeric>

#include "row_sums.hpp"

namespace descend::gpu {

template <class DeviceRows>
Slope DeviceSlopePass::over(const DeviceRows& rows, const RowShape& shape,
                            const SlopeRequest& request) {
  Slope slope = Slope::zeros(request);
  std::vector<std::span<double>> results{slope.gradient, slope.firsts, slope.squares};
  for (Matrix& block : slope.blocks) results.emplace_back(block.values);
  Index count = 0;
  for (const std::span<double> result : results) count += std::ssize(result);
  sums_.zeroed(count, context_.stream());
  context_.upload(weights_, request.weights);
  if (is_matrix(request.form)) context_.upload(places_, request.places(rows.features));

  const Index slice_rows = products_.slice_rows(shape, request.loss.outputs);
  for (Index first = 0; first < rows.rows; first += slice_rows) {
    SlopeRequest of_slice = request;
    of_slice.first_row += first;
    slope.sums.add(add_slice(rows.slice(first, std::min(slice_rows, rows.rows - first)), of_slice));
  }

  Index first = 0;
  for (const std::span<double> result : results) {
    if (!result.empty()) sums_.download(result, context_.stream(), first);
    first += std::ssize(result);
  }
  return slope;
}

template <class DeviceRows>
SlopeSums DeviceSlopePass::add_slice(const DeviceRows& rows, const SlopeRequest& request) {
  const cudaStream_t stream = context_.stream();
  const Gpu& gpu = context_.gpu();
  const int outputs = request.loss.outputs;
  const Index count = rows.rows * outputs;
  std::span<double> multipliers;
  if (!request.multipliers.empty())
    multipliers = request.multipliers.subspan(request.first_row * outputs, count);
  context_.upload(multipliers_, multipliers);

  double* room = terms_.reserve(2 * (count + rows.rows), stream);
  unsigned long long* largest = largest_.zeroed(2, stream);
  const RowTerms terms{{room, largest},
                       {room + count, largest + 1},
                       multipliers.empty() ? nullptr : multipliers_.data(),
                       room + 2 * count,
                       room + 2 * count + rows.rows,
                       products_.predict(rows, weights_.data(), outputs, request.in_double, room)};
  std::vector<SlopeSums> by_warp(summing_warps(gpu, rows.rows));
  find_terms(gpu, rows, request, weights_.data(), terms,
             by_warp_.reserve(std::ssize(by_warp), stream));

  const auto add = [&](const RowAmounts& amounts, bool squared, int array) {
    double* sums = sums_.data() + array * request.weights.size();
    if (products_.add_to_columns(rows, amounts.values, outputs, squared, request.in_double, sums))
      return;
    add_to_columns(gpu, rows, amounts, outputs, squared,
                   scratch_.reserve(column_scratch(rows, outputs), stream), sums);
  };
  add(terms.slopes, false, 0);
  if (has_diagonal(request.form)) {
    add(terms.factors, false, 1);
    add(terms.factors, true, 2);
  }
  if (is_matrix(request.form)) add_to_blocks(rows, request, terms);

  if (!multipliers.empty() && request.smoothing.last_width > 0)
    multipliers_.download(multipliers, stream);
  by_warp_.download(by_warp, stream);
  SlopeSums sums;
  for (const SlopeSums& part : by_warp) sums.add(part);
  return sums;
}

Index DeviceSlopePass::list_picks(const double* picks, Index rows) {
  const cudaStream_t stream = context_.stream();
  std::vector<Index> counts(divide_up(rows, rows_in_stretch));
  count_picked(context_.gpu(), picks, rows, stretches_.reserve(std::ssize(counts), stream));
  stretches_.download(counts, stream);
  const Index total = std::reduce(counts.begin(), counts.end());
  if (total == 0) return 0;
  std::vector<Index> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), Index{0});
  list_picked(context_.gpu(), picks, rows, context_.upload(stretches_, starts),
              list_.reserve(total, stream));
  return total;
}

template <class DeviceRows>
void DeviceSlopePass::add_to_blocks(const DeviceRows& rows, const SlopeRequest& request,
                                    const RowTerms& terms) {
  const Index total = list_picks(terms.picks, rows.rows);
  const Index size = request.matrix_size();
  double* blocks = sums_.data() + (has_diagonal(request.form) ? 3 : 1) * request.weights.size();
  const Index at_once = std::max<Index>(products_.most_values() / 2 / size, 1);
  for (Index first = 0; first < total; first += at_once) {
    const PickedRows picked{list_.data() + first, std::min(at_once, total - first), places_.data(),
                            std::ssize(request.columns) + 1};
    for (int block = 0; block < request.blocks(); ++block) {
      double* z = scratch_.zeroed(picked.count * size, context_.stream());
      gather_picked(context_.gpu(), rows, request, terms, picked, block, z);
      context_.blas().add_outer_products(z, picked.count, size, blocks + block * size * size);
    }
  }
}

template Slope DeviceSlopePass::over(const Records<float>&, const RowShape&, const SlopeRequest&);
template Slope DeviceSlopePass::over(const Records<double>&, const RowShape&, const SlopeRequest&);
template Slope DeviceSlopePass::over(const SparseRows<float>&, const RowShape&,
                                     const SlopeRequest&);
template Slope DeviceSlopePass::over(const SparseRows<double>&, const RowShape&,
                                     const SlopeRequest&);

}  // namespace descend::gpu
