// σʲ on one walk: to the normal basis, a shift by j − 3, and back, with the rest of the rotation.
//
// A change of basis looks up five bits at a time, in a table for each 32 bits of its result. A
// table then has one entry in each bank of a GPU's shared memory, so a warp's look-ups never clash.

#define VECTORS 1  // in a slot
#define WINDOWS(bits) (((bits) + 4) / 5)
#define PLANES ((DEGREE + 31) / 32)
#define TO_NORMAL_WORDS (WINDOWS(DEGREE) * PLANES * 32)

// A block has 48 KiB without asking. Larger fields' tables are read through the cache.
#if defined __CUDACC__ && 4 * (TO_NORMAL_WORDS + WINDOWS(DEGREE + 7) * PLANES * 32) <= 48 * 1024
static __shared__ u32 tables[sizeof(TABLES) / sizeof(u32)];

INLINED void prepare_block() {
  for (u32 i = threadIdx.x; i < sizeof(TABLES) / sizeof(u32); i += blockDim.x)
    tables[i] = TABLES[i];
  __syncthreads();
}
#else
#define tables TABLES
INLINED void prepare_block() {}
#endif

INLINED Element change_basis(Product a, u32 windows, u32 start) {
  u32 planes[2 * WORDS] = {0};
  UNROLL for (u32 w = 0; w < windows; w++) {
    const u32 at = 5 * w / 64, shift = 5 * w % 64;
    const u32 entry =
        (u32)(shift > 59 ? FUNNEL(a.l[at + 1], a.l[at], shift) : a.l[at] >> shift) & 31;
    UNROLL for (u32 p = 0; p < PLANES; p++) planes[p] ^=
        tables[start + (w * PLANES + p) * 32 + entry];
  }
  Element image;
  EACH_LIMB image.l[i] = planes[2UL * i] | (u64)planes[2 * i + 1] << 32;
  return image;
}

INLINED Element to_normal(GLOBAL const limb *a) {
  Product padded = {{0}};
  EACH_LIMB padded.l[i] = a[AT(i)];
  return change_basis(padded, WINDOWS(DEGREE), 0);
}

INLINED Element from_normal(Element a, u32 shift) {
  Product shifted = {{0}};
  EACH_LIMB {
    shifted.l[i] |= a.l[i] << shift;
    shifted.l[i + 1] = a.l[i] >> 1 >> (63 - shift);
  }
  return change_basis(shifted, WINDOWS(DEGREE + 7), TO_NORMAL_WORDS);
}

// The conjugates of the stored x and y, unless the walk has ended. Bit 0 of the result says so.
INLINED u64 conjugate_slot(Element *x, Element *y, GLOBAL const limb *xs, GLOBAL const limb *ys,
                           u32 threshold) {
  const Element normal = to_normal(xs);
  u32 weight = 0;
  EACH_LIMB weight += count_ones(normal.l[i]);
  if (weight <= threshold || weight == DEGREE) return 1;
  *x = from_normal(normal, weight / 2 % 8);
  *y = from_normal(to_normal(ys), weight / 2 % 8);
  return 0;
}
