// The ECM kernel: every lane runs one program on slots of residues. instructions.py says what each
// instruction does. Nothing outlives an instruction but the slots, so a launch may end anywhere.

enum {
  LOAD,
  STORE,
  CONSTANT,
  R_SQUARED,
  COPY,
  CHOOSE,
  ADD,
  SUBTRACT,
  MULTIPLY,
  GCD,
  INVERT,
  WINDOW,
  LADDER,
  CHAIN,
  PAIRS,
};

#define OPERATION(instruction) ((u32)(instruction) & 0xFF)
#define FIELD(instruction, i) ((u32)((instruction) >> (8 + 14 * (i))) & 0x3FFF)
#define IMMEDIATE(instruction) ((u32)((instruction) >> 36))
#define PRODUCT_SLOT 0

typedef GLOBAL limb *Slots;

#if LIMB_BITS == 32
INLINED Residue get(Slots slots, u32 slot) {
  Residue r;
  EACH_LIMB(i) r.limbs[i] = slots[AT(slot * LIMBS) + AT(i)];
  return r;
}
#else
INLINED Operand get(Slots slots, u32 slot) { return ((const Residue *)slots)[slot]; }
#endif

LINEAR void put(Slots slots, u32 slot, Operand value) {
  EACH_LIMB(i) slots[AT(slot * LIMBS) + AT(i)] = value.limbs[i];
}

INLINED Montgomery get_point(Slots slots, u32 slot) {
  const Montgomery p = {get(slots, slot), get(slots, slot + 1)};
  return p;
}

INLINED void put_point(Slots slots, u32 slot, const Montgomery *p) {
  put(slots, slot, p->x);
  put(slots, slot + 1, p->z);
}

// The host's numbers are `words` 64-bit words each, and a lane's come `stride` words after the
// last.
STAGE Residue read_number(GLOBAL const u64 *number, u32 words, u32 stride) {
  Residue r;
  ROLLED for (u32 lane = 0; lane < CURVES; lane++, number += stride) {
    COLD for (u32 i = 0; i < LIMBS; i++) {
      const u32 at = i * LIMB_BITS / 64, shift = i * LIMB_BITS % 64;
      u64 bits = at < words ? number[at] >> shift : 0;
      if (shift + LIMB_BITS > 64 && at + 1 < words) bits |= number[at + 1] << (64 - shift) % 64;
      lane_of(r.limbs[i], lane) = bits & LIMB_MASK;
    }
  }
  return r;
}

STAGE void write_number(GLOBAL u64 *number, u32 words, u32 stride, Operand value) {
  ROLLED for (u32 lane = 0; lane < CURVES; lane++, number += stride) {
    ROLLED for (u32 at = 0; at < words; at++) number[at] = 0;
    COLD for (u32 i = 0; i < LIMBS; i++) {
      const u32 at = i * LIMB_BITS / 64, shift = i * LIMB_BITS % 64;
      const u64 bits = lane_of(value.limbs[i], lane);
      if (at < words) number[at] |= bits << shift;
      if (shift + LIMB_BITS > 64 && at + 1 < words) number[at + 1] |= bits >> (64 - shift) % 64;
    }
  }
}

STAGE void window(Slots slots, u32 point, u32 doublings, u32 entry, bool negate, const Modulus *m) {
  Edwards p = {get(slots, point), get(slots, point + 1), get(slots, point + 2)};
  Completed next;
  do {
    next = edwards_double(&p, m);
    p = projective(&next, m);
  } while (--doublings);
  if (entry) {
    const Addend q = {get(slots, entry + negate), get(slots, entry + !negate),
                      get(slots, entry + 2), get(slots, entry + 3)};
    next = edwards_add(&p, multiply(next.e, next.h, m), &q, negate, m);
    p = projective(&next, m);
  }
  put(slots, point, p.x);
  put(slots, point + 1, p.y);
  put(slots, point + 2, p.z);
}

STAGE void ladder(Slots slots, u32 base, u32 count, u32 bits, const Modulus *m) {
  const Residue x = get(slots, base), a24 = get(slots, base + 1);
  while (count--) {
    const u32 doubled = base + (bits >> count & 1 ? 4 : 2), other = 2 * base + 6 - doubled;
    Montgomery p = get_point(slots, doubled), q = get_point(slots, other);
    ladder_step(&p, &q, x, a24, m);
    put_point(slots, doubled, &p);
    put_point(slots, other, &q);
  }
}

STAGE void chain(Slots slots, u32 result, u32 one, u32 other, u32 difference, const Modulus *m) {
  Montgomery p = get_point(slots, one), q = get_point(slots, other);
  p = mixed(&p, m);
  q = mixed(&q, m);
  const Montgomery sum = unscaled_sum(&p, &q, m);
  const Montgomery r = {multiply(sum.x, get(slots, difference + 1), m),
                        multiply(sum.z, get(slots, difference), m)};
  put_point(slots, result, &r);
}

// Takes a whole run of PAIRS instructions, to keep the product in registers, and gives the last.
STAGE u32 pairs(Slots slots, GLOBAL const u64 *program, u32 at, u32 end, const Modulus *m) {
  Residue product = get(slots, PRODUCT_SLOT);
  do {
    const u64 next = program[at++];
    const Residue one = subtract(get(slots, FIELD(next, 0)), get(slots, FIELD(next, 1)), m);
    const Residue other = subtract(get(slots, FIELD(next, 2)), get(slots, FIELD(next, 3)), m);
    product = multiply(product, multiply(one, other, m), m);
  } while (at < end && OPERATION(program[at]) == PAIRS);
  put(slots, PRODUCT_SLOT, product);
  return at - 1;
}

// Instructions `begin` to `end`, for each group of CURVES lanes from `first` to `last`. A thread
// has one set of slots, so a program that spans launches needs a thread for each group.
KERNEL void run(GLOBAL const u64 *program, u32 begin, u32 end, GLOBAL limb *memory, u32 slot_count,
                GLOBAL const u64 *inputs, u32 input_count, GLOBAL u64 *outputs, u32 output_count,
                u32 words, u32 first, u32 last, u32 threads) {
  const u32 thread = thread_index(), in_stride = input_count * words;
  const u32 out_stride = output_count * words;
  if (thread >= threads) return;
  Slots slots = memory + AT((u64)(thread / GROUP) * slot_count * LIMBS) + thread % GROUP;
  for (u32 group = first + thread; group < last; group += threads) {
    GLOBAL const u64 *in = inputs + (u64)group * CURVES * in_stride;
    GLOBAL u64 *out = outputs + (u64)group * CURVES * out_stride;
    const Modulus own = modulus(read_number(in, words, in_stride)), *m = &own;
    for (u32 at = begin; at < end; at++) {
      const u64 next = program[at];
      const u32 a = FIELD(next, 0), b = FIELD(next, 1), c = FIELD(next, 2), d = FIELD(next, 3);
      switch (OPERATION(next)) {
        case LOAD:
          put(slots, a, read_number(in + (u64)b * words, words, in_stride));
          break;
        case STORE:
          write_number(out + (u64)b * words, words, out_stride, least(get(slots, a), m));
          break;
        case CONSTANT:
          put(slots, a, small(IMMEDIATE(next)));
          break;
        case R_SQUARED:
          put(slots, a, r_squared(m));
          break;
        case COPY:
          put(slots, a, get(slots, b));
          break;
        case CHOOSE: {
          const limb bit = slots[AT(c * LIMBS + d / LIMB_BITS)] >> d % LIMB_BITS & 1;
          put(slots, a, choose(-bit, get(slots, b), get(slots, a)));
          break;
        }
        case ADD:
          put(slots, a, add(get(slots, b), get(slots, c), m));
          break;
        case SUBTRACT:
          put(slots, a, subtract(get(slots, b), get(slots, c), m));
          break;
        case MULTIPLY:
          put(slots, a, multiply(get(slots, b), get(slots, c), m));
          break;
        case GCD:
          put(slots, a, gcd(get(slots, b), 0, m));
          break;
        case INVERT: {
          Residue scale = get(slots, c);
          put(slots, a, gcd(get(slots, b), &scale, m));
          put(slots, d, scale);
          break;
        }
        case WINDOW:
          window(slots, a, b, c, d, m);
          break;
        case LADDER:
          ladder(slots, a, b, IMMEDIATE(next), m);
          break;
        case CHAIN:
          chain(slots, a, b, c, d, m);
          break;
        default:
          at = pairs(slots, program, at, end, m);
      }
    }
  }
}
