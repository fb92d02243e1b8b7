// Limbs for AVX-512 IFMA: eight curves, and 52-bit limbs whose products come in two halves.

#include <immintrin.h>

#define CURVES 8
#define LIMB_BITS 52
#define COLUMN_BITS 64
#define TERM_BITS 53

// Measured on Ice Lake. With all rows in one strip, the chains are so long that it is 1.7× slower.
#define UNROLLED_LIMBS 13
#define STRIP (LIMBS <= UNROLLED_LIMBS ? 1 : 3)
#define INLINE_LIMBS 4

typedef u64 limb __attribute__((vector_size(64)));
typedef limb column;

#define lane_of(value, lane) (value)[lane]
#define any_lane(value) _mm512_test_epi64_mask((__m512i)(value), (__m512i)(value))

FUNCTION column add_low(column sum, limb a, limb b) {
  return (column)_mm512_madd52lo_epu64((__m512i)sum, (__m512i)a, (__m512i)b);
}

FUNCTION column add_high(column sum, limb a, limb b) {
  return (column)_mm512_madd52hi_epu64((__m512i)sum, (__m512i)a, (__m512i)b);
}

FUNCTION limb low_product(limb a, limb b) { return add_low(column{}, a, b); }

// The low half would only round the column up to the next multiple of 2^52.
FUNCTION column cancel(column sum, limb, limb) { return sum + ((1ULL << LIMB_BITS) - 1); }
