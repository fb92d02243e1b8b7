// One walk a thread, with NVIDIA's carry-less multiply or one in software.

typedef u64 limb;
typedef struct {
  limb low, high;
} Wide;

#define SUM3(a, b, c) ((a) ^ (b) ^ (c))
#define FUNNEL(high, low, k) ((low) >> (k) | (high) << (64 - (k)))
#define times_itself(a) times(a, a)
#define low_half(wide) (wide).low
#define high_half(wide) (wide).high

INLINED Wide wide_sum(Wide a, Wide b, Wide c) {
  const Wide sum = {a.low ^ b.low ^ c.low, a.high ^ b.high ^ c.high};
  return sum;
}

#if CLMAD
INLINED Wide times(limb a, limb b) {
  Wide product;
  asm("clmad.lo.u64 %0, %1, %2, 0;" : "=l"(product.low) : "l"(a), "l"(b));
  asm("clmad.hi.u64 %0, %1, %2, 0;" : "=l"(product.high) : "l"(a), "l"(b));
  return product;
}
#else
// Integer products of every fourth bit. A column adds at most 8 ones, so no carry reaches the next.
INLINED u64 times32(u32 a, u32 b) {
  u64 total = 0;
  UNROLL for (u32 k = 0; k < 4; k++) {
    u64 columns = 0;
    UNROLL for (u32 i = 0; i < 4; i++) {
      columns ^= (u64)(a & 0x11111111U << i) * (b & 0x11111111U << (k - i) % 4);
    }
    total |= columns & 0x1111111111111111UL << k;
  }
  return total;
}

CALLED Wide times(limb a, limb b) {
  const u64 low = times32((u32)a, (u32)b), high = times32((u32)(a >> 32), (u32)(b >> 32));
  const u64 middle = times32((u32)(a ^ a >> 32), (u32)(b ^ b >> 32)) ^ low ^ high;
  const Wide product = {low ^ middle << 32, high ^ middle >> 32};
  return product;
}
#endif

INLINED limb top_product(limb a, limb b) {
  return ((u32)a & 1) * (u32)b ^ ((u32)a & 2) * (u32)b ^ ((u32)a & 4) * (u32)b;
}

// Adds the terms of a·b that have a top limb, of three bits, as a factor.
INLINED void add_top_terms(limb *p, const limb *a, const limb *b) {
  p[4] = top_product(a[2], b[2]);
  UNROLL for (u32 k = 0; k < 3; k++) {
    const limb by_a = 0 - (a[2] >> k & 1), by_b = 0 - (b[2] >> k & 1);
    const limb low = (b[0] & by_a) ^ (a[0] & by_b), high = (b[1] & by_a) ^ (a[1] & by_b);
    p[2] ^= low << k;
    p[3] ^= high << k | low >> 1 >> (63 - k);
    p[4] ^= high >> 1 >> (63 - k);
  }
}
