// In place of the sanitizers' runtimes. The compiler calls a hook before each load and store, and those that touch the
// tile are logged.
#pragma once

#include <csignal>
#include <cstring>
#include <unistd.h>

#include "locals.hpp"
#include "strict.hpp"
#include "turns.hpp"

namespace runtime {

struct StateStore {
  const void *address;
  long worker, round;
  bool isShared;
};

inline StateStore stateStores[1 << 12];

// A store to a variable that another worker has stored to. It is a race unless it leaves whole words as they were.
inline struct {
  const char *address;
  long bytes, site, worker;
  uint64_t before;
} sharedStore;

inline void compareSharedStore() {
  const auto &[address, bytes, site, worker, before] = sharedStore;
  if (address && (bytes % 4 || bytes > 8 || std::memcmp(address, &before, bytes))) {
    launch->sharedStateSite = site;
    launch->sharingWorker = worker;
  }
  sharedStore.address = nullptr;
}

inline void noteStateStore(const char *address, long bytes, void *frame) {
  const bool inVertex = address >= launch->state && address < launch->state + launch->stateBytes;
  if (!inVertex && (address < __ehdr_start || address >= _end))
    return;
  compareSharedStore();
  StateStore &last = stateStores[reinterpret_cast<uintptr_t>(address) % std::size(stateStores)];
  const bool isShared = last.address == address && last.round == round() && (last.isShared || last.worker != worker);
  if (isShared) {
    sharedStore = {address, bytes, siteAbove(frame), worker, 0};
    for (long i = std::min(bytes, 8L); i--;) // `memcpy` would be logged
      sharedStore.before = sharedStore.before << 8 | uint8_t(address[i]);
  }
  last = {address, worker, round(), isShared};
}

[[gnu::noinline]] inline void logSlowly(const void *pointer, long width, std::size_t count, bool store, void *frame) {
  const long address = reinterpret_cast<long>(pointer), first = long(uint32_t(address)) - tile::baseAddress;
  if (std::abs(address) >= launch->reach || (address >= launch->heapStart && pointer < sbrk(0))) {
    if (store)
      noteStateStore(static_cast<const char *>(pointer), width * count, frame);
    return;
  }
  if (std::abs(address) < 4096 || (first >= 0 && first < launch->floor))
    return; // a null pointer is about to crash; below the floor is the stack of the assembly that called
  const long end = first + width * std::min<std::size_t>(count, launch->reach);
  Site &site = sites[launch->lastSite = siteAbove(frame)];
  const bool isInTheTile = first >= 0 && end <= tile::bytes && address >= 0;
  if (site.round == round() && isInTheTile && count == 1 && launch->log->trapRecord < 0 &&
      launch->accesses < launch->mostAccesses && site.cursor.isOf(worker, store, width) &&
      tile::Log::extend(site.cursor, first))
    return void(++launch->accesses);
  if (site.round != round() || first < 0 || end > tile::bytes) {
    site.round = round();
    site.cursor = {};
  }
  if (!launch->log->add(site.cursor, worker, launch->lastSite, store, width, first, (end - first) / width) ||
      ++launch->accesses > launch->mostAccesses)
    siglongjmp(escape, endless);
  if (launch->state && launch->log->isTrap(site.cursor, first, end - first)) {
    launch->log->trapRecord = -1;
    raise(SIGTRAP);
  }
  if (!isInTheTile)
    siglongjmp(escape, leftTheTile);
}

// `count` accesses of `width` bytes, one after another. Most are of the stack, or load a member of the vertex.
[[gnu::always_inline]] inline void log(const void *pointer, long width, std::size_t count, bool store, void *frame) {
  if (running && launch->isStrict)
    noteAccessOfCpp(pointer, width * count, frame);
  if (!running || count == 0 || (pointer >= frame && pointer < stackTop))
    return;
  if (isShared)
    takeTurns(frame);
  if (launch->log && (store || uintptr_t(pointer) - uintptr_t(launch->state) >= uintptr_t(launch->stateBytes)))
    logSlowly(pointer, width, count, store, frame);
}

// No access of the device's compiler is wider than 8 bytes.
[[gnu::always_inline]] inline void logWhole(const void *pointer, long bytes, bool store, void *frame) {
  log(pointer, std::min(bytes, 8L), (bytes + 7) / 8, store, frame);
}

struct Misalignment {
  const char *file;
  uint32_t line, column;
  const void *type;
  uint8_t logAlignment, use; // 0 for a load and 1 for a store
};

} // namespace runtime

#define HERE __builtin_frame_address(0)
#define HOOKS(width)                                                                                                   \
  void __tsan_read##width(void *p) { runtime::logWhole(p, width, false, HERE); }                                       \
  void __tsan_write##width(void *p) { runtime::logWhole(p, width, true, HERE); }                                       \
  void __tsan_unaligned_read##width(void *p) { runtime::log(p, 1, width, false, HERE); }                               \
  void __tsan_unaligned_write##width(void *p) { runtime::log(p, 1, width, true, HERE); }
// These few atomics are plain accesses on the device, and it has no others.
#define ATOMIC_LOAD(bits)                                                                                              \
  uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *p, int) {                                            \
    runtime::logWhole(p, bits / 8, false, HERE);                                                                       \
    return *p;                                                                                                         \
  }

extern "C" {

HOOKS(1);
HOOKS(2);
HOOKS(4);
HOOKS(8);
HOOKS(16);
ATOMIC_LOAD(8);
ATOMIC_LOAD(16);
ATOMIC_LOAD(32);
void __tsan_atomic32_store(uint32_t *p, uint32_t value, int) {
  runtime::log(p, 4, 1, true, HERE);
  *p = value;
}
void __tsan_atomic_thread_fence(int) {}
void __tsan_atomic_signal_fence(int) {}

// Compilers report some vectors as ranges of bytes, which hides their alignment. This check of theirs does not.
void __ubsan_handle_type_mismatch_v1(const runtime::Misalignment *access, void *p) {
  const long width = std::min(1 << access->logAlignment, 8);
  if (access->use <= 1 && reinterpret_cast<uintptr_t>(p) % width)
    runtime::log(p, width, 1, access->use, HERE);
}

void vertex_wide(void *p, long bytes, bool store) { runtime::logWhole(p, bytes, store, HERE); } // see `lanes.py`
void __tsan_read_range(void *p, std::size_t bytes) { runtime::log(p, 1, bytes, false, HERE); }
void __tsan_write_range(void *p, std::size_t bytes) { runtime::log(p, 1, bytes, true, HERE); }
void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}

void *__real_memmove(void *, const void *, std::size_t);
void *__real_memset(void *, int, std::size_t);

void *__wrap_memmove(void *to, const void *from, std::size_t bytes) {
  runtime::checkArrays(from, bytes, HERE);
  runtime::checkArrays(to, bytes, HERE);
  runtime::log(from, 1, bytes, false, HERE);
  runtime::log(to, 1, bytes, true, HERE);
  return __real_memmove(to, from, bytes);
}
void *__wrap_memset(void *to, int byte, std::size_t bytes) {
  runtime::checkArrays(to, bytes, HERE);
  runtime::log(to, 1, bytes, true, HERE);
  return __real_memset(to, byte, bytes);
}
void *__wrap_memcpy(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memcpy(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memmove(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memset(void *, int, std::size_t) __attribute__((alias("__wrap_memset")));

} // extern "C"
