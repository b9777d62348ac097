// Loads and stores.
#pragma once

#include <array>
#include <utility>

#include <isa/memory.hpp>

namespace isa::transfers {

struct Broadcast16 {
  uint16_t bits;
  operator Word() const { return bits * 0x10001u; }
};
struct Broadcast8 {
  uint8_t bits;
  operator Word() const { return bits * 0x1010101u; }
};
using Quad = std::array<Word, 4>;

template <class T> void put(Thread &t, const Op &op, int operand, T value) {
  if constexpr (sizeof(T) <= 4)
    t.set(op, operand, Word(value));
  else
    std::memcpy(&t.r[op.to[operand]], &value, sizeof value);
}

template <class T> T take(const Thread &t, const Op &op, int operand) {
  return sizeof(T) == 8 ? t.pair(op, operand) : t.word(op, operand);
}

// Both forms add a base and a delta. One adds a scaled offset to the sum; the other adds it to the delta, afterwards.
template <class T, bool Steps> Word addressFor(Thread &t, const Op &op) {
  const Word address = t.word(op, 1) + t.word(op, 2), scaled = t.word(op, 3) * Word(sizeof(T));
  if (!Steps)
    return address + scaled;
  t.set(op, 2, t.word(op, 2) + scaled);
  return address;
}

template <class T, bool Steps = false> void ld(Thread &t, const Op &op) {
  const Word address = addressFor<T, Steps>(t, op);
  if (sizeof(T) == 16)
    needInterleaved(t, address);
  put(t, op, 0, load<T>(t, op, address));
}

template <class T, bool Steps = false> void st(Thread &t, const Op &op) {
  const T value = take<T>(t, op, 0);
  store(t, op, addressFor<T, Steps>(t, op), value);
}

inline void stm32(Thread &t, const Op &op) { store(t, op, t.word(op, 1) + 4 * t.word(op, 2), t.word(op, 0)); }

inline void stm32step(Thread &t, const Op &op) {
  store(t, op, t.word(op, 1), t.word(op, 0));
  t.set(op, 1, t.word(op, 1) + 4 * t.word(op, 2));
}

// Three addresses of 21 bits in a pair of registers. The third is split over the upper bits of both.
struct Packed {
  static constexpr Word mask = (1 << 21) - 1;
  Word at[3];

  static Packed of(Pair pair) {
    const Word low = pair, high = pair >> 32;
    return {{low & mask, high & mask, (low >> 21 | high >> 21 << 11) & mask}};
  }
  Pair pair() const {
    return Word((at[0] & mask) | at[2] << 21) | Pair((at[1] & mask) | (at[2] & mask) >> 11 << 21) << 32;
  }
};

inline void tapack(Thread &t, const Op &op) {
  t.setPair(op, 0, Packed{{t.word(op, 1), t.word(op, 2), t.word(op, 3)}}.pair());
}

// Moves some of the packed addresses on, each by one element or by one of three signed strides of 10 bits.
// Returns them as they were.
template <int First, int Second, int Third>
[[gnu::always_inline]] inline Packed pace(Thread &t, const Op &op, int operand) {
  const Packed before = Packed::of(t.pair(op, operand));
  const Word strides = t.word(op, operand + 1);
  Word choices = op.value;
  const auto moved = [&](Word at, int bytes) -> Word {
    const Word choice = bytes ? std::exchange(choices, choices / 4) % 4 : 0;
    return at + bytes * (choice ? int32_t(strides << (32 - 10 * choice)) >> 22 : 1);
  };
  t.setPair(op, operand,
            Packed{{moved(before.at[0], First), moved(before.at[1], Second), moved(before.at[2], Third)}}.pair());
  return before;
}

template <class Second> void ldTwoPace(Thread &t, const Op &op) {
  if (op.to[0] != sink && op.to[0] == (op.to[1] & ~1))
    stop(t, sameDestination);
  const Packed p = pace<8, sizeof(Second), 0>(t, op, 2);
  needTwoBanks(t, p.at[0], p.at[1]);
  put(t, op, 0, load<Pair>(t, op, p.at[0]));
  put(t, op, 1, load<Second>(t, op, p.at[1], 1));
}

inline void st64pace(Thread &t, const Op &op) { store(t, op, pace<0, 0, 8>(t, op, 1).at[2], t.pair(op, 0)); }

inline void ldst64pace(Thread &t, const Op &op) {
  const Packed p = pace<8, 0, 8>(t, op, 2);
  needTwoBanks(t, p.at[0], p.at[2]);
  const Pair loaded = load<Pair>(t, op, p.at[0]);
  store(t, op, p.at[2], t.pair(op, 1), 1);
  put(t, op, 0, loaded);
}

inline void ld2xst64pace(Thread &t, const Op &op) {
  const Packed p = pace<8, 8, 8>(t, op, 2);
  needTwoBanks(t, p.at[0], p.at[1]);
  needTwoBanks(t, p.at[0], p.at[2]);
  needTwoBanks(t, p.at[1], p.at[2]);
  needInterleaved(t, p.at[1], executableLoad);
  const std::array<Pair, 2> loaded = {load<Pair>(t, op, p.at[0]), load<Pair>(t, op, p.at[1], 1)};
  store(t, op, p.at[2], t.pair(op, 1), 2);
  put(t, op, 0, loaded);
}

// Loads data at a base plus a 16-bit delta, and the next deltas from a list.
template <class T, class Deltas = uint16_t> void ldd16(Thread &t, const Op &op) {
  const Word list = t.word(op, 1), at = t.word(op, 2) + uint16_t(t.word(op, 3) >> (sizeof(Deltas) == 4 ? 16 : 0));
  needTwoBanks(t, list, at);
  put(t, op, 0, load<T>(t, op, at));
  t.set(op, 3, load<Deltas>(t, op, list, 1));
  t.set(op, 1, list + sizeof(Deltas));
}

inline void ld64a32(Thread &t, const Op &op) {
  const Word dense = t.word(op, 1), sparse = t.word(op, 2) + uint16_t(t.word(op, 3));
  needTwoBanks(t, dense, sparse);
  const Pair pair = load<Pair>(t, op, dense);
  put(t, op, 0, std::array<Word, 3>{load<Word>(t, op, sparse, 1), Word(pair), Word(pair >> 32)});
  t.set(op, 1, dense + 8);
}

inline void ldb16b16(Thread &t, const Op &op) {
  infer(twoBroadcasts);
  const Word base = t.word(op, 1), deltas = t.word(op, 2), steps = t.word(op, 3);
  const uint16_t low = deltas, high = deltas >> 16;
  needTwoBanks(t, base + low, base + high);
  put(t, op, 0, std::array<Word, 2>{load<Broadcast16>(t, op, base + low), load<Broadcast16>(t, op, base + high, 1)});
  t.set(op, 2, uint16_t(low + 2) | Word(high + 2 * (steps % 16)) << 16);
  t.set(op, 3, steps >> 4);
}

} // namespace isa::transfers
