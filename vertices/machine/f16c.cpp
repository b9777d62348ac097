// Half conversions by the processor, eight at a time. Without F16C this library is empty, and NumPy converts.
#ifdef __F16C__
#include <algorithm>
#include <cstdint>
#include <immintrin.h>

namespace {

__m128i narrowed(__m256 values, bool saturate) {
  if (saturate) {
    const __m256 sign = _mm256_set1_ps(-0.0f), largest = _mm256_set1_ps(65504.0f);
    const __m256 size = _mm256_andnot_ps(sign, values);
    const __m256 overflows = _mm256_and_ps(_mm256_cmp_ps(size, largest, _CMP_GT_OQ),
                                           _mm256_cmp_ps(size, _mm256_set1_ps(__builtin_inff()), _CMP_LT_OQ));
    const __m256 saturated = _mm256_or_ps(_mm256_and_ps(sign, values), largest);
    values = _mm256_or_ps(_mm256_and_ps(overflows, saturated), _mm256_andnot_ps(overflows, values));
  }
  return _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

// The last few elements go by way of a whole eight.
template <class From, class To, class Eight> void convert(const From *from, To *to, int count, Eight eight) {
  for (; count >= 8; from += 8, to += 8, count -= 8)
    eight(from, to);
  From last[8] = {};
  To converted[8];
  std::copy_n(from, count, last);
  eight(last, converted);
  std::copy_n(converted, count, to);
}

} // namespace

extern "C" void narrow_to_half(const float *all, uint16_t *results, int count, int saturate) {
  convert(all, results, count, [=](const float *from, uint16_t *to) {
    _mm_storeu_si128(reinterpret_cast<__m128i *>(to), narrowed(_mm256_loadu_ps(from), saturate));
  });
}

extern "C" void widen_to_float(const uint16_t *all, float *results, int count, int) {
  convert(all, results, count, [](const uint16_t *from, float *to) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i *>(from))));
  });
}
#endif
