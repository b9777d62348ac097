// The 8-bit float. Its format and its scale, a power of two, are metadata of the whole tensor.
#pragma once

#include <algorithm>
#include <cfenv>

#include "HalfFloat.hpp"

struct quarter {
  unsigned char value;
#ifndef __clang__ // g++ traces no load of a plain struct that is passed by value
  quarter() = default;
  constexpr quarter(unsigned char value) : value(value) {}
  constexpr quarter(const quarter &other) : value(other.value) {}
  quarter &operator=(const quarter &) = default;
#endif
};

struct quarter_metadata {
  enum format { f152, f143 } fmt;
  signed char scale;
};

namespace poplar {

using ::quarter;
using ::quarter_metadata;
using MetadataType = unsigned char; // the format in bit 7, and the scale in bits 0 to 5

inline quarter_metadata unpackMetadata(const MetadataType *packed) {
  return {quarter_metadata::format(*packed >> 7), static_cast<signed char>((*packed & 31) - (*packed & 32))};
}

// Neither format has an infinity or a negative zero, and 0x80 is NaN.
inline float toFloat(quarter x, quarter_metadata metadata) {
  const int bits = metadata.fmt ? 3 : 2, bias = metadata.fmt ? 8 : 16, exponent = (x.value & 0x7F) >> bits;
  const int steps = x.value % (1 << bits) + (exponent ? 1 << bits : 0);
  const float size = std::ldexp(float(steps), std::max(exponent, 1) - bias - bits + metadata.scale);
  return x.value == 0x80 ? __builtin_nanf("") : x.value & 0x80 ? -size : size;
}

inline half toHalf(quarter x, quarter_metadata metadata) { return half(toFloat(x, metadata)); }

inline quarter toQuarter(float x, quarter_metadata metadata, bool nanOnOverflow = false) {
  if (!std::isfinite(x))
    return {0x80};
  const int bits = metadata.fmt ? 3 : 2, bias = metadata.fmt ? 8 : 16;
  const double size = std::ldexp(std::fabs(double(x)), -metadata.scale);
  const int exponent = size ? std::max(std::ilogb(size), 1 - bias) : 1 - bias;
  const int code = ((exponent + bias - 1) << bits) + int(std::nearbyint(std::ldexp(size, bits - exponent)));
  if (code > 0x7F)
    std::feraiseexcept(FE_OVERFLOW); // so that a twin rules the case out, as it does for a half
  if (code > 0x7F && nanOnOverflow)
    return {0x80};
  return {static_cast<unsigned char>(std::min(code, 0x7F) | (code && x < 0) << 7)};
}

} // namespace poplar

#if __IPU_ARCH_VERSION__ >= 21
inline half quarterToHalf(const quarter *x, quarter_metadata metadata) { return poplar::toHalf(*x, metadata); }
inline quarter halfToQuarter(const half *x, quarter_metadata metadata) { return poplar::toQuarter(*x, metadata); }
inline quarter quarterToQuarter(const quarter *x, quarter_metadata from, quarter_metadata to) {
  return poplar::toQuarter(quarterToHalf(x, from), to);
}
#endif
