// One launch of a compiled library, and the sites in its code. `runtime.py` is the other side of these layouts.
#pragma once

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <fenv.h>
#include <iterator>

#include <isa/services.hpp>
#include <machine/comparisons.hpp>
#include <machine/log.hpp>

// The ends of this library's image, and not of the program's.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

namespace runtime {

constexpr int depth = 12; // frames kept for a site: enough to get out of the standard library
constexpr long siteSlots = 1 << 14;

struct Request;

struct Launch {
  long floor, reach; // operands lie from `floor` on; any pointer within `reach` of null is meant for the tile
  long heapStart;    // unless it is in the heap, which lies that low in a program that is not position-independent
  char *state;
  long stateBytes, saturate, roundingSeed, mostAccesses;
  tile::Log *log;
  const isa::Services *isa; // null if the library has no use for instructions
  bool (*assemble)(Request *);
  long image; // tells the images of one process apart
  long rubbish, keepsStatics, rounding, blocksLeft, changedStatics, lastWorker, outOfRange;
  const char *assertion;
  long accesses, invalidOperations, sharedStateSite, sharingWorker, signalNumber, lastSite, divisionSite;
  long undefinedSite, undefinedNumber, isAShift, overflowSite;
  long isStrict, wantsAStrictRun, changedInputSite, unannouncedSite, mostBlocks, watchesArrays;
  tile::Comparisons *comparisons; // null unless they are wanted
};

// clang-format off
enum Ending {
  finished, returnedFalse, threw, leftTheTile, endless, signalled, interrupted, noBody, outOfStack, inAssembly, refused,
  noReturn, asserted, rowsInAWorker, exited, smashed, outOfBounds
};
// clang-format on

struct Site {
  uintptr_t hash, frames[depth];
  long round;
  tile::Cursor cursor;
};

inline Launch *launch;
inline long launchCount, worker;
inline bool running;
inline sigjmp_buf escape;
inline Site sites[siteSlots];

inline isa::Thread &thread() { return launch->isa->team[worker]; }

// Accesses in different rounds are ordered: they belong to different launches, or a sync lies between them.
inline long round() { return launchCount + (launch->isa ? *launch->isa->phase : 0); }

inline char *const stackBottom = reinterpret_cast<char *>(uintptr_t(isa::compiledStack));
inline char *const stackTop = stackBottom + isa::compiledStackBytes;

inline uintptr_t mixed(uintptr_t hash, uintptr_t caller) { return (hash << 13 | hash >> 51) + caller; }
inline long slotFor(uintptr_t hash) { return (hash * 0x9E3779B97F4A7C15u >> 32) % siteSlots; }

inline long siteOf(const uintptr_t *frames) {
  uintptr_t hash = 1;
  for (int i = 0; i < depth && frames[i]; ++i)
    hash = mixed(hash, frames[i]);
  long slot = slotFor(hash);
  for (int probes = 0; sites[slot].hash && sites[slot].hash != hash && probes < 64; ++probes)
    slot = (slot + 1) % siteSlots;
  if (sites[slot].hash != hash) {
    sites[slot].hash = hash;
    std::copy_n(frames, depth, sites[slot].frames);
  }
  return slot;
}

// Codelets are built with frame pointers, so the chain of callers is two loads a frame.
inline long siteAbove(void *innermost) {
  const auto forEachCaller = [=](auto take) {
    void **frame = static_cast<void **>(innermost);
    for (int i = 0; i < depth && static_cast<void *>(frame) < stackTop; ++i) {
      take(i, reinterpret_cast<uintptr_t>(frame[1]) - 1);
      if (frame[0] <= frame)
        break;
      frame = static_cast<void **>(frame[0]);
    }
  };
  uintptr_t hash = 1;
  forEachCaller([&](int, uintptr_t caller) { hash = mixed(hash, caller); });
  if (const long slot = slotFor(hash); sites[slot].hash == hash)
    return slot;
  uintptr_t frames[depth] = {};
  forEachCaller([&](int i, uintptr_t caller) { frames[i] = caller; });
  return siteOf(frames);
}

// The host's flag is sticky, so this is called before the traps can change, and at the end.
inline void collectInvalid() {
  if (!fetestexcept(FE_INVALID))
    return;
  launch->invalidOperations += !launch->isa || thread().fpControl & isa::invalid;
  feclearexcept(FE_INVALID);
}

} // namespace runtime
