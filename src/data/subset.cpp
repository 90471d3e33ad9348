#include "data/subset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "data/index_set.hpp"
#include "math/row_order.hpp"
#include "ranks/wire.hpp"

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

  /// How many rows before `end` are held out.
  Index chosen_before(Index end) const {
    Index held = static_cast<Index>(__int128_t{end} * count / std::max<Index>(rows, 1));
    while (held < count && chosen(held) < end) ++held;
    return held;
  }
};

/// What falls in one rank's share. It is only for the held-out side of a Subset.
struct PartOfStrata {
  PartOfStrata(const Strata& all, const Share& share)
      : all(all),
        first_row(share.first),
        first(all.chosen_before(share.first)),
        count(all.chosen_before(share.first + share.count) - first) {}

  Index chosen(Index index) const { return all.chosen(first + index) - first_row; }

  Strata all;
  Index first_row;
  Index first;
  Index count;
};

/// Held-out rows that were picked one by one.
struct Picks {
  Index rows;
  Index count;
  std::shared_ptr<const IndexSet> held;

  Index chosen(Index index) const { return index == count ? rows : (*held)[index]; }
};

/// Neighbouring rows. It is only for the held-out side of a Subset.
struct Stretch {
  Index first;
  Index count;

  Index chosen(Index index) const { return first + index; }
};

/// `Choice` has the `count` of rows held out, and gives them by `chosen()`, in rising order.
template <class Choice>
class Subset final : public RowSource {
 public:
  Subset(std::shared_ptr<RowSource> source, Choice choice, bool held_out)
      : source_(std::move(source)), choice_(std::move(choice)), held_out_(held_out) {}

  Shape shape() const override {
    Shape shape = source_->shape();
    const Index rows = held_out_ ? choice_.count : shape.rows - choice_.count;
    shape.stored_values =
        static_cast<Index>(__int128_t{shape.stored_values} * rows / std::max<Index>(shape.rows, 1));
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
      block.append(run);
    });
  }

  const CudaArray* gpu_array() const override { return source_->gpu_array(); }
  std::span<const Bounds> gpu_bounds() const override { return source_->gpu_bounds(); }

  void locate(std::span<Index> rows) const override {
    to_source_rows(rows);
    source_->locate(rows);
  }

  /// Only for the kept rows, and only once the held-out ones have been read.
  void release_before(Index end) override {
    if (!held_out_ && source_.use_count() == 1) source_->release_before(end);
  }

 private:
  /// How many held-out rows come before the `index`th kept one.
  Index held_before(Index index) const {
    Index low = 0;
    for (Index high = choice_.count; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (choice_.chosen(middle) - middle <= index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  void to_source_rows(std::span<Index> rows) const {
    if (held_out_) {
      if constexpr (std::is_same_v<Choice, Picks>) return choice_.held->to_members(rows);
      for (Index& row : rows) row = choice_.chosen(row);
      return;
    }
    Index previous = -2;
    Index skipped = 0;
    Index next_held = 0;
    for (Index& row : rows) {
      if (row != previous + 1) {  // Only after a jump is there any need to search.
        skipped = held_before(row);
        next_held = choice_.chosen(skipped);
      }
      while (row + skipped >= next_held) next_held = choice_.chosen(++skipped);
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
  Choice choice_;
  bool held_out_;
};

template <class Choice>
Split split_by(const std::shared_ptr<RowSource>& source, const Choice& choice) {
  return {std::make_shared<Subset<Choice>>(source, choice, false),
          std::make_shared<Subset<Choice>>(source, choice, true)};
}

struct ClassSizes {
  std::vector<Index> all;
  std::vector<Index> before;  ///< On lower ranks.

  static ClassSizes of(const RowSource& source, std::span<const double> classes,
                       const Ranks& ranks) {
    std::vector<Index> own(classes.size());
    if (classes.empty()) {
      own = {source.shape().rows};
    } else {
      for_each_class(source, classes, [&](Index, Index k) { ++own[k]; });
    }
    ClassSizes sizes{std::vector<Index>(own.size())};
    int rank = 0;
    for (const std::vector<Index>& of_rank : gather_from_all(ranks, std::move(own))) {
      if (rank++ == ranks.rank()) sizes.before = sizes.all;
      std::ranges::transform(sizes.all, of_rank, sizes.all.begin(), std::plus());
    }
    return sizes;
  }
};

/// Deals a class's rows to the folds in rounds, each from a random fold on. The classes' last,
/// short rounds follow one another, so that the folds are of one size.
class Dealer {
 public:
  Dealer(std::vector<Index> sizes, int folds, std::uint64_t seed)
      : sizes_(std::move(sizes)), starts_(sizes_.size()), folds_(folds), seed_(seed) {
    const auto dealt = [](Index size) { return size > 1 ? size : 0; };
    std::transform_exclusive_scan(sizes_.begin(), sizes_.end(), starts_.begin(), Index{0},
                                  std::plus(), dealt);
  }

  /// Where a class has come to. Its rows in turn then take one draw for each round.
  struct Hand {
    Index next = 0;
    Index round_end = 0;
    int fold = 0;
  };

  int deal(Index k, Hand& hand) const {
    if (hand.next < hand.round_end) {
      hand.fold = hand.fold + 1 == folds_ ? 0 : hand.fold + 1;
    } else {
      hand.fold = fold_of(k, hand.next);
      hand.round_end = (hand.next / folds_ + 1) * folds_;
    }
    ++hand.next;
    return hand.fold;
  }

  /// Of the `i`th row of class `k`. A class's only row is in none, and gets the number of folds.
  int fold_of(Index k, Index i) const {
    if (sizes_[k] == 1) return folds_;
    const bool whole_round = (i / folds_ + 1) * folds_ <= sizes_[k];
    const std::uint64_t key =
        whole_round ? derive_key(derive_key(seed_, k + 2), i / folds_) : derive_key(seed_, 1);
    return static_cast<int>((key % folds_ + starts_[k] + i) % folds_);
  }

 private:
  std::vector<Index> sizes_;
  std::vector<Index> starts_;
  int folds_;
  std::uint64_t seed_;
};

/// `holds(k, i)` is asked in turn of the `i`th row of each class.
template <class Holds>
Split split_classes(const std::shared_ptr<RowSource>& source, std::span<const double> classes,
                    Holds holds, const Ranks& ranks) {
  const auto held = std::make_shared<IndexSet>(source->shape().rows);
  std::vector<Index> met(std::max<std::size_t>(classes.size(), 1));
  for_each_class(*source, classes, [&](Index row, Index k) {
    if (holds(k, met[k]++)) held->insert(row);
  });
  held->count();
  if (ranks.all(held->size() == 0))
    refuse(
        "the classes have too few rows to hold any out and still train on each. Use fewer "
        "--folds, or no --validation-fraction.");
  return split_by(source, Picks{source->shape().rows, held->size(), held});
}

}  // namespace

Split split_fold(const std::shared_ptr<RowSource>& source, int folds, int fold, std::uint64_t seed,
                 std::span<const double> classes) {
  const Index rows = source->shape().rows;
  if (classes.empty()) return split_by(source, Strata{rows, rows / folds, seed, fold});
  const Dealer dealer(ClassSizes::of(*source, classes, Ranks::alone()).all, folds, seed);
  return split_classes(
      source, classes, [&](Index k, Index i) { return dealer.fold_of(k, i) == fold; },
      Ranks::alone());
}

std::vector<std::uint8_t> deal_rows(const RowSource& source, int folds, std::uint64_t seed,
                                    std::span<const double> classes, const Ranks& ranks) {
  auto [sizes, before] = ClassSizes::of(source, classes, ranks);
  const Dealer dealer(std::move(sizes), folds, seed);
  std::vector<Dealer::Hand> hands;
  hands.reserve(before.size());
  for (const Index first : before) hands.push_back({first});
  std::vector<std::uint8_t> dealt(source.shape().rows);
  for_each_class(source, classes, [&](Index row, Index k) {
    dealt[row] = static_cast<std::uint8_t>(dealer.deal(k, hands[k]));
  });
  return dealt;
}

Split split_by_roles(const std::shared_ptr<RowSource>& source, std::span<const Role> roles) {
  const auto picks = [&](auto is_picked) {
    const auto picked = std::make_shared<IndexSet>(std::ssize(roles));
    for (Index row = 0; row < std::ssize(roles); ++row)
      if (is_picked(roles[row])) picked->insert(row);
    picked->count();
    return Picks{std::ssize(roles), picked->size(), picked};
  };
  return {split_by(source, picks([](Role role) { return role != Role::trained; })).kept,
          split_by(source, picks([](Role role) { return role == Role::held_out; })).held_out};
}

Split split_share(const std::shared_ptr<RowSource>& source, double share, std::uint64_t seed,
                  std::span<const double> classes, const Ranks& ranks) {
  const Index rows = ranks.sum(source->shape().rows);
  if (rows < 2) refuse("--validation-fraction needs at least 2 rows");
  const auto wanted =
      std::clamp<Index>(std::llround(share * static_cast<double>(rows)), 1, rows - 1);
  if (classes.empty() && !ranks.are_several())
    return split_by(source, Strata{rows, wanted, seed, 0});
  const ClassSizes counted = ClassSizes::of(*source, classes, ranks);
  const std::vector<Index>& sizes = counted.all;
  const std::vector<Index>& before = counted.before;
  std::vector<std::size_t> by_size(sizes.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, {}, [&](std::size_t k) { return sizes[k]; });
  // What rounding takes from a class goes to the larger ones.
  std::vector<Strata> strata(sizes.size());
  Index rows_so_far = 0;
  Index held_so_far = 0;
  for (const std::size_t k : by_size) {
    rows_so_far += sizes[k];
    const auto due = static_cast<Index>((__int128_t{wanted} * rows_so_far + rows / 2) / rows);
    const Index count = std::max<Index>(std::min(due - held_so_far, sizes[k] - 1), 0);
    strata[k] = {sizes[k], count, classes.empty() ? seed : derive_key(seed, k + 2), 0};
    held_so_far += count;
  }
  std::vector<Index> taken(sizes.size());
  for (std::size_t k = 0; k < sizes.size(); ++k) taken[k] = strata[k].chosen_before(before[k]);
  const auto holds = [&](Index k, Index i) {
    const bool held = strata[k].chosen(taken[k]) == before[k] + i;
    taken[k] += held;
    return held;
  };
  return split_classes(source, classes, holds, ranks);
}

std::shared_ptr<RowSource> row_range(const std::shared_ptr<RowSource>& source, Index first,
                                     Index count) {
  if (count == source->shape().rows) return source;
  return std::make_shared<Subset<Stretch>>(source, Stretch{first, count}, true);
}

std::shared_ptr<RowSource> sample_rows(const std::shared_ptr<RowSource>& source, Index count,
                                       const Ranks& ranks) {
  const Share share = ranks.share(source->shape().rows);
  if (count >= share.all) return source;
  return std::make_shared<Subset<PartOfStrata>>(
      source, PartOfStrata({share.all, count, sample_seed, 0}, share), true);
}

RowBlock read_sample(const RowSource& source, Index count, const Ranks& ranks) {
  const std::vector<Index> listed = sampled_rows(ranks.share(source.shape().rows), count);
  RowBlock own;
  if (!listed.empty()) source.read_listed(listed, own);
  if (!ranks.are_several()) return own;
  RowBlock sample;
  for (const RowBlock& part : gather_from_all(ranks, std::move(own)))
    if (part.rows > 0) sample.append(part);
  return sample;
}

std::vector<Index> sampled_rows(const Share& share, Index count) {
  const PartOfStrata part({share.all, std::min(count, share.all), sample_seed, 0}, share);
  std::vector<Index> listed(part.count);
  for (Index at = 0; at < part.count; ++at) listed[at] = part.chosen(at);
  return listed;
}

Index sampled_row(Index rows, Index count, Index index) {
  return Strata{rows, count, sample_seed, 0}.chosen(index);
}

}  // namespace descend
