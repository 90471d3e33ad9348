#include "base/interruption.hpp"

#include "base/parallel.hpp"
#include "support/files.hpp"

namespace descend::test {
namespace {

TEST(Interruption, EndsAStepOnAllItsThreadsAndAsksOnlyOnItsOwn) {
  const std::thread::id own = std::this_thread::get_id();
  std::atomic<int> questions = 0;
  const Interruption interruption(
      [&] {
        EXPECT_EQ(std::this_thread::get_id(), own);
        return ++questions < 2;
      },
      [] { return Message("stopped"); });
  const auto endless = [] {
    parallel_for(3, 3, [](std::int64_t, int) {
      for (;;) check_interruption();
    });
  };
  EXPECT_EQ(message_of<Interrupted>(endless), "stopped");
  EXPECT_EQ(questions, 2);
}

TEST(Interruption, LeavesAStepTimeToEndByItself) {
  bool was_called = false;
  Interruption interruption([&] { return !(was_called = true); }, [] { return Message(); });
  EXPECT_FALSE(interruption.was_asked_to_stop());
  while (!was_called) check_interruption();
  EXPECT_TRUE(interruption.was_asked_to_stop());
}

}  // namespace
}  // namespace descend::test
