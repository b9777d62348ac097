// One launch of a program: what it is given, and what it reports. `native.py` is the other side of these layouts.
#pragma once

#include <vector>

#include <isa/services.hpp>
#include <machine/comparisons.hpp>

namespace isa {

// `faults.py` has the words for each.
// clang-format off
enum Cause : long {
  endless, leftTheTile, externalFailed,
  notCode, wrongContext, soloInRepeat, trapped, reportedFailure, clobbered, sameDestination, badLaunch, stillRunning,
  storeToCode, storeToState, storeOutside, loadOutside, pastTheStack, misaligned, sharedWord,
  oneBank, notInterleaved, executableLoad, signallingNan, overwritten, weightsInUse, bareFlags,
  earlyClobber, undeclaredWrite, controlChanged, deadState,
};

// Where no public text says what the device does. `faults.py` has the words for these too.
enum Inferred {
  twoBroadcasts, transposing, matrixRounding, mixedPartials, otherWindows, quarterCasts, quarterClasses,
};
// clang-format on

// What each byte below the operands is.
enum Byte : uint8_t { gap, code, data, state, spare, supervisorStack, firstStack, isUnset = 0x80 };

struct Event {
  long cause, thread, site, address, detail;
};

struct Step {
  Word thread, site, isDone, before[32], after[32];
  float accumulators[32];
};

// Calls a C++ function with a thread's registers. Sets a bit for each that it read, and each that holds the result.
using External = long (*)(long function, long thread, Word *registers, Word *read, Word *written);

struct Launch : tile::Launch {
  const Issue *issues; // one for each word of code
  long words, cursorCount;
  const uint8_t *content, *kinds; // of the tile below the floor, at the start. A kind is a `Byte`.
  uint8_t *bytes;                 // the kinds as they are now
  long stateAddress, stacks, stackBytes, scratchBytes, threadBytes, mostIssues, seed;
  long stopAtCause;
  uint8_t *ways; // for each issue: 1 once it has gone on to the next, and 2 once it has jumped
  long supervisorLeads, logsEverything, rounding, entry, isSupervised, workerCount;
  const uint8_t *order;
  External external;
  long *counts; // of each issue, if wanted
  Step *steps;  // a ring of the latest steps, if wanted
  long mostSteps;
  tile::Comparisons *comparisons; // if wanted

  long stepCount, invalidOperations, isRandom, inferred, setsRounding;
  long matrixWork; // in eighths of the unit's peak for one cycle
  long lastThread, issued[threads];
  long faultCount, unsetCount, phaseCount;
  Event faults[32], unsetReads[40];
  const long *phases; // the first record of each
};

struct Stop {};

constexpr long unsetCauses = 100, firstSite = 1 << 20; // see `native.py` and `execution.py`

inline Launch *launch;
inline std::vector<long> phaseStarts;
inline Thread team[threads];
inline long issuedInAll; // towards the timeout
inline uintptr_t windows[windowCount];

// The number of a word of code; or below zero, the complement of a site in C++.
inline long siteOf(const Thread &thread) { return int32_t(thread.at - tile::baseAddress) / 4; }

inline void infer(Inferred what) { launch->inferred |= 1 << what; }

// Only the first event of each cause is kept.
inline void keep(Event *events, long &count, const Event &event) {
  if (std::none_of(events, events + count, [&](const Event &kept) { return kept.cause == event.cause; }))
    events[count++] = event;
}

[[gnu::cold, gnu::noinline]] inline void report(const Thread &thread, Cause cause, long address = 0, long detail = 0) {
  keep(launch->faults, launch->faultCount, {cause, thread.id, siteOf(thread), address, detail});
  if (cause == launch->stopAtCause)
    throw Stop{};
}

[[noreturn, gnu::cold]] inline void stop(const Thread &thread, Cause cause, long address = 0, long detail = 0) {
  report(thread, cause, address, detail);
  throw Stop{};
}

// `what` is a register or an `Unset`.
[[gnu::cold, gnu::noinline]] inline void noteUnset(const Thread &thread, long what, long address = 0) {
  keep(launch->unsetReads, launch->unsetCount, {what, thread.id, siteOf(thread), address, 0});
  if (unsetCauses + what == launch->stopAtCause)
    throw Stop{};
}

// The usual rubbish is finite as a half and as a float, and lies far from the tile as an address.
inline Word rubbishFor(long what, long salt) {
  return launch->varied >> what & 1 ? launch->rubbish : 0x4B40'5B40u + ((what * 8 + salt) % 512) * 0x0001'0008u;
}

inline void spoilTas(Thread &t) {
  t.tas = rubbishFor(axpyScale, t.id);
  t.tasIsUnset = true;
}

} // namespace isa
