// Limbs for AVX2: four curves, and 29-bit limbs whose products fit a column whole.

#include <immintrin.h>

#define CURVES 4
#define LIMB_BITS 29
#define COLUMN_BITS 64
#define TERM_BITS 58

// Measured on Ice Lake. Unrolled, 16 limbs overflow the cache of decoded instructions.
#define UNROLLED_LIMBS 10
#define STRIP (LIMBS <= UNROLLED_LIMBS ? 1 : 2)
#define INLINE_LIMBS 4

typedef u64 limb __attribute__((vector_size(32)));
typedef limb column;

#define lane_of(value, lane) (value)[lane]
#define any_lane(value) (!_mm256_testz_si256((__m256i)(value), (__m256i)(value)))

FUNCTION column add_low(column sum, limb a, limb b) {
  sum += (column)_mm256_mul_epu32((__m256i)a, (__m256i)b);
  __asm__("" : "+x"(sum));  // or gcc would form every product first, and spill them
  return sum;
}

#define add_high(sum, a, b) (sum)
#define cancel add_low

FUNCTION limb low_product(limb a, limb b) {
  return (limb)_mm256_mul_epu32((__m256i)a, (__m256i)b) & ((1U << LIMB_BITS) - 1);
}
