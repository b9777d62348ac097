// A launch that native code can ask for again, with other values. `launch.py` says what the members mean.
#pragma once

#include <machine/log.hpp>

namespace tile {

struct Span {
  long worker, start, end, operand;
};

using Cover = uint8_t[8];

struct Launch {
  bool (*run)(Launch &); // whether it finished
  Log *log;              // null if it is not logged
  long floor;            // the operands lie above this
  long rubbish, varied, oneByOne;
  const Span *hidden;
  long spanCount;
  const Cover *covers;
  uint64_t path;
};

} // namespace tile
