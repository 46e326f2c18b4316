#pragma once

#include <chrono>
#include <thread>

#include <keelson/core/time.h>

namespace keelson {

struct HeapOptions {
  /// Threads share that many. With one each, what a thread frees is of no use to the others.
  int heaps = 2;
  /// Blocks of that size or more get pages of their own. Zero leaves the size to the allocator.
  int separate_from = 0;
  Duration period = std::chrono::seconds(5);
};

/// By itself, glibc keeps nearly all that the largest burst has needed, such as a relist. While the
/// returned thread lives, free pages go back to the kernel once each period. It sets the allocator
/// for the whole process, so call it early, and only in a program that you own. With another C
/// library it does nothing.
[[nodiscard]] std::jthread keep_heap_small(const HeapOptions& options = {});

}  // namespace keelson
