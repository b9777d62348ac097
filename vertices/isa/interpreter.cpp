// Issues instructions: the threads take turns, one bundle each. `native.py` is the other side of this interface.
#include <numeric>
#include <vector>

#include <isa/instructions.hpp>
#include <machine/engine.hpp>

namespace isa {
namespace {

std::vector<tile::Cursor> cursors;
Word atEntry[32]; // the supervisor's registers

void checkKept(Thread &t, const Word *before, Word registers) {
  for (int i = 0; i < 32; ++i)
    if (registers >> i & 1 && t.r[i] != before[i])
      stop(t, clobbered, i, int32_t(t.r[i] - before[i]));
}

// A thread has left the code. Only the supervisor may, by returning.
[[gnu::cold]] void leave(Thread &t) {
  if (t.id != supervisor || t.pc != returnAddress)
    stop(t, notCode, t.pc);
  checkKept(t, atEntry, control::calleeSaved);
  control::spoilStack(t, stackTop(supervisor)); // whatever runs next will use it
  t.isActive = false;
}

[[gnu::cold]] void examine(Thread &t, const Issue &issue, Word from) {
  if (!issue.bytes)
    t.at = from, stop(t, notCode, t.pc);
  if (const int refused = issue.forbidden & t.context)
    stop(t, refused == inRepeat ? soloInRepeat : wrongContext);
  for (int i = 0; i < 32; ++i)
    if ((issue.reads & t.unset) >> i & 1)
      noteUnset(t, i);
}

// Both halves of a bundle read their operands before either writes.
[[gnu::always_inline]] inline void carryOut(Thread &t, const Issue &issue) {
  if (issue.aux.run) {
    t.r[immediate] = issue.aux.value;
    issue.aux.run(t, issue.aux);
  }
  if (issue.main.run) {
    t.r[immediate] = issue.main.value;
    issue.main.run(t, issue.main);
  }
  if (issue.aux.results == 2)
    t.setPair(issue.aux, 0, t.result);
  else if (issue.aux.results)
    t.set(issue.aux, 0, t.result);
}

// What every issue needs of the launch. As a local copy it can stay in registers.
struct Code {
  const Issue *issues = launch->issues;
  Word words = launch->words;
  uint8_t *ways = launch->ways;
};

[[gnu::always_inline]] inline void issue(Thread &t, const Code &code) {
  const Word index = (t.pc - tile::baseAddress) / 4, from = t.at;
  if (index >= code.words || t.pc % 4)
    return leave(t);
  const Issue &issue = code.issues[index];
  t.at = t.pc;
  if ((issue.reads & t.unset) | (issue.forbidden & t.context))
    examine(t, issue, from);
  t.pc += issue.bytes;
  ++t.issued;
  t.unset &= ~issue.writes;
  carryOut(t, issue);
  if (const uint8_t way = 1 + (t.pc != t.at + issue.bytes); !(code.ways[index] & way))
    code.ways[index] |= way;
  if (t.pc == t.repeatEnd) {
    if (--t.repeatCount)
      t.pc = t.repeatFirst;
    else
      t.repeatEnd = 0, t.context &= ~inRepeat;
  }
}

// As `issue`, and keeps count or a record of it.
void issueObserved(Thread &t, const Code &code) {
  const Word index = (t.pc - tile::baseAddress) / 4;
  if (index >= Word(launch->words) || !launch->issues[index].bytes)
    return issue(t, code);
  Step ignored, &step = launch->steps ? launch->steps[launch->stepCount++ % launch->mostSteps] : ignored;
  step.thread = t.id, step.site = index;
  std::copy_n(t.r, 32, step.before), std::copy_n(t.r, 32, step.after);
  issue(t, code);
  std::copy_n(t.r, 32, step.after);
  if (t.id == supervisor && t.pc == t.at) // waiting is no step
    launch->stepCount -= bool(launch->steps);
  else if (launch->counts)
    ++launch->counts[index];
}

// All rounds of a rpt but its last. Its first has shown that the body is sound, and has no branch.
void hurryThroughRepeat(Thread &t, const Code &code) {
  const Word first = t.repeatFirst, length = (t.repeatEnd - first) / 8;
  const Issue *const body = code.issues + (first - tile::baseAddress) / 4, *const end = body + 2 * length;
  for (; t.repeatCount > 1 && issuedInAll <= launch->mostIssues; --t.repeatCount, issuedInAll += length) {
    Word at = first;
    for (const Issue *issue = body; issue != end; issue += 2, at += 8)
      t.at = at, ++t.issued, carryOut(t, *issue);
  }
}

// Until every thread has ended. Unless they `interleave`, a worker runs to its end once it has the turn.
template <void (*Issue)(Thread &, const Code &)> void takeTurns(const std::vector<Thread *> &turns, bool interleave) {
  const Code code;
  for (bool isBusy = true; isBusy;) {
    isBusy = false;
    for (Thread *t : turns) {
      if (!t->isActive)
        continue;
      isBusy = true;
      launch->lastThread = t->id;
      const bool keepsTheTurn = !interleave && t->id != supervisor;
      do {
        Issue(*t, code);
        if (Issue == issue && keepsTheTurn && t->at + 8 == t->repeatEnd && t->pc == t->repeatFirst)
          hurryThroughRepeat(*t, code);
        if (++issuedInAll > launch->mostIssues)
          launch->mostIssues < 0 ? throw Stop{} : stop(*t, endless);
      } while (keepsTheTurn && t->isActive);
    }
  }
}

void startSupervisor() {
  Thread &t = team[supervisor];
  control::start(t, launch->entry, 0);
  t.r[0] = launch->stateAddress, t.r[link] = returnAddress, t.r[stackPointer] = stackTop(supervisor);
  t.unset &= ~(1 | 1 << link | 1 << stackPointer);
  std::copy_n(t.r, 32, atEntry);
}

template <class Body> bool finishes(Body body) {
  try {
    return body(), true;
  } catch (const Stop &) {
    return false;
  }
}

void sumUp() {
  launch->path = 0;
  for (const Thread &t : team)
    launch->issued[t.id] = t.issued, launch->path = launch->path * 31 + t.path;
}

void standAt(Thread &t, long site) { t.at = tile::baseAddress + 4 * ~site, launch->lastThread = t.id; }

void settle(Word address, Word bytes) {
  for (Word at = address; at < address + bytes; ++at)
    launch->bytes[at - tile::baseAddress] &= ~isUnset;
}

bool applyFor(Thread &t, const Op &op, long site) {
  standAt(t, site);
  return finishes([&] { op.run(t, op); });
}

// Inline assembly ends with a branch to the return address, too.
bool runFor(Thread &t, Word entry, bool isFunction, Word results, long site) {
  Word before[32];
  std::copy_n(t.r, 32, before);
  return finishes([&] {
    standAt(t, site);
    for (t.pc = entry; t.pc != returnAddress; issue(t, {}))
      if (++issuedInAll > launch->mostIssues)
        launch->mostIssues < 0 ? throw Stop{} : stop(t, endless);
    checkKept(t, before, isFunction ? control::calleeSaved : 0);
    standAt(t, site);
    for (int i = 0; i < 32; ++i)
      if ((results & t.unset) >> i & 1)
        noteUnset(t, i);
  });
}

void makeRoomForCursors() {
  if (!launch->log)
    return;
  cursors.assign(threads * launch->cursorCount + 1, {});
  for (int id = 0; id < threads; ++id)
    team[id].cursors = &cursors[id * launch->cursorCount];
}

} // namespace

struct Program : tile::Engine {
  Launch *next;
  const uint8_t *content, *kinds; // of the tile, up to the vertex's state
  long bytes, workers;
};

} // namespace isa

using namespace isa;

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Semantics isa_semantics(const char *mnemonic, bool isAux) {
  static const Table pipes[] = {mainPipe(), auxPipe()};
  const auto found = pipes[isAux].find(mnemonic);
  return found == pipes[isAux].end() ? nullptr : found->second;
}

EXPORT const Services *isa_services() {
  static const Services services = {
      team, windows, isa_semantics, [](Thread &t, Word state) { control::start(t, 0, state), t.r[stackPointer] = t.r[workerBase]; },
      control::spoil, settle, applyFor, runFor, makeRoomForCursors};
  return &services;
}

EXPORT void isa_begin(Launch *next) {
  launch = next;
  ++phase, issuedInAll = 0;
  launch->stepCount = launch->invalidOperations = launch->faultCount = launch->unsetCount = launch->phaseCount = 0;
  std::fill_n(windows, windowCount, 0);
  control::initialFpControl = invalid | divisionByZero | overflow | (launch->seed >= 0 ? stochastic : 0);
  transfers::weightsAddress = 0;
  for (int id = 0; id < threads; ++id) {
    team[id] = {};
    team[id].id = id;
    seed(team[id], (launch->seed * threads + id + 1) * 0x9E3779B97F4A7C15u >> 32);
  }
  makeRoomForCursors();
}

// Runs the vertex on these workers. Returns whether they finished.
EXPORT bool isa_run(const uint8_t *order, int count, bool interleave) {
  std::vector<Thread *> turns;
  for (long i = 0; i < count; ++i) {
    turns.push_back(&team[control::order[i] = order[i]]);
    if (!launch->isSupervised)
      control::start(*turns.back(), launch->entry, launch->stateAddress);
  }
  if (launch->isSupervised)
    startSupervisor(), turns.push_back(&team[supervisor]);
  const auto inTurns = launch->steps || launch->counts ? takeTurns<issueObserved> : takeTurns<issue>;
  const bool isFinished = finishes([&] { inTurns(turns, interleave); });
  return sumUp(), isFinished;
}

// For a program that has no variables and calls no C++. The state is its bytes, and then their kinds. Workers take
// turns only under a supervisor: others share nothing but the operands, and the log shows whether they do.
EXPORT bool isa_launch(tile::Engine &engine, const tile::Request &request, tile::Result &result) {
  static uint8_t kinds[tile::bytes];
  auto &program = static_cast<Program &>(engine);
  Launch &next = *program.next;
  if (request.beforeTurn && next.isSupervised)
    return false;
  const long own = request.stateBytes / 2;
  std::copy_n(request.state, own, std::copy_n(program.content, program.bytes, bytesAt(tile::baseAddress)));
  std::copy_n(request.state + own, own, std::copy_n(program.kinds, program.bytes, kinds));
  next.bytes = kinds, next.floor = program.bytes + own;
  next.log = request.log, next.rubbish = request.rubbish, next.varied = request.varied;
  isa_begin(&next);

  uint8_t order[workers], *last = std::copy_if(request.order, request.order + request.workers, order,
                                               [&](long id) { return next.isSupervised || id < program.workers; });
  while (next.isSupervised && last < std::end(order))
    *last = last - order, ++last;
  const bool isFinished =
      request.beforeTurn ? std::all_of(order, last, [&](uint8_t id) { return request.beforeTurn(id), isa_run(&id, 1, false); })
                         : isa_run(order, last - order, next.isSupervised);
  std::fill_n(bytesAt(tile::baseAddress), next.floor, tile::background);

  const auto isFault = [](const Event &event) { return event.cause != signallingNan; };
  result = {next.path, std::accumulate(next.issued, next.issued + threads, 0L), next.invalidOperations,
            std::any_of(next.faults, next.faults + next.faultCount, isFault), next.unsetCount > 0, next.phases, next.phaseCount};
  return isFinished;
}

// For a launch that C++ has led.
EXPORT void isa_sum_up() { sumUp(); }

EXPORT void isa_finish(tile::Log *log, long *cells, long *room) { log->finish(cells, room); }
