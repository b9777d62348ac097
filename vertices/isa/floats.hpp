// Floating-point instructions, lane by lane. `T` is `Half` or `Single`, and `N` the number of lanes.
#pragma once

#include <isa/numbers.hpp>

namespace isa::floats {

// A sum or a product of halves is first rounded to float here. That never changes the half that it rounds to.
inline float add(float x, float y) { return x + y; }
inline float sub(float x, float y) { return x - y; }
inline float mul(float x, float y) { return x * y; }
inline float div(float x, float y) { return x / y; }
inline float absadd(float x, float y) { return std::fabs(x) + std::fabs(y); }

template <class T, int N, float (*Function)(float, float)> void arithmetic(Thread &t, const Op &op) {
  Lanes<N> x = lanesOf<T, N>(t, op, 1), y = lanesOf<T, N>(t, op, 2);
  for (int i = 0; i < N; ++i)
    x[i] = checked(t, Function(x[i], y[i]), x[i], y[i]);
  t.result = T::pack(t, x);
}

// A NaN loses to a number, and raises nothing.
inline float max(float x, float y) { return std::isnan(x) || y > x || (y == x && std::signbit(x)) ? y : x; }
inline float min(float x, float y) { return -max(-x, -y); }
inline float absmax(float x, float y) { return max(std::fabs(x), std::fabs(y)); }

template <class T, int N, float (*Function)(float, float)> void choice(Thread &t, const Op &op) {
  Lanes<N> x = lanesOf<T, N>(t, op, 1), y = lanesOf<T, N>(t, op, 2);
  for (int i = 0; i < N; ++i)
    x[i] = Function(x[i], y[i]);
  t.result = T::pack(t, x);
}

template <class T, int N> void clamp(Thread &t, const Op &op) {
  Lanes<N> x = lanesOf<T, N>(t, op, 1);
  const auto [lower, upper] = lanesOf<T, 2>(t, op, 2);
  for (float &lane : x)
    lane = std::isnan(lane) ? lane : min(max(lane, lower), upper);
  t.result = T::pack(t, x);
}

template <class T, int N, class Relation> void compare(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<T, N>(t, op, 1), y = lanesOf<T, N>(t, op, 2);
  t.result = 0;
  for (int i = 0; i < N; ++i) {
    if (isSignalling(x[i]) || isSignalling(y[i]))
      signal(t);
    t.result |= (Relation()(x[i], y[i]) * ((Pair(1) << T::bits) - 1)) << T::bits * i;
  }
}

inline double exp(double x) { return std::exp(x); }
inline double exp2(double x) { return std::exp2(x); }
inline double ln(double x) { return std::log(x); }
inline double log2(double x) { return std::log2(x); }
inline double sigm(double x) { return 1 / (1 + std::exp(-x)); }
inline double tanh(double x) { return std::tanh(x); }
inline double sqrt(double x) { return std::sqrt(x); }
inline double oorx(double x) { return 1 / std::sqrt(x); }
inline double oox(double x) { return 1 / x; }

// Computed in double and rounded once. The hardware's last bits are not public.
template <class T, int N, double (*Function)(double)> void function(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<T, N>(t, op, 1);
  std::array<double, N> y;
  for (int i = 0; i < N; ++i) {
    y[i] = checked(t, Function(x[i]), x[i]);
    if (std::isinf(y[i]) && std::isfinite(x[i]) && x[i] != 0 && T::bits == 16)
      y[i] = std::copysign(1e9, y[i]); // too large even for a double, but an overflow like any other
  }
  t.result = T::pack(t, y);
}

// One byte a lane: 1 and 2 for a signalling and a quiet NaN, then 3 to 10 from −∞ up to +∞.
template <class T, int N> void classify(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<T, N>(t, op, 1);
  t.result = 0;
  for (int i = 0; i < N; ++i) {
    const float size = std::fabs(x[i]);
    const int rank = (size > 0) + (size >= (T::bits == 16 ? 0x1p-14f : 0x1p-126f)) + std::isinf(size);
    t.result |= Pair(std::isnan(size) ? 2 - isSignalling(x[i]) : std::signbit(x[i]) ? 6 - rank : 7 + rank) << 8 * i;
  }
}

// Of neighbouring lanes.
template <int N> void maxc(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<Half, N>(t, op, 1);
  t.result = Half::pack(t, Lanes<2>{max(x[0], x[1]), max(x[N - 2], x[N - 1])});
}

template <int N> void sum(Thread &t, const Op &op) {
  const Lanes<N> x = lanesOf<Half, N>(t, op, 1);
  Lanes<N / 2> sums;
  for (int i = 0; i < N; i += 2)
    sums[i / 2] = checked(t, x[i] + x[i + 1], x[i], x[i + 1]);
  t.result = Single::pack(t, sums);
}

template <class From, class To, int N> void convert(Thread &t, const Op &op) {
  t.result = To::pack(t, lanesOf<From, N>(t, op, 1));
}

inline void f32tof16(Thread &t, const Op &op) { t.result = Half::pack(t, lanesOf<Single, 1>(t, op, 1)) * 0x10001; }

inline void f32v4tof16(Thread &t, const Op &op) {
  const Lanes<2> low = lanesOf<Single, 2>(t, op, 1), high = lanesOf<Single, 2>(t, op, 1, 2);
  t.result = Half::pack(t, Lanes<4>{low[0], low[1], high[0], high[1]});
}

// The modes are: to even, up, down, towards zero, and ties away from zero.
inline void f32int(Thread &t, const Op &op) {
  const float x = lanesOf<Single, 1>(t, op, 1)[0];
  const float modes[] = {float(nearestWhole(x)), std::ceil(x), std::floor(x), std::trunc(x), std::round(x)};
  t.result = bitsAs<Word>(checked(t, modes[op.value % 5], x));
}

template <class Integer> void fromInteger(Thread &t, const Op &op) {
  t.result = bitsAs<Word>(float(Integer(t.word(op, 1))));
}

// Rounds to nearest even, and saturates. NaN gives 0.
template <class Integer> void toInteger(Thread &t, const Op &op) {
  const float x = lanesOf<Single, 1>(t, op, 1)[0];
  const double whole = std::nearbyint(checked(t, x, x));
  const double held =
      std::clamp<double>(whole, std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max());
  t.fpStatus |= held == whole ? 0 : Word(invalid);
  t.result = std::isnan(whole) ? 0 : Word(Integer(held));
}

// From unsigned lanes to the middles of equal steps between −½ and ½.
template <class T, int N> void sufromui(Thread &t, const Op &op) {
  std::array<double, N> x;
  for (int i = 0; i < N; ++i)
    x[i] = std::ldexp((t.pair(op, 1) >> T::bits * i & ((Pair(1) << T::bits) - 1)) + 0.5, -T::bits) - 0.5;
  t.result = T::pack(t, x);
}

inline Pair drawn(Thread &t) {
  launch->isRandom = true;
  return randomBits(t);
}

inline void urand(Thread &t, const Op &) { t.result = drawn(t); }

// Near enough to Gaussian: the sum of twelve uniform numbers.
template <class T> void grand(Thread &t, const Op &) {
  Lanes<2> x = {};
  for (float &lane : x) {
    Pair bits = drawn(t);
    for (int i = 0; i < 12; ++i, bits >>= 5)
      lane += (bits % 32 - 15.5f) / 32;
  }
  t.result = T::pack(t, x);
}

template <class T, int N> void rmask(Thread &t, const Op &op) {
  const Pair bits = drawn(t), lane = (Pair(1) << T::bits) - 1;
  t.result = t.pair(op, 1);
  for (int i = 0; i < N; ++i)
    if (uint16_t(bits >> 16 * i) >= (t.word(op, 2) & 0x1FFFF))
      t.result &= ~(lane << T::bits * i);
}

} // namespace isa::floats
