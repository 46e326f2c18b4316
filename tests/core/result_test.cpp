#include <memory>

#include <gtest/gtest.h>

#include <keelson/core/result.h>

namespace keelson {
namespace {

Result<std::unique_ptr<int>> boxed(int value) {
  if (value < 0) return fail(Code::invalid, "negative");
  return std::make_unique<int>(value);
}

Result<int> unboxed_twice(int value) { return *KEELSON_TRY(boxed(*KEELSON_TRY(boxed(value)))); }

TEST(Result, try_yields_the_value_or_returns_the_error) {
  EXPECT_EQ(unboxed_twice(3).value(), 3);
  EXPECT_TRUE(failed_with(unboxed_twice(-1), Code::invalid));
}

TEST(Result, operations_read_outermost_first) {
  const Error error = boxed(-1).error().during("read a.yaml").during("install");
  EXPECT_EQ(error.text(), "install: read a.yaml: negative");
}

TEST(Result, value_throws_the_message) {
  try {
    boxed(-1).value();
    FAIL() << "no exception";
  } catch (const std::exception& thrown) {
    EXPECT_STREQ(thrown.what(), "negative");
  }
}

}  // namespace
}  // namespace keelson
