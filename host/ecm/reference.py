"""Both stages on both curve forms, on GMP, as plainly as they can be written.

Points are affine, and a division that fails is a find. The kernels share no formula with this.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from gmpy2 import gcd, invert, mpz, next_prime

from rhomill.host.ecm.family import Family

Point: TypeAlias = tuple[int, int]


class FoundError(Exception):
    """A denominator shares this divisor with N."""

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor


def divide(a: int, b: int, n: int) -> int:
    try:
        return a * invert(b, n) % n
    except ZeroDivisionError:
        raise FoundError(gcd(b, n)) from None


def primes(low: int, high: int) -> Iterator[int]:
    """Those in (low, high]."""
    prime = low
    while (prime := int(next_prime(prime))) <= high:
        yield prime


def multiplier(low: int, high: int) -> int:
    """lcm(1..high)/lcm(1..low), which carries stage 1 from one bound to the other."""
    product = mpz(1)
    for prime in primes(low, high):
        product *= prime
    for prime in primes(1, int(high**0.5) + 1):
        power = prime * prime
        while power <= high:
            product *= prime if power > low else 1
            power *= prime
    return product


@dataclass(frozen=True)
class Montgomery:
    """By² = x³ + Ax² + x."""

    n: int
    a: int

    def multiply(self, x: int, scalar: int) -> Point:
        """(X : Z) of a multiple, by the ladder."""
        low, high = (mpz(1), mpz(0)), (mpz(x), mpz(1))
        for bit in f"{scalar:b}":
            total = self.add(low, high, (x, 1))
            low, high = (total, self.double(high)) if bit == "1" else (self.double(low), total)
        return low

    def double(self, p: Point) -> Point:
        xx, zz, xz = p[0] * p[0] % self.n, p[1] * p[1] % self.n, p[0] * p[1] % self.n
        return (xx - zz) ** 2 % self.n, 4 * xz * (xx + self.a * xz + zz) % self.n

    def add(self, p: Point, q: Point, difference: Point) -> Point:
        x, z = (p[0] * q[0] - p[1] * q[1]) % self.n, (p[0] * q[1] - p[1] * q[0]) % self.n
        return difference[1] * x * x % self.n, difference[0] * z * z % self.n

    def stage1(self, x: int, low: int, high: int) -> int:
        return divide(*self.multiply(x, multiplier(low, high)), self.n)

    def stage2(self, x: int, low: int, high: int) -> int:
        """A gcd with N of a term for each prime q in (low, high], which p divides if q·P = 0."""
        step = max(2, int((high - low) ** 0.5))
        babies = [self.multiply(x, j) for j in range(step)]
        product, index, giant = mpz(1), 0, babies[0]
        for prime in primes(low, high):
            if prime // step != index:
                index = prime // step
                giant = self.multiply(x, index * step)
            baby = babies[prime % step]
            product = product * (giant[0] * baby[1] - giant[1] * baby[0]) % self.n
        return gcd(product, self.n)


@dataclass(frozen=True)
class Edwards:
    """−x² + y² = 1 + dx²y²."""

    n: int
    d: int

    def add(self, p: Point, q: Point) -> Point:
        cross = self.d * p[0] * q[0] % self.n * p[1] * q[1] % self.n
        return (
            divide(p[0] * q[1] + p[1] * q[0], 1 + cross, self.n),
            divide(p[1] * q[1] + p[0] * q[0], 1 - cross, self.n),
        )

    def stage1(self, point: Point, low: int, high: int) -> Point:
        total = point
        for bit in f"{multiplier(low, high):b}"[1:]:
            total = self.add(total, total)
            if bit == "1":
                total = self.add(total, point)
        return total

    def to_montgomery(self, y: int) -> int:
        return divide(1 + y, 1 - y, self.n)

    def from_montgomery(self, x: int) -> int:
        return divide(x - 1, x + 1, self.n)


def montgomery_curve(family: Family, parameter: int, n: int) -> tuple[Montgomery, int]:
    """The curve, and the x of its starting point. An Edwards curve gives its isomorphic twin."""
    if family is Family.PARAM_1:
        return Montgomery(n, (divide(4 * parameter**2, 2**64, n) - 2) % n), 2
    if family is Family.PARAM_3:
        return Montgomery(n, (divide(4 * parameter, 2**32, n) - 2) % n), 2
    sigma = suyama_sigma(parameter, n) if family is Family.EDWARDS else parameter
    u, v = sigma**2 - 5, 4 * sigma
    a = divide((v - u) ** 3 * (3 * u + v), 4 * u**3 * v, n) - 2
    return Montgomery(n, a % n), divide(u**3, v**3, n)


def edwards_curve(parameter: int, n: int) -> tuple[Edwards, Point]:
    """The Z/6 family of Bernstein, Birkner and Lange, "Starfish on strike" (2010)."""
    twin, start = montgomery_curve(Family.EDWARDS, parameter, n)
    curve = Edwards(n, divide(2 - twin.a, 2 + twin.a, n))
    s, w = _auxiliary_point(parameter, n)
    x = divide(2 * w * (s + 4) * (s - 20), (s - 8) * (s + 10) * (s * s + 80), n)
    return curve, (x, curve.from_montgomery(start))


def suyama_sigma(parameter: int, n: int) -> int:
    """GMP-ECM's param 0 sigma for an Edwards curve's twin."""
    s, _ = _auxiliary_point(parameter, n)
    return divide(20 - s, s + 4, n)


def _auxiliary_point(parameter: int, n: int) -> Point:
    """That multiple of (−2, 14) on w² = s³ + 11s² − 80s."""

    def third(p: Point, s: int, slope: int) -> Point:
        s = (slope * slope - 11 - p[0] - s) % n
        return s, (slope * (p[0] - s) - p[1]) % n

    p = (-2, 14)
    for bit in f"{parameter:b}"[1:]:
        p = third(p, p[0], divide(3 * p[0] ** 2 + 22 * p[0] - 80, 2 * p[1], n))
        if bit == "1":
            p = third(p, -2, divide(p[1] - 14, p[0] + 2, n))
    return p
