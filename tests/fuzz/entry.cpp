// libFuzzer's way into the target that KEELSON_FUZZ_TARGET names. scripts/fuzz runs it.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "targets.h"

namespace {

const keelson::fuzz::Target& chosen_target() {
  const char* name = std::getenv("KEELSON_FUZZ_TARGET");
  for (const auto& target : keelson::fuzz::targets) {
    if (name != nullptr && target.name == name) return target;
  }
  std::fputs("Set KEELSON_FUZZ_TARGET to the name of a folder in tests/fuzz/seeds.\n", stderr);
  std::_Exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& target = chosen_target();
  target.check({reinterpret_cast<const char*>(data), size});
  return 0;
}
