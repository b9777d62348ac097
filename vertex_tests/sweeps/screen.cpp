// The inner loop of a sweep over pairs. `screen.py` has the same in NumPy, and says what it is for.
#include <cmath>
#include <cstdint>
#include <cstring>

namespace {

constexpr long halves = 1 << 16;

struct Cell {
  double value, low, high;
};

double ulpsPerUnit(double exact) {
  uint64_t bits;
  std::memcpy(&bits, &exact, 8);
  const uint64_t exponent = bits >> 52 & 0x7FF, normal = exponent < 1023 - 14 ? 1023 - 14 : exponent;
  bits = (2 * 1023 + 10 - normal) << 52;
  std::memcpy(&exact, &bits, 8);
  return exact;
}

} // namespace

// `x` has a row for the exact term, then the lower and the upper end of each form; `y` has one number for each.
extern "C" long screen(const uint16_t *actual, const Cell *cells, const double *x, const double *y, long forms,
                       int64_t *doubtful, double *summary) {
  long doubts = 0, incorrect = 0, unconstrained = 0, worstAt = 0;
  double worst = -1;
  const double exactY = y[0];
  const bool mayOverflow = y[1] == -INFINITY || y[2] == INFINITY; // ∞ − ∞ takes both terms
  for (long i = 0; i < halves; ++i) {
    const Cell &cell = cells[actual[i]];
    const double exact = x[i] + exactY, error = std::fabs(cell.value - exact) * ulpsPerUnit(exact);
    if (error > worst && std::fabs(exact) <= 65504 && std::isfinite(cell.value))
      worst = error, worstAt = i;
    bool passes = mayOverflow && x[halves + i] + y[1] == -INFINITY && x[2 * halves + i] + y[2] == INFINITY;
    unconstrained += passes;
    if ((cell.low <= exact && exact <= cell.high) || (std::isnan(exact) && std::isnan(cell.value)))
      continue;
    ++incorrect;
    for (long row = 1; row < 2 * forms; row += 2)
      passes |= (x[row * halves + i] + y[row] <= cell.high) & (x[(row + 1) * halves + i] + y[row + 1] >= cell.low);
    if (!passes)
      doubtful[doubts++] = i;
  }
  summary[0] = halves - incorrect, summary[1] = unconstrained, summary[2] = worst, summary[3] = worstAt;
  return doubts;
}
