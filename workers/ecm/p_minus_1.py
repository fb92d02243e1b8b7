"""Pollard's P−1 on GMP. One run is cheap, and suits the many numbers of the form aⁿ ± 1."""

from gmpy2 import gcd, mpz, powmod

from rhomill.host.ecm.chains import scalar, spans
from rhomill.host.ecm.sieve import primes_between
from rhomill.workers.ecm.batch import Find
from rhomill.workers.ecm.steps import Steps

_BASE = 7919  # not 2 or 3, whose order is tiny modulo every factor of 2ⁿ − 1 or 3ⁿ − 1


def p_minus_1(n: int, b1: int, b2: int) -> Steps[Find | None]:
    """A proper divisor. Where a span finds every factor at once, it is done again in halves."""
    n, width = mpz(n), max(64, min(1 << 14, 10**11 // n.bit_length() ** 2))
    power, pending = mpz(_BASE), list(spans(1, b1, width))[::-1]
    while pending:
        low, high = pending.pop()
        raised = powmod(power, scalar(low, high), n)
        if (divisor := gcd(raised - 1, n)) == 1:
            power = raised
        elif divisor < n:
            return Find(1, divisor)
        elif high - low == 1:
            return None
        else:
            pending += [((low + high) // 2, high), (low, (low + high) // 2)]
        yield
    return (yield from _stage2(n, power, b1, b2, 8 * width))


def _stage2(n: int, base: int, b1: int, b2: int, width: int) -> Steps[Find | None]:
    power, last, strides = mpz(1), 0, dict[int, int]()
    for low, high in spans(b1, b2, width):
        product, powers = mpz(1), []
        for prime in primes_between(low, high):
            if (gap := prime - last) not in strides:
                strides[gap] = powmod(base, gap, n)
            power, last = power * strides[gap] % n, prime
            product = product * (power - 1) % n
            powers.append(power)
        if gcd(product, n) > 1:
            divisor = next(d for power in powers if (d := gcd(power - 1, n)) > 1)
            return Find(2, divisor) if divisor < n else None
        yield
    return None
