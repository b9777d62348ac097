// How native code launches a kernel on the arena, with no Python between one launch and the next.
#pragma once

#include <machine/log.hpp>

namespace tile {

struct Request {
  const uint8_t *state; // what the back end has made of the call: see `Engine` in `protocol.py`
  long stateBytes;
  const uint8_t *order;
  long workers;
  Log *log;                        // null if untraced
  long rubbish, varied;            // as `Rubbish` in `log.py`
  void (*beforeTurn)(long worker); // if this is given, each worker runs to its end before the next starts
};

struct Result {
  long path, bundles, invalidOperations;
  bool hasFaults, readsUnset;
  const long *phases; // the record at which each but the first begins
  long phaseCount;
};

struct Engine {
  // False if the kernel did not finish, or cannot be run as asked. It leaves background below the operands.
  bool (*launch)(Engine &, const Request &, Result &);
};

} // namespace tile
