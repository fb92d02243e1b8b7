// Cube sums. A strand is 32 lanes: a key, a cube, and a setting of that cube's last variables.
// Its lanes take the first five variables, and it steps through the next `step_bits` in Gray code.
// Before each `step` of the circuit, those of its LEVELS run that the last flip has outdated.

#define LANE_BITS 5U
#define PART(words, i, part) (((GLOBAL u32 *)((words) + AT(i)))[part])

// A cube is its IV, 32 bits to a word, and then the indices of its variables.
#define IV_WORDS ((IV_BITS + 31) / 32)
#define SECRET_WORDS ((SECRET_BITS + 31) / 32)
#define HEAD_WORDS (1 + (WIDTH + 31) / 32)

#define LEVEL(j, run, near_at, far_at) \
  if (flipped >= (j)) run(near + AT(near_at), far + AT(far_at), secret, iv, near, far, stack);

// The lanes in which variable j is 1.
FUNCTION u32 lanes_with(u32 j) { return ~(0xffffffffU / ((1U << (1U << j)) + 1)); }

// The number of ones in each strand.
FUNCTION word weight(word x) {
  x -= x >> 1 & spread(0x55555555);
  x = (x & spread(0x33333333)) + (x >> 2 & spread(0x33333333));
  x = (x + (x >> 4)) & spread(0x0f0f0f0f);
  x += x >> 8;
  return (x + (x >> 16)) & spread(63);
}

FUNCTION word parity(word x) { return weight(x) & spread(1); }

// Gives each strand's bits a word each.
FUNCTION void unpack(GLOBAL word *words, u32 bits, GLOBAL const u32 *table, const u32 *starts) {
  for (u32 first = 0; first < bits; first += 32) {
    for (u32 p = 0; p < PARTS; p++) PART(words, first, p) = table[starts[p] + first / 32];
    const word packed = words[AT(first)];
    for (u32 i = 0; i < 32 && first + i < bits; i++) {
      words[AT(first + i)] = spread(0) - (packed >> i & spread(1));
    }
  }
}

// Threads draw strands from `next` until `end`, and add what they find to `records`. Here a
// sub-sum is over the half of the cube in which its variable is 1.
KERNEL void sum_cubes(GLOBAL word *memory, GLOBAL u32 *records, GLOBAL u32 *next,
                      GLOBAL const u32 *cubes, GLOBAL const u32 *secrets, u32 end, u32 keys,
                      u32 dimension, u32 step_bits, u32 record_words, u32 tabulate) {
  GLOBAL word *secret = OWN(memory, OWN_WORDS), *iv = secret + AT(SECRET_BITS);
  GLOBAL word *outputs = iv + AT(IV_BITS), *totals = outputs + AT(WIDTH);
  GLOBAL word *halves = totals + AT(WIDTH), *stack = halves + AT(HALVES * WIDTH);
  GLOBAL word *far = stack + AT(STACK_WORDS);
#if FAST_WORDS
  word *near = fast_memory();
#else
  GLOBAL word *near = far;
#endif
  const u32 lane_bits = dimension < LANE_BITS ? dimension : LANE_BITS;
  const u32 own_bits = lane_bits + step_bits, high_bits = dimension - own_bits;
  const word used = spread(0xffffffffU >> (32 - (1U << lane_bits)));

  for (u32 first = count_up(next) * PARTS; first < end; first = count_up(next) * PARTS) {
    u32 cube_at[PARTS], secret_at[PARTS];
    for (u32 p = 0; p < PARTS; p++) {
      const u32 task = (first + p < end ? first + p : end - 1) >> high_bits;
      cube_at[p] = task / keys * (IV_WORDS + dimension);
      secret_at[p] = task % keys * SECRET_WORDS;
    }
    unpack(secret, SECRET_BITS, secrets, secret_at);
    unpack(iv, IV_BITS, cubes, cube_at);
    for (u32 p = 0; p < PARTS; p++) {
      GLOBAL const u32 *variables = cubes + cube_at[p] + IV_WORDS;
      for (u32 j = 0; j < lane_bits; j++) PART(iv, variables[j], p) = lanes_with(j);
      for (u32 j = 0; j < high_bits; j++) {
        PART(iv, variables[own_bits + j], p) = 0U - ((first + p) >> j & 1);
      }
    }
    for (u32 i = 0; i < WIDTH * (1 + (HALVES ? step_bits : 0)); i++) totals[AT(i)] = spread(0);

    word ones = spread(0);
    u32 flipped = ~0U;
    for (u32 count = 1; count <= 1U << step_bits; count++) {
      LEVELS
      step(outputs, secret, iv, near, far, stack);
      word all = spread(0);
      for (u32 i = 0; i < WIDTH; i++) {
        all ^= outputs[AT(i)];
        totals[AT(i)] ^= outputs[AT(i)];
      }
      ones += weight(all & used);
      if (!step_bits) break;
      // The last step closes the cycle. Between a variable's flips, the totals gain its half.
      flipped = 0;
      while (!(count >> flipped & 1) && flipped + 1 < step_bits) flipped++;
      for (u32 i = 0; i < (HALVES ? WIDTH : 0); i++)
        halves[AT(flipped * WIDTH + i)] ^= totals[AT(i)];
      GLOBAL const u32 *variable = cubes + IV_WORDS + LANE_BITS + flipped;
      if (cube_at[0] == cube_at[PARTS - 1]) {
        iv[AT(variable[cube_at[0]])] ^= ~spread(0);
      } else {
        for (u32 p = 0; p < PARTS; p++) PART(iv, variable[cube_at[p]], p) ^= ~0U;
      }
    }

    // The secret's first word is free to hand a value to each strand.
#define FOR_STRANDS(value) \
  *secret = (value);       \
  for (u32 p = 0, strand = first; p < PARTS && strand < end; p++, strand++)
#define RECORD(i) (records + (u64)(strand >> high_bits) * record_words + (i))
    FOR_STRANDS(ones) add_into(RECORD(0), PART(secret, 0, p));
    for (u32 i = 0; i < WIDTH; i += 32) {
      word sums = spread(0);
      for (u32 j = 0; j < 32 && i + j < WIDTH; j++) sums |= parity(totals[AT(i + j)] & used) << j;
      FOR_STRANDS(sums) xor_into(RECORD(1 + i / 32), PART(secret, 0, p));
    }
    if (tabulate) {
      FOR_STRANDS(*totals & used) {
        *RECORD(HEAD_WORDS + (strand & ((1U << high_bits) - 1))) = PART(secret, 0, p);
      }
    }
    for (u32 i = 0; i < (HALVES ? WIDTH : 0); i++) {
      const word total = totals[AT(i)] & used;
      word sums = parity(total) << 31;
      for (u32 j = 0; j < lane_bits; j++) sums |= parity(total & spread(lanes_with(j))) << j;
      for (u32 j = 0; j < step_bits; j++)
        sums |= parity(halves[AT(j * WIDTH + i)]) << (LANE_BITS + j);
      FOR_STRANDS(sums) {
        const u32 own = PART(secret, 0, p), high = (strand & ((1U << high_bits) - 1)) << own_bits;
        xor_into(RECORD(HEAD_WORDS + i), (own & 0x7fffffff) | (own >> 31 ? high : 0));
      }
    }
  }
}
