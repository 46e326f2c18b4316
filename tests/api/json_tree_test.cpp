#include <deque>
#include <latch>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <malloc.h>

#include <keelson/api/core/v1.h>

namespace keelson::test::json_tree {
namespace {

// Whether a config map with that much data is read as it was written.
bool reads_back(const std::string& name, std::size_t bytes) {
  const Json json = Json::object({{"apiVersion", "v1"},
                                  {"kind", "ConfigMap"},
                                  {"metadata", Json::object({{"name", name}})},
                                  {"data", Json::object({{name, std::string(bytes, 'x')}})}});
  const auto object = Object::from_json_text(json.dump());
  if (!object) return false;
  const core::v1::ConfigMap map(*object);
  return map.name() == name && map.data().get(name) == std::string(bytes, 'x');
}

TEST(JsonTree, more_threads_than_spare_parsers_each_read_their_own_text) {
  std::vector<std::jthread> threads(24);
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([index] {
      for (std::size_t round = 0; round < 100; ++round) {
        ASSERT_TRUE(reads_back("t" + std::to_string(index), round * 700));
      }
    });
  }
}

TEST(JsonTree, threads_that_read_in_turn_keep_no_buffers_of_their_own) {
  constexpr std::size_t count = 32;
  constexpr std::size_t bytes = 60'000;
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  ASSERT_TRUE(reads_back("first", bytes));
  const std::size_t before = in_use();

  std::deque<std::latch> reads;
  std::latch measured(1);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    std::latch& read = reads.emplace_back(1);
    thread = std::jthread([&] {
      EXPECT_TRUE(reads_back("later", bytes));
      read.count_down();
      measured.wait();
    });
    read.wait();
  }
  EXPECT_LT(in_use(), before + (count * bytes));
  measured.count_down();
}

}  // namespace
}  // namespace keelson::test::json_tree
