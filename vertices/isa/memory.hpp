// The one way from an instruction to tile memory. The log judges the operands' part; the rest is judged here.
#pragma once

#include <isa/launch.hpp>

namespace isa {

inline uint8_t *bytesAt(Word address) { return reinterpret_cast<uint8_t *>(uintptr_t(address)); }

inline Word stackTop(int thread) {
  return tile::baseAddress + launch->stacks + thread * launch->threadBytes + launch->stackBytes;
}

inline bool isOwnStack(const Thread &thread, Word address) {
  return address - (stackTop(thread.id) - launch->stackBytes) < Word(launch->stackBytes + launch->scratchBytes);
}

inline long phase, moment; // the second orders the starts of workers and the stores of the supervisor

// Who has used a word of the variables, or of the supervisor's stack, in this phase.
struct DataWord {
  long phase, storer;
  unsigned storers, loaders, updaters; // a bit for each thread. An updater has loaded it before any store of its own.
  Event overwritten;                   // by the supervisor. Its detail says when.
};
inline DataWord dataWords[tile::bytes / 4];

// The last store, if it is a race only where it changes the value.
inline struct {
  Event event;
  Pair before;
  int width;
} sharedStore;

inline void compareSharedStore() {
  const auto &[event, before, width] = sharedStore;
  if (width && std::memcmp(&before, bytesAt(event.address), width))
    for (int part = 0; part < width; part += 4) {
      DataWord &word = dataWords[(event.address + part - tile::baseAddress) / 4];
      if (event.cause == overwritten)
        word.overwritten = event;
      if (event.cause != overwritten || word.loaders & ~(1 << supervisor))
        keep(launch->faults, launch->faultCount, event);
    }
  sharedStore.width = 0;
}

inline void shareData(Thread &thread, Word address, int width, bool store) {
  compareSharedStore();
  DataWord &word = dataWords[(address - tile::baseAddress) / 4];
  const unsigned own = 1 << thread.id;
  if (word.phase != phase)
    word = {phase, supervisor, 0, 0, 0, {}};
  if (!store) {
    word.loaders |= own;
    word.updaters |= own & ~word.storers;
    if (thread.id != supervisor && word.overwritten.detail > thread.startedAt)
      keep(launch->faults, launch->faultCount, word.overwritten);
    return;
  }
  const bool isShared = word.storer != thread.id && word.storer != supervisor;
  const Event event = {isShared ? sharedWord : overwritten, thread.id, siteOf(thread), address,
                       isShared ? word.storer : ++moment};
  if (isShared && word.updaters & (own | 1 << word.storer))
    report(thread, sharedWord, address, word.storer);
  if (isShared || thread.id == supervisor) {
    sharedStore = {event, 0, width};
    std::memcpy(&sharedStore.before, bytesAt(address), width);
  }
  word.storer = thread.id;
  word.storers |= own;
}

// Code, data, vertex state, tables of rows, and stacks.
inline void reachBelowTheFloor(Thread &thread, Word address, int width, bool store) {
  const long offset = address - tile::baseAddress;
  uint8_t *bytes = launch->bytes + offset;
  const int kind = bytes[0] & ~isUnset;
  if (address % width)
    stop(thread, misaligned, address, width);
  const bool isAnothers = kind >= firstStack && kind != firstStack + thread.id && thread.id != supervisor;
  if (isAnothers || (kind == gap && offset >= launch->stacks - 64 && address < stackTop(threads) - launch->stackBytes))
    stop(thread, pastTheStack, address, store);
  if (store && kind != data && kind < supervisorStack)
    stop(thread, kind == code ? storeToCode : kind == state ? storeToState : storeOutside, address, width);
  if (kind == gap)
    stop(thread, loadOutside, address, width);
  for (int part = 0; part < (store ? 1 : width) && (kind == data || kind == supervisorStack); part += 4)
    shareData(thread, address + part, width, store);
  for (int i = 0; i < width; ++i)
    if (store) {
      bytes[i] &= ~isUnset;
    } else if (bytes[i] & isUnset) {
      bytesAt(address)[i] = rubbishFor(memory, offset / 4) >> (address + i) % 4 * 8;
      noteUnset(thread, memory, address + i);
    }
}

// A variable of the C++ that is running this assembly, or null.
inline uint8_t *compiledVariable(Word address) {
  if (const Word window = (address - firstWindow) / windowBytes; window < windowCount && windows[window])
    return reinterpret_cast<uint8_t *>(windows[window] + address % windowBytes);
  const bool isLive = bytesAt(address) > __builtin_frame_address(0) && address < compiledStack + compiledStackBytes;
  return isLive ? bytesAt(address) : nullptr;
}

[[gnu::noinline, gnu::cold]] inline uint8_t *reachSlowly(Thread &thread, const Op &op, int which, Word address,
                                                         int width, bool store) {
  const long offset = long(address) - tile::baseAddress;
  if (uint8_t *variable = compiledVariable(address))
    return variable;
  const bool viaWorkerBase = op.from[1] == workerBase || op.from[2] == workerBase;
  if (viaWorkerBase && !isOwnStack(thread, address))
    stop(thread, pastTheStack, address, store);
  if (offset >= 0 && offset < launch->floor) {
    if (launch->logsEverything)
      launch->log->add(thread.cursors[op.second + which], thread.id, firstSite + 2 * siteOf(thread), store, width,
                       offset);
    reachBelowTheFloor(thread, address, width, store);
    return bytesAt(address);
  }
  const bool isInside = offset >= 0 && offset + width <= tile::bytes;
  if (!isInside && op.from[1] == stackPointer && thread.id == supervisor)
    stop(thread, pastTheStack, address, store);
  if (tile::Log *log = launch->log) {
    tile::Cursor &cursor = thread.cursors[op.second + which];
    if (!isInside)
      cursor = {};
    if (!log->add(cursor, thread.id, firstSite + 2 * siteOf(thread), store, width, offset))
      stop(thread, endless, 0, 1);
    if (log->isTrap(cursor, offset, width))
      launch->mostIssues = -1; // this issue is the last
  }
  if (!isInside || address % width)
    stop(thread, leftTheTile);
  return bytesAt(address);
}

// `which` counts the accesses of one instruction.
template <int Width>
[[gnu::always_inline]] inline uint8_t *reach(Thread &thread, const Op &op, int which, Word address, bool store) {
  thread.trace(address);
  const long offset = long(address) - tile::baseAddress;
  const bool isOrdinary = offset >= launch->floor && offset <= tile::bytes - Width && address % Width == 0;
  if (!isOrdinary || launch->steps || (launch->log && !tile::Log::extend(thread.cursors[op.second + which], offset)))
    return reachSlowly(thread, op, which, address, Width, store);
  return bytesAt(address);
}

template <class T> [[gnu::always_inline]] inline T load(Thread &thread, const Op &op, Word address, int which = 0) {
  T value;
  std::memcpy(&value, reach<sizeof(T)>(thread, op, which, address, false), sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(Thread &thread, const Op &op, Word address, T value, int which = 0) {
  if (thread.onStore)
    thread.onStore(address, sizeof value);
  std::memcpy(reach<sizeof(T)>(thread, op, which, address, true), &value, sizeof value);
}

// An element of 16 KiB is one bank. In the interleaved region, one of 32 KiB is two, which alternate every 64 bits.
inline Word bankOf(Word address) {
  return address < tile::interleavedAddress ? address >> 14 : (address >> 15 << 1) + (address >> 3 & 1);
}

inline void needTwoBanks(Thread &thread, Word first, Word second) {
  if (bankOf(first) == bankOf(second))
    report(thread, oneBank, first, second);
}

inline void needInterleaved(Thread &thread, Word address, Cause cause = notInterleaved) {
  if (address < tile::interleavedAddress)
    report(thread, cause, address);
}

} // namespace isa
