// The device's ceiling for bitsliced code: ROUND_GATES two-input gates a round, in registers.

KERNEL void logic_rate(GLOBAL word *words, u32 rounds) {
  word ring[RING];
  GLOBAL word *own = own_memory(words, RING);
  UNROLL for (u64 i = 0; i < RING; i++) ring[i] = own[i * GROUP];
  for (u32 round = 0; round < rounds; round++) {
    // Each result has two users, and differs in kind from both, so that none can be folded away.
    UNROLL for (u32 i = 0; i < ROUND_GATES; i++) {
      const word a = ring[i % RING], b = ring[(i + 1) % RING];
      ring[i % RING] = i % 3 == 0 ? a ^ b : i % 3 == 1 ? a & b : a | b;
    }
  }
  UNROLL for (u64 i = 0; i < RING; i++) own[i * GROUP] = ring[i];
}
