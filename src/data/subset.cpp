#include "data/subset.hpp"

#include <algorithm>
#include <cmath>

#include "backends/device_matrix.hpp"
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
      : source_(std::move(source)), strata_(strata), held_out_(held_out) {
    if (source_->on_device() == nullptr) return;
    std::vector<Index> rows;
    for_each_run(0, shape().rows, [&](Index from, Index length) {
      for (Index row = from; row < from + length; ++row) rows.push_back(row);
    });
    on_device_ = source_->on_device()->select(std::move(rows));
  }

  Shape shape() const override {
    Shape shape = source_->shape();
    const Index rows = held_out_ ? strata_.count : shape.rows - strata_.count;
    shape.stored_values = static_cast<Index>(__int128_t{shape.stored_values} * rows / shape.rows);
    shape.rows = rows;
    return shape;
  }

  void read(Index first, Index count, RowBlock& block) const override {
    block.rows = count;
    block.features = source_->shape().features;
    block.values.clear();
    block.columns.clear();
    block.starts.assign(source_->shape().sparse ? 1 : 0, 0);
    RowBlock run;
    for_each_run(first, count, [&](Index from, Index length) {
      source_->read(from, length, run);
      for (std::size_t row = 1; row < run.starts.size(); ++row)
        block.starts.push_back(std::ssize(block.values) + run.starts[row]);
      extend(block.values, run.values);
      extend(block.columns, run.columns);
    });
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    block = {};
    LabelBlock run;
    for_each_run(first, count, [&](Index from, Index length) {
      source_->read_labels(from, length, run);
      extend(block.targets, run.targets);
      extend(block.sample_weights, run.sample_weights);
    });
  }

  const DeviceMatrix* on_device() const override { return on_device_.get(); }

  /// Only for the kept rows, and only once the held-out ones have been read.
  void release_before(Index end) override {
    if (!held_out_ && source_.use_count() == 1) source_->release_before(end);
  }

 private:
  /// Calls `visit(from, length)` for each run of neighbouring rows in the source.
  template <class Visit>
  void for_each_run(Index first, Index count, Visit visit) const {
    const Index end = first + count;
    if (held_out_) {
      for (; first < end; ++first) visit(strata_.chosen(first), 1);
      return;
    }
    for (Index skipped = strata_.held_before(first); first < end; ++skipped) {
      const Index length = std::min(end, strata_.chosen(skipped) - skipped) - first;
      if (length > 0) visit(first + skipped, length);
      first += length;
    }
  }

  std::shared_ptr<RowSource> source_;
  Strata strata_;
  bool held_out_;
  DeviceMatrix::Shared on_device_;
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
