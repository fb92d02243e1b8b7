// The device's ceiling for bitsliced code: ROUND_GATES logic instructions a round, in registers.

KERNEL void logic_rate(GLOBAL word *words, u32 rounds) {
  word ring[RING];
  GLOBAL word *own = OWN(words, RING);
  UNROLL for (u32 i = 0; i < RING; i++) ring[i] = own[AT(i)];
  for (u32 round = 0; round < rounds; round++) {
    // Each result has two users, and differs in kind from both, so that none can be folded away.
    UNROLL for (u32 i = 0; i < ROUND_GATES; i++) {
      const word a = ring[i % RING], b = ring[(i + 1) % RING];
#if THREE_INPUT_LOGIC  // it runs at the two-input rate, and a compiler cannot merge two of them
      ring[i % RING] = LOGIC3(a, b, ring[(i + 2) % RING], 0x78);
#else
      ring[i % RING] = i % 3 == 0 ? a ^ b : i % 3 == 1 ? a & b : a | b;
#endif
    }
  }
  UNROLL for (u32 i = 0; i < RING; i++) own[AT(i)] = ring[i];
}
