#pragma once

#include <chrono>
#include <functional>

#include <gtest/gtest.h>

namespace keelson::test {

/// Polls until `condition` holds: `ASSERT_TRUE(eventually([&] { return ...; }))`. The timeout only
/// ends a test that has failed, so it is long enough for a very busy machine.
[[nodiscard]] testing::AssertionResult eventually(
    const std::function<bool()>& condition,
    std::chrono::milliseconds timeout = std::chrono::seconds(60));

/// Polls for the whole of `duration`, and fails as soon as `condition` doesn't hold.
[[nodiscard]] testing::AssertionResult consistently(
    const std::function<bool()>& condition,
    std::chrono::milliseconds duration = std::chrono::seconds(1));

}  // namespace keelson::test
