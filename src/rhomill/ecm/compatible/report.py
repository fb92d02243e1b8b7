"""What GMP-ECM prints about one number, and the exit status that it would give."""

import re

from gmpy2 import gcd

from rhomill.host.ecm.peeling import decimal, digits, is_prime

NOTHING, ERROR, FOUND_N = 0, 1, 8
_FACTOR, _PRIME_FACTOR, _PRIME_COFACTOR = 2, 4, 8


class Report:
    def __init__(self, n: int, text: str, verbosity: int, one: bool) -> None:
        self.n, self._verbosity, self._one = n, verbosity, one
        self._text = "".join(text.split())
        self._factors: list[str] = []
        self.status, self.is_over = NOTHING, False

    def say(self, line: str) -> None:
        if self._verbosity:
            print(line)

    def introduce(self) -> None:
        self.say(f"Input number is {self._text} ({digits(self.n)} digits)")

    def found(self, stage: int, divisor: int) -> None:
        factor = gcd(divisor, self.n)
        self.say(f"********** Factor found in step {stage}: {decimal(factor)}")
        if factor == self.n:
            self.say("Found input number N")
            self.status, self.is_over = FOUND_N, True
            return
        self.n //= factor
        self._factors.append(decimal(factor))
        is_plain = re.fullmatch("[0-9]+", self._text)
        self._text = decimal(self.n) if is_plain else f"({self._text})/{decimal(factor)}"
        prime, finished = is_prime(factor), is_prime(self.n)
        self.say(f"Found {_kind(prime)} factor of {digits(factor)} digits: {decimal(factor)}")
        self.say(f"{_kind(finished).title()} cofactor {self._text} has {digits(self.n)} digits")
        self.status = _FACTOR + _PRIME_FACTOR * prime + _PRIME_COFACTOR * finished
        self.is_over = finished or self._one

    def close(self) -> int:
        if not self._verbosity:
            print(*self._factors, self._text)
        return self.status


def _kind(prime: bool) -> str:
    return "prime" if prime else "composite"
