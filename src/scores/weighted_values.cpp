#include "scores/weighted_values.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <queue>

#include "base/resources.hpp"

namespace descend {
namespace {

using Entry = WeightedValues::Entry;

constexpr Index entry_bytes = sizeof(Entry);
constexpr Index least_held_bytes = 64 << 10;
constexpr Index most_held_bytes = 256 << 20;

constexpr auto is_lower = [](const Entry& a, const Entry& b) { return a.value < b.value; };

/// Takes entries in rising order, and passes on one for each value.
template <class Visit>
class TieJoiner {
 public:
  explicit TieJoiner(Visit visit) : visit_(std::move(visit)) {}

  void add(const Entry& entry) {
    if (tie_.value != entry.value) flush();
    tie_ = {entry.value, tie_.weight + entry.weight, tie_.positive + entry.positive};
  }

  void flush() {
    if (tie_.weight > 0) visit_(tie_);
    tie_ = {};
  }

 private:
  Visit visit_;
  Entry tie_;
};

/// Reads a run from the file, a piece at a time.
class RunReader {
 public:
  RunReader(const ByteStore& file, Index first, Index end, Index piece)
      : file_(&file), next_(first), end_(end), piece_(piece) {}

  std::optional<Entry> next() {
    if (used_ == entries_.size()) {
      if (next_ == end_) return std::nullopt;
      entries_.resize(std::min(piece_, end_ - next_));
      file_->read(next_ * entry_bytes, entries_.data(), std::ssize(entries_) * entry_bytes);
      next_ += std::ssize(entries_);
      used_ = 0;
    }
    return entries_[used_++];
  }

 private:
  const ByteStore* file_;
  Index next_;
  Index end_;
  Index piece_;
  std::vector<Entry> entries_;
  std::size_t used_ = 0;
};

}  // namespace

WeightedValues::WeightedValues(std::optional<Index> memory)
    : most_held_(std::clamp(memory_budget(memory) / 32, least_held_bytes, most_held_bytes) /
                 entry_bytes) {}

void WeightedValues::sort_held() {
  boost::sort::pdqsort_branchless(held_.begin(), held_.end(), is_lower);
  auto end = held_.begin();
  TieJoiner joiner([&](const Entry& tie) { *end++ = tie; });
  for (const Entry entry : held_) joiner.add(entry);
  joiner.flush();
  held_.erase(end, held_.end());
}

void WeightedValues::spill() {
  sort_held();
  if (std::ssize(held_) < most_held_ / 2) return;  // Ties have made room.
  if (!runs_.on_disk()) runs_.move_to_disk();
  runs_.append(held_.data(), std::ssize(held_) * entry_bytes);
  run_ends_.push_back(runs_.size() / entry_bytes);
  held_.clear();
}

void WeightedValues::for_each_rising(const std::function<void(const Entry&)>& visit) {
  sort_held();
  TieJoiner joiner(std::cref(visit));
  std::vector<RunReader> readers;
  using Head = std::pair<Entry, std::size_t>;
  const auto is_later = [](const Head& a, const Head& b) { return is_lower(b.first, a.first); };
  std::priority_queue<Head, std::vector<Head>, decltype(is_later)> heads;
  const auto read_from = [&](std::size_t run) {
    if (const std::optional<Entry> entry = readers[run].next()) heads.emplace(*entry, run);
  };
  for (std::size_t run = 0; run < run_ends_.size(); ++run) {
    readers.emplace_back(runs_, run == 0 ? 0 : run_ends_[run - 1], run_ends_[run],
                         std::clamp<Index>(most_held_ / std::ssize(run_ends_), 16, 4096));
    read_from(run);
  }
  auto held = held_.begin();
  while (!heads.empty()) {
    const auto [entry, run] = heads.top();
    heads.pop();
    for (; held != held_.end() && is_lower(*held, entry); ++held) joiner.add(*held);
    joiner.add(entry);
    read_from(run);
  }
  for (; held != held_.end(); ++held) joiner.add(*held);
  joiner.flush();
}

void WeightedValues::for_each(const std::function<void(const Entry&)>& visit) {
  RunReader reader(runs_, 0, runs_.size() / entry_bytes, 4096);
  while (const std::optional<Entry> entry = reader.next()) visit(*entry);
  for (const Entry& entry : held_) visit(entry);
}

double WeightedValues::quantile(double share) {
  double wanted = share * weight_;
  if (!run_ends_.empty()) {
    double found = 0;
    for_each_rising([&](const Entry& entry) {
      if (wanted > 0) found = entry.value;
      wanted -= entry.weight;
    });
    return found;
  }
  // In memory, halving the entries is quicker than sorting them.
  auto first = held_.begin();
  for (auto end = held_.end(); end - first > 1;) {
    const auto middle = first + (end - first) / 2;
    std::nth_element(first, middle, end, is_lower);
    double below = 0;
    for (auto entry = first; entry != middle; ++entry) below += entry->weight;
    if (below >= wanted) {
      end = middle;
    } else {
      wanted -= below;
      first = middle;
    }
  }
  return first->value;
}

}  // namespace descend
