// What the device's compiler has because it is a clang, and g++ lacks.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#define __builtin_assume(condition) static_cast<void>(0)
#define __builtin_unpredictable(condition) (condition)
#define __builtin_debugtrap __builtin_trap
#define __builtin_memcpy_inline ::memcpy
#define __builtin_nontemporal_load(pointer) (*(pointer))
#define __builtin_nontemporal_store(value, pointer) static_cast<void>(*(pointer) = (value))
#ifndef __ARM_FP16_FORMAT_IEEE
#define __fp16 _Float16
#endif

namespace vertex_tests::clang_builtins {

template <class T> constexpr T reversed(T bits) {
  T result = 0;
  for (unsigned i = 0; i < 8 * sizeof(T); ++i, bits >>= 1)
    result = result << 1 | (bits & 1);
  return result;
}

template <class T> constexpr T rotatedLeft(T bits, unsigned by) {
  constexpr unsigned width = 8 * sizeof(T);
  return bits << by % width | bits >> -by % width;
}

template <class Step, class T, class... More> T laneByLane(Step step, T x, More... more) {
  if constexpr (std::is_arithmetic_v<T>) {
    return step(x, more...);
  } else {
    for (unsigned i = 0; i < sizeof x / sizeof x[0]; ++i)
      x[i] = step(x[i], more[i]...);
    return x;
  }
}

template <class Step, class T> auto folded(Step step, T x) {
  auto result = x[0];
  for (unsigned i = 1; i < sizeof x / sizeof x[0]; ++i)
    result = step(result, x[i]);
  return result;
}

// clang-format off: the rest is a table
#define BITS(n) \
  constexpr uint##n##_t __builtin_bitreverse##n(uint##n##_t x) { return reversed(x); } \
  constexpr uint##n##_t __builtin_rotateleft##n(uint##n##_t x, uint##n##_t by) { return rotatedLeft(x, by); } \
  constexpr uint##n##_t __builtin_rotateright##n(uint##n##_t x, uint##n##_t by) { return rotatedLeft(x, -by); }
#define CARRY(name, step, T) \
  inline T name(T x, T y, T in, T *out) { *out = step(x, y, &x); *out |= step(x, in, &x); return x; }
#define ONE(name, body) \
  template <class T> T __builtin_elementwise_##name(T v) { return laneByLane([](auto x) { return body; }, v); }
#define TWO(name, body) \
  template <class T> T __builtin_elementwise_##name(T v, T w) { return laneByLane([](auto x, auto y) { return body; }, v, w); }
#define FOLD(name, body) \
  template <class T> auto __builtin_reduce_##name(T v) { return folded([](auto x, auto y) { return body; }, v); }
BITS(8) BITS(16) BITS(32) BITS(64)
#if __GNUC__ < 14
CARRY(__builtin_addc, __builtin_add_overflow, unsigned) CARRY(__builtin_addcll, __builtin_add_overflow, unsigned long long)
CARRY(__builtin_subc, __builtin_sub_overflow, unsigned) CARRY(__builtin_subcll, __builtin_sub_overflow, unsigned long long)
#endif
ONE(abs, x < 0 ? decltype(x)(-x) : x) ONE(ceil, std::ceil(x)) ONE(floor, std::floor(x)) ONE(trunc, std::trunc(x)) ONE(roundeven, std::rint(x))
TWO(max, x < y || x != x ? y : x) TWO(min, y < x || x != x ? y : x)
FOLD(max, x < y || x != x ? y : x) FOLD(min, y < x || x != x ? y : x)
FOLD(add, x + y) FOLD(mul, x * y) FOLD(and, x & y) FOLD(or, x | y) FOLD(xor, x ^ y)
#undef BITS
#undef CARRY
#undef ONE
#undef TWO
#undef FOLD
// clang-format on

} // namespace vertex_tests::clang_builtins

using namespace vertex_tests::clang_builtins;
