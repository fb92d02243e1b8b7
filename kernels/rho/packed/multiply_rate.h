// The device's ceiling for the packed walk: RING carry-less products of two limbs a round.

KERNEL void carryless_rate(GLOBAL limb *memory, u32 rounds) {
  GLOBAL limb *own = OWN(memory, RING);
  Wide ring[RING];
  UNROLL for (u32 i = 0; i < RING; i++) ring[i] = times(own[AT(i)], *own);
  for (u32 round = 0; round < rounds; round++) {
    UNROLL for (u32 i = 0; i < RING; i++) {
      const limb *halves = (const limb *)&ring[i];
      ring[i] = times(halves[0], halves[1]);
    }
  }
  UNROLL for (u32 i = 0; i < RING; i++) own[AT(i)] = low_half(ring[i]) ^ high_half(ring[i]);
}
