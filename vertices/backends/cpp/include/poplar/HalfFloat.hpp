// `half` is the compiler's own 16-bit type: it rounds at each step, and can be the element of a vector type.
#pragma once

#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>

#if defined(__aarch64__) && !defined(__clang__) && __GNUC__ < 13
typedef float half __attribute__((mode(HF))); // it has no name here; `__fp16` would be promoted to float
#elif defined(__FLT16_MAX__)
typedef _Float16 half;
#elif defined(__clang__)
typedef __fp16 half;
#else
#error "this compiler has no 16-bit float; use g++ 12 or clang++ 14, or later"
#endif

namespace poplar {
using ::half;
}

constexpr half operator""_h(long double x) { return half(double(x)); }

// Before C++23 the standard library does not know the type, and every call below would be ambiguous.
#ifndef __STDCPP_FLOAT16_T__
namespace std {

template <> struct is_floating_point<half> : true_type {};
template <> struct is_floating_point<const half> : true_type {};

template <> struct numeric_limits<half> : numeric_limits<float> {
  static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
  static constexpr int min_exponent = -13, max_exponent = 16, min_exponent10 = -4, max_exponent10 = 4;
  static constexpr bool has_infinity = false, has_signaling_NaN = false, is_iec559 = false;
  static constexpr float_round_style round_style = round_indeterminate;
  static constexpr half min() { return half(0.0f); } // as the device's header has it
  static constexpr half round_error() { return half(1.0f); }
  static constexpr half signaling_NaN() { return half(__builtin_nanf("")); }
  static constexpr half max() { return half(65504.0f); }
  static constexpr half lowest() { return half(-65504.0f); }
  static constexpr half epsilon() { return half(0x1p-10f); }
  static constexpr half denorm_min() { return half(0x1p-24f); }
  static constexpr half infinity() { return half(__builtin_inff()); }
  static constexpr half quiet_NaN() { return half(__builtin_nanf("")); }
};

// clang-format off: the rest is a table
#define IN_FLOAT(Result, function) \
  inline Result function(half x) { return Result(function(float(x))); }
#define IN_FLOAT_2(Result, function) \
  inline Result function(half x, half y) { return Result(function(float(x), float(y))); }
IN_FLOAT(half, abs) IN_FLOAT(half, fabs) IN_FLOAT(half, floor) IN_FLOAT(half, ceil)
IN_FLOAT(half, trunc) IN_FLOAT(half, round) IN_FLOAT(half, rint) IN_FLOAT(half, nearbyint)
IN_FLOAT(float, sqrt) IN_FLOAT(float, cbrt) IN_FLOAT(float, exp) IN_FLOAT(float, exp2) IN_FLOAT(float, expm1)
IN_FLOAT(float, log) IN_FLOAT(float, log2) IN_FLOAT(float, log1p) IN_FLOAT(float, sin) IN_FLOAT(float, cos)
IN_FLOAT(float, tan) IN_FLOAT(float, tanh) IN_FLOAT(float, erf) IN_FLOAT(float, erfc)
IN_FLOAT(bool, isnan) IN_FLOAT(bool, isinf) IN_FLOAT(bool, isfinite) IN_FLOAT(bool, signbit)
IN_FLOAT_2(half, fmax) IN_FLOAT_2(half, fmin) IN_FLOAT_2(half, copysign) IN_FLOAT_2(float, pow)
#undef IN_FLOAT
#undef IN_FLOAT_2
inline half fma(half x, half y, half z) { return half(double(x) * double(y) + double(z)); }

} // namespace std
#endif

#include <math.h> // brings all of these into the global namespace, where codelets look for them
