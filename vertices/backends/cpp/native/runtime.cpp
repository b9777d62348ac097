// Linked with every codelet. `runtime.py` is the other side of this interface.
#include "../include/vertex_tests/reflection.hpp"
#include "blocks.hpp"
#include "comparing.hpp"
#include "hooks.hpp"
#include "instructions.hpp"
#include "leftovers.hpp"
#include "workers.hpp"

#define EXPORT extern "C" __attribute__((visibility("default")))

extern const vertex_tests::Callee callees[] __attribute__((weak)); // `functions.py` writes this table

using namespace runtime;

namespace {

uint64_t randomStates[isa::threads];
vertex_tests::Class classes[4096];
long classCount;

} // namespace

bool vertex_tests::isWorkerMode = true;
bool mayRoundOtherwise, directsHalves;

bool vertex_tests::add(const Class &description) {
  if (classCount < long(std::size(classes)))
    classes[classCount++] = description;
  return true;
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
  workersExit = nullptr;
  beginAfresh();
  catchSignals();
  makeRoomForBlocks();
  directsHalves = std::abs(launch->rounding) > 1;
  mayRoundOtherwise = launch->roundingSeed >= 0 || directsHalves;
  spoilStack(isa::compiledStackBytes);
  for (const Statics &each : statics())
    if (!launch->keepsStatics)
      each.reset();
  for (long each = 0; each < long(std::size(randomStates)); ++each)
    randomStates[each] = launch->roundingSeed * 8 + each;
  if (launch->log && launch->log->trapRecord >= 0)
    signal(SIGTRAP, SIG_IGN); // a debugger still sees it
}

EXPORT long vertex_run(const vertex_tests::Class *vertex, long first, long end) {
  spoilStack(4096);
  clearShadow();
  mayRoundOtherwise |= bool(launch->isa); // its code can turn that on
  vertex_tests::isWorkerMode = !vertex->isSupervisor;
  for (long each = first; each < end && launch->isa; ++each) {
    const uint32_t state = vertex_tests::narrowed(reinterpret_cast<uintptr_t>(launch->state));
    launch->isa->start(launch->isa->team[each], state, vertex->isSupervisor);
    scopes[each] = 0;
  }
  return guarded(first, end, [&] {
    const bool succeeds = vertex->compute(launch->state, worker);
    if (worker == isa::supervisor)
      interpret(launch->isa->finishWorkers);
    return succeeds;
  });
}

// For assembly: see `External` in `isa/launch.hpp`.
EXPORT long vertex_call(long function, long thread, uint32_t *registers, uint32_t *read, uint32_t *written) {
  mayRoundOtherwise |= bool(launch->isa);
  const long pointerBytes = running ? sizeof(void *) : 4;
  const auto work = [&] {
    if (function < isa::firstClass)
      return callees[function](registers, read, written), true;
    char *const state = reinterpret_cast<char *>(vertex_tests::widened(registers[isa::vertexBase]));
    scopes[thread] = 0;
    beginAfresh();
    return computeAsWorker(classes[function - isa::firstClass], state, pointerBytes);
  };
  if (!running)
    return guarded(thread, thread + 1, work);
  thread == worker ? void(work()) : within(thread, work);
  return finished;
}

// Takes the place of a `compute` that is only declared.
extern "C" void vertex_no_body() { siglongjmp(escape, noBody); }

EXPORT void vertex_end() {
  restoreSignals();
  compareSharedStore();
  launch->changedStatics = !(statics()[0].areAsAtFirst() && statics()[1].areAsAtFirst());
  fesetround(FE_TONEAREST);
  fflush(nullptr);
}

// The offset behind each call of a hook of `blocks.hpp`, and which hook. Returns their number, even beyond `room`.
EXPORT long vertex_hooks(long (*calls)[2], long room) {
  long count = 0;
  for (const char *behind = __ehdr_start + 5; behind <= etext; ++behind)
    if (const long hook = hookBefore(behind); hook && count++ < room) {
      calls[count - 1][0] = behind - __ehdr_start;
      calls[count - 1][1] = hook;
    }
  return count;
}

EXPORT bool *vertex_reached() {
  makeRoomForBlocks();
  return reached;
}

EXPORT void vertex_finish(tile::Log *log, long *cells, long *cursors) { log->finish(cells, cursors); }

uint16_t overflowedHalf() {
  if (running)
    launch->outOfRange = true;
  if (running && launch->isa) {
    thread().fpStatus |= isa::overflow;
    if (thread().fpControl & isa::nanOnOverflow)
      return 0x7E00;
  }
  return running && launch->saturate ? 0x7BFF : 0x7C00;
}

// With stochastic rounding on, a fraction that is uniform in [0, 1), from SplitMix64. Otherwise negative.
double roundingNoise() {
  if (!running || (launch->isa ? !(thread().fpControl & isa::stochastic) : launch->roundingSeed < 0))
    return -1;
  uint64_t bits = randomStates[worker] += 0x9E3779B97F4A7C15u;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
  return ((bits ^ bits >> 31) >> 32) * 0x1p-32;
}
