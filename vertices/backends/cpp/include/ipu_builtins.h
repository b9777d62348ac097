// The builtins. Each issues the instruction of its name, on the worker's own registers and accumulators.
#pragma once

#include <poplar/TileConstants.hpp>

#include "ipudef.h"
#include "poplar/QuarterFloat.hpp"
#include "vertex_tests/assembly.hpp"

// A codelet may declare the usual names for itself, so these have others.
namespace vertex_tests::vectors {
typedef half H2 __attribute__((vector_size(4)));
typedef half H4 __attribute__((vector_size(8)));
typedef float F2 __attribute__((vector_size(8)));
typedef short S2 __attribute__((vector_size(4)));
typedef short S4 __attribute__((vector_size(8)));
typedef int I2 __attribute__((vector_size(8)));
typedef unsigned U2 __attribute__((vector_size(8)));
} // namespace vertex_tests::vectors

// clang-format off: the rest is a table
#define H2 vertex_tests::vectors::H2
#define H4 vertex_tests::vectors::H4
#define F2 vertex_tests::vectors::F2
#define S2 vertex_tests::vectors::S2
#define S4 vertex_tests::vectors::S4
#define I2 vertex_tests::vectors::I2
#define U2 vertex_tests::vectors::U2
#define ISSUE vertex_tests::instruction
#define IS_AUX(T) vertex_tests::IsFloating<T>::value

// A builtin, and the overload of a shorter name that stands for it.
#define NONE(Result, name) inline Result __builtin_ipu_##name() { return ISSUE<Result>(#name, true, 0); }
#define ONE(Result, name, mnemonic, X) \
  inline Result __builtin_ipu_##name(X x) { return ISSUE<Result>(mnemonic, IS_AUX(X), 0, x); }
#define TWO(Result, name, mnemonic, X, Y) \
  inline Result __builtin_ipu_##name(X x, Y y) { return ISSUE<Result>(mnemonic, IS_AUX(X), 0, x, y); }
#define BOTH_1(Result, shape, name, X) ONE(Result, shape##name, #shape #name, X) ONE(Result, name, #shape #name, X)
#define BOTH_2(Result, shape, name, X, Y) \
  TWO(Result, shape##name, #shape #name, X, Y) TWO(Result, name, #shape #name, X, Y)
#define EVERY_SHAPE(name)                                                \
  BOTH_2(H2, f16v2, name, H2, H2) BOTH_2(H4, f16v4, name, H4, H4)        \
  BOTH_2(float, f32, name, float, float) BOTH_2(F2, f32v2, name, F2, F2)

namespace vertex_tests::builtins { // g++ would let no global of such a name be overloaded

// Control registers
inline unsigned __builtin_ipu_get(unsigned char index) { return ISSUE<unsigned>("get", false, index); }
inline unsigned __builtin_ipu_uget(unsigned char index) { return ISSUE<unsigned>("uget", true, index); }
inline float __builtin_ipu_ugetf(unsigned char index) { return ISSUE<float>("uget", true, index); }
inline void __builtin_ipu_put(unsigned value, unsigned char index) { ISSUE<void>("put", false, index, 0, value); }
inline void __builtin_ipu_uputf(float value, unsigned char index) { ISSUE<void>("uput", true, index, 0, value); }
template <class T> void __builtin_ipu_uput(T value, unsigned char index) {
  ISSUE<void>("uput", true, index, 0, std::conditional_t<std::is_floating_point_v<T>, float, unsigned>(value));
}
inline unsigned __builtin_ipu_get_worker_id() { return __builtin_ipu_get(1); }
inline void *__builtin_ipu_get_vertex_base() { return ISSUE<void *>("get", false, 2); }
inline unsigned __builtin_ipu_get_scount_l() { return __builtin_ipu_get(96); }
inline unsigned __builtin_ipu_get_scount_u() { return __builtin_ipu_get(97); }
inline unsigned __builtin_ipu_get_tile_id() { return 0; }
inline bool __builtin_ipu_is_worker_mode() { return vertex_tests::isWorkerMode; }

// Addresses and weights
template <unsigned Words> void loadWeights(unsigned index) {
  const unsigned address = __builtin_ipu_get(80);
  for (unsigned i = 0; i < Words; ++i)
    ISSUE<void>("putcs", false, index + i, reinterpret_cast<const long long *>(widened(address))[i], Words);
  __builtin_ipu_put(address + 8 * Words, 80);
}
inline U2 __builtin_ipu_tapack(const void *a, const void *b, const void *c) { return ISSUE<U2>("tapack", false, 0, a, b, c); }
inline void __builtin_ipu_ld64putcs(unsigned char index) { loadWeights<1>(index); }
inline void __builtin_ipu_ld128putcs(unsigned char index) { loadWeights<2>(index); }

// Bits
#define BITWISE(name)                                                                   \
  TWO(int, name##_i32, #name, int, int) TWO(int, name, #name, int, int)                 \
  TWO(float, name##_f32, #name, float, float) TWO(float, name, #name, float, float)     \
  TWO(F2, name##_v2f32, #name "64", F2, F2) TWO(F2, name, #name "64", F2, F2)
BITWISE(and) BITWISE(andc) BITWISE(or)
TWO(unsigned, and, "and", unsigned, unsigned) TWO(unsigned, andc, "andc", unsigned, unsigned) TWO(unsigned, or, "or", unsigned, unsigned)
ONE(float, not_f32, "not", float) ONE(float, not, "not", float) ONE(F2, not_v2f32, "not64", F2) ONE(F2, not, "not64", F2)
#define WORD_1(name) ONE(unsigned, name, #name, unsigned)
#define WORD_2(name) TWO(unsigned, name, #name, unsigned, unsigned)
WORD_1(bitrev8) WORD_1(cms) WORD_1(sort8) WORD_1(swap8)
WORD_2(roll8l) WORD_2(roll8r) WORD_2(shuf8x8hi) WORD_2(shuf8x8lo) WORD_2(sort8x8hi) WORD_2(sort8x8lo)
TWO(F2, roll32, "roll32", F2, F2) TWO(F2, sort4x32hi, "sort4x32hi", F2, F2) TWO(F2, sort4x32lo, "sort4x32lo", F2, F2)

// Arithmetic and comparisons
EVERY_SHAPE(absadd) EVERY_SHAPE(absmax) EVERY_SHAPE(max) EVERY_SHAPE(min)
EVERY_SHAPE(cmpeq) EVERY_SHAPE(cmpne) EVERY_SHAPE(cmplt) EVERY_SHAPE(cmple) EVERY_SHAPE(cmpgt) EVERY_SHAPE(cmpge)
BOTH_2(H2, f16v2, clamp, H2, H2) BOTH_2(H4, f16v4, clamp, H4, H2)
BOTH_2(float, f32, clamp, float, F2) BOTH_2(F2, f32v2, clamp, F2, F2)
BOTH_1(half, f16v2, maxc, H2) BOTH_1(H2, f16v4, maxc, H4) BOTH_1(float, f16v2, sum, H2) BOTH_1(F2, f16v4, sum, H4)
#define FUNCTION(name) BOTH_1(H2, f16v2, name, H2) BOTH_1(float, f32, name, float)
FUNCTION(exp) FUNCTION(exp2) FUNCTION(ln) FUNCTION(log2) FUNCTION(sigm) FUNCTION(tanh)

// Conversions
ONE(float, f16tof32, "f16tof32", half) ONE(F2, f16v2tof32, "f16v2tof32", H2)
ONE(half, f32tof16, "f32tof16", float) ONE(H2, f32v2tof16, "f32v2tof16", F2)
inline float __builtin_ipu_f32fromi32(int x) { return x; }
inline float __builtin_ipu_f32fromui32(unsigned x) { return x; }
ONE(int, f32toi32, "f32toi32", float) ONE(unsigned, f32toui32, "f32toui32", float)

// The accumulators
BOTH_2(void, f16v2, cmac, H2, H2) BOTH_2(void, f16v4, cmac, H4, H4)
inline F2 __builtin_ipu_f32v2axpy(F2 y, F2 x) { return ISSUE<F2>("f32v2axpy", true, 0, x, y); } // the reverse order
inline void __builtin_ipu_f32v2aop(F2 x, F2 y, unsigned char flags) { ISSUE<void>("f32v2aop", true, flags, x, y); }
#define GINA(name, mnemonic, T) inline T __builtin_ipu_##name(T x, unsigned flags) { return ISSUE<T>(mnemonic, true, flags, x); }
GINA(f16v2gina, "f16v2gina", H2) GINA(gina, "f16v2gina", H2) GINA(f32v2gina, "f32v2gina", F2) GINA(gina, "f32v2gina", F2)

inline F2 __builtin_ipu_f16v4stacc(unsigned phase) { return ISSUE<F2>("f16v4stacc", true, phase); }
inline F2 __builtin_ipu_f16v4istacc(H4 x, H4 y, unsigned phase) { return ISSUE<F2>("f16v4istacc", true, phase, x, y); }

// The matrix unit
#define STEP(Result, name, X, Partials) \
  inline Result __builtin_ipu_##name(X x, Partials partials, unsigned flags) { return ISSUE<Result>(#name, true, flags, x, partials); }
#define UNIT(Result, types, X, Partials) STEP(Result, types##amp, X, Partials) STEP(Result, types##slic, X, Partials)
UNIT(F2, f16v4siso, H4, F2) UNIT(H2, f16v4siho, H4, F2) UNIT(H2, f16v4hiho, H4, H2) UNIT(H4, f16v4hihov4, H4, H4)
UNIT(F2, f32siso, float, F2) UNIT(F2, f32sisov2, float, F2)

// Eight-bit floats, which travel in the bits of wider types
#if __IPU_ARCH_VERSION__ >= 21
UNIT(H4, f8v8hihov4, F2, H4)
ONE(H2, f8v2tof16, "f8v2tof16", float) ONE(H4, f8v4tof16, "f8v4tof16", float) ONE(float, f16v2tof8, "f16v2tof8", H2)
ONE(unsigned, f8v4class, "f8v4class", float) TWO(F2, f16v8tof8, "f16v8tof8", H4, H4)
inline void setQuarterConfig(quarter_metadata metadata) {
  __builtin_ipu_uput(metadata.fmt ? ~0u : 0u, CSR_W_FP_NFMT__INDEX & CSR_UPPER_MASK);
  __builtin_ipu_uput(metadata.scale, CSR_W_FP_SCL__INDEX & CSR_UPPER_MASK);
}
#endif

// Classes. A test of a vector gives all ones in a true lane.
inline int __builtin_ipu_f32class(float x) { return ISSUE<int>("f32class", true, 0, x); }
inline int __builtin_ipu_class(float x) { return __builtin_ipu_f32class(x); }
#define LANES(Result, name, mnemonic, X, of)                           \
  inline Result __builtin_ipu_##name(X x) {                            \
    Result lanes;                                                      \
    unsigned classes = ISSUE<unsigned>(mnemonic, true, 0, x);          \
    for (unsigned i = 0; i < sizeof x / sizeof x[0]; ++i, classes >>= 8) \
      lanes[i] = of(classes & 0xFF);                                   \
    return lanes;                                                      \
  }
#define CLASS(Result, shape, X) LANES(Result, shape##class, #shape "class", X, ) LANES(Result, class, #shape "class", X, )
CLASS(S2, f16v2, H2) CLASS(S4, f16v4, H4) CLASS(S2, f32v2, F2)
#define TEST_OF(Result, name, suffix, shape, X, classes)                               \
  LANES(Result, name##suffix, #shape "class", X, [](unsigned c) { return -(classes >> c & 1); }) \
  LANES(Result, name, #shape "class", X, [](unsigned c) { return -(classes >> c & 1); })
#define TEST(name, classes)                                                                              \
  inline int __builtin_ipu_##name##_f32(float x) { return classes >> __builtin_ipu_f32class(x) & 1; }    \
  inline int __builtin_ipu_##name(float x) { return __builtin_ipu_##name##_f32(x); }                     \
  TEST_OF(S2, name, _v2f16, f16v2, H2, classes) TEST_OF(S4, name, _v4f16, f16v4, H4, classes)            \
  TEST_OF(I2, name, _v2f32, f32v2, F2, classes)
TEST(isnan, 0b0000'0000'110) TEST(isinf, 0b1000'0001'000) TEST(isfinite, 0b0111'1110'000)

// Random numbers
NONE(unsigned, urand32) NONE(unsigned long long, urand64) NONE(H2, f16v2grand) NONE(F2, f32v2grand)
inline float __builtin_ipu_urand_f32() { return ISSUE<float>("f32sufromui", true, 0, __builtin_ipu_urand32()); }
inline half __builtin_ipu_urand_f16() { return ISSUE<half>("f16v2sufromui", true, 0, __builtin_ipu_urand32()); }
BOTH_2(H4, f16v4, rmask, H4, float) BOTH_2(F2, f32v2, rmask, F2, float)

} // namespace vertex_tests::builtins

using namespace vertex_tests::builtins;

#undef H2
#undef H4
#undef F2
#undef S2
#undef S4
#undef I2
#undef U2
#undef ISSUE
#undef IS_AUX
#undef NONE
#undef ONE
#undef TWO
#undef BOTH_1
#undef BOTH_2
#undef EVERY_SHAPE
#undef BITWISE
#undef WORD_1
#undef WORD_2
#undef FUNCTION
#undef GINA
#undef STEP
#undef UNIT
#undef LANES
#undef CLASS
#undef TEST_OF
#undef TEST
