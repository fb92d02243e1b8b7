// The device's ceiling for ECM: MULTIPLY_RING multiply-adds of two limbs a round, in registers.

#define MULTIPLY_RING 12  // enough to hide the latency on two ports, and within 16 registers

KERNEL void multiply_rate(GLOBAL limb *memory, u32 rounds) {
  GLOBAL limb *own = memory + thread_index();
  const limb factor = *own;
#if LIMB_BITS == 32
  limb ring[MULTIPLY_RING][2], carry = 0, total = 0;
  UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) ring[i][0] = ring[i][1] = factor + i;
  for (u32 round = 0; round < rounds; round++) {
    UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) {
      product_step(ring[i], ring[(i + 1) % MULTIPLY_RING][0], factor, true, &carry);
    }
  }
  UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) total += ring[i][0] + ring[i][1];
#else
  column ring[MULTIPLY_RING];
  limb total = {};
  UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) ring[i] = factor + i;
  for (u32 round = 0; round < rounds; round++) {
    UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) {
      ring[i] = add_low(ring[i], (limb)ring[(i + 1) % MULTIPLY_RING], factor);
    }
    UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) {
      ring[i] = add_high(ring[i], (limb)ring[(i + 1) % MULTIPLY_RING], factor);
    }
  }
  UNROLL for (u32 i = 0; i < MULTIPLY_RING; i++) total += (limb)(ring[i] + (ring[i] >> LIMB_BITS));
#endif
  *own = total;
}
