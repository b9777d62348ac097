// Evaluates a formula of sums and products in the two usual ways. `usual.py` is the other side of these layouts.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#ifdef __F16C__
#include <immintrin.h>

namespace {

enum Kind : long { halves, floats, number, add, subtract, multiply };

struct Step {
  Kind kind;
  const char *elements;
  double value;
};

constexpr long lanes = 4, groups = 32, deepest = 16;
using Block = __m256d[groups];

__m256d loaded(Kind kind, const char *elements, long index) {
  if (kind == halves)
    return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i *>(elements + 2 * index))));
  return _mm256_cvtps_pd(_mm_loadu_ps(reinterpret_cast<const float *>(elements) + index));
}

// To nearest even: adding a number whose last place is the format's drops the rest.
__m256d nearest(__m256d x, Kind format) {
  const __m256d smallestNormal = _mm256_set1_pd(format == halves ? 0x1p-14 : 0x1p-126);
  const __m256d binade = _mm256_max_pd(_mm256_and_pd(x, _mm256_set1_pd(INFINITY)), smallestNormal);
  const __m256d shifter = binade * (format == halves ? 0x1.8p42 : 0x1.8p29);
  return x + shifter - shifter;
}

// Sets a bit of `passed` for each lane that has the result, and of `wild` for each with an operand beyond the limit.
void evaluate(const Step *steps, long count, const Step &actual, long start, bool roundsEachStep, double limit,
              uint8_t *passed, uint8_t *wild) {
  Block stack[deepest], *top = stack - 1;
  for (const Step *step = steps; step < steps + count; ++step) {
    const Kind kind = step->kind;
    __m256d *x = *(top += kind <= number ? 1 : -1);
    for (long i = 0; i < groups && kind == number; ++i)
      x[i] = _mm256_set1_pd(step->value);
    for (long i = 0; i < groups && kind < number; ++i) {
      x[i] = loaded(kind, step->elements, start + lanes * i);
      wild[i] |= _mm256_movemask_pd(_mm256_cmp_pd(_mm256_andnot_pd(_mm256_set1_pd(-0.0), x[i]), _mm256_set1_pd(limit), _CMP_GT_OQ));
    }
    for (long i = 0; i < groups && kind > number; ++i) {
      const __m256d y = top[1][i], exact = kind == add ? x[i] + y : kind == subtract ? x[i] - y : x[i] * y;
      x[i] = roundsEachStep ? nearest(exact, actual.kind) : exact;
    }
  }
  for (long i = 0; i < groups; ++i) {
    const __m256d result = loaded(actual.kind, actual.elements, start + lanes * i);
    const auto isNan = [](__m256d x) { return _mm256_cmp_pd(x, x, _CMP_UNORD_Q); };
    const __m256d isEqual = _mm256_cmp_pd(nearest(stack[0][i], actual.kind), result, _CMP_EQ_OQ);
    passed[i] |= _mm256_movemask_pd(_mm256_or_pd(isEqual, _mm256_and_pd(isNan(stack[0][i]), isNan(result))));
  }
}

} // namespace

// The steps are in postfix order, and the results follow them. Returns how many indices it has put in `others`.
extern "C" long sift(const Step *steps, long count, long length, bool mayRoundEachStep, double limit, int64_t *others) {
  long found = 0, start = 0;
  for (; start + lanes * groups <= length; start += lanes * groups) {
    uint8_t passed[groups] = {}, wild[groups] = {};
    evaluate(steps, count, steps[count], start, false, limit, passed, wild);
    if (mayRoundEachStep && std::count(passed, passed + groups, 15) < groups)
      evaluate(steps, count, steps[count], start, true, limit, passed, wild);
    for (long i = 0; i < groups; ++i)
      for (unsigned left = 15 & (~passed[i] | wild[i]); left; left &= left - 1)
        others[found++] = start + lanes * i + __builtin_ctz(left);
  }
  while (start < length)
    others[found++] = start++;
  return found;
}
#endif
