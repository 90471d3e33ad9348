#pragma once

#include "backends/cuda/context.hpp"
#include "backends/evaluation.hpp"
#include "picked_rows.hpp"

namespace descend::gpu {

/// What a pass notes of each row in a slice, and what then comes of that: the matrices of the
/// picked rows, and the scored rows.
class SliceNotes {
 public:
  /// It needs about so many bytes for each row.
  static constexpr Index row_bytes = 48;

  SliceNotes(Context& context, Index buffer_bytes)
      : context_(context), buffer_bytes_(buffer_bytes) {}

  static bool are_needed(const Request& request) {
    return is_matrix(request.form) || request.each_row;
  }

  void begin_pass(const Request& request, Index features) {
    if (is_matrix(request.form)) context_.upload(places_, request.places(features));
  }

  /// `request` is the slice's own.
  RowNotes begin_slice(const Request& request, Index rows) {
    RowNotes notes;
    if (!request.multipliers.empty())
      notes.multipliers = request.multipliers.data() + request.first_row * request.loss.outputs;
    if (is_matrix(request.form)) {
      notes.curvatures = by_row_.reserve(2 * rows, context_.stream());
      notes.picks = notes.curvatures + rows;
    }
    if (request.each_row) {
      scored_ =
          Vector(request.weights.space(), {1, rows * request.scored_in_row() * ScoredRow::size});
      notes.scored = reinterpret_cast<ScoredRow*>(scored_.data());
    }
    return notes;
  }

  template <class DeviceRows, class S>
  void end_slice(const DeviceRows& rows, const Request& request, const RowTerms<S>& terms,
                 const RowNotes& notes, const Evaluation& sums) {
    if (request.each_row) request.each_row(std::exchange(scored_, {}));
    if (!is_matrix(request.form)) return;
    const cudaStream_t stream = context_.stream();
    Index* found = list_.reserve(1 + rows.rows, stream);
    list_nonzeros(context_.gpu(), notes.picks, rows.rows, found + 1, found,
                  scratch_.as_scratch(stream));
    const Index total = download(found, stream);
    const Index size = request.matrix_size();
    const Index at_once = std::max<Index>(buffer_bytes_ / 4 / Index{sizeof(double)} / size, 1);
    for (Index first = 0; first < total; first += at_once) {
      const PickedRows picked{found + 1 + first, std::min(at_once, total - first), places_.data(),
                              std::ssize(request.columns) + 1};
      // The next pass will pick a few more or fewer.
      z_.reserve(std::min<Index>(std::bit_ceil<std::size_t>(picked.count), at_once) * size, stream);
      for (int block = 0; block < request.blocks(); ++block) {
        gather_picked(context_.gpu(), rows, request, terms, notes, picked, block,
                      z_.zeroed(picked.count * size, stream));
        context_.blas().add_outer_products(z_.data(), picked.count, size,
                                           sums.blocks[block].data());
      }
    }
  }

 private:
  Context& context_;
  Index buffer_bytes_;
  DeviceArray<std::int32_t> places_;
  DeviceArray<double> by_row_;
  DeviceArray<Index> list_;
  DeviceArray<double> z_;
  DeviceBuffer scratch_;
  Vector scored_;
};

}  // namespace descend::gpu
