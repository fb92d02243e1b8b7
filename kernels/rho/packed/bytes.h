// σʲ on eight vectors of walks: to the normal basis, a shift by j − 3, and back, with the rest of
// the rotation.
//
// The walks are first sliced into rows, of one byte from each. A change of basis is then a matrix
// of maps from byte to byte, each one GFNI instruction or two look-ups of four bits.

#define VECTORS 8  // in a slot
#define ROWS ((DEGREE + 7) / 8)

typedef unsigned char Bytes __attribute__((vector_size(sizeof(limb))));
typedef unsigned short Pairs __attribute__((vector_size(sizeof(limb))));

INLINED void prepare_block() {}

#if VECTOR == 8
#define MAP_WORDS 1
#define TILE ROWS  // the rows that are summed at once, in registers
INLINED limb map_bytes(limb row, const u64 *map) {
  limb matrix = limb{} + *map;
  __asm__("" : "+v"(matrix));  // clang 14 encodes a wrong address if the instruction loads it
  return X86(gf2p8affine_epi64_epi8, row, matrix, 0);
}
INLINED Bytes weigh(limb row) { return (Bytes)_mm512_popcnt_epi8((__m512i)row); }
#else
#define MAP_WORDS 4
#define TILE 9
INLINED limb look_up(const u64 *table, limb nibbles) {
  const __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
  return X86(shuffle_epi8, both, nibbles & 0x0f0f0f0f0f0f0f0fUL);
}
INLINED limb map_bytes(limb row, const u64 *map) {
  return look_up(map, row) ^ look_up(map + 2, row >> 4);
}
INLINED Bytes weigh(limb row) {
  static const u64 weights[] = {0x0302020102010100UL, 0x0403030203020201UL};
  return (Bytes)look_up(weights, row) + (Bytes)look_up(weights, row >> 4);
}
#endif

// Gives the rows from `first` on.
template <u32 first = 0>
CALLED void change_basis(limb *image, const limb *rows, const u64 *maps) {
  constexpr u32 count = ROWS - first < TILE ? ROWS - first : TILE, together = TILE == ROWS ? 2 : 1;
  const auto term = [&](u64 i, u64 k) {
    return map_bytes(rows[i], maps + (i * ROWS + first + k) * MAP_WORDS);
  };
  limb sums[count];
  UNROLL for (u32 k = 0; k < count; k++) sums[k] = ROWS % together ? term(0, k) : limb{};
  ROLLED for (u32 i = ROWS % together; i < ROWS; i += together) {
    UNROLL for (u32 k = 0; k < count; k++) {
      sums[k] = SUM3(sums[k], term(i, k), together == 2 ? term(i + 1, k) : limb{});
    }
  }
  UNROLL for (u32 k = 0; k < count; k++) image[first + k] = sums[k];
  if constexpr (first + count < ROWS) change_basis<first + count>(image, rows, maps);
}

// Each turn rotates the seven bits that place a byte among the eight vectors' 16-byte lanes. Four
// turns make rows of limbs, and three more make limbs again.
INLINED void interleave(limb *v, u32 turns) {
  UNROLL for (u32 turn = 0; turn < turns; turn++) {
    limb mixed[8];
    UNROLL for (u64 i = 0; i < 4; i++) {
      mixed[2 * i] = X86(unpacklo_epi8, v[i], v[i + 4]);
      mixed[2 * i + 1] = X86(unpackhi_epi8, v[i], v[i + 4]);
    }
    UNROLL for (u32 i = 0; i < 8; i++) v[i] = mixed[i];
  }
}

INLINED void to_normal(limb *normal, const limb *stored) {
  limb rows[ROWS];
  EACH_LIMB {
    limb v[8];
    UNROLL for (u64 k = 0; k < 8; k++) v[k] = stored[k * ELEMENTS * WORDS + i];
    interleave(v, 4);
    UNROLL for (u32 k = 0; k < 8; k++) {
      if (8 * i + k < ROWS) rows[8 * i + k] = v[k];
    }
  }
  change_basis(normal, rows, TABLES);
}

// No instruction shifts each byte by its own count, so these multiply.
INLINED void shift_rows(limb *shifted, const limb *rows, limb counts) {
  const limb scale = X86(shuffle_epi8, limb{} + 0x8040201008040201UL, counts);
  limb carry = {};
#if VECTOR == 8
  // In GF(2^8), the bits that stay times z^k, and the others divided by z^(8 - k).
  const limb staying = X86(shuffle_epi8, limb{} + 0x0103070f1f3f7fffUL, counts);
  const limb down = X86(shuffle_epi8, limb{} + 0x8dcbe8743a1d83ccUL, counts);
  UNROLL for (u32 k = 0; k < ROWS; k++) {
    shifted[k] = X86(gf2p8mul_epi8, rows[k] & staying, scale) | carry;
    carry = X86(gf2p8mul_epi8, rows[k] & ~staying, down);
  }
#else
  UNROLL for (u32 k = 0; k < ROWS; k++) {
    const Pairs even = ((Pairs)rows[k] & 0xff) * ((Pairs)scale & 0xff);
    const Pairs odd = ((Pairs)rows[k] >> 8) * ((Pairs)scale >> 8);
    shifted[k] = (limb)((even & 0xff) | odd << 8) | carry;
    carry = (limb)(even >> 8 | (odd & 0xff00));
  }
#endif
  shifted[0] ^= carry << (8 * ROWS - DEGREE);  // bits past the last row wrap around
}

INLINED void from_normal(Element *a, const limb *normal, limb counts) {
  limb shifted[ROWS], rows[ROWS];
  shift_rows(shifted, normal, counts);
  change_basis(rows, shifted, TABLES + (u64)ROWS * ROWS * MAP_WORDS);
  EACH_LIMB {
    limb v[8];
    UNROLL for (u32 k = 0; k < 8; k++) v[k] = 8 * i + k < ROWS ? rows[8 * i + k] : limb{};
    interleave(v, 3);
    UNROLL for (u32 k = 0; k < 8; k++) a[k].l[i] = v[k];
  }
}

// A bit for each walk whose byte is not 0.
CALLED u64 lanes_of(limb row) {
  limb v[8] = {row};
  interleave(v, 3);
  u64 lanes = 0;
  for (u32 i = 0; i < 8 * VECTOR; i++) lanes |= (u64)(v[i / VECTOR][i % VECTOR] != 0) << i;
  return lanes;
}

// The conjugates of the stored x and y, unless walks have ended. The result has a bit for each.
INLINED u64 conjugate_slot(Element *x, Element *y, const limb *xs, const limb *ys, u32 threshold) {
  limb normal[ROWS];
  to_normal(normal, xs);
  Bytes weight = {};
  UNROLL for (u32 k = 0; k < ROWS; k++) weight += weigh(normal[k]);
  const limb ended = (limb)((weight <= (unsigned char)threshold) | (weight == DEGREE));
  u64 any = 0;
  UNROLL for (u32 i = 0; i < VECTOR; i++) any |= ended[i];
  if (any) return lanes_of(ended);

  const limb counts = (limb)weight >> 1 & 0x0707070707070707UL;
  from_normal(x, normal, counts);
  to_normal(normal, ys);
  from_normal(y, normal, counts);
  return 0;
}
