// Branches, loops, control registers, and the starting and ending of threads.
#pragma once

#include <isa/matrix.hpp>

namespace isa::control {

constexpr Word calleeSaved = 0b1011'1000'0000 | 0b1100'0000 << firstA; // $m7 to $m9, $sp, $a6 and $a7
constexpr Word keptByAVertex = 0b1010'0000'0000;                       // $m9 and $sp
constexpr Word writable = 0xFFF | 0xFF << firstA;

inline Word initialFpControl, initialFormats, initialScale; // $FP_ICTL, $FP_INFMT and $FP_ISCL
inline Word order[workers];                                 // in which `run` takes the idle workers

inline void spoil(Thread &t, Word registers) {
  for (int i = 0; i < 32; ++i)
    if (registers >> i & 1)
      t.r[i] = rubbishFor(i, t.id);
  t.unset |= registers;
}

inline void spoilStack(Thread &t, Word top) {
  for (Word address = stackTop(t.id) - launch->stackBytes; address < top; ++address)
    launch->bytes[address - tile::baseAddress] |= isUnset;
}

// A worker that is started again finds its registers as it left them.
inline void start(Thread &t, Word entry, Word state) {
  t.r[workerBase] = stackTop(t.id);
  t.r[vertexBase] = state;
  t.pc = entry;
  t.repeatEnd = 0;
  t.isActive = true;
  t.context = t.id == supervisor ? inSupervisor : inWorker;
  t.fpControl = initialFpControl;
  t.quarterFormats = initialFormats;
  t.quarterScale = initialScale;
  t.fpStatus = t.changedWeights = t.isAtSecondStep = 0;
  t.startedAt = ++moment;
  if (std::exchange(t.hasRun, true))
    return;
  spoil(t, writable);
  spoilTas(t);
  std::fill_n(t.accumulator, 32, bitsAs<float>(rubbishFor(accumulators, t.id)));
  t.unsetAccumulators = ~Word(0);
}

inline bool anyWorkerIsActive() {
  return std::any_of(team, team + workers, [](const Thread &each) { return each.isActive; });
}

// Accesses in different phases are ordered, so they cannot race.
inline void nextPhase() {
  compareSharedStore();
  ++phase;
  if (!launch->log)
    return;
  std::fill_n(team[0].cursors, threads * launch->cursorCount, tile::Cursor{});
  if (phaseStarts.empty() || phaseStarts.back() != launch->log->recordCount)
    phaseStarts.push_back(launch->log->recordCount);
  launch->phases = phaseStarts.data();
  launch->phaseCount = phaseStarts.size();
}

inline void jump(Thread &t, Word target) { t.trace(t.pc = target); }

inline bool isZero(Word x) { return x == 0; }
inline bool isNotZero(Word x) { return x != 0; }
inline bool isNegative(Word x) { return int32_t(x) < 0; }
inline bool isPositive(Word x) { return int32_t(x) >= 0; }

inline void br(Thread &t, const Op &op) { jump(t, t.word(op, 0)); }

template <bool (*Holds)(Word)> void branchIf(Thread &t, const Op &op) {
  jump(t, Holds(t.word(op, 0)) ? op.value : t.pc);
}

inline void brnzdec(Thread &t, const Op &op) {
  const Word count = t.word(op, 0);
  t.set(op, 0, count - (count != 0));
  jump(t, count ? op.value : t.pc);
}

inline void call(Thread &t, const Op &op) {
  t.set(op, 0, t.pc);
  jump(t, op.value);
}

inline void rpt(Thread &t, const Op &op) {
  const Word end = t.pc + 8 * (op.second + 1);
  t.trace(t.repeatCount = t.word(op, 0) & 0xFFFF);
  if (t.repeatCount) {
    t.repeatFirst = t.pc;
    t.repeatEnd = end;
    t.context |= inRepeat;
  } else
    t.pc = end;
}

template <bool (*Succeeds)(Word)> void exitIf(Thread &t, const Op &op) {
  if (!Succeeds(t.word(op, 0)))
    report(t, reportedFailure);
  t.isActive = false;
}

inline void trap(Thread &t, const Op &op) { stop(t, trapped, 0, op.value); }

inline void startWorker(Thread &t, Thread &worker, Word entry, Word state) {
  t.trace(entry);
  t.trace(state);
  if (entry % 4 || state % 4 || entry - tile::baseAddress >= 4 * Word(launch->words))
    stop(t, badLaunch, entry, state);
  if (!anyWorkerIsActive())
    nextPhase();
  start(worker, entry, state);
  worker.issued = std::max(worker.issued, t.issued);
}

// An instruction that has to wait is issued again.
inline void wait(Thread &t) { t.pc = t.at; }

inline void run(Thread &t, const Op &op) {
  for (Word id : order)
    if (!team[id].isActive)
      return startWorker(t, team[id], t.word(op, 0), tile::baseAddress + t.word(op, 1) + 4 * op.value);
  wait(t);
}

inline void runall(Thread &t, const Op &op) {
  if (anyWorkerIsActive())
    stop(t, stillRunning);
  for (int id = 0; id < workers; ++id)
    startWorker(t, team[id], t.word(op, 0), t.word(op, 1) + 4 * id * op.value);
}

inline void sync(Thread &t, const Op &) {
  if (anyWorkerIsActive())
    return wait(t);
  for (const Thread &worker : team)
    t.issued = std::max(t.issued, worker.issued);
  matrix::weights.used = 0;
  nextPhase();
}

enum Lower { fpInitial = 32, formatsInitial = 49, scaleInitial = 51, weightsAddress = 80, cycles = 96, debug = 112 };
constexpr Word commands = 254, zeroesWeights = 4; // $CR, whose number is not public

inline Word *settable(Thread &t, Word index) {
  return index == fpInitial        ? &initialFpControl
         : index == formatsInitial ? &initialFormats
         : index == scaleInitial   ? &initialScale
         : index == weightsAddress ? &matrix::weights.address
         : index == debug          ? &t.otherControl[0]
                                   : nullptr;
}

inline void get(Thread &t, const Op &op) {
  const Word own[] = {t.at, t.id, t.r[vertexBase], t.r[workerBase], t.repeatCount, t.repeatFirst, t.repeatEnd};
  const Word index = op.value, *const kept = settable(t, index);
  const Word count = index / 2 == cycles / 2 ? Pair(workers * t.issued) >> index % 2 * 32 : 0;
  t.set(op, 0, index < std::size(own) ? own[index] : kept ? *kept : count);
}

inline Event lastFpInitial; // the last write of $FP_ICTL

inline void put(Thread &t, const Op &op) {
  if (op.value == commands && t.word(op, 1) & zeroesWeights)
    matrix::zeroWeights(t);
  if (op.value == fpInitial) {
    lastFpInitial = {controlChanged, t.id, siteOf(t), initialFpControl, t.word(op, 1)};
    launch->setsRounding = true;
  }
  if (Word *kept = settable(t, op.value))
    *kept = t.word(op, 1);
}

enum Upper { fpStatus, fpClear, fpControl, firstRandom, randomSeed = 7, scale, quarterFormats, quarterScale };

inline Word &upperControl(Thread &t, Word index) {
  return index == fpStatus                            ? t.fpStatus
         : index == fpControl                         ? t.fpControl
         : index >= firstRandom && index < randomSeed ? t.random[index - firstRandom]
         : index == scale                             ? t.tas
         : index == quarterFormats                    ? t.quarterFormats
         : index == quarterScale                      ? t.quarterScale
                                                      : t.otherControl[index % 16];
}

inline void uget(Thread &t, const Op &op) {
  t.result = op.value == scale ? accumulating::tas(t) : upperControl(t, op.value);
}

inline void uput(Thread &t, const Op &op) {
  const Word value = t.word(op, 1);
  if (op.value == randomSeed)
    return seed(t, value);
  if (op.value != fpClear) {
    upperControl(t, op.value) = value;
    t.tasIsUnset &= op.value != scale;
    launch->setsRounding |= op.value == fpControl;
    return;
  }
  t.fpStatus &= ~value;
  if (value & zeroAccumulators) {
    std::fill_n(t.accumulator, 32, 0.0f);
    t.unsetAccumulators = 0;
  }
}

// Stands at the symbol of a C++ class, on which a worker has been started.
inline void computeInCpp(Thread &t, const Op &op) {
  const Word at = t.at;
  t.r[stackPointer] = t.r[workerBase];
  t.unset &= ~(1 << stackPointer);
  issuedInAll += 500;
  const long status = launch->external(op.value, t.id, t.r, nullptr, nullptr);
  t.at = at;
  if (status)
    stop(t, externalFailed, 0, status);
  t.isActive = false;
}

// Stands at the address of a C++ function. That may use the stack below $sp, and any register that it need not keep.
inline void external(Thread &t, const Op &op) {
  Word read = 1 << stackPointer | 1 << link, written = 0;
  const Word top = t.r[stackPointer], back = t.r[link];
  if (t.unset >> stackPointer & 1)
    noteUnset(t, stackPointer);
  t.trace(top);
  if (!isOwnStack(t, top - 1))
    stop(t, pastTheStack, top, 1);
  if (top % 4) // the function's first use of its frame would be
    stop(t, misaligned, top, 4);
  const Thread before = t;
  issuedInAll += 500; // a call takes the host about as long as this many bundles
  const long status = launch->external(op.value, t.id, t.r, &read, &written);
  // its inline assembly may have used any register
  t.at = before.at;
  t.unset = before.unset;
  for (int i = 0; i < 32; ++i) {
    if ((read & t.unset) >> i & 1)
      noteUnset(t, i);
    if ((calleeSaved | 1 << link) >> i & 1)
      t.r[i] = before.r[i];
  }
  if (status)
    stop(t, externalFailed, 0, status);
  spoil(t, writable & ~calleeSaved & ~(1 << link) & ~written);
  spoilStack(t, top);
  t.unset &= ~written;
  jump(t, back);
}

} // namespace isa::control
