// The 8-bit floats. Neither format has an infinity or a negative zero, and 0x80 is NaN.
#pragma once

#include <isa/numbers.hpp>

namespace isa::quarters {

struct Format {
  int fractionBits, bias;
};
constexpr Format formats[] = {{2, 16}, {3, 8}}; // F152 and F143

inline const auto values = [] {
  std::array<std::array<float, 256>, 2> table;
  for (int which = 0; which < 2; ++which) {
    const auto [bits, bias] = formats[which];
    for (int code = 0; code < 128; ++code) {
      const int exponent = code >> bits, steps = code % (1 << bits) + (exponent ? 1 << bits : 0);
      table[which][code] = std::ldexp(steps, std::max(exponent, 1) - bias - bits);
      table[which][128 + code] = code ? -table[which][code] : NAN;
    }
  }
  return table;
}();

// Bit 0 of $FP_NFMT is the format of the weights, and bit 1 that of anything in a register.
inline int formatOfWeights(const Thread &t) { return t.quarterFormats & 1; }
inline int formatOfRegisters(const Thread &t) { return t.quarterFormats >> 1 & 1; }

// $FP_SCL is a power of two, in six signed bits.
inline float scale(const Thread &t) { return bitsAs<float>(Word(127 + (int32_t(t.quarterScale << 26) >> 26)) << 23); }

inline uint8_t narrowed(Thread &t, float x) {
  if (!std::isfinite(x))
    return 0x80;
  const auto [bits, bias] = formats[formatOfRegisters(t)];
  const double size = std::fabs(x) * double(scale(t));
  const int exponent = size ? std::max(std::ilogb(size), 1 - bias) : 1 - bias;
  const int code = ((exponent + bias - 1) << bits) + int(std::nearbyint(std::ldexp(size, bits - exponent)));
  if (code > 0x7F) {
    t.fpStatus |= overflow;
    if (t.fpControl & nanOnOverflow)
      return 0x80;
  }
  return std::min(code, 0x7F) | (code && x < 0) << 7;
}

template <int N> void widen(Thread &t, const Op &op) {
  infer(quarterCasts);
  Lanes<N> x;
  for (int i = 0; i < N; ++i)
    x[i] = values[formatOfRegisters(t)][uint8_t(t.word(op, 1) >> 8 * i)] * scale(t);
  t.result = Half::pack(t, x);
}

template <int N> void narrow(Thread &t, const Op &op) {
  infer(quarterCasts);
  t.result = 0;
  for (int i = 0; i < N; ++i)
    t.result |= Pair(narrowed(t, widened(t.r[op.from[1] + i / 2] >> i % 2 * 16))) << 8 * i;
}

// The classes are numbered as for the other formats.
inline void classify(Thread &t, const Op &op) {
  infer(quarterClasses);
  t.result = 0;
  for (int i = 0; i < 4; ++i) {
    const int code = uint8_t(t.word(op, 1) >> 8 * i), size = code % 128;
    const int rank = (size > 0) + (size >= 1 << formats[formatOfRegisters(t)].fractionBits);
    t.result |= (code == 128 ? 2 : code > 128 ? 6 - rank : 7 + rank) << 8 * i;
  }
}

} // namespace isa::quarters
