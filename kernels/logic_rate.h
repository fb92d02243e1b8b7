// The device's ceiling for bitsliced code: ROUND_GATES two-input gates a round, in registers.

KERNEL void logic_rate(GLOBAL word *words, u32 rounds) {
  // Each result has two users, so no gate can be folded into another.
  word ring[RING];
  GLOBAL word *own = own_memory(words, RING);
  UNROLL for (u32 i = 0; i < RING; i++) ring[i] = own[i * GROUP];
  for (u32 round = 0; round < rounds; round++) {
    UNROLL for (u32 i = 0; i < ROUND_GATES; i++) ring[i % RING] ^= ring[(i + 1) % RING];
  }
  UNROLL for (u32 i = 0; i < RING; i++) own[i * GROUP] = ring[i];
}
