// The matrix unit: weights that all workers share, and the AMP and SLIC instructions.
// The accumulators are two sets of eight units. A unit has a sum and a slot in a queue; two units make an engine.
#pragma once

#include <isa/accumulators.hpp>
#include <isa/quarters.hpp>
#include <isa/transfers.hpp>

namespace isa::matrix {

constexpr int rows = 16, columns = 4;

inline struct Weights {
  Pair words[rows * columns];
  Pair unset, unfilled; // a bit for each word. The rubbish is filled in when a word is first used.
  Pair used;            // by a worker, since the last sync
  Word address;         // $CCCSLOAD
  Event lastChange;
  // Each word's lanes in every format, by column, lane and row.
  float halves[columns][4][rows], singles[columns][2][rows], quarters[2][columns][8][rows];

  void reset() {
    unset = unfilled = ~Pair(0);
    used = address = 0;
  }

  void fill(int index, Pair word) {
    const int row = index / columns, column = index % columns;
    words[index] = word;
    unfilled &= ~(Pair(1) << index);
    for (int i = 0; i < 2; ++i)
      singles[column][i][row] = bitsAs<float>(Word(word >> 32 * i));
    for (int i = 0; i < 4; ++i)
      halves[column][i][row] = widened(word >> 16 * i);
    for (int i = 0; i < 16; ++i)
      quarters[i / 8][column][i % 8][row] = quarters::values[i / 8][uint8_t(word >> i % 8 * 8)];
  }
} weights;

// A change is a race with each worker that uses the word and has been started since the last sync, whoever is first.
inline void setWeight(Thread &t, int index, Pair word) {
  const Pair bit = Pair(1) << (index %= rows * columns);
  if (weights.unset & bit || weights.words[index] != word) {
    weights.lastChange = {weightsInUse, t.id, siteOf(t), index, 0};
    if (weights.used & bit)
      keep(launch->faults, launch->faultCount, weights.lastChange);
    for (Thread &worker : team)
      worker.changedWeights |= bit;
    weights.fill(index, word);
  }
  weights.unset &= ~bit;
}

inline void zeroWeights(Thread &t) {
  for (int index = 0; index < rows * columns; ++index)
    setWeight(t, index, 0);
}

template <int Words> void ldputcs(Thread &t, const Op &op) {
  if (Words == 2)
    needInterleaved(t, weights.address);
  const auto loaded = load<std::array<Pair, Words>>(t, op, weights.address);
  for (int i = 0; i < Words; ++i)
    setWeight(t, op.value + i, loaded[i]);
  weights.address += 8 * Words;
}

// For a builtin, which has loaded the word itself. Its second operand is the number of words that it loads at once.
inline void putcs(Thread &t, const Op &op) {
  if (t.context & inWorker)
    stop(t, wrongContext);
  if (t.word(op, 1) == 2 && weights.address % 16)
    stop(t, misaligned, weights.address, 16);
  if (t.word(op, 1) == 2)
    needInterleaved(t, weights.address);
  setWeight(t, op.value, t.pair(op, 0));
}

[[gnu::cold]] inline void useDoubtfulWeights(Thread &t, Pair words) {
  if (words & t.changedWeights && t.context & inWorker)
    keep(launch->faults, launch->faultCount, weights.lastChange);
  if (words & weights.unset)
    noteUnset(t, weight, __builtin_ctzll(words & weights.unset));
  for (int index = 0; index < rows * columns; ++index)
    if ((words & weights.unfilled) >> index & 1)
      weights.fill(index, rubbishFor(weight, index) * 0x100000001u);
}

// `TileConstants.hpp` gives each named flag a mark, so that the device's own numbers are not mistaken for ours.
enum Mark : Word { fourPhases = 0xA, eightPhases = 0xB, window = 0xC };

struct Flags {
  int engines, phase;
  Flags(Thread &t, const Op &op, Mark mark) : engines(op.value / 16 % 16), phase(op.value % 16) {
    if (op.value / 256 != mark || engines < 1 || engines > 4 || phase >= (mark == eightPhases ? 8 : 4))
      stop(t, bareFlags, 0, op.value);
  }
  Word sums(int set) const { return 0x5555u >> (16 - 4 * engines) << 16 * set; } // a mask of accumulators
};

struct Quarter {};

// Each unit adds the dot product of x and its weights. Nothing traps: padding shows if it reaches a result.
template <class In, int Sets> [[gnu::always_inline]] inline void multiply(Thread &t, const Op &op, Flags flags) {
  const int column = std::is_same_v<In, Single> ? flags.phase / 2 : flags.phase;
  const Pair ofASet = Pair(0x11111111) >> (32 - 8 * flags.engines) << column;
  const Pair words = Sets == 2 ? ofASet | ofASet << 32 : ofASet;
  if (words & (weights.unset | t.changedWeights))
    useDoubtfulWeights(t, words);
  if (t.context & inWorker)
    weights.used |= words;
  float dots[8 * Sets] = {};
  const auto add = [&](float x, const float *byRow) {
    for (int row = 0; row < 8 * Sets; ++row)
      dots[row] += x * byRow[row];
  };
  if constexpr (std::is_same_v<In, Single>) {
    add(bitsAs<float>(t.word(op, 1)), weights.singles[column][flags.phase % 2]);
  } else if constexpr (std::is_same_v<In, Half>) {
    const Four x = Half::fourIfFinite(&t.r[op.from[1]]);
    for (int i = 0; i < 4; ++i)
      add(x[i], weights.halves[column][i]);
  } else {
    for (int i = 0; i < 8; ++i)
      add(quarters::values[quarters::formatOfRegisters(t)][uint8_t(t.pair(op, 1) >> 8 * i)] * quarters::scale(t),
          weights.quarters[quarters::formatOfWeights(t)][column][i]);
  }
  for (int set = 0; set < Sets; ++set)
    for (int unit = 0; unit < 2 * flags.engines; ++unit)
      t.accumulator[16 * set + 2 * unit] += dots[8 * set + unit];
}

// Moves a chain down by one engine. `lanes` are the two values that enter, and then the two that have left.
[[gnu::always_inline]] inline void shift(Thread &t, const Op &op, Flags flags, int set, bool isQueue, float *lanes) {
  const int first = 16 * set + isQueue;
  const Word chain = flags.sums(set) << isQueue, unset = t.unsetAccumulators & chain;
  if (unset >> first & 5 && op.to[0] != sink)
    noteUnset(t, accumulators, __builtin_ctz(unset));
  t.unsetAccumulators ^= unset ^ (unset >> 4 & chain);
  for (int at = first + 4 * flags.engines - 4; at >= first; at -= 4) {
    std::swap(lanes[0], t.accumulator[at]);
    std::swap(lanes[1], t.accumulator[at + 2]);
  }
}

inline void exchange(Thread &t, Flags flags, int set) {
  for (int at = 16 * set; at < 16 * set + 4 * flags.engines; at += 2)
    std::swap(t.accumulator[at], t.accumulator[at + 1]);
  const Word differing = (t.unsetAccumulators ^ t.unsetAccumulators >> 1) & flags.sums(set);
  t.unsetAccumulators ^= differing | differing << 1;
}

// An instruction's types, and the number of sets that it uses.
template <class In, class Partial, class Out, int Sets> struct Unit {
  static constexpr bool isSingle = std::is_same_v<In, Single>;
  static constexpr int lanes = isSingle ? 2 : 2 * Sets;

  [[gnu::always_inline]] static void finish(Thread &t, const Op &op, Flags flags, Lanes<lanes> results) {
    if (op.to[0] != sink)
      t.result = Out::pack(t, results);
    if (isSingle && Sets == 1) // it is their scratch space
      spoilTas(t);
    // Halves with float partials have no form for two sets, so one is their peak.
    const int share = std::is_same_v<Partial, Single> && !isSingle ? 2 : Sets;
    launch->matrixWork += op.from[1] < azeros || op.from[1] > azeros + 1 ? share * flags.engines : 0;
    infer(std::is_same_v<Partial, Out> ? matrixRounding : mixedPartials);
  }

  static void amp(Thread &t, const Op &op) {
    const Flags flags(t, op, isSingle ? eightPhases : fourPhases);
    Lanes<lanes> passing = lanesOf<Partial, lanes>(t, op, 2);
    for (int set = 0; set < Sets && flags.phase == 0; ++set)
      exchange(t, flags, set);
    multiply<In, Sets>(t, op, flags);
    for (int set = 0; set < Sets; ++set)
      if (!isSingle || flags.phase % 2 == set)
        shift(t, op, flags, set, true, &passing[isSingle ? 0 : 2 * set]);
    if (isSingle && flags.phase % 2 >= Sets)
      passing.fill(bitsAs<float>(rubbishFor(accumulators, t.id)));
    finish(t, op, flags, passing);
  }

  // Floats take two steps for a position, one for each half of a weight.
  static void slic(Thread &t, const Op &op) {
    Flags flags(t, op, window);
    Lanes<lanes> passing = lanesOf<Partial, lanes>(t, op, 2);
    const bool isSecond = isSingle && std::exchange(t.isAtSecondStep, !t.isAtSecondStep);
    for (int set = 0; set < (isSingle ? !isSecond : Sets); ++set)
      shift(t, op, flags, set, false, &passing[2 * set]);
    flags.phase = isSingle ? 2 * flags.phase + isSecond : flags.phase;
    multiply<In, Sets>(t, op, flags);
    if (isSecond && Sets == 2)
      shift(t, op, flags, 1, false, &passing[0]);
    else if (isSecond)
      passing.fill(bitsAs<float>(rubbishFor(accumulators, t.id)));
    if (isSingle || flags.engines != 4)
      infer(otherWindows);
    finish(t, op, flags, passing);
  }
};

} // namespace isa::matrix
