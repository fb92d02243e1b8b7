// Limbs for GPUs: one curve, and full 32-bit limbs joined by a carry flag.
//
// The `first` step of a chain takes no carry in. On CUDA the flag is the processor's own, so no
// other chain may come between two steps.

#define CURVES 1
#define LIMB_BITS 32
#define INLINE_LIMBS 12

typedef u32 limb;

#define lane_of(value, lane) (value)
#define any_lane(value) (value)
#define low_product(a, b) ((a) * (b))

#ifdef __CUDA_ARCH__

FUNCTION limb add_step(limb a, limb b, bool first, limb *) {
  if (first) asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  if (!first) asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

FUNCTION limb subtract_step(limb a, limb b, bool first, limb *) {
  if (first) asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  if (!first) asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// ptxas fuses each pair into one wide multiply-add.
FUNCTION void product_step(limb *sum, limb a, limb b, bool first, limb *) {
  if (first) {
    asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(a), "r"(b));
  } else {
    asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(a), "r"(b));
  }
}

#else

FUNCTION limb add_step(limb a, limb b, bool first, limb *carry) {
  const u64 sum = (u64)a + b + (first ? 0 : *carry);
  *carry = (limb)(sum >> 32);
  return (limb)sum;
}

FUNCTION limb subtract_step(limb a, limb b, bool first, limb *borrow) {
  const u64 difference = (u64)a - b - (first ? 0 : *borrow);
  *borrow = (limb)(difference >> 63);
  return (limb)difference;
}

// Adds a·b to the two limbs at `sum`.
FUNCTION void product_step(limb *sum, limb a, limb b, bool first, limb *carry) {
  const u64 low = (u64)a * b + sum[0] + (first ? 0 : *carry);
  sum[0] = (limb)low;
  sum[1] = add_step(sum[1], (limb)(low >> 32), true, carry);
}

#endif
