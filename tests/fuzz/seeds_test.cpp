#include <filesystem>
#include <random>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include <keelson/core/file.h>

#include "targets.h"

namespace keelson::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

const std::filesystem::path seeds_folder = "tests/fuzz/seeds";

class Seeds : public testing::TestWithParam<Target> {
 protected:
  static std::set<std::filesystem::path> files() {
    return {std::filesystem::directory_iterator(seeds_folder / GetParam().name), {}};
  }

  // An exact allocation lets AddressSanitizer see a read just past the end.
  static bool accepts(std::string_view input) {
    const std::vector<char> exact(input.begin(), input.end());
    return GetParam().check({exact.data(), exact.size()});
  }
};

TEST_P(Seeds, are_accepted_unless_named_bad) {
  ASSERT_FALSE(files().empty());
  for (const auto& file : files()) {
    SCOPED_TRACE(file);
    EXPECT_NE(accepts(read_file(file).value()), file.filename().string().starts_with("bad-"));
  }
}

TEST_P(Seeds, keep_every_promise_when_cut_or_damaged) {
  std::mt19937 random(1);
  for (const auto& file : files()) {
    const std::string seed = read_file(file).value();
    for (std::size_t at = 0; at < seed.size(); at += 1 + random() % (1 + seed.size() / 16)) {
      std::string damaged = seed;
      damaged[at] = static_cast<char>(random());
      ASSERT_NO_THROW(accepts(seed.substr(0, at))) << file << " cut at " << at;
      ASSERT_NO_THROW(accepts(damaged)) << file << " with " << +damaged[at] << " at " << at;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Seeds, testing::ValuesIn(targets),
                         testing::PrintToStringParamName());

// scripts/fuzz takes the folders for the list of targets.
TEST(Fuzz, each_folder_of_seeds_has_a_target) {
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(seeds_folder), {}),
            std::ssize(targets));
}

}  // namespace
}  // namespace keelson::fuzz
