"""Several `Sift` units as one sifting, and its outcome as a result for each."""

from collections.abc import Iterable
from itertools import accumulate
from time import monotonic

import numpy as np

from rhomill.host.ecm.units import Sift, Sifted
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.sifting import SmoothnessTest, Splitting, as_pieces
from rhomill.workers.ecm.steps import Steps


class Sifting:
    def __init__(self, mill: Mill, units: list[Sift]) -> None:
        """They have one level, and have had the same curves."""
        self._mill, self._units = mill, units
        self._starts = [0, *accumulate(len(unit.numbers) for unit in units)]
        self.count = self._starts.pop()
        self._splitting: Splitting | None = None
        self._saved = units[0].curves
        self._started, self._busy = monotonic(), mill.busy_seconds

    def run(self) -> Steps[list[Sifted]]:
        first = self._units[0]
        if first.lpb:
            sides = as_pieces([int(n) for unit in self._units for n in unit.numbers])
            test = SmoothnessTest(self._mill, sides, first.lpb, first.level)
            return self._results((yield from test.run()), undecided=test.undecided)
        assert first.level
        owners, numbers = list[int](), list[int]()
        for unit, start in zip(self._units, self._starts, strict=True):
            for i, n in enumerate(unit.numbers):
                numbers += map(int, parts := unit.pieces.get(i) or [n])
                owners += [start + i] * len(parts)
        self._splitting = Splitting(
            self._mill, as_pieces(numbers, owners), first.level, first.curves
        )
        return self._results(_by_owner((yield from self._splitting.run())))

    def checkpoint(self) -> list[Sifted]:
        """A smoothness test takes seconds, and has none."""
        if not self._splitting or self._splitting.curves == self._saved:
            return []
        self._saved = self._splitting.curves
        return self._results(_by_owner(self._splitting.so_far()), curves=self._saved)

    def _results(
        self,
        pieces: dict[int, list[int]],
        curves: int | None = None,
        undecided: np.ndarray | None = None,
    ) -> list[Sifted]:
        seconds, busy = monotonic() - self._started, self._mill.busy_seconds - self._busy
        results = []
        for unit, start in zip(self._units, self._starts, strict=True):
            count = len(unit.numbers)
            own = {i: [*map(str, pieces[start + i])] for i in range(count) if start + i in pieces}
            dropped = 0 if undecided is None else int(undecided[start // 2 :][: count // 2].sum())
            share = count / self.count
            results.append(Sifted(unit.id, own, dropped, seconds * share, busy * share, curves))
        return results


def _by_owner(parts: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    pieces: dict[int, list[int]] = {}
    for owner, part in parts:
        pieces.setdefault(owner, []).append(part)
    return pieces
