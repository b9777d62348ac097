// Issues instructions: the threads take turns, one bundle each. `native.py` is the other side of this interface.
#include <cfenv>
#include <vector>

#include <isa/constraints.hpp>
#include <isa/instructions.hpp>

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
  checkKept(t, atEntry, control::keptByAVertex);
  control::spoilStack(t, stackTop(supervisor)); // whatever runs next will use it
  t.isActive = false;
}

[[gnu::cold]] void examine(Thread &t, const Issue &issue, Word from) {
  if (!issue.bytes) {
    t.at = from;
    stop(t, notCode, t.pc);
  }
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
    t.isRepeating = --t.repeatCount;
    if (t.isRepeating) {
      t.pc = t.repeatFirst;
    } else {
      t.repeatEnd = 0;
      t.context &= ~inRepeat;
    }
  }
}

// Of a vector, the first lane.
void noteCompared(Thread &t, const Op &op, Compares kind, long site) {
  t.r[immediate] = op.value;
  const Word left = t.word(op, kind == withZero ? 0 : 1), right = kind == withZero ? 0 : t.word(op, 2);
  if (kind == singles)
    launch->comparisons->note(site, 0, bitsAs<float>(left), bitsAs<float>(right));
  else if (kind == halves)
    launch->comparisons->note(site, 0, widened(left), widened(right));
  else if (kind != nothing)
    launch->comparisons->note(site, 4, int32_t(left), int32_t(right));
}

// As `issue`, and keeps count or a record of it.
void issueObserved(Thread &t, const Code &code) {
  const Word index = (t.pc - tile::baseAddress) / 4;
  if (index >= Word(launch->words) || !launch->issues[index].bytes)
    return issue(t, code);
  if (const Issue &next = launch->issues[index]; launch->comparisons) {
    noteCompared(t, next.main, Compares(next.mainCompares), 2 * index);
    noteCompared(t, next.aux, Compares(next.auxCompares), 2 * index + 1);
  }
  Step ignored, &step = launch->steps ? launch->steps[launch->stepCount++ % launch->mostSteps] : ignored;
  step.thread = t.id;
  step.site = index;
  std::copy_n(t.r, 32, step.before);
  step.isDone = false;
  issue(t, code);
  step.isDone = true;
  std::copy_n(t.r, 32, step.after);
  std::copy_n(t.accumulator, 32, step.accumulators);
  if (t.id == supervisor && t.pc == t.at) // waiting is no step
    launch->stepCount -= bool(launch->steps);
  else if (launch->counts)
    ++launch->counts[index];
}

void countIssue(Thread &t) {
  if (++issuedInAll > launch->mostIssues)
    launch->mostIssues < 0 ? throw Stop{} : stop(t, endless);
}

// The same turns as `issue` would give, while all threads are in a rpt whose first round has shown it to be sound.
void hurryThroughRepeats(const std::vector<Thread *> &turns, const Code &code) {
  long rounds = launch->mostIssues - issuedInAll;
  for (const Thread *t : turns) {
    if (!t->isRepeating)
      return;
    rounds = std::min(rounds, ((t->repeatCount - 1L) * (t->repeatEnd - t->repeatFirst) + t->repeatEnd - t->pc) / 8 - 1);
  }
  for (; rounds > 0 && launch->mostIssues >= 0; --rounds, issuedInAll += turns.size())
    for (Thread *t : turns) {
      launch->lastThread = t->id;
      t->at = std::exchange(t->pc, t->pc + 8);
      ++t->issued;
      carryOut(*t, code.issues[(t->at - tile::baseAddress) / 4]);
      if (t->pc == t->repeatEnd) {
        --t->repeatCount;
        t->pc = t->repeatFirst;
      }
      if (launch->mostIssues < 0) // at a trap
        throw Stop{};
    }
}

void runAlone(Thread &);

// Until it waits for the workers; or for a while, because it may be polling for one of their stores.
void runAhead(Thread &t, const Code &code) {
  for (int i = 0; i < 1000 && t.isActive && (i == 0 || t.pc != t.at); ++i)
    issue(t, code);
}

// The threads issue one bundle each, in turns, until all have ended. `oneByOne`, a worker keeps the turn to its end.
void takeTurns(const std::vector<Thread *> &turns, bool oneByOne) {
  const Code code;
  const bool isObserved = launch->steps || launch->counts || launch->comparisons;
  for (bool isBusy = true; isBusy;) {
    isBusy = false;
    for (Thread *t : turns)
      if (t->isActive) {
        isBusy = true;
        launch->lastThread = t->id;
        if (oneByOne && t->id != supervisor)
          runAlone(*t);
        else if (oneByOne && launch->supervisorLeads)
          runAhead(*t, code);
        else
          isObserved ? issueObserved(*t, code) : issue(*t, code);
        countIssue(*t);
      }
    if (!isObserved && turns[0]->isRepeating)
      hurryThroughRepeats(turns, code);
  }
}

// While it runs, the bytes that it loads of other workers' hold their covers.
void runAlone(Thread &t) {
  std::vector<std::pair<uint8_t *, uint8_t>> covered;
  for (const tile::Span *span = launch->hidden; span < launch->hidden + launch->spanCount; ++span)
    for (long at = span->start; at < span->end && span->worker == t.id; ++at) {
      uint8_t *byte = bytesAt(tile::baseAddress + at);
      covered.emplace_back(byte, std::exchange(*byte, launch->covers[span->operand][at % 8]));
    }
  takeTurns({&t}, false);
  for (const auto &[byte, content] : covered)
    *byte = content;
}

void startSupervisor() {
  Thread &t = team[supervisor];
  control::start(t, launch->entry, 0);
  t.r[0] = launch->stateAddress;
  t.r[link] = returnAddress;
  t.r[stackPointer] = stackTop(supervisor);
  t.unset &= ~(1 | 1 << link | 1 << stackPointer);
  std::copy_n(t.r, 32, atEntry);
}

template <class Body> bool finishes(Body body) {
  try {
    body();
    return true;
  } catch (const Stop &) {
    return false;
  }
}

Word usualFpControl() { return invalid | divisionByZero | overflow | (launch->seed >= 0 ? Word(stochastic) : 0); }

void sumUp(bool isFinished) {
  if (isFinished && control::initialFpControl != usualFpControl())
    keep(launch->faults, launch->faultCount, control::lastFpInitial);
  compareSharedStore();
  launch->path = 0;
  for (const Thread &t : team) {
    launch->issued[t.id] = t.issued;
    launch->path = launch->path * 31 + t.path;
  }
}

void standAt(Thread &t, long site) {
  t.at = tile::baseAddress + 4 * ~site;
  launch->lastThread = t.id;
}

void settle(Word address, Word bytes) {
  for (Word at = address; at < address + bytes; ++at)
    launch->bytes[at - tile::baseAddress] &= ~isUnset;
}

// A supervisor in C++ stands in for its workers too, so it may issue anything.
void startFor(Thread &t, Word state, bool isSupervisor) {
  control::start(t, 0, state);
  t.context = isSupervisor ? 0 : inWorker;
  t.r[stackPointer] = t.r[workerBase];
}

bool applyFor(Thread &t, const Op &op, long site) {
  standAt(t, site);
  return finishes([&] { op.run(t, op); });
}

// Those that a supervisor in C++ has started run when it waits for them, or ends.
void runWorkers() {
  std::vector<Thread *> turns;
  for (int i = 0; i < workers; ++i)
    turns.push_back(&team[launch->order[i]]);
  takeTurns(turns, launch->oneByOne);
}

bool finishWorkers() {
  return finishes([] {
    for (const Thread *each = team; each < team + workers; ++each)
      if (each->isActive && each->r[vertexBase] - compiledStack < compiledStackBytes)
        stop(team[supervisor], deadState);
    runWorkers();
  });
}

// One by one, and unless the supervisor leads, the workers finish as soon as all have been started.
bool haveWorkersTheTurn(const Thread &t) {
  const bool areAllActive = std::all_of(team, team + workers, [](const Thread &each) { return each.isActive; });
  return t.id == supervisor && (t.pc == t.at || (launch->oneByOne && !launch->supervisorLeads && areAllActive));
}

// Inline assembly ends with a branch to the return address, too.
bool runFor(Thread &t, Word entry, const Promise &promise, long site, void (*beforeEach)()) {
  Word before[32];
  std::copy_n(t.r, 32, before);
  Constraints constraints(promise);
  return finishes([&] {
    standAt(t, site);
    for (t.pc = entry; t.pc != returnAddress && t.isActive; issue(t, {})) {
      if (haveWorkersTheTurn(t))
        runWorkers();
      beforeEach();
      launch->lastThread = t.id;
      countIssue(t);
      constraints.see(t);
    }
    if (!t.isActive)
      return;
    constraints.finish(t, before);
    checkKept(t, before, promise.isFunction ? control::calleeSaved : 0);
    standAt(t, site);
    for (int i = 0; i < 32; ++i)
      if ((promise.results & t.unset) >> i & 1)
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

} // namespace isa

using namespace isa;

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Semantics isa_semantics(const char *mnemonic, bool isAux) {
  static const Table pipes[] = {mainPipe(), auxPipe()};
  const auto found = pipes[isAux].find(mnemonic);
  return found == pipes[isAux].end() ? nullptr : found->second;
}

EXPORT const Services *isa_services() {
  static const Services services = {team,   windows,  &phase, isa_semantics, startFor,          control::spoil,
                                    settle, applyFor, runFor, finishWorkers, makeRoomForCursors};
  return &services;
}

EXPORT void isa_begin(Launch *next) {
  launch = next;
  std::copy_n(launch->content, launch->floor, bytesAt(tile::baseAddress));
  std::copy_n(launch->kinds, launch->floor, launch->bytes);
  ++phase;
  sharedStore = {};
  phaseStarts.clear();
  issuedInAll = 0;
  launch->stepCount = launch->invalidOperations = launch->faultCount = launch->unsetCount = launch->phaseCount = 0;
  std::fill_n(windows, windowCount, 0);
  launch->matrixWork = 0;
  control::initialFpControl = usualFpControl();
  control::initialFormats = control::initialScale = 0;
  matrix::weights.reset();
  for (long i = 0; i < workers; ++i) // so that the order changes which job is last
    control::order[i] = launch->supervisorLeads || i >= launch->workerCount ? i : launch->order[i];
  for (int id = 0; id < threads; ++id) {
    team[id] = {};
    team[id].id = id;
    seed(team[id], (launch->seed * threads + id + 1) * 0x9E3779B97F4A7C15u >> 32);
  }
  makeRoomForCursors();
}

EXPORT bool isa_run(tile::Launch &next) {
  isa_begin(static_cast<Launch *>(&next));
  const uint8_t *order = launch->order;
  const long count = launch->workerCount;
  std::vector<Thread *> turns;
  for (long i = 0; i < count; ++i) {
    turns.push_back(&team[order[i]]);
    if (!launch->isSupervised)
      control::start(*turns.back(), launch->entry, launch->stateAddress);
  }
  if (launch->isSupervised) {
    startSupervisor();
    turns.push_back(&team[supervisor]);
  }
  if (launch->rounding)
    fesetround(launch->rounding > 0 ? FE_UPWARD : FE_DOWNWARD);
  const bool isFinished = finishes([&] { takeTurns(turns, launch->oneByOne); });
  if (launch->rounding)
    fesetround(FE_TONEAREST);
  sumUp(isFinished);
  return isFinished;
}

// For a launch that C++ has led.
EXPORT void isa_sum_up(bool isFinished) { sumUp(isFinished); }

EXPORT void isa_finish(tile::Log *log, long *cells, long *room) { log->finish(cells, room); }
