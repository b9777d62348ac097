// Each worker has a context of its own. Several that run at once share the stack, and take turns access by access.
#pragma once

#include <ucontext.h>

#include "launch.hpp"

namespace runtime {

inline ucontext_t hostContext, contexts[isa::threads];
inline unsigned unfinished; // a bit for each worker
inline bool isShared;

inline long nextWorker() {
  long next = worker;
  do
    next = (next + 1) % isa::threads;
  while (!(unfinished >> next & 1));
  return next;
}

// Apart from its caller, whose variables a compiler would take `getcontext` to endanger.
[[gnu::noinline]] inline void prepare(ucontext_t &context) { getcontext(&context); }

inline void makeContexts(long first, long end, void (*entry)()) {
  const std::size_t share = isa::compiledStackBytes / (end - first) / 16 * 16;
  for (long each = first; each < end; ++each) {
    prepare(contexts[each]);
    contexts[each].uc_stack = {stackTop - (each - first + 1) * share, 0, share};
    makecontext(&contexts[each], entry, 0);
  }
  unfinished = (1 << end) - (1 << first);
  isShared = end - first > 1;
  worker = first;
}

// A turn counts as an access, so that workers which wait for ever are found.
inline void takeTurns(void *frame) {
  if (!isShared)
    return;
  const bool isTooDeep = frame < static_cast<char *>(contexts[worker].uc_stack.ss_sp) + 2048;
  if (isTooDeep || ++launch->accesses > launch->mostAccesses) {
    launch->lastSite = siteAbove(frame);
    siglongjmp(escape, isTooDeep ? outOfStack : endless);
  }
  if (const long last = worker; nextWorker() != last) {
    collectInvalid();
    worker = nextWorker();
    swapcontext(&contexts[last], &contexts[worker]);
  }
}

} // namespace runtime
