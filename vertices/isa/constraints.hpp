// Watches inline assembly for what would go wrong if the compiler chose the worst registers that its constraints allow.
#pragma once

#include <isa/launch.hpp>

namespace isa {

class Constraints {
  static constexpr Word allocated = 0x7FF | 0xFF << firstA; // $m0 to $m10, and $a0 to $a7
  const Promise &promise;
  Word written = 0, undeclared = 0;
  long writers[32];

public:
  explicit Constraints(const Promise &promise) : promise(promise) {}

  void see(Thread &t) {
    const Word index = (t.pc - tile::baseAddress) / 4;
    if (promise.isFunction || index >= Word(launch->words))
      return;
    const Issue &next = launch->issues[index];
    for (Word file : {0xFFFFu, 0xFFFFu << firstA})
      if (const Word early = written & promise.shared & file; early && next.reads & promise.inputs & file)
        keep(launch->faults, launch->faultCount, {earlyClobber, t.id, writers[__builtin_ctz(early)], 0, index});
    for (Word fresh = next.writes & ~written; fresh; fresh &= fresh - 1)
      writers[__builtin_ctz(fresh)] = index;
    written |= next.writes;
    undeclared |= next.writes & allocated & ~promise.operands & ~promise.clobbers;
  }

  // To save a register and put it back is enough only if no operand could have been given it.
  void finish(Thread &t, const Word *before) const {
    for (int i = 0; i < 32; ++i)
      if (undeclared >> i & 1 && (promise.operands || t.r[i] != before[i]))
        keep(launch->faults, launch->faultCount, {undeclaredWrite, t.id, writers[i], i, 0});
  }
};

} // namespace isa
