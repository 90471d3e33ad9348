#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <unordered_set>
#include <vector>

namespace descend {

/// Estimates how many distinct hashes it is given, to about 2%, by keeping those that start with
/// enough zeros (Wegman's adaptive sampling).
class DistinctCounter {
 public:
  /// Others need not be offered. It suits counts from about 100,000.
  static bool may_keep(std::uint64_t hash) { return std::countl_zero(hash) >= least_zeros; }

  void add(std::uint64_t hash) {
    if (std::countl_zero(hash) < zeros_) return;
    kept_.insert(hash);
    if (kept_.size() > most_kept) require_zeros(zeros_ + 1);
  }

  /// These two let one counter take in another's hashes.
  std::pair<int, std::vector<std::uint64_t>> contents() const {
    return {zeros_, {kept_.begin(), kept_.end()}};
  }
  void merge(int zeros, const std::vector<std::uint64_t>& hashes) {
    require_zeros(std::max(zeros, zeros_));
    for (const std::uint64_t hash : hashes) add(hash);
  }

  double estimate() const { return std::ldexp(static_cast<double>(kept_.size()), zeros_); }

 private:
  static constexpr int least_zeros = 5;
  static constexpr std::size_t most_kept = 8192;

  void require_zeros(int zeros) {
    zeros_ = zeros;
    std::erase_if(kept_, [&](std::uint64_t kept) { return std::countl_zero(kept) < zeros_; });
  }

  int zeros_ = least_zeros;
  std::unordered_set<std::uint64_t> kept_;
};

}  // namespace descend
