// The rows go a tile at a time: predict them, turn the predictions into slopes, and add the rows up
// while they are still in cache.

#include "backends/cpu/slope_pass.hpp"

#include <memory>
#include <utility>

#include "backends/cpu/outer_products.hpp"
#include "backends/cpu/parts.hpp"
#include "backends/cpu/row_products.hpp"
#include "backends/cpu/sparse_products.hpp"
#include "backends/cpu/tile_terms.hpp"

namespace descend::cpu {
namespace {

/// Sums in float32 move into double after about this many rows.
constexpr Index rows_between_carries = 1024;
/// The most numbers in all the parts' matrices together.
constexpr Index most_part_matrix_values = 1 << 21;

/// Copies a matrix from one layout to another.
template <class From, class To>
void copy_by_output(ByOutputAndRow<const From> from, ByOutputAndRow<To> to, Index outputs,
                    Index count) {
  constexpr Index block = 512;
  for (Index first = 0; first < count; first += block)
    for (Index k = 0; k < outputs; ++k)
      for (Index j = first; j < std::min(first + block, count); ++j)
        to.values[k * to.output_stride + j * to.row_stride] =
            static_cast<To>(from.values[k * from.output_stride + j * from.row_stride]);
}

/// The products of a part's sparse rows.
class SparsePart {
 public:
  using Weights = std::vector<double>;

  static Weights arrange(const Rows& rows, const SlopeRequest& request) {
    const int outputs = request.loss.outputs;
    if (outputs == 1) return {};
    Weights weights(by_feature_width(outputs) * (rows.features + 1));
    copy_by_output<double, double>({request.weights.data(), rows.features + 1, 1},
                                   {weights.data(), 1, by_feature_width(outputs)}, outputs,
                                   rows.features + 1);
    return weights;
  }

  SparsePart(const Rows& rows, const SlopeRequest& request, const Weights& weights, Slope& slope)
      : rows_(rows),
        outputs_(request.loss.outputs),
        weights_(weights.empty() ? request.weights.data() : weights.data()),
        slope_(slope),
        gradient_(weights.size()),
        moments_(slope.firsts.empty() ? 0 : 2 * by_feature_width(outputs_) * (rows.features + 1)) {}

  Index tile_rows() const { return std::clamp<Index>(4096 / outputs_, 8, TileTerms::most_rows); }

  void predict(Index first, Index count, TileTerms& terms) const {
    SparseTile{rows_, first, count, outputs_, terms.stride}.predict(weights_, terms.slopes.data());
  }

  void add(Index first, Index count, const TileTerms& terms) {
    const SparseTile tile{rows_, first, count, outputs_, terms.stride};
    tile.add_rows(terms.slopes.data(), (outputs_ == 1 ? slope_.gradient : gradient_).data());
    if (!moments_.empty()) tile.add_rows_and_squares(terms.factors.data(), moments_.data());
  }

  void flush() {
    const Index width = by_feature_width(outputs_);
    const auto copy = [&](const double* from, Index stride, std::vector<double>& to) {
      copy_by_output<double, double>({from, 1, stride}, {to.data(), rows_.features + 1, 1},
                                     outputs_, rows_.features + 1);
    };
    if (outputs_ > 1) copy(gradient_.data(), width, slope_.gradient);
    if (moments_.empty()) return;
    copy(moments_.data(), 2 * width, slope_.firsts);
    copy(moments_.data() + width, 2 * width, slope_.squares);
  }

 private:
  const Rows& rows_;
  Index outputs_;
  const double* weights_;
  Slope& slope_;
  std::vector<double> gradient_;
  std::vector<double> moments_;
};

/// The products of a part's dense rows. One output's predictions and gradient are bound by memory,
/// so they are in double, straight from the rows. The rest are products of matrices, in T.
template <class T>
class DensePart {
 public:
  using Weights = hwy::AlignedFreeUniquePtr<T[]>;

  static Weights arrange(const Rows& rows, const SlopeRequest& request) {
    const int outputs = request.loss.outputs;
    if (outputs == 1) return {};
    const Index width = padded_width<T>(rows.features);
    Weights weights = aligned_zeros<T>(outputs * width);
    copy_by_output<double, T>({request.weights.data(), rows.features + 1, 1},
                              {weights.get(), width, 1}, outputs, rows.features + 1);
    return weights;
  }

  DensePart(const Rows& rows, const SlopeRequest& request, const Weights& weights, Slope& slope)
      : rows_(rows),
        request_(request),
        outputs_(request.loss.outputs),
        width_(padded_width<T>(rows.features)),
        weights_(weights.get()),
        slope_(slope) {
    if (outputs_ == 1 && slope.firsts.empty()) return;
    tile_ = std::make_unique<Tile<T>>(tile_rows(), width_);
    sums_ = aligned_zeros<T>((slope.firsts.empty() ? 1 : 3) * outputs_ * width_);
    amounts_.resize(outputs_ * round_up<Index>(tile_rows(), 8));
  }

  Index tile_rows() const {
    if (outputs_ > 1) return Tile<T>::usual_rows(width_);
    return std::clamp<Index>(4096 / rows_.features / 8 * 8, 8, TileTerms::most_rows);
  }

  void predict(Index first, Index count, TileTerms& terms) {
    if (tile_) pack(*tile_, first, count);
    if (outputs_ == 1)
      return cpu::predict(rows_, first, count, request_.weights.data(), 1, terms.slopes.data());
    products_.predict(*tile_, count, weights_, outputs_, {amounts_.data(), terms.stride, 1});
    std::ranges::copy(amounts_, terms.slopes.begin());
  }

  void add(Index first, Index count, const TileTerms& terms) {
    if (outputs_ == 1)
      add_rows(rows_, first, count, terms.slopes.data(), 1, slope_.gradient.data());
    if (!tile_) return;
    const Tile<T>& tile = *tile_;
    const auto add_tile = [&](Index array) {
      products_.add_rows(tile, count, {amounts_.data(), terms.stride, 1}, outputs_,
                         rows_.features + 1, &sums_[array * outputs_ * width_]);
    };
    if (outputs_ > 1) {
      std::ranges::copy(terms.slopes, amounts_.begin());
      add_tile(0);
    }
    if (!slope_.firsts.empty()) {
      std::ranges::copy(terms.factors, amounts_.begin());
      add_tile(1);
      for (T& value : std::span(tile.row(0), tile.row(count))) value *= value;
      add_tile(2);
    }
    uncarried_ += count;
    if (uncarried_ >= rows_between_carries) flush();
  }

  void flush() {
    uncarried_ = 0;
    T* from = sums_.get();
    for (std::vector<double>* to : {&slope_.gradient, &slope_.firsts, &slope_.squares})
      for (Index k = 0; tile_ && !to->empty() && k < outputs_; ++k, from += width_)
        for (Index j = 0; j <= rows_.features; ++j)
          (*to)[k * (rows_.features + 1) + j] += std::exchange(from[j], 0);
  }

 private:
  void pack(Tile<T>& tile, Index first, Index count) const {
    with_precision(rows_.precision, [&]<class Value>(Value) {
      const Value* values = static_cast<const Value*>(rows_.values) + first * rows_.stride;
      for (Index r = 0; r < count; ++r) tile.set_row(r, values + r * rows_.stride, rows_.features);
      tile.expect(values + count * rows_.stride);
    });
  }

  const Rows& rows_;
  const SlopeRequest& request_;
  Index outputs_;
  Index width_;
  const T* weights_;
  Slope& slope_;
  TileProducts<T> products_ = TileProducts<T>::best();
  std::unique_ptr<Tile<T>> tile_;
  hwy::AlignedFreeUniquePtr<T[]> sums_;  ///< The gradient, and then any firsts and squares.
  std::vector<T> amounts_;
  Index uncarried_ = 0;
};

/// Adds a tile's picked rows to the matrices, and returns its trace.
template <class T>
double add_picked(const Rows& rows, const SlopeRequest& request, Index first, Index count,
                  const TileTerms& terms, std::vector<OuterProducts<T>>& blocks) {
  double lengths[TileTerms::most_rows] = {};
  if (request.samples()) squared_lengths(rows, first, count, lengths);
  std::vector<double> roots(request.repeats());
  double trace = 0;
  for (Index r = 0; r < count; ++r) {
    const double curvature = terms.curvatures[r];
    trace += request.trace(curvature, lengths[r]);
    const double pick = request.pick(first + r, curvature, lengths[r]);
    if (pick == 0) continue;
    const double* factor = &terms.factors[r];
    for (OuterProducts<T>& block : blocks) {
      for (std::size_t at = 0; at < roots.size(); ++at)
        roots[at] = request.root(pick, factor[at * terms.stride], curvature);
      if (roots.size() > 1 || roots[0] > 0) block.add(first + r, roots);
      factor += terms.stride;
    }
  }
  return trace;
}

Index slope_parts(const Rows& rows, const SlopeRequest& request) {
  const Index parts = parts_with_sums_of(rows, rows.features);
  if (!is_matrix(request.form)) return parts;
  // Threads share the work on a large matrix in place of having one each.
  const Index values = request.blocks() * request.matrix_size() * request.matrix_size();
  const Index affordable = std::min(most_part_matrix_values, rows.stored_values() / 8) / values;
  return affordable < 4 ? 1 : std::min(parts, affordable);
}

template <class Part, class T>
Slope slope_by(const Rows& rows, const SlopeRequest& request, int threads) {
  const typename Part::Weights weights = Part::arrange(rows, request);
  std::vector<std::int32_t> places;
  if (is_matrix(request.form) && rows.sparse()) places = request.places(rows.features);
  const auto of_part = [&](Index first, Index end) {
    Slope slope = Slope::zeros(request);
    Part part(rows, request, weights, slope);
    std::vector<OuterProducts<T>> blocks;
    blocks.reserve(slope.blocks.size());
    for (Matrix& block : slope.blocks) blocks.emplace_back(rows, request, places, threads, block);
    const Index tile_rows = part.tile_rows();
    TileTerms terms(tile_rows, request.loss.outputs);
    for (; first < end; first += tile_rows) {
      const Index count = std::min(tile_rows, end - first);
      part.predict(first, count, terms);
      slope.sums.add(to_slopes(request, rows, first, count, terms));
      part.add(first, count, terms);
      if (!blocks.empty())
        slope.sums.trace += add_picked(rows, request, first, count, terms, blocks);
    }
    part.flush();
    for (OuterProducts<T>& block : blocks) block.flush();
    return slope;
  };
  return sum_over_parts(rows.rows, slope_parts(rows, request), threads, of_part);
}

}  // namespace

Slope slope(const Rows& rows, const SlopeRequest& request, int threads) {
  return with_precision(request.in_double ? Precision::f64 : rows.precision, [&]<class T>(T) {
    return rows.sparse() ? slope_by<SparsePart, T>(rows, request, threads)
                         : slope_by<DensePart<T>, T>(rows, request, threads);
  });
}

}  // namespace descend::cpu
