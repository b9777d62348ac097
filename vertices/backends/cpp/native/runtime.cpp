// Linked with every codelet in place of ThreadSanitizer's runtime. The compiler calls a hook before each load
// and store; those that touch the tile are logged. `kernels.py` is the other side of this interface.
#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <execinfo.h>
#include <fenv.h>
#include <iterator>
#include <unistd.h>

#include <machine/log.hpp>
#include <vertex_tests/calls.hpp>
#include <vertex_tests/reflection.hpp>

#define EXPORT extern "C" __attribute__((visibility("default")))

// The ends of this library's image, and not of the program's.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

extern const vertex_tests::Callee callees[] __attribute__((weak)); // `functions.py` writes this table

namespace {

constexpr int depth = 12; // frames kept for a site: enough to get out of the standard library

struct Launch {
  long floor, reach; // operands lie from `floor` on; any pointer within `reach` of null is meant for the tile
  long heapStart;    // unless it is in the heap, which lies that low in a program that is not position-independent
  char *state;
  long stateBytes, saturate, roundingSeed, mostAccesses;
  tile::Log *log;
  long accesses, invalidOperations, sharedStateSite, sharingWorker, signalNumber, lastSite;
};

enum Status { finished, returnedFalse, threw, leftTheTile, endless, signalled, interrupted, noBody };

struct Site {
  uintptr_t hash, frames[depth];
  long launch;
  tile::Cursor cursor;
};

struct StateStore {
  const void *address;
  long worker, launch;
};

constexpr int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr long siteSlots = 1 << 14;

Launch *launch;
long launchCount, worker;
bool running;
uint64_t randomStates[7];
void **outermostFrame;
sigjmp_buf escape;
struct sigaction usualActions[std::size(signals)];
Site sites[siteSlots];
StateStore stateStores[1 << 12];
vertex_tests::Class classes[4096];
long classCount;

long siteOf(const uintptr_t *frames) {
  uintptr_t hash = 1;
  for (int i = 0; i < depth && frames[i]; ++i)
    hash = (hash ^ frames[i]) * 0x9E3779B97F4A7C15u | 1;
  long slot = (hash >> 32) % siteSlots;
  for (int probes = 0; sites[slot].hash && sites[slot].hash != hash && probes < 64; ++probes)
    slot = (slot + 1) % siteSlots;
  if (sites[slot].hash != hash) {
    sites[slot].hash = hash;
    std::copy_n(frames, depth, sites[slot].frames);
  }
  return slot;
}

// Codelets are built with frame pointers, so the chain of callers is two loads a frame.
long siteAbove(void **frame) {
  uintptr_t frames[depth] = {};
  for (int i = 0; i < depth && frame < outermostFrame; ++i) {
    frames[i] = reinterpret_cast<uintptr_t>(frame[1]) - 1;
    if (frame[0] <= frame)
      break;
    frame = static_cast<void **>(frame[0]);
  }
  return siteOf(frames);
}

// Workers run in turn here but at once on a tile, so a variable that two of them store to is a race.
void noteStateStore(const char *address, void **frame) {
  const bool inVertex = address >= launch->state && address < launch->state + launch->stateBytes;
  if (!inVertex && (address < __ehdr_start || address >= _end))
    return;
  StateStore &last = stateStores[reinterpret_cast<uintptr_t>(address) % std::size(stateStores)];
  if (last.address == address && last.launch == launchCount && last.worker != worker)
    launch->sharedStateSite = siteAbove(frame), launch->sharingWorker = worker;
  last = {address, worker, launchCount};
}

// `count` accesses of `width` bytes, one after another.
void log(const void *pointer, long width, std::size_t count, bool store, void *frame) {
  if (!running || count == 0 || !launch->log)
    return;
  const long address = reinterpret_cast<long>(pointer), first = long(uint32_t(address)) - tile::baseAddress;
  if (std::abs(address) >= launch->reach || (address >= launch->heapStart && pointer < sbrk(0))) {
    if (store)
      noteStateStore(static_cast<const char *>(pointer), static_cast<void **>(frame));
    return;
  }
  if (std::abs(address) < 4096 || (first >= 0 && first < launch->floor))
    return; // a null pointer is about to crash; below the floor is the stack of the assembly that called
  const long end = first + width * std::min<std::size_t>(count, launch->reach);
  Site &site = sites[launch->lastSite = siteAbove(static_cast<void **>(frame))];
  if (site.launch != launchCount || first < 0 || end > tile::bytes)
    site.launch = launchCount, site.cursor = {};
  if (!launch->log->add(site.cursor, worker, launch->lastSite, store, width, first, (end - first) / width) ||
      ++launch->accesses > launch->mostAccesses)
    siglongjmp(escape, endless);
  if (launch->state && launch->log->isTrap(site.cursor, first, end - first)) {
    launch->log->trapRecord = -1;
    raise(SIGTRAP);
  }
  // A host would fault on a misaligned access this wide.
  if (first < 0 || end > tile::bytes || address < 0 || (width == 16 && first % 16))
    siglongjmp(escape, leftTheTile);
}

void onSignal(int number, siginfo_t *info, void *) {
  if (!running) {
    for (std::size_t i = 0; i < std::size(signals); ++i)
      sigaction(signals[i], &usualActions[i], nullptr);
    raise(number);
    return;
  }
  void *stack[64];
  uintptr_t frames[depth] = {};
  const int count = backtrace(stack, std::size(stack));
  for (int i = 1, kept = 0; i < count && kept < depth; ++i)
    if (stack[i] >= __ehdr_start && stack[i] < _end)
      frames[kept++] = reinterpret_cast<uintptr_t>(stack[i]) - (i > 2); // the faulting address is exact
  launch->signalNumber = number;
  launch->lastSite = siteOf(frames);
  siglongjmp(escape, number == SIGABRT && info->si_pid != getpid() ? interrupted : signalled);
}

template <class Body> Status caught(Body body) {
  try {
    return body() ? finished : returnedFalse;
  } catch (const std::exception &exception) {
    fprintf(stderr, "%s\n", exception.what());
  } catch (...) {
  }
  return threw;
}

// Runs some of a user's code as one worker, and comes back whatever it does.
template <class Body> [[gnu::noinline]] long guarded(long nextWorker, Body body) {
  worker = nextWorker;
  outermostFrame = static_cast<void **>(__builtin_frame_address(0));
  feclearexcept(FE_INVALID);
  int status = sigsetjmp(escape, 0);
  if (status == 0) {
    running = true;
    status = caught(body);
  }
  running = false;
  launch->invalidOperations += fetestexcept(FE_INVALID) != 0;
  return status;
}

} // namespace

void vertex_tests::add(const Class &description) {
  if (classCount < long(std::size(classes)))
    classes[classCount++] = description;
}

EXPORT const vertex_tests::Class *vertex_class(long index) { return index < classCount ? &classes[index] : nullptr; }

EXPORT long vertex_site(long site, long *offsets) {
  long count = 0;
  for (uintptr_t frame : sites[site].frames)
    if (frame)
      offsets[count++] = frame - reinterpret_cast<uintptr_t>(__ehdr_start);
  return count;
}

EXPORT void vertex_begin(Launch *next) {
  launch = next;
  ++launchCount;
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (std::size_t i = 0; i < std::size(signals); ++i)
    sigaction(signals[i], &action, &usualActions[i]);
  for (long each = 0; each < long(std::size(randomStates)); ++each)
    randomStates[each] = launch->roundingSeed * 8 + each;
  if (launch->log && launch->log->trapRecord >= 0)
    signal(SIGTRAP, SIG_IGN); // a debugger still sees it
}

EXPORT long vertex_run(const vertex_tests::Class *vertex, long worker) {
  return guarded(worker, [&] { return vertex->compute(launch->state, worker); });
}

// For assembly: see `External` in `isa/launch.hpp`.
EXPORT long vertex_call(long function, long worker, uint32_t *registers, uint32_t *read, uint32_t *written) {
  return guarded(worker, [&] { return callees[function](registers, read, written), true; });
}

// Takes the place of a `compute` that is only declared.
extern "C" void vertex_no_body() { siglongjmp(escape, noBody); }

EXPORT void vertex_end() {
  for (std::size_t i = 0; i < std::size(signals); ++i)
    sigaction(signals[i], &usualActions[i], nullptr);
  fesetround(FE_TONEAREST);
  fflush(nullptr);
}

EXPORT void vertex_finish(tile::Log *log, long *cells, long *cursors) { log->finish(cells, cursors); }

#define HERE __builtin_frame_address(0)
#define HOOKS(width)                                                                  \
  void __tsan_read##width(void *p) { log(p, width, 1, false, HERE); }                 \
  void __tsan_write##width(void *p) { log(p, width, 1, true, HERE); }                 \
  void __tsan_unaligned_read##width(void *p) { log(p, 1, width, false, HERE); }       \
  void __tsan_unaligned_write##width(void *p) { log(p, 1, width, true, HERE); }

extern "C" {

HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *p, std::size_t bytes) { log(p, 1, bytes, false, HERE); }
void __tsan_write_range(void *p, std::size_t bytes) { log(p, 1, bytes, true, HERE); }
void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}
char __tsan_atomic8_load(const volatile char *p, int) { return *p; } // the guard of a static local

void *__real_memmove(void *, const void *, std::size_t);
void *__real_memset(void *, int, std::size_t);

void *__wrap_memmove(void *to, const void *from, std::size_t bytes) {
  log(from, 1, bytes, false, HERE);
  log(to, 1, bytes, true, HERE);
  return __real_memmove(to, from, bytes);
}
void *__wrap_memset(void *to, int byte, std::size_t bytes) {
  log(to, 1, bytes, true, HERE);
  return __real_memset(to, byte, bytes);
}
void *__wrap_memcpy(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memcpy(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memmove(void *, const void *, std::size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memset(void *, int, std::size_t) __attribute__((alias("__wrap_memset")));

} // extern "C"

bool saturatesHalf() { return running && launch->saturate; }

// With stochastic rounding on, a fraction that is uniform in [0, 1), from SplitMix64. Otherwise negative.
double roundingNoise() {
  if (!running || launch->roundingSeed < 0)
    return -1;
  uint64_t bits = randomStates[worker] += 0x9E3779B97F4A7C15u;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
  return ((bits ^ bits >> 31) >> 32) * 0x1p-32;
}
