// Limbs in plain C: one curve, and 60-bit limbs whose products fit a column whole.

#define CURVES 1
#define LIMB_BITS 60
#define COLUMN_BITS 128
#define TERM_BITS 120

// Measured on Ice Lake. A column takes two registers, so it is best to finish each at once.
#define UNROLLED_LIMBS 10
#define STRIP (LIMBS <= UNROLLED_LIMBS ? LIMBS : 6)
#define INLINE_LIMBS 2

typedef u64 limb;
typedef unsigned __int128 column;

#define lane_of(value, lane) (value)
#define any_lane(value) (value)

FUNCTION column add_low(column sum, limb a, limb b) { return sum + (column)a * b; }

#define add_high(sum, a, b) (sum)
#define cancel add_low

FUNCTION limb low_product(limb a, limb b) { return a * b & ((1ULL << LIMB_BITS) - 1); }
