// What the interpreter offers to compiled C++, whose builtins and inline assembly run on the same threads.
#pragma once

#include <isa/worker.hpp>

namespace isa {

constexpr Word returnAddress = tile::baseAddress - 4; // where the supervisor, or a function that C++ calls, returns to

// C++ has its stack here: above the tile, and within the 21 bits of a packed address. `arena.py` maps it.
constexpr Word compiledStack = 0x1B0000, compiledStackBytes = 260 * 1024;

// Its other variables lie too high for a register. Each of these addresses stands for 16 MiB around one of them.
constexpr Word firstWindow = 0x8000'0000, windowBytes = 1 << 24, windowCount = 8;

constexpr Word firstClass = 1 << 20; // among the numbers of C++ functions: the classes that workers can be started on

// What a piece of assembly has told the compiler of the registers, with a bit for each.
struct Promise {
  bool isFunction;
  Word results;
  Word shared;   // outputs with no `&`, which may have an input's register
  Word inputs;   // that are no output, and are tied to none
  Word operands; // all of them
  Word clobbers;
};

// `site` is one of the C++ library's own. A function that returns false has stopped at a fault.
struct Services {
  Thread *team;
  uintptr_t *windows;
  const long *phase; // grows whenever workers are started or waited for
  Semantics (*semantics)(const char *mnemonic, bool isAux);
  void (*start)(Thread &, Word state, bool isSupervisor);
  void (*spoil)(Thread &, Word registers);
  void (*settle)(Word address, Word bytes); // of stack that C++ has set
  bool (*apply)(Thread &, const Op &, long site);
  bool (*run)(Thread &, Word entry, const Promise &, long site, void (*beforeEach)());
  bool (*finishWorkers)();
  void (*makeRoom)(); // for the cursors of code that has just been added
};

} // namespace isa
