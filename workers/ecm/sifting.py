"""Batch mode: many numbers, one to a lane, for their factors or for their smoothness."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, count, repeat
from math import ceil, log1p, log10

from rhomill.host.ecm.bounds import Bounds, best_bounds
from rhomill.host.ecm.effort import Effort
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance
from rhomill.host.ecm.peeling import peel
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.pool import Piece, Pool, sort_primes
from rhomill.workers.ecm.steps import Steps

_FAMILY = Family.EDWARDS
_FIRST_PARAMETER = 2
_EASY_LEVEL = 25  # far past what a small or stuck piece needs
# A piece is dropped once the curves would have found this many of the primes that it must have.
_DUE_FINDS = 4.0
_WARM_UP = (0.75, 0.85)  # of a side's largest size: cheap curves for its smaller primes


def split_all(mill: Mill, pieces: list[Piece], level: float) -> Steps[list[Piece]]:
    """Pieces with the same products: primes, and composites that have withstood this level."""
    done: list[Piece] = []
    parameters, pool = count(_FIRST_PARAMETER), Pool(mill)

    def peel_into_pool(pieces: list[Piece]) -> Steps[None]:
        waiting: list[Piece] = []
        for turn, (owner, n) in enumerate(pieces):
            primes, composites = peel(n)
            done.extend(zip(repeat(owner), primes))
            waiting.extend(zip(repeat(owner), map(int, composites)))
            if turn % 64 == 63:
                yield
        pool.add(waiting)

    while pieces:
        yield from peel_into_pool(pieces)
        for bounds in _ladder(level):
            if not pool:
                break
            yield from peel_into_pool((yield from pool.run_curve(next(parameters), bounds)))
        done += pool.remove()
        pieces, pool.stuck = pool.stuck, []
    return done


@cache
def _ladder(level: float) -> list[Bounds]:
    effort, curves = Effort(), list[Bounds]()
    while effort.level < level:
        _, run = effort.next_run(_FAMILY, level, size=1000)
        curves += [Bounds(run.b1, run.b2)] * run.curves
        effort = effort.plus(run)
    return curves


class SmoothnessTest:
    """Numbers 2i and 2i + 1 are a pair. Its smaller side goes first, since it fails for less."""

    def __init__(
        self, mill: Mill, numbers: Sequence[int], lpb: tuple[int, int], level: float | None
    ) -> None:
        self._mill, self._numbers, self._lpb, self._level = mill, numbers, lpb, level
        self._failed = bytearray(len(numbers) // 2)
        self._small: list[Piece] = []
        self.undecided: set[int] = set()

    def run(self) -> Steps[dict[int, list[int]]]:
        """The primes of each side of each smooth pair."""
        odd = []
        for index, n in enumerate(self._numbers):
            while n % 2 == 0:
                self._small.append((index, 2))
                n //= 2
            odd.append((index, n))
        composites = yield from self._sort(odd)
        turns: list[list[Piece]] = [[], [], [], []]
        for i, n in composites:
            turns[2 * (self._numbers[i] > self._numbers[i ^ 1]) + i % 2].append((i, n))
        for turn, pieces in enumerate(turns):
            yield from self._sift(self._alive(pieces), self._lpb[turn % 2])

        smooth = {i: list[int]() for i in range(len(odd)) if not self._failed[i // 2]}
        for i, prime in (yield from split_all(self._mill, self._alive(self._small), _EASY_LEVEL)):
            smooth[i].append(prime)
        return smooth

    def _alive(self, pieces: list[Piece]) -> list[Piece]:
        return [piece for piece in pieces if not self._failed[piece[0] >> 1]]

    def _sort(self, pieces: list[Piece]) -> Steps[list[Piece]]:
        """Keeps the small, fails the pairs of large primes, and returns the rest."""
        large, lpb = list[Piece](), self._lpb
        for piece in pieces:
            (large if piece[1] >> lpb[piece[0] & 1] else self._small).append(piece)
        primes, composites = yield from sort_primes(self._mill, large)
        for index, _ in primes:
            self._failed[index >> 1] = True
        return self._alive(composites)

    def _sift(self, pieces: list[Piece], lpb: int) -> Steps[None]:
        pool = Pool(self._mill)
        pool.add(pieces)
        for parameter, (bounds, most) in enumerate(_trials(lpb, self._level), _FIRST_PARAMETER):
            if not pool:
                break
            pool.add((yield from self._sort((yield from pool.run_curve(parameter, bounds)))))
            self._drop(pool.remove(above_bits=most))
        easy = yield from split_all(self._mill, self._alive(pool.stuck), _EASY_LEVEL)
        self._drop((yield from self._sort(easy)))

    def _drop(self, pieces: list[Piece]) -> None:
        for index, _ in pieces:
            if not self._failed[index >> 1]:
                self.undecided.add(index >> 1)
                self._failed[index >> 1] = True


@cache
def _trials(lpb: int, level: float | None) -> list[tuple[Bounds, int]]:
    """Each curve's bounds, and the bits of the largest piece that is worth keeping after it."""
    if level:
        *curves, last = _ladder(level)
        return [*zip(curves, repeat(KERNEL_BITS)), (last, 0)]
    size, finds, trials = lpb * log10(2) + 0.5, 0.0, list[tuple[Bounds, int]]()
    for share in chain(_WARM_UP, repeat(1)):
        bounds = best_bounds(_FAMILY, size * share)
        finds -= log1p(-min(0.5, chance(_FAMILY, size, *bounds)))
        trials.append((bounds, (ceil(_DUE_FINDS / finds) - 1) * lpb))
        if trials[-1][1] <= lpb:
            break
    return trials
