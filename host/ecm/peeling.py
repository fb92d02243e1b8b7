"""What needs no curves: trial division, perfect powers and the primality test."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import isqrt

from gmpy2 import gcd, iroot, is_power, is_probab_prime, mpz, next_prime, primorial, remove

TRIAL_BOUND = 1 << 16


@lru_cache(64)  # at 20,000 digits a test takes 20 s
def is_prime(n: int) -> bool:
    """GMP's Baillie–PSW test: exact below 2^64, with no known exception above."""
    return n > 1 and is_probab_prime(n, 24) > 0


def digits(n: int) -> int:
    return len(decimal(abs(n)))


def decimal(n: int) -> str:
    """Python's own conversion refuses more than 4,300 digits."""
    return str(mpz(n))


def peel(n: int) -> tuple[list[int], list[int]]:
    """Primes and composites whose product is n ≥ 1, with repeats.

    The composites are equal, are no powers, and have no factor below TRIAL_BOUND.
    """
    if n.bit_length() <= 64 and is_prime(n):
        return [n], []
    primes: list[int] = []
    for prime in _small_factors(n):
        n, count = remove(n, prime)
        primes += [prime] * count
    if n == 1:
        return primes, []
    root, exponent = _least_root(mpz(n))
    return (primes + [root] * exponent, []) if is_prime(root) else (primes, [root] * exponent)


def _small_factors(n: int) -> Iterator[int]:
    pending = [(gcd(n, _products(0, TRIAL_BOUND)), 0, TRIAL_BOUND)]
    while pending:
        shared, low, high = pending.pop()
        if shared == 1:
            continue
        if low < shared <= high and (shared < low * low or is_prime(shared)):
            yield shared
        else:
            middle = isqrt(low * high) if low else isqrt(high)
            lower = gcd(shared, _products(low, middle := max(middle, low + 1)))
            pending += [(shared // lower, middle, high), (lower, low, middle)]


@cache
def _products(low: int, high: int) -> int:
    """Of the primes in (low, high]."""
    return primorial(high) // primorial(low)


def _least_root(n: int) -> tuple[int, int]:
    exponent, prime = 1, 2
    while is_power(n):
        while not (root := iroot(n, prime))[1]:
            prime = int(next_prime(prime))
        n, exponent = root[0], exponent * prime
    return n, exponent
