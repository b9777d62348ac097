// A half as a class, which never saturates.
#pragma once

#include <cstdint>

#include "HalfFloat.hpp"

namespace poplar {

class IeeeHalf {
  half value;

public:
  IeeeHalf(float x = 0) : value(std::fabs(x) >= 65520 ? x * __builtin_inff() : x) {}
  static IeeeHalf fromBits(uint16_t bits) {
    IeeeHalf made;
    made.value = __builtin_bit_cast(half, bits);
    return made;
  }
  operator float() const { return value; }
  uint16_t bit16() const { return __builtin_bit_cast(uint16_t, value); }
};

} // namespace poplar
