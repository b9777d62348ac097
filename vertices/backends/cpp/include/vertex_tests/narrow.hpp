// Goes with the narrowing of `long` and `size_t` in a codelet's own text: see `narrowing.py`.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>

#undef SIZE_MAX
#undef PTRDIFF_MIN
#undef PTRDIFF_MAX
#undef LONG_MIN
#undef LONG_MAX
#undef ULONG_MAX
#undef __INT64_C
#undef __UINT64_C
#undef INT64_C
#undef UINT64_C
#define SIZE_MAX UINT_MAX
#define PTRDIFF_MIN INT_MIN
#define PTRDIFF_MAX INT_MAX
#define LONG_MIN INT_MIN
#define LONG_MAX INT_MAX
#define ULONG_MAX UINT_MAX
#define __INT64_C(number) number##LL
#define __UINT64_C(number) number##ULL
#define INT64_C(number) number##LL
#define UINT64_C(number) number##ULL

using vertex_tests_int64 = long long;
using vertex_tests_uint64 = unsigned long long;

// The standard library still gives sizes and differences of pointers in 64 bits.
namespace vertex_tests {
template <class A, class B> struct Narrower {};
template <> struct Narrower<wchar_t, int> : std::common_type<int> {}; // a `long` that is kept apart, and a literal
template <> struct Narrower<int, wchar_t> : std::common_type<int> {};
template <> struct Narrower<wchar_t, long> : std::common_type<int> {};
template <> struct Narrower<long, wchar_t> : std::common_type<int> {};
template <> struct Narrower<int, long> : std::common_type<int> {};
template <> struct Narrower<long, int> : std::common_type<int> {};
template <> struct Narrower<unsigned, unsigned long> : std::common_type<unsigned> {};
template <> struct Narrower<unsigned long, unsigned> : std::common_type<unsigned> {};
} // namespace vertex_tests

namespace std {
template <class A, class B> constexpr typename vertex_tests::Narrower<A, B>::type min(A x, B y) {
  return y < x ? y : x;
}
template <class A, class B> constexpr typename vertex_tests::Narrower<A, B>::type max(A x, B y) {
  return x < y ? y : x;
}
template <class A, class B, class C, class = enable_if_t<!is_same_v<A, B> || !is_same_v<B, C>>>
constexpr auto clamp(A x, B low, C high) {
  return std::min(+std::max(x, low), +high);
}
} // namespace std
