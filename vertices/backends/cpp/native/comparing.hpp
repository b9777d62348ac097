// The compiler calls a hook before each comparison. `rewriting/lanes.py` makes clang do so for floats too.
#pragma once

#include "launch.hpp"

namespace runtime {

[[gnu::noinline]] inline void noteCompared(long bytes, double left, double right, void *frame, long which) {
  const bool wasInvalid = fetestexcept(FE_INVALID); // a look at padding is no arithmetic of the kernel's
  const long site = reinterpret_cast<long>(__ehdr_start) * 64 + siteAbove(frame) * 64 + which % 64;
  launch->comparisons->note(site, bytes, left, right);
  if (!wasInvalid)
    feclearexcept(FE_INVALID);
}

template <class T> [[gnu::always_inline]] inline void compared(T left, T right, void *frame, long which = 0) {
  if (running && launch->comparisons)
    noteCompared(std::is_integral_v<T> ? sizeof(T) : 0, left, right, frame, which);
}

template <class T> [[gnu::always_inline]] inline void comparedWithTheTie(T x, void *frame) {
  if (running && launch->comparisons)
    compared<T>(x, std::floor(x) + T(0.5), frame);
}

} // namespace runtime

#define COMPARISON_HOOK(name, T)                                                                                       \
  void __sanitizer_cov_trace_##name(T left, T right) { runtime::compared(left, right, __builtin_frame_address(0)); }
#define WHOLE_HOOKS(bytes, T) COMPARISON_HOOK(cmp##bytes, T) COMPARISON_HOOK(const_cmp##bytes, T)
// A codelet gets the same whole number in a launch that rounds its arithmetic up or down.
#define TO_NEAREST_EVEN(Result, name, T)                                                                               \
  Result __real_##name(T);                                                                                             \
  Result __wrap_##name(T x) {                                                                                          \
    runtime::comparedWithTheTie(x, __builtin_frame_address(0));                                                        \
    return __real_##name(roundeven(x));                                                                                \
  }

extern "C" {

WHOLE_HOOKS(1, int8_t);
WHOLE_HOOKS(2, int16_t);
WHOLE_HOOKS(4, int32_t);
WHOLE_HOOKS(8, int64_t);
COMPARISON_HOOK(cmpf, float);
COMPARISON_HOOK(cmpd, double);

// The number of its cases, the bits of each, and then the cases.
void __sanitizer_cov_trace_switch(int64_t value, const int64_t *cases) {
  for (long i = 0; i < cases[0] && runtime::running && runtime::launch->comparisons; ++i)
    runtime::compared<int32_t>(value, cases[2 + i], __builtin_frame_address(0), i);
}

// These compare within the library. A rounding to the nearest compares with the tie.
float __real_fmaxf(float, float), __real_fminf(float, float), __real_roundf(float);
float __wrap_fmaxf(float x, float y) {
  runtime::compared(x, y, __builtin_frame_address(0));
  return __real_fmaxf(x, y);
}
float __wrap_fminf(float x, float y) {
  runtime::compared(x, y, __builtin_frame_address(0));
  return __real_fminf(x, y);
}
float __wrap_roundf(float x) {
  runtime::comparedWithTheTie(x, __builtin_frame_address(0));
  return __real_roundf(x);
}
TO_NEAREST_EVEN(float, rintf, float);
TO_NEAREST_EVEN(float, nearbyintf, float);
TO_NEAREST_EVEN(long, lrintf, float);
TO_NEAREST_EVEN(long long, llrintf, float);
TO_NEAREST_EVEN(double, rint, double);
TO_NEAREST_EVEN(double, nearbyint, double);
TO_NEAREST_EVEN(long, lrint, double);
TO_NEAREST_EVEN(long long, llrint, double);

} // extern "C"
