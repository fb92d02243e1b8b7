// The curve formulas that take the time. Coordinates are below 2N. A number in a comment is a
// value's bound in multiples of N; a product's two bounds may multiply to 64.

// On −x² + y² = 1 + dx²y², after Hisil, Wong, Carter and Dawson (2008). Neither formula uses d.
typedef struct {
  Residue x, y, z;
} Edwards;

// (e·f : g·h : f·g), with x·y/z = e·h. Only an addition needs that fourth product.
typedef struct {
  Residue e, f, g, h;
} Completed;

// An odd multiple as the table holds it: y + x (4), y − x (6), 2t (4) and 2z (4).
typedef struct {
  Residue sum, difference, t2, z2;
} Addend;

INLINED Edwards projective(const Completed *p, const Modulus *m) {
  const Edwards r = {multiply(p->e, p->f, m), multiply(p->g, p->h, m), multiply(p->f, p->g, m)};
  return r;
}

INLINED Completed edwards_double(const Edwards *p, const Modulus *m) {
  const Residue xx = square(p->x, m), yy = square(p->y, m), zz = square(p->z, m);
  const Residue h = add(xx, yy, m);
  const Completed r = {
      subtract(square(add(p->x, p->y, m), m), h, m),  // 6
      subtract(add(add(zz, zz, m), xx, m), yy, m),    // 10
      subtract(yy, xx, m),                            // 6
      h,                                              // 4
  };
  return r;
}

// To subtract, the caller also swaps the addend's sum and difference. Equal points give zeros
// modulo that prime, which reveal it as the identity would.
INLINED Completed edwards_add(const Edwards *p, Operand t, const Addend *q, bool negate,
                              const Modulus *m) {
  const Residue a = multiply(subtract(p->y, p->x, m), q->sum, m);
  const Residue b = multiply(add(p->y, p->x, m), q->difference, m);
  const Residue c = multiply(p->z, q->t2, m), d = multiply(t, q->z2, m);
  const Residue plus = add(d, c, m), minus = subtract(d, c, m);
  const Completed r = {negate ? minus : plus, subtract(b, a, m), add(b, a, m),
                       negate ? plus : minus};  // 6 each
  return r;
}

// On By² = x³ + Ax² + x, after Montgomery (1987).
typedef struct {
  Residue x, z;
} Montgomery;

// x + z (4) and x − z (6), which an addition and a doubling share.
INLINED Montgomery mixed(const Montgomery *p, const Modulus *m) {
  const Montgomery r = {add(p->x, p->z, m), subtract(p->x, p->z, m)};
  return r;
}

// P + Q from mixed points, still to be multiplied by (z : x) of P − Q.
INLINED Montgomery unscaled_sum(const Montgomery *p, const Montgomery *q, const Modulus *m) {
  const Montgomery cross = {multiply(p->z, q->x, m), multiply(p->x, q->z, m)};
  const Montgomery both = mixed(&cross, m), r = {square(both.x, m), square(both.z, m)};
  return r;
}

// (P, Q) becomes (2P, P + Q), where Q − P is at x, and a24 is (A + 2)/4.
INLINED void ladder_step(Montgomery *p, Montgomery *q, Operand x, Operand a24, const Modulus *m) {
  const Montgomery one = mixed(p, m), other = mixed(q, m), sum = unscaled_sum(&one, &other, m);
  const Residue plus = square(one.x, m), minus = square(one.z, m), gap = subtract(plus, minus, m);
  q->x = sum.x;
  q->z = multiply(sum.z, x, m);
  p->x = multiply(plus, minus, m);
  p->z = multiply(gap, add(minus, multiply(a24, gap, m), m), m);
}
