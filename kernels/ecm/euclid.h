// What needs exact values: Montgomery's constant, greatest common divisors and inverses. These work
// a bit at a time, so that all lanes keep in step. None costs more than a few hundred products.

// (a + R·carry)/2
LINEAR Residue halve(Operand a, limb carry) {
  Residue r;
  EACH_LIMB(i) {
    const limb above = i < LIMBS - 1 ? a.limbs[(i + 1) % LIMBS] : carry;
    r.limbs[i] = a.limbs[i] >> 1 | (above & 1) << (LIMB_BITS - 1);
  }
  return r;
}

INLINED limb odd(Operand a) { return -(a.limbs[0] & 1); }

INLINED bool any_nonzero(Operand a) {
  limb all = a.limbs[0];
  EACH_LIMB(i) all |= a.limbs[i];
  return any_lane(all);
}

// From below 2N to below N.
INLINED Residue least(Operand a, const Modulus *m) {
  limb below;
  const Residue less = subtract_limbs(a, m->n, &below);
  return choose(below, a, less);
}

// R² modulo N, which is 2^(LIMBS·LIMB_BITS) in Montgomery's form. Needs N > 1.
STAGE Residue r_squared(const Modulus *m) {
  Residue base = small(1);
  ROLLED for (int i = 0; i < LIMBS * LIMB_BITS + LIMBS; i++) base = least(add(base, base, m), m);
  Residue power = base;
  ROLLED for (int bit = LIMB_BITS < 32 ? 3 : 4; bit >= 0; bit--) {
    power = square(power, m);
    if (LIMB_BITS >> bit & 1) power = multiply(power, base, m);
  }
  return least(power, m);
}

// The binary algorithm. If `scale` is given, it is below N, and if the result is 1 it is divided
// by a. Throughout, a·scale = u·a₀ and b·scale = v·a₀ modulo N.
STAGE Residue gcd(Residue a, Residue *scale, const Modulus *m) {
  Residue b = m->n, u = scale ? *scale : small(0), v = small(0);
  while (any_nonzero(a)) {
    limb swap, borrow, carry;
    const limb is_odd = odd(a);
    const Residue down = subtract_limbs(a, b, &swap), up = subtract_limbs(b, a, &borrow);
    swap &= is_odd;
    b = choose(swap, a, b);
    a = halve(choose(is_odd, choose(swap, up, down), a), small(0).limbs[0]);
    if (!scale) continue;
    const Residue larger = choose(swap, v, u);
    v = choose(swap, u, v);
    u = subtract_limbs(larger, choose(is_odd, v, small(0)), &borrow);
    u = add_limbs(u, choose(borrow, m->n, small(0)), &carry);
    u = add_limbs(u, choose(odd(u), m->n, small(0)), &carry);
    u = halve(u, carry);
  }
  if (scale) *scale = v;
  return b;
}
