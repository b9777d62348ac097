// Instructions on the accumulators, which hold floats. Lane i of a vector is accumulator 2i.
#pragma once

#include <isa/numbers.hpp>

namespace isa::accumulating {

inline float get(Thread &t, int index) {
  if (t.unsetAccumulators >> index & 1)
    noteUnset(t, accumulators, index);
  return t.accumulator[index];
}

inline void set(Thread &t, int index, float value) {
  t.accumulator[index] = value;
  t.unsetAccumulators &= ~(Word(1) << index);
}

inline void copy(Thread &t, int to, int from) {
  set(t, to, t.accumulator[from]);
  t.unsetAccumulators |= (t.unsetAccumulators >> from & 1) << to;
}

inline void accumulate(Thread &t, int lane, float value) {
  const float before = get(t, 2 * lane);
  set(t, 2 * lane, checked(t, before + value, before, value));
}

inline float product(Thread &t, float x, float y) { return checked(t, x * y, x, y); }

inline Word tas(Thread &t) {
  if (t.tasIsUnset)
    noteUnset(t, axpyScale);
  return t.tas;
}

// A result that goes to a zero register is not worked out: a pipeline starts by dropping stale accumulators.
template <class T, int N> [[gnu::always_inline]] inline void giveLanes(Thread &t, const Op &op, int first = 0) {
  if (op.to[0] == sink)
    return;
  if (const Word unset = t.unsetAccumulators & 0x55 >> (8 - 2 * N) << first)
    noteUnset(t, accumulators, __builtin_ctz(unset));
  const float *lanes = t.accumulator + first;
  if constexpr (N == 2)
    t.result = T::pack(t, Lanes<2>{lanes[0], lanes[2]});
  else
    t.result = T::pack(t, Lanes<4>{lanes[0], lanes[2], lanes[4], lanes[6]});
}

inline void gacc(Thread &t, const Op &op) { giveLanes<Half, 4>(t, op); }

inline float itself(Thread &, float x) { return x; }
inline float magnitude(Thread &, float x) { return std::fabs(x); }
inline float square(Thread &t, float x) { return product(t, x, x); }

template <class T, int N, float (*Function)(Thread &, float)> void acc(Thread &t, const Op &op) {
  constexpr int inAPair = 64 / T::bits;
  for (int first = 0; first < N; first += inAPair) {
    const Lanes<inAPair> x = lanesOf<T, inAPair>(t, op, 0, first / inAPair * 2);
    for (int i = 0; i < inAPair; ++i)
      accumulate(t, first + i, Function(t, x[i]));
  }
}

template <int N> void mac(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<Single, N>(t, op, 0), y = lanesOf<Single, N>(t, op, 1);
  for (int i = 0; i < N; ++i)
    accumulate(t, i, product(t, x[i], y[i]));
}

template <int N> void cmac(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<Half, N>(t, op, 0), y = lanesOf<Half, N>(t, op, 1);
  for (int i = 0; i < N; i += 2)
    accumulate(t, i / 2, product(t, x[i], y[i]) + product(t, x[i + 1], y[i + 1]));
}

inline void aop(Thread &t, const Op &op) {
  const Lanes<2> x = lanesOf<Single, 2>(t, op, 0), y = lanesOf<Single, 2>(t, op, 1);
  for (int i = 0; i < 4; ++i)
    accumulate(t, i, product(t, x[i % 2], y[i / 2]));
}

inline void keepLanes(Thread &t, Four lanes) {
  t.accumulator[0] = lanes[0];
  t.accumulator[2] = lanes[1];
  t.accumulator[4] = lanes[2];
  t.accumulator[6] = lanes[3];
  t.unsetAccumulators &= ~0x55;
}

// These two give the previous result, and leave the new one in the accumulators.
[[gnu::noinline]] inline void mixWithAllChecks(Thread &t, const Op &op) {
  const Four x = Half::four(bitsOf<Half>(t, op, 1)), y = Half::four(bitsOf<Half>(t, op, 2)), ab = Half::four(tas(t));
  giveLanes<Half, 4>(t, op);
  const Four sums = ab[0] * x + ab[1] * y;
  for (int i = 0; i < 4; ++i)
    checked(t, sums[i], ab[0], x[i], ab[1], y[i]);
  keepLanes(t, sums);
}

// The inner loop of most half kernels. A finite sum has only finite operands, so it raises nothing.
inline void mix(Thread &t, const Op &op) {
  const Four ab = Half::fourIfFinite(&t.tas);
  const Four sums = ab[0] * Half::fourIfFinite(&t.r[op.from[1]]) + ab[1] * Half::fourIfFinite(&t.r[op.from[2]]);
  if (!areFinite(sums) || t.tasIsUnset || op.broadcast)
    return mixWithAllChecks(t, op);
  giveLanes<Half, 4>(t, op);
  keepLanes(t, sums);
}

inline void axpy(Thread &t, const Op &op) {
  const Lanes<2> x = lanesOf<Single, 2>(t, op, 1), y = lanesOf<Single, 2>(t, op, 2);
  const float a = bitsAs<float>(tas(t));
  giveLanes<Single, 2>(t, op);
  const float sums[] = {a * x[0] + y[0], a * x[1] + y[1]};
  for (int i = 0; i < 2 && !areFinite(Four{sums[0], sums[1]}); ++i)
    checked(t, sums[i], a, x[i], y[i]);
  set(t, 0, sums[0]);
  set(t, 2, sums[1]);
}

// The accumulators are four chains of eight. Two leave at one end of the chosen chain, and two enter at the other.
template <class T> void gina(Thread &t, const Op &op) {
  const Lanes<2> x = lanesOf<T, 2>(t, op, 1);
  const int first = op.value % 2 + op.value / 2 % 2 * 16;
  giveLanes<T, 2>(t, op, first);
  for (int i = first; i < first + 12; i += 2)
    copy(t, i, i + 4);
  set(t, first + 12, x[0]);
  set(t, first + 14, x[1]);
}

// The odd accumulators are a queue, which the even ones are copied to. Its bits leave as they are, two words at a time.
inline void shiftQueue(Thread &t, const Op &op) {
  infer(transposing);
  if (op.to[0] != sink)
    t.result = bitsAs<Word>(get(t, 1)) | Pair(bitsAs<Word>(get(t, 3))) << 32;
  for (int i = 1; i < 12; i += 2)
    copy(t, i, i + 4);
  set(t, 13, 0);
  set(t, 15, 0);
}

inline void stacc(Thread &t, const Op &op) {
  for (int i = 0; i < 16 && op.value == 0; i += 2)
    copy(t, i + 1, i);
  shiftQueue(t, op);
}

// With `stacc` it transposes 4 × 4 halves: it takes two rows in, and each sum gets a half of each.
inline void istacc(Thread &t, const Op &op) {
  const Pair low = t.pair(op, 1), high = t.pair(op, 2);
  shiftQueue(t, op);
  for (int i = 0; i < 4; ++i)
    set(t, 4 * i + 2 * op.value, bitsAs<float>(Word(uint16_t(low >> 16 * i)) | Word(high >> 16 * i) << 16));
}

} // namespace isa::accumulating
