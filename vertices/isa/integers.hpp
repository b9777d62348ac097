// Instructions on whole numbers and bits. Those that both pipes have are written once.
#pragma once

#include <isa/worker.hpp>

namespace isa::integers {

inline Word byte(Word x, int index) { return x >> 8 * index & 0xFF; }
inline Word ofBytes(Word a, Word b, Word c, Word d) { return a | b << 8 | c << 16 | d << 24; }
inline Word leadingZeros(Word x) { return x ? __builtin_clz(x) : 32; }

inline Word add(Word x, Word y) { return x + y; }
inline Word sub(Word x, Word y) { return x - y; }
inline Word mul(Word x, Word y) { return x * y; }
inline Word max(Word x, Word y) { return int32_t(x) > int32_t(y) ? x : y; }
inline Word min(Word x, Word y) { return int32_t(x) < int32_t(y) ? x : y; }
inline Word abs(Word x, Word) { return (int32_t(x) < 0 ? -x : x) & 0x7FFFFFFF; } // the lowest number gives 0
inline Word cmpeq(Word x, Word y) { return x == y; }
inline Word cmpne(Word x, Word y) { return x != y; }
inline Word cmpslt(Word x, Word y) { return int32_t(x) < int32_t(y); }
inline Word cmpult(Word x, Word y) { return x < y; }

template <class Bits> Bits same(Bits x, Bits) { return x; }
template <class Bits> Bits both(Bits x, Bits y) { return x & y; }
template <class Bits> Bits without(Bits x, Bits y) { return x & ~y; }
template <class Bits> Bits either(Bits x, Bits y) { return x | y; }
template <class Bits> Bits inverted(Bits x, Bits) { return ~x; }
inline Word differing(Word x, Word y) { return x ^ y; }
inline Word xnor(Word x, Word y) { return ~(x ^ y); }
inline Word shl(Word x, Word y) { return x << y % 32; }
inline Word shr(Word x, Word y) { return x >> y % 32; }
inline Word shrs(Word x, Word y) { return int32_t(x) >> y % 32; }
inline Word clz(Word x, Word) { return leadingZeros(x); }
inline Word cms(Word x, Word) { return leadingZeros(int32_t(x) < 0 ? ~x : x) - 1; }
inline Word popc(Word x, Word) { return __builtin_popcount(x); }
inline Word bitrev8(Word x, Word) {
  x = (x & 0x0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
}

// Permutations see x and y as one vector, with x as its low half.
template <class Bits> constexpr int halfOf = 4 * sizeof(Bits);
template <class Bits> Bits roll(Bits x, Bits y) { return x >> halfOf<Bits> | y << halfOf<Bits>; }
template <class Bits> Bits evens(Bits x, Bits y) { return roll<Bits>(x << halfOf<Bits>, y); }
template <class Bits> Bits odds(Bits x, Bits y) { return roll<Bits>(x, y >> halfOf<Bits>); }
inline Word roll8l(Word x, Word y) { return x >> 24 | y << 8; }
inline Word roll8r(Word x, Word y) { return x >> 8 | y << 24; }
inline Word shuf8x8lo(Word x, Word y) { return ofBytes(byte(x, 0), byte(y, 0), byte(x, 1), byte(y, 1)); }
inline Word shuf8x8hi(Word x, Word y) { return shuf8x8lo(x >> 16, y >> 16); }
inline Word sort8x8lo(Word x, Word y) { return ofBytes(byte(x, 0), byte(x, 2), byte(y, 0), byte(y, 2)); }
inline Word sort8x8hi(Word x, Word y) { return sort8x8lo(x >> 8, y >> 8); }
inline Word sort8(Word x, Word) { return shuf8x8lo(x, x >> 16); }
inline Word swap8(Word x, Word) { return ofBytes(byte(x, 1), byte(x, 0), byte(x, 3), byte(x, 2)); }

template <Word (*Function)(Word, Word)> void inMain(Thread &t, const Op &op) {
  t.set(op, 0, Function(t.word(op, 1), t.word(op, 2)));
}

template <Word (*Function)(Word, Word)> void inAux(Thread &t, const Op &op) {
  const Word x = t.word(op, 1);
  t.result = Function(op.broadcast ? uint16_t(x >> 16 * (op.broadcast - 1)) * 0x10001u : x, t.word(op, 2));
}

template <Pair (*Function)(Pair, Pair)> void onPairs(Thread &t, const Op &op) {
  t.result = Function(t.pair(op, 1), t.pair(op, 2));
}

// Despite its name, it copies where the condition is not zero. Most code spells it `movnz`.
inline void movz(Thread &t, const Op &op) { t.set(op, 0, t.word(op, t.word(op, 1) ? 2 : 0)); }

} // namespace isa::integers
