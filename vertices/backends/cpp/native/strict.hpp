// In a strict launch, a change of an input of inline assembly lasts. It also looks for bytes that both C++ and an
// unannounced store reach.
#pragma once

#include <cstdlib>
#include <map>

#include "../include/vertex_tests/assembly.hpp"
#include "launch.hpp"

namespace runtime {

inline long statementSites[isa::threads]; // of the inline assembly that each is in, or was in last

// For each byte, a bit for each worker. Variables that lie too high share the room below the tile.
struct Reached {
  uint8_t byCpp, byAssembly;
  uint16_t site;
};
inline Reached *reachedBytes;
inline uintptr_t lowestLocal;
constexpr uintptr_t markedBytes = 1 << 21;

// By statement, operand and worker. An optimiser may set a constant's register once, ahead of a loop.
inline std::map<std::tuple<const char *, long, long>, vertex_tests::Operand> changedConstants;

inline bool letChangeLast() {
  launch->wantsAStrictRun = true;
  if (launch->isStrict && launch->changedInputSite < 0)
    launch->changedInputSite = statementSites[worker];
  return launch->isStrict;
}

inline void beginAfresh() {
  changedConstants.clear();
  if (!launch->isStrict)
    return;
  free(reachedBytes);
  reachedBytes = static_cast<Reached *>(calloc(markedBytes, sizeof(Reached)));
  lowestLocal = reinterpret_cast<uintptr_t>(stackTop);
}

inline void mark(uintptr_t start, uintptr_t bytes, bool isAssembly) {
  const uint8_t own = 1 << worker;
  if (start >= isa::compiledStack)
    lowestLocal = std::min(lowestLocal, start);
  for (uintptr_t at = start; at < start + std::min(bytes, markedBytes); ++at) {
    Reached &byte = reachedBytes[at < markedBytes ? at : at % tile::baseAddress];
    (isAssembly ? byte.byAssembly : byte.byCpp) |= own;
    byte.site = isAssembly ? statementSites[worker] : byte.site;
    if (byte.byAssembly & byte.byCpp & own)
      launch->unannouncedSite = byte.site;
  }
}

// The locals of a function that has returned are gone, and another's take their place.
inline void noteAccessOfCpp(const void *pointer, uintptr_t bytes, void *frame) {
  for (; lowestLocal < reinterpret_cast<uintptr_t>(frame) && frame < stackTop; ++lowestLocal)
    reachedBytes[lowestLocal] = {};
  mark(reinterpret_cast<uintptr_t>(pointer), bytes, false);
}

inline void noteUnannouncedStore(isa::Word address, isa::Word bytes) {
  launch->wantsAStrictRun = true;
  if (launch->isStrict)
    mark(vertex_tests::widened(address), bytes, true);
}

} // namespace runtime
