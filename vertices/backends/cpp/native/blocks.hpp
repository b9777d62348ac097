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

// What the instruction before this address calls, if it is a direct call.
inline const void *calleeBefore(const char *behind) {
  int32_t word;
  __builtin_memcpy(&word, behind - 4, 4);
#ifdef __aarch64__
  const bool isACall = reinterpret_cast<uintptr_t>(behind) % 4 == 0 && uint32_t(word) >> 26 == 0b100101;
  return isACall ? behind - 4 + (int32_t(uint32_t(word) << 6) >> 4) : nullptr; // 26 signed bits count instructions
#else
  return behind[-5] == '\xE8' ? behind + word : nullptr;
#endif
}

// Which hook that is, counted from 1; or 0.
inline long hookBefore(const char *behind) {
  const void *const target = calleeBefore(behind);
  return target == reinterpret_cast<void *>(__sanitizer_cov_trace_pc) ? 1
         : target == reinterpret_cast<void *>(vertex_taken)           ? 2
         : target == reinterpret_cast<void *>(vertex_not_taken)       ? 3
                                                                      : 0;
}

} // namespace runtime
