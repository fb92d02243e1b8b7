// A walk in each 64-bit lane of a vector: 8 with AVX-512 and GFNI, or 4 with AVX2.

#include <immintrin.h>

typedef u64 limb __attribute__((vector_size(8 * VECTOR)));
// A product fills two lanes, so even and odd walks get theirs apart.
typedef struct {
  limb even, odd;
} Wide;

#if VECTOR == 8
#define X86(name, a, b, ...) ((limb)_mm512_##name((__m512i)(a), (__m512i)(b), ##__VA_ARGS__))
#define SUM3(a, b, c) X86(ternarylogic_epi64, a, b, (__m512i)(c), 0x96)
#define FUNNEL(high, low, k) X86(shrdi_epi64, low, high, k)
#define MASKED_SUM(a, mask, b) X86(ternarylogic_epi64, a, limb{} + (mask), (__m512i)(b), 0x6a)

// The same linear map on each byte.
INLINED limb map_by(limb a, u64 matrix) {
  return X86(gf2p8affine_epi64_epi8, a, limb{} + matrix, 0);
}
#else
#define X86(name, a, b, ...) ((limb)_mm256_##name((__m256i)(a), (__m256i)(b), ##__VA_ARGS__))
#define SUM3(a, b, c) ((a) ^ (b) ^ (c))
#define FUNNEL(high, low, k) ((low) >> (k) | (high) << (64 - (k)))
#endif

#ifdef __VPCLMULQDQ__
#define CLMUL(a, b, which) X86(clmulepi64_epi128, a, b, which)
#else
#define HALF(a, i) _mm256_extracti128_si256((__m256i)(a), i)
#define CLMUL(a, b, which)                                                     \
  ((limb)_mm256_set_m128i(_mm_clmulepi64_si128(HALF(a, 1), HALF(b, 1), which), \
                          _mm_clmulepi64_si128(HALF(a, 0), HALF(b, 0), which)))
#endif

INLINED Wide times(limb a, limb b) { return {CLMUL(a, b, 0x00), CLMUL(a, b, 0x11)}; }
INLINED limb low_half(Wide a) { return X86(unpacklo_epi64, a.even, a.odd); }
INLINED limb high_half(Wide a) { return X86(unpackhi_epi64, a.even, a.odd); }

INLINED Wide wide_sum(Wide a, Wide b, Wide c) {
  return {SUM3(a.even, b.even, c.even), SUM3(a.odd, b.odd, c.odd)};
}

INLINED Wide times_itself(limb a) {
#if VECTOR == 8  // GFNI spaces out each half of a byte, in less time than a product takes
  const limb low = map_by(a, 0x0100020004000800UL);
  const limb high = map_by(a, 0x1000200040008000UL);
  return {X86(unpacklo_epi8, low, high), X86(unpackhi_epi8, low, high)};
#else
  return times(a, a);
#endif
}

#if TOP_TERMS
INLINED limb top_product(limb a, limb b) { return X86(gf2p8mul_epi8, a, b); }

// What a byte times the three bits of `top` leaves in that byte, and what it carries to the next.
INLINED void times_top(limb *kept, limb *carried, limb top, const limb *b) {
  const u64 one = 0x0102040810204080UL, k1 = one >> 8, k2 = one >> 16, c1 = one << 56,
            c2 = one << 48;
  const limb keeping = {0, one, k1, one ^ k1, k2, one ^ k2, k1 ^ k2, one ^ k1 ^ k2};
  const limb carrying = {0, 0, c1, c1, c2, c2, c1 ^ c2, c1 ^ c2};
  UNROLL for (u32 i = 0; i < 2; i++) {
    kept[i] = X86(gf2p8affine_epi64_epi8, b[i], X86(permutexvar_epi64, top, keeping), 0);
    carried[i] = X86(gf2p8affine_epi64_epi8, b[i], X86(permutexvar_epi64, top, carrying), 0);
  }
}

// Adds the terms of a·b that have a top limb as a factor.
INLINED void add_top_terms(limb *p, const limb *a, const limb *b) {
  limb kept[4], carried[4];
  times_top(kept, carried, a[2], b);
  times_top(kept + 2, carried + 2, b[2], a);
  const limb low = carried[0] ^ carried[2], high = carried[1] ^ carried[3];
  p[2] = SUM3(p[2], low << 8, kept[0] ^ kept[2]);
  p[3] = SUM3(p[3] ^ FUNNEL(high, low, 56), kept[1], kept[3]);
  p[4] = top_product(a[2], b[2]) ^ high >> 56;
}
#endif
