#include "data/file_shares.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <bit>

#include "backends/shared/shared_runs.hpp"
#include "data/subset.hpp"

namespace descend::test {
namespace {

TEST(Shares, FilesAreDividedInOrderAndEvenly) {
  using testing::ElementsAre;
  EXPECT_THAT(divide_files(std::vector<Index>{1, 1, 1, 1, 1, 1}, 3), ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(divide_files(std::vector<Index>{1, 1, 1, 9}, 3), ElementsAre(0, 2, 3, 4));
  EXPECT_THAT(divide_files(std::vector<Index>{9, 1}, 4), ElementsAre(0, 1, 2, 2, 2));
}

std::vector<Index> any_starts() {
  std::vector<Index> starts{0};
  for (int rank = *rc::gen::inRange(1, 9); rank > 0; --rank)
    starts.push_back(starts.back() + *rc::gen::element(0, 1, 2, 7, 30));
  RC_PRE(starts.back() > 0);
  return starts;
}

RC_GTEST_PROP(Shares, EachVisitFallsToOneRankInProportion, ()) {
  const std::vector<Index> starts = any_starts();
  for (Index position = 0; position < 2 * starts.back(); ++position) {
    Index taken = 0;
    for (int rank = 0; rank + 1 < std::ssize(starts); ++rank) {
      const Index before = own_position(starts, rank, position);
      const Index more = own_position(starts, rank, position + 1) - before;
      const Index due = position * (starts[rank + 1] - starts[rank]) / starts.back();
      // Each halving of the ranks rounds once.
      const auto halvings = static_cast<Index>(std::bit_width(starts.size() - 2));
      RC_ASSERT(more >= 0 && std::abs(before - due) <= halvings);
      taken += more;
    }
    RC_ASSERT(taken == 1);
  }
}

RC_GTEST_PROP(Shares, MakeUpTheSampleOfOneProcess, ()) {
  const std::vector<Index> starts = any_starts();
  const Index all = starts.back();
  const Index count = *rc::gen::inRange<Index>(1, 2 * all + 1);
  std::vector<Index> rows;
  for (std::size_t rank = 0; rank + 1 < starts.size(); ++rank)
    for (const Index row :
         sampled_rows({starts[rank], starts[rank + 1] - starts[rank], all}, count))
      rows.push_back(starts[rank] + row);
  RC_ASSERT(std::ssize(rows) == std::min(count, all));
  for (Index at = 0; at < std::ssize(rows); ++at)
    RC_ASSERT(rows[at] == sampled_row(all, std::ssize(rows), at));
}

}  // namespace
}  // namespace descend::test
