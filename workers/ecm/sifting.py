"""Batch mode: many numbers, one to a lane, for their factors or for their smoothness."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, product, repeat
from math import ceil, log1p, log10

import numpy as np
from gmpy2 import is_power

from rhomill.host.ecm.bounds import Bounds, best_bounds
from rhomill.host.ecm.effort import Effort
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance
from rhomill.host.ecm.peeling import peel
from rhomill.host.ecm.rows import KERNEL_BITS, pack, words_for
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.pool import Pieces, look_prime, run_curve
from rhomill.workers.ecm.steps import Steps

_FAMILY = Family.EDWARDS
_FIRST_PARAMETER = 2
_EASY_LEVEL = 25  # far past what a small or stuck piece needs
# A piece is dropped once the curves would have found this many of the primes that it must have.
# On sieve-like pairs 4 misses 4%, and 6 misses 0.7% for a tenth more time.
_DUE_FINDS = 6
_LEAST_LPB = 24  # for the effort: below it, curves find several primes at once


def as_pieces(numbers: Sequence[int], owners: Sequence[int] | None = None) -> Pieces:
    return Pieces.of(
        owners or np.arange(len(numbers)), pack(numbers, words_for(max(numbers).bit_length()))
    )


class Splitting:
    """Takes pieces to primes, and to composites that have withstood a level."""

    def __init__(self, mill: Mill, pieces: Pieces, level: float, curves: int = 0) -> None:
        """They have had the level's first `curves`."""
        self._mill, self._level, self.curves = mill, level, curves
        self._done: list[tuple[int, int]] = []
        self._mark = 0, pieces  # after that curve: how many were done, and the others

    def so_far(self) -> list[tuple[int, int]]:
        """Owners and parts, as they stood after `curves`."""
        return [*self._done[: self._mark[0]], *self._mark[1].pairs()]

    def run(self) -> Steps[list[tuple[int, int]]]:
        stuck, parameters = self._mark[1], count(_FIRST_PARAMETER + self.curves)
        for sweep in count():
            pool, stuck = (yield from self._composites_in(stuck)), stuck.like([])
            for bounds in islice(_ladder(self._level), 0 if sweep else self.curves, None):
                if not pool:
                    break
                pool, halves, more = yield from run_curve(
                    self._mill, pool, next(parameters), bounds
                )
                pool = Pieces.join(pool, (yield from self._composites_in(halves)))
                stuck = Pieces.join(stuck, more)
                if not sweep:
                    self.curves += 1
                    self._mark = len(self._done), Pieces.join(pool, stuck)
            self._done += pool.pairs()
            if not stuck:
                break
        return self._done

    def _composites_in(self, fresh: Pieces) -> Steps[Pieces]:
        left: list[tuple[int, int]] = []
        for turn, (owner, n) in enumerate(fresh.pairs(), 1):
            primes, composites = peel(n)
            self._done += [(owner, prime) for prime in primes]
            left += [(owner, composite) for composite in composites]
            if turn % 64 == 0:
                yield
        return fresh.like(left)


def _ladder(level: float) -> Iterator[Bounds]:
    effort = Effort()
    while effort.level < level:
        _, run = effort.next_run(_FAMILY, level, size=1000)
        yield from repeat(Bounds(run.b1, run.b2), run.curves)
        effort = effort.plus(run)


class SmoothnessTest:
    """Numbers 2i and 2i + 1 are a pair. Its smaller side goes first, since it fails for less."""

    def __init__(
        self, mill: Mill, sides: Pieces, lpb: tuple[int, int], level: float | None
    ) -> None:
        self._mill, self._sides, self._lpb, self._level = mill, sides, np.array(lpb), level
        self._failed, self.undecided = np.zeros((2, len(sides) // 2), bool)
        self._small: list[Pieces] = []

    def run(self) -> Steps[dict[int, list[int]]]:
        """The primes of each side of each smooth pair."""
        sides, is_even = self._sides, self._sides.rows[:, 0] & 1 == 0
        evens = [(i, part) for i, n in sides[is_even].pairs() for part in _twos_and_rest(n)]
        pieces = yield from self._sort(Pieces.join(sides[~is_even], sides.like(evens)))
        is_larger = sides.bits[pieces.owners] > sides.bits[pieces.owners ^ 1]
        for larger, side in product((False, True), (0, 1)):
            turn = pieces[(is_larger == larger) & (pieces.owners % 2 == side)]
            yield from self._sift(self._alive(turn), int(self._lpb[side]))

        smooth = {i: list[int]() for i in np.flatnonzero(~self._failed.repeat(2)).tolist()}
        small = self._alive(Pieces.join(*self._small))
        for i, prime in (yield from Splitting(self._mill, small, _EASY_LEVEL).run()):
            smooth[i].append(prime)
        return smooth

    def _alive(self, pieces: Pieces) -> Pieces:
        return pieces[~self._failed[pieces.owners >> 1]]

    def _sort(self, pieces: Pieces) -> Steps[Pieces]:
        """Keeps the small, fails the pairs of large primes, and returns the rest."""
        is_large = pieces.bits > self._lpb[pieces.owners & 1]
        self._small.append(pieces[~is_large])
        large = pieces[is_large]
        looks_prime = yield from look_prime(self._mill, large)
        self._failed[large.owners[looks_prime] >> 1] = True
        return self._alive(large)

    def _sift(self, pool: Pieces, lpb: int) -> Steps[None]:
        easy = pool.like([])
        for parameter, (bounds, most) in enumerate(_trials(lpb, self._level), _FIRST_PARAMETER):
            if not pool:
                break
            pool, halves, stuck = yield from run_curve(self._mill, pool, parameter, bounds)
            pool = Pieces.join(pool, (yield from self._sort(halves)))
            easy = Pieces.join(easy, stuck, self._give_up(pool[pool.bits > most]))
            pool = self._alive(pool[pool.bits <= most])
        easy = self._alive(Pieces.join(easy, self._give_up(pool)))
        parts = yield from Splitting(self._mill, easy, _EASY_LEVEL).run()
        self._drop((yield from self._sort(easy.like(parts))))

    def _give_up(self, pieces: Pieces) -> Pieces:
        """Drops them, and returns those that will split anyway: powers, and any found whole."""
        is_easy = (pieces.strikes > 0) | np.array([is_power(n) for _, n in pieces.pairs()], bool)
        self._drop(pieces[~is_easy])
        return pieces[is_easy]

    def _drop(self, pieces: Pieces) -> None:
        pairs = self._alive(pieces).owners >> 1
        self.undecided[pairs] = self._failed[pairs] = True


def _twos_and_rest(n: int) -> list[int]:
    twos = (n & -n).bit_length() - 1
    return [2] * twos + [n >> twos]


def _trials(lpb: int, level: float | None) -> Iterable[tuple[Bounds, int]]:
    """Each curve's bounds, and the bits of the largest piece that is worth keeping after it."""
    if level:
        return zip(_ladder(level), repeat(KERNEL_BITS))
    lpb = max(lpb, _LEAST_LPB)
    bounds = best_bounds(_FAMILY, size := lpb * log10(2) + 0.5)
    needed = _DUE_FINDS / -log1p(-chance(_FAMILY, size, *bounds))  # curves × primes
    return [(bounds, (ceil(needed / run) - 1) * lpb) for run in range(1, ceil(needed / 2) + 1)]
