// Hands builtins, inline assembly and calls of assembly to the interpreter. See `called_assembly.py`.
#pragma once

#include <unordered_map>

#include "../include/vertex_tests/assembly.hpp"
#include "guard.hpp"
#include "strict.hpp"

namespace runtime {

// The answer says where the assembly lies, and in which register each operand. `scope` stands for its macros.
struct Request {
  const char *text;
  const vertex_tests::Operand *operands;
  long count; // −1: the text is the symbol of a function
  long entry, scope;
  uint8_t registers[32];
  isa::Promise promise;
  bool mayBeMoved; // it has outputs, and is neither volatile nor a clobber of memory
};

inline long scopes[isa::threads];
inline sigjmp_buf *workersExit; // of a worker that runs within its supervisor's call

inline Request placed(const char *text, const vertex_tests::Operand *operands, long count) {
  static std::unordered_map<uint64_t, Request> known;
  uint64_t key = 0;
  const auto mix = [&](uint64_t part) { key = (key ^ key >> 29 ^ part) * 0x9E3779B97F4A7C15u; };
  mix(reinterpret_cast<uintptr_t>(text));
  mix(launch->image);
  mix(scopes[worker]);
  for (long i = 0; i < count; ++i) {
    mix(operands[i].file << 8 | operands[i].count);
    mix(operands[i].file == 'i' ? operands[i].words[0] : 0);
  }
  if (!known.count(key)) {
    Request request = {text, operands, count, 0, scopes[worker], {}, {}, false};
    bool isPlaced;
    onTheHostsStack([&] { isPlaced = launch->assemble(&request); });
    if (!isPlaced)
      siglongjmp(escape, refused);
    launch->isa->makeRoom();
    known[key] = request;
  }
  return known[key];
}

inline void passTheTurn() { takeTurns(__builtin_frame_address(0)); }

// The interpreter counts its own invalid steps.
template <class Step> void interpret(Step step) {
  collectInvalid();
  const bool isFinished = step();
  if (fetestexcept(FE_INVALID))
    feclearexcept(FE_INVALID);
  if (!isFinished)
    siglongjmp(escape, inAssembly);
  if (!thread().isActive) // it has issued an exit
    workersExit ? siglongjmp(*workersExit, 1) : leave(finished);
}

} // namespace runtime

namespace vertex_tests {
using namespace runtime;

uint32_t narrowed(uintptr_t address) {
  if (std::abs(long(address)) < launch->reach && long(address) < launch->heapStart)
    return address;
  uintptr_t *windows = launch->isa->windows;
  for (unsigned i = 0; i < isa::windowCount; ++i) {
    if (!windows[i])
      windows[i] = (address - isa::windowBytes / 2) & ~uintptr_t(4095);
    if (address - windows[i] - isa::windowBytes / 8 < isa::windowBytes / 4 * 3)
      return isa::firstWindow + i * isa::windowBytes + (address - windows[i]);
  }
  return address;
}

uintptr_t widened(uint32_t address) {
  const unsigned window = (address - isa::firstWindow) / isa::windowBytes;
  const uintptr_t start = window < isa::windowCount ? launch->isa->windows[window] : 0;
  return start ? start + address % isa::windowBytes : address;
}

void issue(const char *mnemonic, bool isAux, uint32_t immediate, uint32_t (&words)[8]) {
  static struct {
    const char *mnemonic;
    bool isAux;
    isa::Semantics run;
  } recent[64];
  auto &known = recent[reinterpret_cast<uintptr_t>(mnemonic) % 61];
  if (known.mnemonic != mnemonic || known.isAux != isAux)
    known = {mnemonic, isAux, launch->isa->semantics(mnemonic, isAux)};
  isa::Thread &t = thread();
  const isa::Op op = {known.run, {40, 42, 44, 46}, {40}, 0, 0, immediate, 0};
  const long site = siteAbove(__builtin_frame_address(0));
  std::copy_n(words, 8, t.r + 40);
  interpret([&] { return launch->isa->apply(t, op, site); });
  if (isAux)
    t.setPair(op, 0, t.result);
  std::copy_n(t.r + 40, 2, words);
}

void runInline(const char *statement, Operand *operands, long count) {
  const Request where = placed(statement, operands, count);
  isa::Thread &t = thread();
  for (long i = 0; i < count; ++i) {
    const Operand &operand = operands[i];
    const uint32_t mask = operand.file == 'i' ? 0 : ((1u << operand.count) - 1) << where.registers[i];
    if (!operand.isRead)
      launch->isa->spoil(t, mask);
    else if (mask) {
      const auto changed = changedConstants.find({statement, i, worker});
      std::copy_n(changed == changedConstants.end() ? operand.words : changed->second.words, operand.count,
                  t.r + where.registers[i]);
      t.unset &= ~mask;
    }
  }
  const long site = siteAbove(__builtin_frame_address(0));
  scopes[worker] = where.scope;
  statementSites[worker] = site;
  t.onStore = where.mayBeMoved ? noteUnannouncedStore : nullptr;
  interpret([&] { return launch->isa->run(t, where.entry, where.promise, site, passTheTurn); });
  t.onStore = nullptr;
  for (long i = 0; i < count; ++i) {
    Operand &operand = operands[i];
    const uint32_t *const left = t.r + where.registers[i];
    const bool isAnInput = operand.file != 'i' && where.promise.inputs >> where.registers[i] & 1;
    operand.isWritten |= isAnInput && !std::equal(left, left + operand.count, operand.words);
    if (operand.isWritten)
      std::copy_n(left, operand.count, operand.words);
    if (operand.isWritten && operand.isConstant && letChangeLast())
      changedConstants[{statement, i, worker}] = operand;
  }
}

bool mayChangeLast(const volatile void *variable) {
  return variable >= __builtin_frame_address(0) && variable < stackTop && letChangeLast();
}

uint32_t *beginCall() {
  isa::Thread &t = thread();
  launch->isa->spoil(t, 0x7FF | 0xFF << isa::firstA);
  t.r[isa::link] = isa::returnAddress;
  t.r[isa::stackPointer] -= argumentBytes;
  return t.r;
}

void finishCall(const char *symbol, uint32_t arguments, uint32_t results, uint32_t stackBytes) {
  isa::Thread &t = thread();
  const long entry = placed(symbol, nullptr, -1).entry, site = siteAbove(__builtin_frame_address(0));
  t.unset &= ~(arguments | 1 << isa::link | 1 << isa::stackPointer);
  launch->isa->settle(t.r[isa::stackPointer], stackBytes);
  interpret([&] { return launch->isa->run(t, entry, {true, results, 0, 0, 0, 0}, site, passTheTurn); });
  t.r[isa::stackPointer] += argumentBytes;
}

} // namespace vertex_tests
