#include "data/file_shares.hpp"

#include <algorithm>
#include <numeric>

#include "base/refusal.hpp"
#include "data/arrays/array_file.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

namespace fs = std::filesystem;

/// Fills one rank after another with at most `room`. The last entry is how many files found a
/// place.
std::vector<std::size_t> fill_ranks(std::span<const Index> sizes, int ranks, Index room) {
  std::vector<std::size_t> starts{0};
  for (std::size_t end = 0, later = ranks; later-- > 0; starts.push_back(end))
    for (Index load = 0; end < sizes.size() && load + sizes[end] <= room; load += sizes[end++])
      if (end > starts.back() && sizes.size() - end <= later) break;  // Leave no rank idle.
  return starts;
}

bool is_array_file(const fs::path& path) {
  if (std::error_code unknown; !fs::is_regular_file(InputPath(path).file, unknown)) return false;
  OpenedFile file = unpacked(open_input(path));
  return holds_arrays(file);
}

}  // namespace

Index size_of_file(const fs::path& path) {
  std::error_code unknown;
  const auto size = static_cast<Index>(fs::file_size(InputPath(path).file, unknown));
  return unknown ? 0 : size;
}

std::vector<std::size_t> divide_files(std::span<const Index> sizes, int ranks) {
  Index least = 0;
  for (Index most = std::reduce(sizes.begin(), sizes.end()); least < most;) {
    const Index room = least + (most - least) / 2;
    if (fill_ranks(sizes, ranks, room).back() == sizes.size()) {
      most = room;
    } else {
      least = room + 1;
    }
  }
  return fill_ranks(sizes, ranks, least);
}

FileShare::FileShare(std::span<const fs::path> paths, const Ranks& ranks) : own(paths) {
  std::vector<Index> sizes;
  for (const fs::path& path : paths) {
    all_names.push_back(input_name(path));
    if (ranks.is_first()) sizes.push_back(size_of_file(path));
  }
  sizes = joined(ranks, std::move(sizes));
  all_bytes = std::reduce(sizes.begin(), sizes.end());
  if (!ranks.are_several()) return;

  if (const std::string own_names = to_wire(all_names); ranks.bytes_from(0, own_names) != own_names)
    refuse("its files are not rank 0's. Give every rank the list of all the files.");
  if (std::ranges::count(paths, "-", [](auto& path) { return InputPath(path).file; }) > 0)
    refuse("standard input reaches only one rank, so it cannot go with --distributed");
  by_rows = paths.size() == 1 && ranks.any(ranks.is_first() && is_array_file(paths.front()));
  for (Index& size : sizes) size += 1;  // Those of unknown size are then dealt evenly.
  const std::vector<std::size_t> starts = divide_files(sizes, ranks.count());
  const std::size_t first = by_rows ? 0 : starts[ranks.rank()];
  const std::size_t end = by_rows ? 1 : starts[ranks.rank() + 1];
  own = paths.subspan(first, end - first);
  idle_ranks = by_rows ? 0 : std::max(ranks.count() - static_cast<int>(paths.size()), 0);
  ranks.set_files({own.begin(), own.end()});
}

}  // namespace descend
