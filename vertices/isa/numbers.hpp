// The vocabulary of the floating-point instructions: lanes, rounding, exceptions and random bits.
#pragma once

#include <array>
#include <cmath>
#ifdef __F16C__
#include <immintrin.h>
#endif

#include <isa/launch.hpp>

namespace isa {

template <int N> using Lanes = std::array<float, N>;
using Four = float __attribute__((vector_size(16)));

inline bool areFinite(Four x) {
  const auto isNot = (bitsAs<decltype(x < x)>(x) & 0x7F800000) == 0x7F800000;
#ifdef __F16C__
  return !_mm_movemask_ps(bitsAs<__m128>(isNot));
#else
  return !(isNot[0] | isNot[1] | isNot[2] | isNot[3]);
#endif
}

// xoroshiro128+. The hardware's generator is of this family, but its bits are not ours.
inline Pair randomBits(Thread &thread) {
  const auto rotated = [](Pair x, int by) { return x << by | x >> (64 - by); };
  Pair a, b;
  std::memcpy(&a, thread.random, 8);
  std::memcpy(&b, thread.random + 2, 8);
  const Pair sum = a + b, mixed = a ^ b, next[] = {rotated(a, 55) ^ mixed ^ mixed << 14, rotated(mixed, 36)};
  std::memcpy(thread.random, next, sizeof next);
  return (sum ^ sum >> 32) * 0xD6E8FEB86659FD93u; // so that a seed of few bits gives good numbers at once
}

inline void seed(Thread &thread, Word value) {
  const Word words[] = {value, ~value, value << 13 | ~value >> 19, ~value << 13 | value >> 19};
  std::memcpy(thread.random, words, sizeof words);
}

inline bool isSignalling(float x) { return (bitsAs<Word>(x) & 0x7FFFFFFF) - 0x7F800001 < 0x003FFFFF; }

// A conversion leaves a signalling NaN signalling, so that only arithmetic on padding is reported.
inline float widened(uint16_t bits) {
  const Word sign = Word(bits & 0x8000) << 16, magnitude = bits & 0x7FFF;
  if (magnitude < 0x0400)
    return bitsAs<float>(sign | bitsAs<Word>(magnitude * 0x1p-24f));
  return bitsAs<float>(sign | ((magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000)));
}

// Whatever the host's mode of rounding is.
inline double nearestWhole(double x) { return std::isfinite(x) ? std::copysign(x - std::remainder(x, 1), x) : x; }

inline uint16_t narrowed(Thread &thread, double value, bool isStochastic) {
  const uint16_t sign = std::signbit(value) << 15;
  const double size = std::fabs(value);
  if (!(size < 65520)) {
    if (std::isnan(value) || std::isinf(value))
      return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
    thread.fpStatus |= overflow;
    thread.fpStatus |= thread.fpControl & nanOnOverflow ? Word(invalid) : 0;
    return thread.fpControl & nanOnOverflow ? 0x7E00 : sign | 0x7BFF;
  }
  const int exponent = size < 0x1p-14 ? -14 : int(bitsAs<Pair>(size) >> 52) - 1023;
  const double steps = size * bitsAs<double>(Pair(1023 + 10 - exponent) << 52);
  const double whole = isStochastic && size < 65504      ? steps + (randomBits(thread) >> 32) * 0x1p-32
                       : std::abs(launch->rounding) == 1 ? nearestWhole(steps)
                                                         : steps + 0x1p52 - 0x1p52;
  return sign | (((exponent + 14) << 10) + int(whole));
}

struct Half {
  static constexpr int bits = 16;

  [[gnu::always_inline]] static Four four(Pair packed) {
#ifdef __F16C__
    if (!(((packed & 0x7C007C007C007C00) + 0x0400040004000400) & 0x8000800080008000))
      return _mm_cvtph_ps(_mm_cvtsi64_si128(packed));
#endif
    return fourSlowly(packed);
  }

  // From two words. A signalling NaN may come out quiet.
  [[gnu::always_inline]] static Four fourIfFinite(const Word *words) {
#ifdef __F16C__
    return _mm_cvtph_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i *>(words)));
#else
    return fourSlowly(words[0] | Pair(words[1]) << 32);
#endif
  }

  [[gnu::noinline]] static Four fourSlowly(Pair packed) {
    return Four{widened(packed), widened(packed >> 16), widened(packed >> 32), widened(packed >> 48)};
  }

  template <int N> [[gnu::always_inline]] static Lanes<N> unpack(Pair packed) {
    const Four all = four(packed);
    Lanes<N> lanes;
    std::memcpy(&lanes, &all, sizeof lanes);
    return lanes;
  }

  template <class Number, size_t N>
  [[gnu::always_inline]] static Pair pack(Thread &thread, std::array<Number, N> lanes) {
#ifdef __F16C__
    if constexpr (std::is_same_v<Number, float>) {
      const __m128 four = {lanes[0], lanes[1 % N], N > 2 ? lanes[2 % N] : 0, N > 2 ? lanes[3 % N] : 0};
      const __m128 isInRange = _mm_cmplt_ps(_mm_andnot_ps(_mm_set1_ps(-0.0f), four), _mm_set1_ps(65520));
      if (!(thread.fpControl & stochastic) && !launch->rounding && _mm_movemask_ps(isInRange) == 15)
        return _mm_cvtsi128_si64(_mm_cvtps_ph(four, _MM_FROUND_TO_NEAREST_INT)) & (N > 1 ? ~Pair(0) : 0xFFFF);
    }
#endif
    return packSlowly(thread, lanes);
  }

  template <class Number, size_t N>
  [[gnu::noinline]] static Pair packSlowly(Thread &thread, std::array<Number, N> lanes) {
    const bool isStochastic = thread.fpControl & stochastic;
    Pair packed = 0;
    for (size_t i = 0; i < N; ++i) {
      const bool staysSignalling = std::is_same_v<Number, float> && isSignalling(lanes[i]);
      packed |= Pair(staysSignalling ? 0x7C01 : narrowed(thread, lanes[i], isStochastic)) << 16 * i;
    }
    return packed;
  }
};

struct Single {
  static constexpr int bits = 32;

  template <int N> static Lanes<N> unpack(Pair packed) {
    Lanes<N> lanes;
    std::memcpy(&lanes, &packed, sizeof lanes);
    return lanes;
  }

  template <class Number, size_t N> static Pair pack(Thread &, const std::array<Number, N> &lanes) {
    return bitsAs<Word>(float(lanes[0])) | (N > 1 ? Pair(bitsAs<Word>(float(lanes[N - 1]))) << 32 : 0);
  }
};

// The bits of an operand's registers. `from` skips the first pair of a quad.
template <class Type, class Bits = Pair>
[[gnu::always_inline]] inline Pair bitsOf(const Thread &thread, const Op &op, int operand, int from = 0) {
  Bits packed;
  std::memcpy(&packed, &thread.r[op.from[operand] + from], sizeof packed);
  if (!op.broadcast || operand != 1)
    return packed;
  return Type::bits == 32 ? Word(packed) * 0x100000001u
                          : uint16_t(packed >> 16 * (op.broadcast - 1)) * 0x1000100010001u;
}

template <class Type, int N>
[[gnu::always_inline]] inline Lanes<N> lanesOf(const Thread &thread, const Op &op, int operand, int from = 0) {
  // Loading a pair just after one of its words was stored would stall the host.
  const Pair packed = bitsOf<Type, std::conditional_t<N * Type::bits <= 32, Word, Pair>>(thread, op, operand, from);
  return Type::template unpack<N>(N * Type::bits < 64 ? packed & ((Pair(1) << N * Type::bits % 64) - 1) : packed);
}

// An operand of arithmetic or of a comparison is a signalling NaN, as padding is.
[[gnu::cold]] inline void signal(Thread &thread) {
  thread.fpStatus |= invalid;
  if (thread.fpControl & invalid) {
    ++launch->invalidOperations;
    report(thread, signallingNan);
  }
}

template <class... Operands>
[[gnu::cold, gnu::noinline]] void raiseFlags(Thread &thread, double result, Operands... operands) {
  if ((isSignalling(operands) || ...))
    signal(thread);
  else if (std::isnan(result) && !(std::isnan(operands) || ...))
    thread.fpStatus |= invalid;
  else if (std::isinf(result) && (std::isfinite(operands) && ...))
    thread.fpStatus |= ((operands == 0) || ...) ? divisionByZero : overflow;
}

// The result of arithmetic on these operands, with its exceptions raised.
template <class Number, class... Operands>
[[gnu::always_inline]] inline Number checked(Thread &thread, Number result, Operands... operands) {
  if (__builtin_expect(!(std::fabs(result) <= 3.4028234e38f), false))
    raiseFlags(thread, float(result), operands...);
  return result;
}

} // namespace isa
