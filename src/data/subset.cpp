#include "data/subset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "descend/errors.hpp"
#include "math/row_order.hpp"

namespace descend {
namespace {

constexpr std::uint64_t sample_seed = 0x5A3D1E;

struct Strata {
  Index rows;
  Index count;
  std::uint64_t seed;
  int fold;

  Index start(Index stratum) const {
    return static_cast<Index>(__int128_t{stratum} * rows / count);
  }

  /// The row held out from a stratum; past the last stratum, the end of the rows.
  Index chosen(Index stratum) const {
    if (stratum == count) return rows;
    const std::uint64_t length = start(stratum + 1) - start(stratum);
    const std::uint64_t draw = derive_key(derive_key(seed, 1), stratum) % length;
    return start(stratum) + static_cast<Index>((draw + fold) % length);
  }

  /// How many held-out rows come before the `index`th kept one.
  Index held_before(Index index) const {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (chosen(middle) - middle <= index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

template <class T>
void extend(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

class Subset final : public RowSource {
 public:
  Subset(std::shared_ptr<RowSource> source, Strata strata, bool held_out)
      : source_(std::move(source)), strata_(strata), held_out_(held_out) {}

  Shape shape() const override {
    Shape shape = source_->shape();
    const Index rows = held_out_ ? strata_.count : shape.rows - strata_.count;
    shape.stored_values = static_cast<Index>(__int128_t{shape.stored_values} * rows / shape.rows);
    shape.rows = rows;
    return shape;
  }

  void read(Index first, Index count, RowBlock& block) const override {
    source_->read_listed(source_rows(first, count), block);
  }

  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    std::vector<Index> in_source(rows.begin(), rows.end());
    to_source_rows(in_source);
    source_->read_listed(in_source, block);
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    block = {};
    LabelBlock run;
    for_each_run(source_rows(first, count), [&](Index from, Index length) {
      source_->read_labels(from, length, run);
      extend(block.targets, run.targets);
      extend(block.sample_weights, run.sample_weights);
    });
  }

  const CudaArray* gpu_array() const override { return source_->gpu_array(); }

  void locate(std::span<Index> rows) const override {
    to_source_rows(rows);
    source_->locate(rows);
  }

  /// Only for the kept rows, and only once the held-out ones have been read.
  void release_before(Index end) override {
    if (!held_out_ && source_.use_count() == 1) source_->release_before(end);
  }

 private:
  void to_source_rows(std::span<Index> rows) const {
    if (held_out_) {
      for (Index& row : rows) row = strata_.chosen(row);
      return;
    }
    Index previous = -2;
    Index skipped = 0;
    Index next_held = 0;
    for (Index& row : rows) {
      if (row != previous + 1) {  // Only after a jump is there any need to search.
        skipped = strata_.held_before(row);
        next_held = strata_.chosen(skipped);
      }
      while (row + skipped >= next_held) next_held = strata_.chosen(++skipped);
      previous = row;
      row += skipped;
    }
  }

  std::vector<Index> source_rows(Index first, Index count) const {
    std::vector<Index> rows(count);
    std::iota(rows.begin(), rows.end(), first);
    to_source_rows(rows);
    return rows;
  }

  std::shared_ptr<RowSource> source_;
  Strata strata_;
  bool held_out_;
};

}  // namespace

Split split_rows(const std::shared_ptr<RowSource>& source, Index count, std::uint64_t seed,
                 int fold) {
  const Strata strata{source->shape().rows, count, seed, fold};
  return {std::make_shared<Subset>(source, strata, false),
          std::make_shared<Subset>(source, strata, true)};
}

Split split_share(const std::shared_ptr<RowSource>& source, double share, std::uint64_t seed) {
  const Index rows = source->shape().rows;
  if (rows < 2) throw InputError("--validation-fraction needs at least 2 rows");
  return split_rows(source,
                    std::clamp<Index>(std::llround(share * static_cast<double>(rows)), 1, rows - 1),
                    seed);
}

std::shared_ptr<RowSource> sample_rows(const std::shared_ptr<RowSource>& source, Index count) {
  return count < source->shape().rows ? split_rows(source, count, sample_seed).held_out : source;
}

Index sampled_row(Index rows, Index count, Index index) {
  return Strata{rows, count, sample_seed, 0}.chosen(index);
}

}  // namespace descend
