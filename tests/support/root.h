#pragma once

#include <cstdlib>

#include <gtest/gtest.h>
#include <unistd.h>

namespace keelson::test {

/// For the tests of a real node. Without root they are skipped, or under `.ci/run` they fail.
class RootTest : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() == 0) return;
    ASSERT_EQ(std::getenv("KEELSON_SKIP_NOTHING"), nullptr) << "a real node needs root";
    GTEST_SKIP() << "a real node needs root";
  }
};

}  // namespace keelson::test
