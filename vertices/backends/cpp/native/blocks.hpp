// Notes which code runs. The compiler starts each block with a call of one hook, and `rewriting/branches.py` puts a
// call of another on each way out of a condition.
#pragma once

#include <cstdlib>

#include "launch.hpp"

extern "C" __attribute__((visibility("hidden"))) char etext[];

namespace runtime {

inline bool *reached; // by the offset behind a hook's call

inline void makeRoomForBlocks() {
  reached = reached ? reached : static_cast<bool *>(calloc(etext - __ehdr_start + 1, 1));
}

[[gnu::always_inline]] inline bool reach(void *behind) {
  return running && (reached[static_cast<char *>(behind) - __ehdr_start] = true);
}

} // namespace runtime

// No compiler may merge the hooks, which are told apart by their addresses.
#ifdef __clang__
#define DISTINCT [[gnu::noinline]]
#else
#define DISTINCT [[gnu::noipa]]
#endif

extern "C" {
DISTINCT void __sanitizer_cov_trace_pc() {
  if (runtime::reach(__builtin_return_address(0)) && !--runtime::launch->blocksLeft) {
    runtime::launch->lastSite = runtime::siteAbove(__builtin_frame_address(0));
    siglongjmp(runtime::escape, runtime::endless);
  }
}
DISTINCT bool vertex_taken() { return runtime::reach(__builtin_return_address(0)); }
DISTINCT bool vertex_not_taken() { return runtime::reach(__builtin_return_address(0)); }
}

namespace runtime {

// Which hook the x86 instruction before this address calls, counted from 1; or 0.
inline long hookBefore(const char *behind) {
  int32_t distance;
  __builtin_memcpy(&distance, behind - 4, 4);
  const void *const target = behind[-5] == '\xE8' ? behind + distance : nullptr;
  return target == reinterpret_cast<void *>(__sanitizer_cov_trace_pc) ? 1
         : target == reinterpret_cast<void *>(vertex_taken)           ? 2
         : target == reinterpret_cast<void *>(vertex_not_taken)       ? 3
                                                                      : 0;
}

} // namespace runtime
