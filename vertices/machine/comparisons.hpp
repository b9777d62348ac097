// What the code under test has compared, place by place. `comparisons.py` reads it, and the search steers by it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tile {

struct Compared {
  long site, bytes;   // no bytes: they are floats
  double least, most; // of the left side less the right
  double left, right; // where the two came closest
};

struct Comparisons {
  static constexpr long room = 512;

  long count;
  Compared sites[room];
  uint16_t slots[2 * room]; // by a hash of the site: its position, counted from 1

  void note(long site, long bytes, double left, double right) {
    const double gap = left - right;
    if (!std::isfinite(gap))
      return;
    unsigned slot = (site * 0x9E3779B97F4A7C15u >> 40) % (2 * room);
    while (slots[slot] && sites[slots[slot] - 1].site != site)
      slot = (slot + 1) % (2 * room);
    if (!slots[slot] && count < room) {
      sites[count] = {site, bytes, gap, gap, left, right};
      slots[slot] = ++count;
    } else if (slots[slot]) {
      Compared &known = sites[slots[slot] - 1];
      known.least = std::min(known.least, gap);
      known.most = std::max(known.most, gap);
      if (std::fabs(gap) < std::fabs(known.left - known.right)) {
        known.left = left;
        known.right = right;
      }
    }
  }
};

} // namespace tile
