"""Binary fields in a polynomial basis. Bit i of an element is its coefficient of z^i."""

from collections.abc import Iterable

from gmpy2 import mpz


class BinaryField:
    """GF(2)[z]/(f), for f given by its exponents."""

    def __init__(self, exponents: Iterable[int]) -> None:
        self.exponents = tuple(sorted(exponents, reverse=True))
        self.degree = self.exponents[0]
        self.modulus = sum((mpz(1) << exponent for exponent in self.exponents), mpz(0))

    def __str__(self) -> str:
        return " + ".join({0: "1", 1: "z"}.get(e, f"z^{e}") for e in self.exponents)

    def reduce(self, a: mpz) -> mpz:
        while (excess := a.bit_length() - 1 - self.degree) >= 0:
            a ^= self.modulus << excess
        return a

    def multiply(self, a: mpz, b: mpz) -> mpz:
        product = mpz(0)
        i = b.bit_scan1()
        while i is not None:
            product ^= a << i
            i = b.bit_scan1(i + 1)
        return self.reduce(product)

    def square(self, a: mpz) -> mpz:
        """Squaring moves bit i to bit 2i, as does reading binary digits in base 4."""
        return self.reduce(mpz(a.digits(2), 4))

    def frobenius(self, a: mpz, power: int) -> mpz:
        for _ in range(power):
            a = self.square(a)
        return a

    def conjugates(self, a: mpz) -> list[mpz]:
        orbit = [a]
        while len(orbit) < self.degree:
            orbit.append(self.square(orbit[-1]))
        return orbit

    def invert(self, a: mpz) -> mpz:
        """Euclid's algorithm, keeping u = g·a and v = h·a modulo f."""
        u, v, g, h = a, self.modulus, mpz(1), mpz(0)
        while u != 1:
            if u == 0:
                raise ZeroDivisionError(f"{a:#x} has no inverse modulo {self}")
            if u < v:
                u, v, g, h = v, u, h, g
            shift = u.bit_length() - v.bit_length()
            u ^= v << shift
            g ^= h << shift
        return self.reduce(g)

    def is_irreducible(self) -> bool:
        """Rabin's test for a prime degree: f divides z^(2^m) + z, and has neither root 0 nor 1."""
        z = mpz(2)
        has_root = self.exponents[-1] != 0 or len(self.exponents) % 2 == 0
        return not has_root and self.frobenius(z, self.degree) == z
