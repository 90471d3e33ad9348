#include "sparse_passes.hpp"

#include <bit>

#include "launch.cuh"

namespace descend::gpu {
namespace {

/// A warp takes each row, and notes its values' places and their row.
__global__ void number_values_kernel(const Index* starts, Index rows, std::int32_t* places,
                                     std::int32_t* row_of) {
  const Index first = starts[0];
  for (Index row = thread_in_grid() / warp_size; row < rows; row += threads_in_grid() / warp_size)
    for (Index at = starts[row] - first + lane_in_warp(); at < starts[row + 1] - first;
         at += warp_size) {
      places[at] = static_cast<std::int32_t>(at);
      row_of[at] = static_cast<std::int32_t>(row);
    }
}

/// The intercept is the last column, so its 1s follow the values.
template <class T>
__global__ void fill_sorted_kernel(SparseRows<T> rows, const std::uint32_t* columns,
                                   const std::int32_t* places, const std::int32_t* row_of,
                                   SortedValues<T> sorted) {
  const T* values = rows.values + rows.starts[0];
  const Index count = sorted.count - rows.rows;
  for (Index at = thread_in_grid(); at < sorted.count; at += threads_in_grid()) {
    if (at >= count) {
      sorted[at] = {1, rows.features, static_cast<std::int32_t>(at - count)};
      continue;
    }
    sorted[at] = {as_minor_result(values[places[at]]), static_cast<std::int32_t>(columns[at]),
                  row_of[places[at]]};
  }
}

// What can be summed by column. Each has a type of Sum, and gives an entry's for each output.

struct AmountSums {
  using Sum = double;
  const double* amounts;
  int outputs;
  bool squared;

  __device__ __forceinline__ Sum of(double value, Index row, int output) const {
    return amounts[row * outputs + output] * (squared ? value * value : value);
  }
  __device__ __forceinline__ static void add(Sum& sum, Sum more) { sum += more; }
};

struct ValueSums {
  using Sum = StoredValues;
  static constexpr int outputs = 1;
  Labels<double> labels;

  __device__ __forceinline__ Sum of(double value, Index row, int /*output*/) const {
    if (labels.weight(row) == 0) return {};
    return {{1, value}, value != 0 ? 1.0 : 0.0};
  }
  __device__ __forceinline__ static void add(Sum& sum, const Sum& more) {
    sum.moments.merge(more.moments);
    sum.nonzeros += more.nonzeros;
  }
};

template <class Sum>
struct Round {
  Index items = 0;  ///< The entries at first, and then the sums that were carried.
  Index entries_in_item = 1;
  const Sum* from = nullptr;
  Sum* carried = nullptr;  ///< Null in the last round.
  Index width = 0;
  Sum* sums = nullptr;
};

/// A thread takes a run of items for one output. It adds up each column that begins within the run,
/// which no other thread does. Its first column may have begun before, so that sum is carried to
/// the next round.
template <class T, class Kind, bool is_first>
__global__ void by_column_kernel(SortedValues<T> sorted, Kind kind,
                                 Round<typename Kind::Sum> round) {
  using Sum = typename Kind::Sum;
  constexpr int run = SortedValues<T>::run;
  constexpr int at_once = 64 / sizeof(Sum);  // Loads in flight.
  const Index runs = divide_up<Index>(round.items, run);
  for (Index at = thread_in_grid(); at < runs * kind.outputs; at += threads_in_grid()) {
    const Index first = at / kind.outputs * run;
    const auto k = static_cast<int>(at % kind.outputs);
    const auto count = static_cast<int>(std::min<Index>(round.items - first, Index{run}));
    Sum* carried = round.carried != nullptr ? round.carried + at : nullptr;
    std::int32_t column = sorted[first * round.entries_in_item].column;
    Sum sum{};
    const auto end_column = [&] {
      if (carried != nullptr) {
        *carried = sum;
      } else {
        Kind::add(round.sums[k * round.width + column], sum);
      }
      carried = nullptr;
      sum = {};
    };
    for (int done = 0; done < count; done += at_once) {
      std::int32_t columns[at_once];
      Sum terms[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        const Index item = first + std::min(done + i, count - 1);
        const auto entry = sorted[is_first ? item : item * round.entries_in_item];
        columns[i] = entry.column;
        terms[i] = is_first ? kind.of(as_minor_result<double>(entry.value), entry.row, k)
                            : round.from[item * kind.outputs + k];
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (columns[i] != column) end_column();
        column = columns[i];
        if (done + i < count) Kind::add(sum, terms[i]);
      }
    }
    end_column();
  }
}

template <class T, class Kind, class Sum = typename Kind::Sum>
void queue_rounds(const Gpu& gpu, const SortedValues<T>& sorted, const Kind& kind, Sum* carried,
                  Index width, Sum* sums) {
  constexpr Index run = SortedValues<T>::run;
  Round<Sum> round{sorted.count, 1, nullptr, carried, width, sums};
  for (auto* kernel = by_column_kernel<T, Kind, true>;; kernel = by_column_kernel<T, Kind, false>) {
    const Index runs = divide_up(round.items, run);
    if (runs == 1) round.carried = nullptr;
    launch("summing by column", kernel, strided(gpu, runs * kind.outputs), sorted, kind, round);
    if (runs == 1) return;
    round.items = runs;
    round.entries_in_item *= run;
    round.from = round.carried;
    round.carried += runs * kind.outputs;
  }
}

/// So many `lanes` share each row and output.
template <class T>
__global__ void predict_sparse_kernel(SparseRows<T> rows, const double* by_column, int outputs,
                                      int lanes, double* predictions) {
  const int lane = lane_in_warp() % lanes;
  const Index items = rows.rows * outputs;
  const Index stride = threads_in_grid() / lanes;
  for (Index first = (thread_in_grid() - lane_in_warp()) / lanes; first < items; first += stride) {
    const Index item = first + lane_in_warp() / lanes;
    double sum = 0;
    if (item < items) {
      const Index row = outputs == 1 ? item : item / outputs;
      const double* weights = by_column + (item - row * outputs);
      const Index end = rows.starts[row + 1];
#pragma unroll 4
      for (Index at = rows.starts[row] + lane; at < end; at += lanes)
        sum += weights[Index{rows.columns[at]} * outputs] * rows.values[at];
      if (lane == 0) sum += weights[Index{rows.features} * outputs];
    }
    sum = sum_over_lanes(sum, lanes);
    if (lane == 0 && item < items) predictions[item] = as_result(sum);
  }
}

}  // namespace

template <class T>
void sort_by_column(const Gpu& gpu, const SparseRows<T>& rows, Index first_value,
                    const SortedValues<T>& sorted, std::int32_t* room, const Scratch& scratch) {
  const Index count = sorted.count - rows.rows;
  std::int32_t* row_of = room + count;
  std::int32_t* sorted_places = room + 2 * count;
  auto* sorted_columns = reinterpret_cast<std::uint32_t*>(room + 3 * count);
  if (count > 0) {
    launch("sorting by column", number_values_kernel, strided(gpu, rows.rows * warp_size),
           rows.starts, rows.rows, room, row_of);
    sort_with_places(gpu, reinterpret_cast<const std::uint32_t*>(rows.columns + first_value), room,
                     count, static_cast<int>(std::bit_width<unsigned>(rows.features)),
                     sorted_columns, sorted_places, scratch);
  }
  launch("sorting by column", fill_sorted_kernel<T>, strided(gpu, sorted.count), rows,
         sorted_columns, sorted_places, row_of, sorted);
}

template <class T>
void add_by_column(const Gpu& gpu, const SortedValues<T>& sorted, const double* amounts,
                   int outputs, bool squared, double* carried, Index width, double* sums) {
  queue_rounds(gpu, sorted, AmountSums{amounts, outputs, squared}, carried, width, sums);
}

template <class T>
void add_stored_values(const Gpu& gpu, const SortedValues<T>& sorted, const Labels<double>& labels,
                       StoredValues* carried, StoredValues* columns) {
  queue_rounds(gpu, sorted, ValueSums{labels}, carried, 0, columns);
}

template <class T>
void predict_rows(const Gpu& gpu, const SparseRows<T>& rows, const double* by_column, int outputs,
                  double* predictions) {
  // With several outputs, neighbouring threads read neighbouring weights instead.
  const int lanes = outputs == 1 ? 8 : outputs < 8 ? 2 : 1;
  launch("predicting", predict_sparse_kernel<T>, strided(gpu, rows.rows * outputs * lanes), rows,
         by_column, outputs, lanes, predictions);
}

#define DESCEND_SPARSE_PASSES_IN(T)                                                             \
  template void sort_by_column(const Gpu&, const SparseRows<T>&, Index, const SortedValues<T>&, \
                               std::int32_t*, const Scratch&);                                  \
  template void add_by_column(const Gpu&, const SortedValues<T>&, const double*, int, bool,     \
                              double*, Index, double*);                                         \
  template void add_stored_values(const Gpu&, const SortedValues<T>&, const Labels<double>&,    \
                                  StoredValues*, StoredValues*);                                \
  template void predict_rows(const Gpu&, const SparseRows<T>&, const double*, int, double*)

DESCEND_SPARSE_PASSES_IN(float);
DESCEND_SPARSE_PASSES_IN(double);

}  // namespace descend::gpu
