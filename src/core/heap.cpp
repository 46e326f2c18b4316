#include <malloc.h>

#include <keelson/core/clock.h>
#include <keelson/core/heap.h>

namespace keelson {

std::jthread keep_heap_small([[maybe_unused]] const HeapOptions& options) {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, options.heaps);
  if (options.separate_from > 0) mallopt(M_MMAP_THRESHOLD, options.separate_from);
  return std::jthread([period = options.period](const std::stop_token& stop) {
    while (Clock::system().sleep_for(period, stop)) malloc_trim(0);
  });
#else
  return {};
#endif
}

}  // namespace keelson
