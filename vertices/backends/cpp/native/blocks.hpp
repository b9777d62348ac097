// Notes which blocks of code run. The compiler starts each with a call of this hook, if the build asks for that.
#pragma once

#include <vector>

#include "launch.hpp"

extern "C" __attribute__((visibility("hidden"))) char etext[];

namespace runtime {

// By the offset behind the hook's call.
inline std::vector<bool> &blocksRun() {
  static std::vector<bool> run(etext - __ehdr_start + 1);
  return run;
}

} // namespace runtime

extern "C" void __sanitizer_cov_trace_pc() {
  if (runtime::running)
    runtime::blocksRun()[static_cast<char *>(__builtin_return_address(0)) - __ehdr_start] = true;
}

namespace runtime {

// On x86, a block that has not run is known by its call. Elsewhere only those that have run are.
inline bool startsABlock(const char *behind) {
  int32_t distance;
  __builtin_memcpy(&distance, behind - 4, 4);
  return behind[-5] == '\xE8' && behind + distance == reinterpret_cast<char *>(__sanitizer_cov_trace_pc);
}

} // namespace runtime
