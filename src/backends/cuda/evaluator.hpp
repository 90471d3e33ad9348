#pragma once

#include "backends/cost/kernel_choice.hpp"
#include "backends/cuda/dense_products.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "backends/cuda/slice_notes.hpp"
#include "backends/cuda/sorted_slices.hpp"
#include "one_read.hpp"
#include "target_terms.hpp"

namespace descend::gpu {

/// LoadedRows::evaluate on a device, for rows in T. It keeps its memory from one pass to the next.
template <class T>
class Evaluator {
 public:
  explicit Evaluator(Context& context)
      : context_(context), buffer_bytes_(Context::share_of_memory(32, 256 << 20)) {}

  /// Call it when the rows change.
  void forget_rows() { sorted_.forget(); }

  void add(const Records<T>& rows, const Request& request, Evaluation& sums) {
    with_sums(request, rows.features, sums, [&](auto by_warp) {
      const auto add_in = [&]<class S>(S) {
        if (!add_in_one_read<S>(rows, request, sums, by_warp))
          add_by_products<S>(rows, request, sums, by_warp);
      };
      request.in_double ? add_in(double{}) : add_in(T{});
    });
  }

  void add(const SparseStore<T>& rows, const Request& request, Evaluation& sums) {
    with_sums(request, rows.rows().features, sums,
              [&](auto by_warp) { add_sparse(rows, request, sums, by_warp); });
  }

 private:
  /// cuBLAS sums a slice's rows in their own precision.
  static constexpr Index most_product_rows = 1 << 17;
  /// These may all come to the host.
  static constexpr Index most_scored_on_gpu = 1 << 20;
  /// A warp may also have sums by column of its own.
  static constexpr Index bytes_for_warp = 16 << 10;
  /// A solver has about so many vectors like the weights.
  static constexpr Index solver_vectors = 64;

  cudaStream_t stream() const { return context_.stream(); }

  /// Calls `add(by_warp)`, and then fetches the total of what it has summed.
  template <class Add>
  void with_sums(const Request& request, Index features, Evaluation& sums, Add add) {
    notes_.begin_pass(request, features);
    if (!sums.by_target.empty()) {
      const int outputs = request.loss.outputs;
      const Index parts = most_target_parts(context_.gpu(), outputs);
      by_target_.zeroed(parts * sums.by_target.size(), stream());
      add(WarpSums<SmoothedSums>{});
      return add_parts(context_.gpu(), by_target_.data(), parts, outputs, sums.by_target.layout(),
                       sums.by_target.data());
    }
    const auto add_to = [&]<class Sums>(Sums& total) {
      const auto warps = static_cast<int>(std::clamp<Index>(
          buffer_bytes_ / bytes_for_warp, 8, WarpSums<Sums>::most_warps(context_.gpu())));
      Sums* room = by_warp_.zeroed<Sums>(1 + warps, stream());
      const WarpSums<Sums> by_warp{room + 1, warps};
      add(by_warp);
      add_warps(context_.gpu(), by_warp, room);
      total.add(download(room, stream()));
    };
    request.wanted == Wanted::smoothed ? add_to(sums.smoothed) : add_to(sums.sums);
  }

  /// The most rows in a slice, if each needs so many bytes of some buffer.
  Index rows_in_slice(const Request& request, Index row_bytes) const {
    const Index rows = std::clamp<Index>(buffer_bytes_ / std::max(row_bytes, SliceNotes::row_bytes),
                                         1, request.most_slice_rows);
    return request.each_row ? std::min(rows, divide_up(most_scored_on_gpu, request.scored_in_row()))
                            : rows;
  }

  /// Calls `visit(slice, its request)` for slices of like size.
  template <class Visit>
  static void for_each_slice(const Records<T>& rows, Index most, const Request& request,
                             Visit visit) {
    const Index size = divide_up(rows.rows, divide_up(rows.rows, most));
    Request own = request;
    for (Index first = 0; first < rows.rows; first += size) {
      own.first_row = request.first_row + first;
      visit(rows.slice(first, std::min(size, rows.rows - first)), own);
    }
  }

  template <class S>
  RowTerms<S> room_for_terms(const Request& request, Index rows, int stride) {
    return {derivatives_.room<S>(rows * stride, stream()),
            request.form != HessianForm::none ? factors_.room<S>(rows * stride, stream()) : nullptr,
            stride};
  }

  /// Turns a slice's predictions into its terms.
  template <class DeviceRows, class S, class Sums>
  void add_terms(const DeviceRows& rows, const Request& request, const RowTerms<S>& terms,
                 const Evaluation& sums, WarpSums<Sums> by_warp) {
    PredictedRows predicted = PredictedRows::of(rows);
    if (request.needs_lengths()) {
      measure_rows(context_.gpu(), rows, sizes_.reserve(rows.rows, stream()));
      predicted.sizes = sizes_.data();
    }
    const RowNotes notes = notes_.begin_slice(request, rows.rows);
    if (!request.loss.several_targets) {
      find_terms(context_.gpu(), predicted, request, terms, notes, by_warp);
    } else if constexpr (std::is_same_v<Sums, RowSums>) {
      find_target_terms(context_.gpu(), predicted, request, terms, notes.scored, by_warp);
    } else {
      find_target_terms(context_.gpu(), predicted, request, terms, by_target_.data());
    }
    notes_.end_slice(rows, request, terms, notes, sums);
  }

  /// Calls `add(amounts, squared, total)` for each sum by column that is wanted. Squares come last.
  template <class S, class Add>
  static void for_each_total(const Request& request, const RowTerms<S>& terms,
                             const Evaluation& sums, Add add) {
    if (!sums.gradient.empty()) add(terms.derivatives, false, sums.gradient.data());
    if (!sums.intercept_column.empty()) add(terms.factors, false, sums.intercept_column.data());
    if (!sums.diagonal.empty())
      add(request.predicts() ? terms.factors : terms.derivatives, true, sums.diagonal.data());
  }

  /// False if there are too many weights for that.
  template <class S, class Sums>
  bool add_in_one_read(const Records<T>& rows, const Request& request, const Evaluation& sums,
                       WarpSums<Sums> by_warp) {
    const int outputs = request.loss.outputs;
    OneRead<T, S, Sums> work{
        .rows = rows,
        .pass = request,
        .weights = request.weights.data(),
        .totals = {sums.gradient.data(), sums.diagonal.data(), sums.intercept_column.data()},
        .by_warp = by_warp};
    if (request.loss.several_targets || outputs >= cost::least_product_outputs ||
        !work.shape_on(context_.gpu()))
      return false;
    const Index most = SliceNotes::are_needed(request)
                           ? rows_in_slice(request, outputs * Index{sizeof(S)})
                           : rows.rows;
    for_each_slice(rows, most, request, [&](const Records<T>& slice, const Request& own) {
      work.rows = slice;
      work.pass = own;
      work.notes = notes_.begin_slice(own, slice.rows);
      if (is_matrix(own.form)) work.factors = factors_.room<S>(slice.rows * outputs, stream());
      const OneReadShape shape = work.shape_on(context_.gpu()).value();
      work.queue(context_.gpu(), shape, parts_.reserve(work.scratch_for(shape), stream()));
      notes_.end_slice(slice, own, RowTerms<S>{nullptr, work.factors, outputs}, work.notes, sums);
    });
    return true;
  }

  template <class S, class Sums>
  void add_by_products(const Records<T>& rows, const Request& request, const Evaluation& sums,
                       WarpSums<Sums> by_warp) {
    const int stride = DenseProducts::stride<S>(request.loss.outputs);
    products_.set_weights<S>(request.predicts() ? request.weights.data() : nullptr,
                             {request.loss.outputs, rows.features + 1}, request.coarse);
    const bool copies = !std::is_same_v<S, T> || !sums.diagonal.empty();
    const Index row_values = std::max(stride, copies ? rows.stride() : 0);
    const Index most =
        std::min(rows_in_slice(request, row_values * Index{sizeof(S)}), most_product_rows);
    for_each_slice(rows, most, request, [&](const Records<T>& slice, const Request& own) {
      const RowTerms<S> terms = room_for_terms<S>(own, slice.rows, stride);
      const Records<S> values = products_.in_precision<S>(slice);
      if (own.predicts()) products_.predict(values, terms.derivatives);
      add_terms(slice, own, terms, sums, by_warp);
      for_each_total(own, terms, sums, [&](const S* amounts, bool squared, double* total) {
        products_.add_by_column(squared ? products_.copy_of<S>(features_of(slice), true) : values,
                                amounts, total);
      });
    });
  }

  template <class Sums>
  void add_sparse(const SparseStore<T>& store, const Request& request, const Evaluation& sums,
                  WarpSums<Sums> by_warp) {
    const Gpu& gpu = context_.gpu();
    const int outputs = request.loss.outputs;
    const Index width = store.rows().features + 1;
    const Index output_bytes = outputs * Index{sizeof(double)};
    const std::vector<SparseSlice> slices = store.slices(
        rows_in_slice(request, output_bytes),
        std::clamp<Index>(32 * buffer_bytes_ / output_bytes, 1, sorted_.most_values()));
    const bool sums_columns = !sums.gradient.empty() || !sums.diagonal.empty();
    if (sums_columns)
      sorted_.use(slices, request.wanted == Wanted::smoothed,
                  solver_vectors * width * output_bytes);
    const double* by_column =
        request.predicts()
            ? weights_by_column(context_, request.weights.data(), {outputs, width}, transposed_)
            : nullptr;

    Request own = request;
    for (Index at = 0; at < std::ssize(slices); ++at) {
      const SparseRows<T> rows = store.rows().slice(slices[at].first_row, slices[at].rows);
      own.first_row = request.first_row + slices[at].first_row;
      const RowTerms<double> terms = room_for_terms<double>(own, rows.rows, outputs);
      if (own.predicts()) predict_rows(gpu, rows, by_column, outputs, terms.derivatives);
      add_terms(rows, own, terms, sums, by_warp);
      if (!sums_columns) continue;
      const SortedValues<T> sorted = sorted_.sorted(at, rows);
      double* carried = parts_.reserve(carried_sums(sorted.count, outputs), stream());
      for_each_total(own, terms, sums, [&](const double* amounts, bool squared, double* total) {
        add_by_column(gpu, sorted, amounts, outputs, squared, carried, width, total);
      });
    }
  }

  Context& context_;
  Index buffer_bytes_;  ///< Of each of the few that grow with a slice.
  SliceNotes notes_{context_, buffer_bytes_};
  DenseProducts products_{context_};
  SortedSlices<T> sorted_{context_};
  DeviceBuffer derivatives_;
  DeviceBuffer factors_;
  DeviceBuffer by_warp_;
  DeviceArray<RowSize> sizes_;
  DeviceArray<double> parts_;
  DeviceArray<double> by_target_;
  DeviceArray<double> transposed_;
};

}  // namespace descend::gpu
