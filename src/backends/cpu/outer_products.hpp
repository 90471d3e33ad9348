#pragma once

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "backends/cost/cpu_costs.hpp"
#include "backends/cpu/scattered_products.hpp"
#include "backends/cpu/tile.hpp"
#include "backends/evaluation.hpp"
#include "backends/host_vectors.hpp"
#include "base/parallel.hpp"
#include "data/subset.hpp"
#include "simd/column_kernels.hpp"

namespace descend::cpu {

/// Adds z zᵀ, for one row after another, to the lower triangle of a matrix. Unless they are
/// sparse enough to scatter, rows wait in a tile and are multiplied in T.
template <class T>
class OuterProducts {
 public:
  /// `places` are those of the request. They are needed only for sparse rows.
  OuterProducts(const Rows& rows, const Request& request, std::span<const std::int32_t> places,
                int threads, HostSquare sums)
      : rows_(rows),
        columns_(request.columns),
        places_(places),
        threads_(sums.rows < least_size_for_threads ? 1 : threads),
        sums_(sums) {
    if (!rows.sparse()) return;
    const std::vector<double> shares = shares_of_places(rows, places);
    if (cost::scatters(std::reduce(shares.begin(), shares.end()),
                       static_cast<double>(shares.size())))
      scattered_.emplace(rows, places, shares, sums);
  }

  /// Each listed row has as many roots. Its z is the request's columns and a 1, times each in turn.
  void add(std::span<const Index> listed, std::span<const double> roots) {
    if (listed.empty()) return;
    const std::size_t repeats = roots.size() / listed.size();
    const bool is_plain = !rows_.sparse() && repeats == 1 && std::ssize(columns_) == rows_.features;
    for (std::size_t at = 0; at < listed.size();) {
      const std::span<const double> own = roots.subspan(at * repeats, repeats);
      if (scattered_) {
        scattered_->add(listed[at++], own);
        continue;
      }
      Tile<T>& tile = tile_with_room();
      T* z = tile.row(waiting_);
      const auto count =
          std::min<std::size_t>(is_plain ? waiting_rows - waiting_ : 1, listed.size() - at);
      if (is_plain) {
        multiply_rows(rows_, listed.subspan(at, count), own.data(), precision_of_type<T>, z,
                      tile.stride());
      } else if (rows_.sparse()) {
        write_sparse(listed[at], own, z);
      } else {
        with_precision(rows_.precision, [&]<class Value>(Value) {
          write_dense(static_cast<const Value*>(rows_.values) + listed[at] * rows_.stride, own, z);
        });
      }
      waiting_ += static_cast<Index>(count);
      at += count;
    }
  }

  /// Call it after the last row.
  void flush() {
    if (scattered_) scattered_->flush();
    if (!tile_) return;
    const Index width = tile_->width();
    multiply_tile();
    for (Index i = 0; i < sums_.rows; ++i)
      for (Index k = 0; k <= i; ++k) sums_(i, k) += tile_sums_[i * width + k];
    tile_.reset();
  }

 private:
  static constexpr Index waiting_rows = 128;
  /// The rows of the matrix that one task takes. Fewer waste less above the diagonal.
  static constexpr Index band_rows = 12;
  static constexpr Index least_size_for_threads = 128;
  static constexpr Index rows_for_shares = 64;

  /// For each place, about what share of the sparse rows hold it.
  static std::vector<double> shares_of_places(const Rows& rows,
                                              std::span<const std::int32_t> places) {
    const Index sampled = std::min(rows.rows, rows_for_shares);
    std::vector<double> shares(places.back() + 1);
    for (Index at = 0; at < sampled; ++at)
      for_each_value(rows, sampled_row(rows.rows, sampled, at), [&](Index j, double) {
        if (places[j] >= 0) shares[places[j]] += 1 / static_cast<double>(sampled);
      });
    shares.back() = 1;
    return shares;
  }

  Tile<T>& tile_with_room() {
    if (!tile_) {
      tile_.emplace(waiting_rows, padded_width<T>(sums_.rows - 1));
      tile_sums_ = aligned_zeros<T>(sums_.rows * tile_->width());
    }
    if (waiting_ == waiting_rows) multiply_tile();
    return tile_.value();
  }

  template <class Value>
  void write_dense(const Value* values, std::span<const double> roots, T* z) const {
    const Index size = std::ssize(columns_);
    for (const double root : roots) {
      const auto factor = static_cast<T>(root);
      if (size == rows_.features) {
        for (Index j = 0; j < size; ++j) z[j] = factor * static_cast<T>(values[j]);
      } else {
        for (Index j = 0; j < size; ++j) z[j] = factor * static_cast<T>(values[columns_[j]]);
      }
      z[size] = factor;
      z += size + 1;
    }
  }

  void write_sparse(Index row, std::span<const double> roots, T* z) const {
    std::fill_n(z, sums_.rows, T{0});
    for (const double root : roots) {
      for_each_value(rows_, row, [&](Index j, double value) {
        if (places_[j] >= 0) z[places_[j]] = static_cast<T>(root * value);
      });
      z += places_.back();
      *z++ = static_cast<T>(root);
    }
  }

  void multiply_tile() {
    const Tile<T>& tile = tile_.value();
    // Wider bands read the tile less often, which counts once it has outgrown the cache.
    const Index rows = band_rows * std::clamp<Index>(sums_.rows / 160, 1, 6);
    const Index bands = divide_up(sums_.rows, rows);
    parallel_for(bands, threads_, [&](Index band, int) {
      const Index first = (bands - 1 - band) * rows;  // The longest go first.
      const Index end = std::min(first + rows, sums_.rows);
      products_.add_rows(tile, waiting_, {tile.row(0) + first, 1, tile.stride()}, end - first, end,
                         &tile_sums_[first * tile.width()]);
    });
    waiting_ = 0;
  }

  const Rows& rows_;
  std::span<const std::int32_t> columns_;
  std::span<const std::int32_t> places_;
  int threads_;
  HostSquare sums_;
  TileProducts<T> products_ = TileProducts<T>::best();
  std::optional<Tile<T>> tile_;
  hwy::AlignedFreeUniquePtr<T[]> tile_sums_;
  Index waiting_ = 0;
  std::optional<ScatteredProducts> scattered_;
};

}  // namespace descend::cpu
