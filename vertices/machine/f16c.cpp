// Half conversions by the processor, eight at a time. Without F16C this library is empty, and NumPy converts.
#ifdef __F16C__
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

} // namespace

// Both take at least eight elements. The last eight overlap those before them.
extern "C" void narrow_to_half(const float *from, uint16_t *to, int count, int saturate) {
  for (int next = 0; next < count; next += 8) {
    const int i = next + 8 <= count ? next : count - 8;
    _mm_storeu_si128(reinterpret_cast<__m128i *>(to + i), narrowed(_mm256_loadu_ps(from + i), saturate));
  }
}

extern "C" void widen_to_float(const uint16_t *from, float *to, int count, int) {
  for (int next = 0; next < count; next += 8) {
    const int i = next + 8 <= count ? next : count - 8;
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i *>(from + i))));
  }
}
#endif
