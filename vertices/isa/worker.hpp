// One thread's state, and a decoded instruction. `native.py` and `encoding.py` are the other side of these layouts.
#pragma once

#include <cstdint>
#include <cstring>

#include <machine/launch.hpp>

namespace isa {

using Word = uint32_t;
using Pair = uint64_t;

constexpr int workers = 6, supervisor = 6, threads = 7;
enum Register {
  link = 10,
  stackPointer = 11,
  workerBase = 12,
  vertexBase = 13,
  firstA = 16,
  azeros = 30,
  immediate = 32,
  sink = 36
};

// What can hold rubbish, beside the 32 registers.
enum Unset { accumulators = 32, axpyScale = 33, memory = 34, weight = 35 };

// Bits of $FP_CTL. The first three are also those of $FP_STS and $FP_CLR.
enum Control : Word {
  invalid = 1,
  divisionByZero = 2,
  overflow = 4,
  zeroAccumulators = 8,
  stochastic = 1 << 19,
  nanOnOverflow = 1 << 20
};

// Where a thread is. An instruction lists the places in which it may not be.
enum Context : uint8_t { inWorker = 1, inSupervisor = 2, inRepeat = 4 };

// What an instruction compares: its two sources as one of these, or its first operand with zero.
enum Compares : uint8_t { nothing, words, singles, halves, withZero };

struct Thread;
struct Op;
using Semantics = void (*)(Thread &, const Op &);

struct Op {
  Semantics run;          // null in an idle pipe
  uint8_t from[5], to[5]; // each operand's register, for reading and for writing
  uint8_t broadcast;      // of the first source: 1 for its low half, 2 for its high half
  uint8_t results;        // how many registers an instruction of the aux pipe writes
  Word value, second;     // its immediates; a load or store has the first of its cursors in `second`
};

// What a thread does in one turn: an instruction, or a bundle of two.
struct Issue {
  Op main, aux;
  Word reads, writes; // one bit for each register
  uint8_t bytes, forbidden;
  uint8_t mainCompares, auxCompares; // a `Compares` each
};

struct Thread {
  Word r[48];
  Pair result; // of the aux pipe, held back until the main pipe has read its operands
  Word at, pc; // the addresses of this issue and of the next
  Word repeatCount, repeatFirst, repeatEnd;
  float accumulator[32];
  Word tas, fpControl, fpStatus, quarterFormats, quarterScale, random[4], otherControl[16];
  Word unset, unsetAccumulators;
  bool tasIsUnset, hasRun, isActive, isRepeating; // past the first round of a rpt
  bool isAtSecondStep;                            // of a SLIC on floats
  Pair changedWeights;                            // since it was started
  uint8_t id, context;
  long issued, startedAt;
  Pair path; // a digest of its branches and addresses
  tile::Cursor *cursors;
  void (*onStore)(Word address, Word bytes); // if C++ is to be told

  Word word(const Op &op, int operand) const { return r[op.from[operand]]; }
  Pair pair(const Op &op, int operand) const { return r[op.from[operand]] | Pair(r[op.from[operand] + 1]) << 32; }
  void set(const Op &op, int operand, Word value) { r[op.to[operand]] = value; }
  void setPair(const Op &op, int operand, Pair value) { std::memcpy(&r[op.to[operand]], &value, 8); }
  void trace(Word step) { path = path * 0x9E3779B97F4A7C15u + step; }
};

template <class To, class From> To bitsAs(From from) {
  To to;
  static_assert(sizeof to == sizeof from);
  std::memcpy(&to, &from, sizeof to);
  return to;
}

} // namespace isa
