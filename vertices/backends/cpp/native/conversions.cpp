// The half conversions that a codelet calls. Ours saturate and round as the device does, and leave a
// signalling NaN signalling, so that arithmetic on padding raises the invalid flag and a cast does not.
#include <cmath>
#include <cstdint>
#include <cstdlib>

uint16_t overflowedHalf();
double roundingNoise();
extern bool mayRoundOtherwise; // than to the nearest
extern bool directsHalves;     // they follow the host's mode of rounding

namespace {

template <class To, class From> To bitsAs(From from) {
  union {
    From from;
    To to;
  } both{from};
  return both.to;
}

// Whatever the host's mode of rounding is.
double nearestWhole(double x) { return std::isfinite(x) ? std::copysign(x - std::remainder(x, 1), x) : x; }

float widened(uint16_t bits) {
  const uint32_t sign = uint32_t(bits & 0x8000) << 16, magnitude = bits & 0x7FFF;
  if (magnitude < 0x0400)
    return bitsAs<float>(sign | bitsAs<uint32_t>(magnitude * 0x1p-24f));
  return bitsAs<float>(sign | ((magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000)));
}

uint16_t narrowed(double value) {
  const uint64_t bits = bitsAs<uint64_t>(value), magnitude = bits << 1 >> 1, infinity = uint64_t(0x7FF) << 52;
  const uint16_t sign = bits >> 63 << 15;
  if (magnitude >= infinity)
    return sign | (magnitude == infinity ? 0x7C00 : 0x7E00);
  if (std::fabs(value) >= 65520)
    return sign | overflowedHalf();
  const int exponent = std::fabs(value) < 0x1p-14 ? -14 : int(magnitude >> 52) - 1023;
  const double steps = std::fabs(value) * bitsAs<double>(uint64_t(1023 + 10 - exponent) << 52);
  const double noise = std::fabs(value) < 65504 ? roundingNoise() : -1;
  const double whole = noise >= 0 ? steps + noise : directsHalves ? steps + 0x1p52 - 0x1p52 : nearestWhole(steps);
  return sign | (((exponent + 14) << 10) + int(whole));
}

uint16_t narrowed(float value) {
  const uint32_t bits = bitsAs<uint32_t>(value), magnitude = bits & 0x7FFFFFFF;
  if (magnitude - 0x38800000 < 0x477FF000 - 0x38800000 && !mayRoundOtherwise) // to a normal half
    return (bits >> 16 & 0x8000) | (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  if (!magnitude)
    return bits >> 16;
  return bits << 1 > 0xFF000000 ? (bits >> 31 << 15) | 0x7E00 : narrowed(double(value));
}

} // namespace

extern "C" {
#ifdef __aarch64__
// One instruction, as `toolchain/aarch64.s` lays it on the stack.
struct Conversion {
  union Register {
    uint16_t halves[8];
    float floats[4];
    double wide;
  } from, to;
  uint8_t fromBytes, toBytes, lanes, isUpper; // the halves are the upper four of their register
};

[[gnu::used]] void vertex_convert(Conversion &conversion) {
  auto &[from, to, fromBytes, toBytes, lanes, isUpper] = conversion;
  for (int lane = 0; lane < lanes; ++lane) {
    const int half = 4 * isUpper + lane;
    if (toBytes == 2)
      to.halves[half] = fromBytes == 8 ? narrowed(from.wide) : narrowed(from.floats[lane]);
    else if (toBytes == 4)
      to.floats[lane] = widened(from.halves[half]);
    else
      to.wide = widened(from.halves[half]);
  }
}

// The compiler knows of no call there, so every register and flag must come back as it was.
asm(R"(
  .pushsection .text.vertex_convert_unseen, "ax"
  .balign 4
  .globl vertex_convert_unseen
  .hidden vertex_convert_unseen
vertex_convert_unseen:
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    str q\n, [sp, -16]!
  .endr
  sub sp, sp, 176
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
    str x\n, [sp, 8 * \n]
  .endr
  mrs x0, nzcv
  stp x0, x30, [sp, 160]
  add x0, sp, 176 + 512
  bl vertex_convert
  ldp x0, x30, [sp, 160]
  msr nzcv, x0
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
    ldr x\n, [sp, 8 * \n]
  .endr
  add sp, sp, 176
  .irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0
    ldr q\n, [sp], 16
  .endr
  ret
  .popsection
)");
#elif defined(__FLT16_MAX__)
float __extendhfsf2(_Float16 value) { return widened(bitsAs<uint16_t>(value)); }
_Float16 __truncsfhf2(float value) { return bitsAs<_Float16>(narrowed(value)); }
_Float16 __truncdfhf2(double value) { return bitsAs<_Float16>(narrowed(value)); }
#else
float __gnu_h2f_ieee(uint16_t bits) { return widened(bits); }
uint16_t __gnu_f2h_ieee(float value) { return narrowed(value); }
uint16_t __truncdfhf2(double value) { return narrowed(value); }
#endif
}
