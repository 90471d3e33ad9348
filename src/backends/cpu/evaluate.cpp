// The rows go a tile at a time: predict them, turn the predictions into derivatives, and add the
// rows up while they are still in cache.

#include <utility>

#include "backends/cpu/outer_products.hpp"
#include "backends/cpu/parts.hpp"
#include "backends/cpu/pass_products.hpp"
#include "backends/cpu/passes.hpp"

namespace descend::cpu {
namespace {

/// The most numbers in all the parts' matrices together.
constexpr Index most_part_matrix_values = 1 << 21;

/// Adds a tile's picked rows to the matrices, and returns its trace.
template <class T>
double add_picked(const Rows& rows, const Request& request, Index first, Index count,
                  const TileTerms& terms, std::vector<OuterProducts<T>>& blocks) {
  double lengths[TileTerms::most_rows] = {};
  if (request.samples()) squared_lengths(rows, first, count, lengths);
  double picks[TileTerms::most_rows];
  double trace = 0;
  for (Index r = 0; r < count; ++r) {
    trace += request.trace(terms.curvatures[r], lengths[r]);
    picks[r] = request.pick(first + r, terms.curvatures[r], lengths[r]);
  }
  const Index repeats = request.repeats();
  const bool is_by_output = repeats == 1 && request.form != HessianForm::shared;
  Index listed[TileTerms::most_rows];
  std::vector<double> roots(count * repeats);
  const double* factors = terms.factors.data();
  for (OuterProducts<T>& block : blocks) {
    Index taken = 0;
    for (Index r = 0; r < count; ++r) {
      if (picks[r] == 0 || (is_by_output && !(factors[r] > 0))) continue;
      for (Index at = 0; at < repeats; ++at)
        roots[taken * repeats + at] =
            request.root(picks[r], factors[at * terms.stride + r], terms.curvatures[r]);
      listed[taken++] = first + r;
    }
    block.add(std::span(listed).first(taken), std::span(roots).first(taken * repeats));
    factors += terms.stride;
  }
  return trace;
}

/// Adds a tile to the sums of the loss as it is, a row at a time. With all inlined, and on copies
/// that no store can change, the sums stay in registers and the loss's traits are found once.
[[gnu::flatten]] void add_unsmoothed(const Rows& rows, const RowPass pass, Index first, Index count,
                                     TileTerms& terms, RowSums& total, ScoredRow* scored) {
  double lengths[TileTerms::most_rows] = {};
  if (pass.needs_lengths()) squared_lengths(rows, first, count, lengths);
  std::vector<double> own(pass.loss.outputs);
  RowSums sums = total;
  for (Index r = 0; r < count; ++r) {
    for (Index k = 0; k < std::ssize(own); ++k) own[k] = terms.derivatives[k * terms.stride + r];
    const PredictedRow<> row{own.data(), target_of(rows, first + r),
                             pass.weigh(first + r, sample_weight_of(rows, first + r)), lengths[r]};
    if (scored != nullptr) scored[first + r] = {own[0], row.target, row.sample_weight};
    sums.add_row(pass, row);
    for (Index k = 0; k < std::ssize(own) && pass.has_gradient(); ++k)
      terms.derivatives[k * terms.stride + r] = own[k];
  }
  total = sums;
}

/// The same for several targets.
[[gnu::flatten]] void add_unsmoothed_targets(const Rows& rows, const Request& request, Index first,
                                             Index count, TileTerms& terms, RowSums& total,
                                             ScoredRow* scored) {
  double lengths[TileTerms::most_rows] = {};
  if (request.needs_lengths()) squared_lengths(rows, first, count, lengths);
  const RowPass pass = of_one_target(request);
  const int outputs = request.loss.outputs;
  RowSums sums = total;
  for (Index r = 0; r < count; ++r) {
    for (int k = 0; k < outputs; ++k) {
      double& term = terms.derivatives[k * terms.stride + r];
      const PredictedTarget own{first + r, term, label_of(rows, first + r, pass.target_of(k)),
                                lengths[r]};
      if (scored != nullptr) scored[own.row * outputs + k] = own.scored(pass);
      term = add_target(pass, own, sums);
    }
  }
  total = sums;
}

/// Wanted::squares needs no predictions, and reads each row once.
template <class T>
void add_squares(const Rows& rows, const Request& request, Index row, Evaluation& total) {
  const double weight = rows.labels.as<T>().weight(row);
  const T* values = static_cast<const T*>(rows.values);
  double* columns = total.diagonal.data();
  double sum = 0;
  double count = 0;
  if (rows.sparse()) {
    for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
      const double value = values[at];
      columns[rows.columns[at]] += weight * value * value;
      sum += value * value;
      count += value != 0;
    }
  } else {
    values += row * rows.stride;
#pragma omp simd reduction(+ : sum, count)
    for (Index j = 0; j < rows.features; ++j) {
      const double square = double{values[j]} * values[j];
      columns[j] += weight * square;
      sum += square;
      count += square != 0 ? 1.0 : 0.0;
    }
  }
  columns[rows.features] += weight;
  total.sums.lengths.add_row(request,
                             PredictedRow<>{.sample_weight = weight, .squared_length = sum});
  total.sums.nonzeros += count;
}

Index part_count(const Rows& rows, const Request& request) {
  if (request.predicts() && !request.has_gradient())
    return std::clamp<Index>((rows.stored_values() + 16 * rows.rows) >> 17, 1,
                             std::min<Index>(rows.rows, 256));
  const Index parts = std::min(parts_with_sums_of(rows, rows.features), rows.rows);
  if (!is_matrix(request.form)) return parts;
  // Threads share the work on a large matrix in place of having one each.
  const Index values = request.blocks() * request.matrix_size() * request.matrix_size();
  const Index affordable = std::min(most_part_matrix_values, rows.stored_values() / 8) / values;
  return affordable < 4 ? 1 : std::min(parts, affordable);
}

/// One pass. `scored` is null, or has room for all the rows.
struct Evaluator {
  VectorSpace& space;
  const Rows& rows;
  const Request& request;
  int threads;
  ScoredRow* scored;

  /// `add(first, end, total)` takes some of the rows.
  template <class Add>
  void by_parts(Evaluation& sums, Add add) const {
    sums =
        sum_over_parts(rows.rows, part_count(rows, request), threads, [&](Index first, Index end) {
          Evaluation total =
              first == 0 ? std::move(sums) : Evaluation::zeros(space, request, rows.features);
          add(first, end, total);
          return total;
        });
  }

  template <class Part, class T>
  void by_tiles(Evaluation& sums) const {
    const typename Part::Weights weights = Part::arrange(rows, request);
    std::vector<std::int32_t> places;
    if (is_matrix(request.form) && rows.sparse()) places = request.places(rows.features);
    by_parts(sums, [&](Index first, Index end, Evaluation& total) {
      Part part(rows, request, weights, total);
      std::vector<OuterProducts<T>> blocks;
      blocks.reserve(total.blocks.size());
      for (const Vector& block : total.blocks)
        blocks.emplace_back(rows, request, places, threads, HostSquare(block));
      const Index tile_rows = part.tile_rows();
      TileTerms terms(tile_rows, request.loss.outputs);
      for (; first < end; first += tile_rows) {
        check_interruption();
        const Index count = std::min(tile_rows, end - first);
        part.predict(first, count, terms);
        if (request.wanted == Wanted::smoothed) {
          total.smoothed.add(
              to_smoothed_terms(request, rows, first, count, terms, total.by_target.data()));
        } else if (request.loss.several_targets) {
          add_unsmoothed_targets(rows, request, first, count, terms, total.sums, scored);
        } else {
          add_unsmoothed(rows, request, first, count, terms, total.sums, scored);
        }
        if (request.has_gradient()) part.add(first, count, terms);
        if (!blocks.empty())
          total.smoothed.trace += add_picked(rows, request, first, count, terms, blocks);
      }
      if (request.has_gradient()) part.flush();
      for (OuterProducts<T>& block : blocks) block.flush();
    });
  }

  void add_to(Evaluation& sums) const {
    if (!request.predicts())
      return by_parts(sums, [&](Index first, Index end, Evaluation& total) {
        with_precision(rows.precision, [&]<class T>(T) {
          for (Index row = first; row < end; ++row) add_squares<T>(rows, request, row, total);
        });
      });
    with_precision(request.in_double ? Precision::f64 : rows.precision, [&]<class T>(T) {
      rows.sparse() ? by_tiles<SparsePart, T>(sums) : by_tiles<DensePart<T>, T>(sums);
    });
  }
};

}  // namespace

void evaluate(VectorSpace& space, const Rows& rows, const Request& request, int threads,
              Evaluation& sums) {
  if (!request.each_row) return Evaluator{space, rows, request, threads, nullptr}.add_to(sums);
  const Index of_row = request.scored_in_row();
  const Index most_scored_rows = std::max<Index>((1 << 16) / of_row, TileTerms::most_rows);
  std::vector<ScoredRow> scored;
  Request of_slice = request;
  for (Index first = 0; first < rows.rows; first += most_scored_rows) {
    const Index count = std::min(most_scored_rows, rows.rows - first);
    scored.resize(count * of_row);
    of_slice.first_row = request.first_row + first;
    Evaluator{space, slice_of(rows, first, count), of_slice, threads, scored.data()}.add_to(sums);
    request.each_row(scored_view(space, scored));
  }
}

}  // namespace descend::cpu
