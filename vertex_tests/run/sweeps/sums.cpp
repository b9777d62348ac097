// The inner loop of a sweep over pairs. `sums.py` says what it is for.
#include <cmath>
#include <cstdint>
#include <cstring>
#ifdef __F16C__
#include <immintrin.h>
#endif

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

#ifdef __F16C__
// To the spacing of halves, with no upper end. `binade` is the power of two below, or the smallest normal half.
__m256d nearest(__m256d exact, __m256d *binade) {
  *binade = _mm256_max_pd(_mm256_and_pd(exact, _mm256_set1_pd(INFINITY)), _mm256_set1_pd(0x1p-14));
  const __m256d shifter = *binade * 0x1.8p42;
  return exact + shifter - shifter;
}
#endif

// How many of four results are not the nearest halves to their exact values. −1 if any needs a closer look: it sets a
// record for its error, or is not between the roundings of the first form's ends.
int misrounded(const uint16_t *actual, const double *x, const double *y, double worst) {
#ifdef __F16C__
  const __m256d value = _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i *>(actual))));
  __m256d binade;
  const __m256d exact = _mm256_loadu_pd(x) + y[0], rounded = nearest(exact, &binade);
  const __m256d error = _mm256_andnot_pd(_mm256_set1_pd(-0.0), value - exact);
  if (_mm256_movemask_pd(_mm256_cmp_pd(error, binade * (worst * 0x1p-10), _CMP_LE_OQ)) != 15)
    return -1;
  const int others = _mm256_movemask_pd(_mm256_cmp_pd(rounded, value, _CMP_NEQ_UQ));
  if (!others)
    return 0;
  const __m256d low = nearest(_mm256_loadu_pd(x + halves) + y[1], &binade);
  const __m256d high = nearest(_mm256_loadu_pd(x + 2 * halves) + y[2], &binade);
  const __m256d isInside = _mm256_and_pd(_mm256_cmp_pd(low, value, _CMP_LE_OQ), _mm256_cmp_pd(value, high, _CMP_LE_OQ));
  const __m256d isInRange =
      _mm256_cmp_pd(_mm256_andnot_pd(_mm256_set1_pd(-0.0), exact), _mm256_set1_pd(65504), _CMP_LE_OQ);
  return _mm256_movemask_pd(_mm256_and_pd(isInside, isInRange)) == 15 ? __builtin_popcount(others) : -1;
#else
  return -1;
#endif
}

} // namespace

// `x` has a row for the exact term, then the lower and the upper end of each form; `y` has one number for each.
extern "C" long sift(const uint16_t *actual, const Cell *cells, const double *x, const double *y, long forms,
                     int64_t *doubtful, double *summary) {
  long doubts = 0, incorrect = 0, worstAt = 0;
  double worst = -1;
  const double exactY = y[0];
  const bool mayOverflow = y[1] == -INFINITY || y[2] == INFINITY; // the oracle counts where ∞ − ∞ may arise
  for (long i = 0; i < halves; ++i) {
    for (int count; i % 4 == 0 && i < halves && !mayOverflow && (count = misrounded(actual + i, x + i, y, worst)) >= 0;
         i += 4)
      incorrect += count;
    if (i == halves)
      break;
    const Cell &cell = cells[actual[i]];
    const double exact = x[i] + exactY, error = std::fabs(cell.value - exact) * ulpsPerUnit(exact);
    if (error > worst && std::fabs(exact) <= 65504 && std::isfinite(cell.value)) {
      worst = error;
      worstAt = i;
    }
    const bool isCorrect = (cell.low <= exact && exact <= cell.high) || (std::isnan(exact) && std::isnan(cell.value));
    incorrect += !isCorrect;
    bool passes = isCorrect;
    for (long row = 1; row < 2 * forms; row += 2)
      passes |= (x[row * halves + i] + y[row] <= cell.high) & (x[(row + 1) * halves + i] + y[row + 1] >= cell.low);
    if (!passes || (mayOverflow && (std::isinf(x[halves + i]) || std::isinf(x[2 * halves + i]))))
      doubtful[doubts++] = i;
  }
  summary[0] = halves - incorrect;
  summary[1] = worst;
  summary[2] = worstAt;
  return doubts;
}
