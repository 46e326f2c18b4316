#pragma once

#include <keelson/core/result.h>

namespace keelson::bench {

/// Sanitizers multiply memory, so no limit is checked under them.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// What a process has used, as the kernel counts it.
struct Usage {
  double cpu = 0;       ///< Seconds, user and system, of all its threads.
  double resident = 0;  ///< Bytes: VmRSS.
  double peak = 0;      ///< Bytes: VmHWM.
  double received = 0;  ///< Bytes that read(2) has returned.
};

Result<Usage> usage_of(int pid);

/// Starts `Usage::peak` again from what is resident now.
Result<> reset_peak(int pid);

}  // namespace keelson::bench
