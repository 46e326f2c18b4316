#include <string>
#include <vector>

#include <unistd.h>

#include <keelson/core/heap.h>

#include "support/eventually.h"
#include "support/proc_status.h"

namespace keelson {
namespace {

long resident_kib() { return test::proc_status(getpid(), "RssAnon").value_or(0); }

TEST(Heap, what_a_burst_leaves_free_between_live_blocks_is_given_back) {
  const long before = resident_kib();
  std::vector<std::string> blocks(4096, std::string(16 << 10, 'x'));
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    if (index % 64 != 63) std::string().swap(blocks[index]);
  }
  ASSERT_GT(resident_kib() - before, 48 << 10) << "the allocator has given it back by itself";

  const std::jthread keeper = keep_heap_small({.period = std::chrono::milliseconds(10)});
  EXPECT_TRUE(test::eventually([&] { return resident_kib() - before < 8 << 10; }));
  EXPECT_EQ(blocks.back(), std::string(16 << 10, 'x'));
}

}  // namespace
}  // namespace keelson
