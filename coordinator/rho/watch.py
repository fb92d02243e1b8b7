"""Warns of a worker whose counts look wrong, though no audit has caught it."""

import logging
from collections import Counter

from rhomill.coordinator.database import Database
from rhomill.host.rho.odds import is_plausible
from rhomill.host.rho.records import POINT
from rhomill.host.rho.units import Walked

log = logging.getLogger(__name__)

_POINTS_A_WINDOW = 2000  # the rate of points is judged afresh after this many were due


class Watch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._steps, self._points = Counter[int](), Counter[int]()
        self._warned: set[tuple[int, str]] = set()

    def observe(self, worker: int, walked: Walked, points_per_step: float, overlap: bool) -> None:
        """After a collision walks `overlap`, and their points are no longer independent."""
        if walked.faulty:
            self._warn(worker, "%s ended walks off the curve, so it is making errors.")
        self._steps[worker] += walked.steps
        self._points[worker] += len(walked.points) // POINT.itemsize
        steps, points = self._steps[worker], self._points[worker]
        due = steps * points_per_step
        if not overlap and not is_plausible(points, due):
            self._warn(
                worker,
                "%s found %s points in %s steps, where about %s were due. Chance cannot explain "
                "that: check it with `rhomill selftest` and `rhomill verify`.",
                *(f"{number:,.0f}" for number in (points, steps, due)),
            )
        if due > _POINTS_A_WINDOW:
            self.forget(worker)

    def forget(self, worker: int) -> None:
        del self._steps[worker], self._points[worker]

    def _warn(self, worker: int, message: str, *details: str) -> None:
        if (worker, message) not in self._warned:
            self._warned.add((worker, message))
            name = self._database.value("SELECT name FROM workers WHERE id = ?", worker)
            log.warning(message, name, *details)
