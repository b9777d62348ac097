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
#include <vertex_tests/reflection.hpp>

#define EXPORT extern "C" __attribute__((visibility("default")))

// The ends of this library's image, and not of the program's.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

namespace {

constexpr int depth = 12; // frames kept for a site: enough to get out of the standard library

struct Launch {
  char *tile;
  long tileBytes, reach; // up to `reach` bytes from the tile, no other memory is mapped
  char *state;
  long stateBytes, saturate, roundingSeed, mostAccesses;
  tile::Log *log;
  long accesses, invalidOperations, sharedStateSite, signalNumber, lastSite;
};

enum Status { finished, returnedFalse, threw, leftTheTile, endless, signalled, interrupted };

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
uint64_t randomState;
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
    launch->sharedStateSite = siteAbove(frame);
  last = {address, worker, launchCount};
}

// `count` accesses of `width` bytes, one after another.
void log(const void *pointer, long width, std::size_t count, bool store, void *frame) {
  if (!running || count == 0)
    return;
  const long first = static_cast<const char *>(pointer) - launch->tile;
  if (first < -launch->reach || first >= launch->reach) {
    if (store)
      noteStateStore(static_cast<const char *>(pointer), static_cast<void **>(frame));
    return;
  }
  const long end = first + width * std::min<std::size_t>(count, launch->reach);
  Site &site = sites[launch->lastSite = siteAbove(static_cast<void **>(frame))];
  if (site.launch != launchCount || first < 0 || end > launch->tileBytes)
    site.launch = launchCount, site.cursor = {};
  if (!launch->log->add(site.cursor, worker, launch->lastSite, store, width, first, (end - first) / width) ||
      ++launch->accesses > launch->mostAccesses)
    siglongjmp(escape, endless);
  if (launch->log->isTrap(site.cursor, first, end - first)) {
    launch->log->trapRecord = -1;
    raise(SIGTRAP);
  }
  // A host would fault on a misaligned access this wide.
  if (first < 0 || end > launch->tileBytes || (width == 16 && first % 16))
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

Status compute(const vertex_tests::Class &vertex) {
  try {
    return vertex.compute(launch->state, worker) ? finished : returnedFalse;
  } catch (const std::exception &exception) {
    fprintf(stderr, "%s\n", exception.what());
  } catch (...) {
  }
  return threw;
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
  if (launch->log->trapRecord >= 0)
    signal(SIGTRAP, SIG_IGN); // a debugger still sees it
}

EXPORT long vertex_run(const vertex_tests::Class *vertex, long nextWorker) {
  worker = nextWorker;
  randomState = launch->roundingSeed * 8 + worker;
  outermostFrame = static_cast<void **>(__builtin_frame_address(0));
  feclearexcept(FE_INVALID);
  int status = sigsetjmp(escape, 0);
  if (status == 0) {
    running = true;
    status = compute(*vertex);
  }
  running = false;
  launch->invalidOperations += fetestexcept(FE_INVALID) != 0;
  return status;
}

EXPORT void vertex_end(tile::Log *log, long *cells, long *cursors) {
  for (std::size_t i = 0; i < std::size(signals); ++i)
    sigaction(signals[i], &usualActions[i], nullptr);
  fesetround(FE_TONEAREST);
  fflush(nullptr);
  log->finish(cells, cursors);
}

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
  uint64_t bits = randomState += 0x9E3779B97F4A7C15u;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
  return ((bits ^ bits >> 31) >> 32) * 0x1p-32;
}
