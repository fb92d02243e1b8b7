"""The rho campaign: hands out walks, collects points, and turns a collision into the answer."""

import logging
from collections import Counter
from functools import cached_property

import numpy as np

from rhomill.coordinator.campaign import InvalidResultError
from rhomill.coordinator.database import Database
from rhomill.coordinator.rho.checkpoints import Checkpoints
from rhomill.coordinator.rho.points import PointStore
from rhomill.coordinator.rho.state import State
from rhomill.host.numbers import Number
from rhomill.host.rho.collision import Miss, solve_collision
from rhomill.host.rho.odds import is_plausible
from rhomill.host.rho.problem import Problem
from rhomill.host.rho.records import POINT, WALKER, Records, total_length
from rhomill.host.rho.units import (
    Budget,
    CheckpointEnd,
    CheckpointPart,
    Retrace,
    Retraced,
    RhoRequest,
    RhoResult,
    RhoSetup,
    RhoUnit,
    Seeds,
    Walked,
)
from rhomill.host.rho.walk import Walk

log = logging.getLogger(__name__)

# Each walk in flight ends up wasting one mean length. Workers share out this part of the
# expected steps to waste: each newcomer gets half of what is left.
_WASTE_SHARE = 0.25
_RETRACE_ATTEMPTS = 3  # the fault may be the retracer's, and a real collision is precious
_MAX_SEEDS_A_UNIT = 1 << 24
_POINTS_A_WINDOW = 2000  # the rate of points is judged afresh after this many were due


class RhoCampaign:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.setup = database.setup_of(RhoSetup)
        self.problem = Problem(self.setup.curve)
        self.state = database.load_state(State)
        self.points = PointStore(database)
        self.checkpoints = Checkpoints(database)
        self._retracers: dict[int, int] = {}  # match → worker
        self._misses: dict[int, list[int]] = {}  # match → workers whose retrace did not confirm it
        self._window_steps, self._window_points = Counter[int](), Counter[int]()
        self._warned: set[tuple[int, str]] = set()
        if self.setup.identity:
            self.setup.identity.check_supported()

    @cached_property
    def walk(self) -> Walk:
        return self.setup.walk(self.problem)

    @property
    def finished(self) -> bool:
        return self.state.log is not None

    def assign(self, worker: int, request: RhoRequest) -> list[RhoUnit]:
        units: list[RhoUnit] = []
        if request.capacity:
            units.append(self._budget(worker, request.capacity))
        if request.supply:
            units += self.checkpoints.lend(worker, request.supply) or [self._seeds(request.supply)]
        if request.can_retrace:
            units += self._retrace(worker)
        return units

    def release(self, worker: int) -> None:
        self._retracers = {m: holder for m, holder in self._retracers.items() if holder != worker}

    def check(self, result: RhoResult) -> None:
        if isinstance(result, CheckpointPart) and len(result.walkers) % WALKER.itemsize:
            raise InvalidResultError("a checkpoint is cut short.")
        if isinstance(result, Walked):
            if len(result.points) % POINT.itemsize:
                raise InvalidResultError("a batch of points is cut short.")
            points = np.frombuffer(result.points, POINT)
            if (points["seed"] - np.uint64(self.state.first_seed) >= self.state.seeds).any():
                raise InvalidResultError("a point has a seed that was never handed out.")
            if (points["length"] > self.walk.max_length).any():
                raise InvalidResultError("a point's walk is longer than any may be.")

    def accept(self, worker: int, result: RhoResult) -> int:
        self.database.execute("INSERT OR IGNORE INTO rho_workers (worker) VALUES (?)", (worker,))
        match result:
            case Walked():
                self._accept_points(worker, result)
            case CheckpointPart() if not self.finished:
                self.checkpoints.add_part(worker, result.walkers)
            case CheckpointEnd():
                if self.checkpoints.complete(worker, result):
                    query = "UPDATE rho_workers SET unsaved = 0 WHERE worker = ?"
                    self.database.execute(query, (worker,))
            case Retraced() if not self.finished:
                self._accept_retrace(worker, result)
        self.database.save_state(self.state)
        return result.steps if isinstance(result, Walked) else 0

    def _budget(self, worker: int, capacity: int) -> Budget:
        total = _WASTE_SHARE * self.problem.expected_steps * self.walk.points_per_step
        given = self.database.value(
            "SELECT total(walks) FROM rho_workers JOIN workers ON id = worker"
            " WHERE present AND id != ?",
            worker,
        )
        sharers = len(self._present_workers())
        # Where the others have taken nearly all, a fair share is worth the extra waste.
        walks = min(capacity, max(1, int(max(total - given, total / max(1, sharers)) / 2)))
        self.database.execute(
            "INSERT INTO rho_workers (worker, walks) VALUES (?1, ?2)"
            " ON CONFLICT DO UPDATE SET walks = ?2",
            (worker, walks),
        )
        return Budget(walks)

    def _seeds(self, wanted: int) -> Seeds:
        first = (self.state.first_seed + self.state.seeds) % 2**64
        seeds = Seeds(first, min(wanted, _MAX_SEEDS_A_UNIT))
        self.state.seeds += seeds.count
        self.database.save_state(self.state)
        return seeds

    def _retrace(self, worker: int) -> list[Retrace]:
        query = "SELECT id FROM rho_matches WHERE outcome IS NULL ORDER BY id LIMIT ?"
        for (match,) in self.database.rows(query, len(self._retracers) + len(self._misses) + 1):
            missed = set(self._misses.get(match, ()))
            if worker in missed and self._present_workers() - missed:
                continue
            if self._retracers.setdefault(match, worker) == worker:
                return [Retrace(match, self._matched_points(match).tobytes())]
        return []

    def _present_workers(self) -> set[int]:
        return {worker for (worker,) in self.database.rows("SELECT id FROM workers WHERE present")}

    def _matched_points(self, match: int) -> Records:
        [numbers] = self.database.rows("SELECT one, other FROM rho_matches WHERE id = ?", match)
        return np.array([self.points.get(number) for number in numbers], POINT)

    def _accept_points(self, worker: int, walked: Walked) -> None:
        state, points = self.state, np.frombuffer(walked.points, POINT)
        stored, matches = self.points.add(worker, points)
        for pair in matches:
            self.database.execute("INSERT INTO rho_matches (one, other) VALUES (?, ?)", pair)
        state.steps += walked.steps
        state.finished_steps += total_length(stored)
        state.repeats += len(points) - len(stored)
        state.cycles += walked.cycles
        state.exceptional += walked.exceptional
        state.faulty += walked.faulty
        self.database.execute(
            "UPDATE rho_workers SET unsaved = unsaved + ? WHERE worker = ?",
            (walked.steps - total_length(points) - walked.discarded_steps, worker),
        )
        if walked.faulty:
            self._warn(worker, "%s ended walks off the curve, so it is making errors.")
        self._watch_rate(worker, walked.steps, len(points))

    def _watch_rate(self, worker: int, steps: int, points: int) -> None:
        self._window_steps[worker] += steps
        self._window_points[worker] += points
        steps, points = self._window_steps[worker], self._window_points[worker]
        due = steps * self.walk.points_per_step
        # After a collision, walks overlap and their points are no longer independent.
        if not is_plausible(points, due) and not self._has_open_matches():
            self._warn(
                worker,
                "%s found %s points in %s steps, where about %s were due. Chance cannot explain "
                "that: check it with `rhomill selftest` and `rhomill verify`.",
                *(f"{number:,.0f}" for number in (points, steps, due)),
            )
        if due > _POINTS_A_WINDOW:
            del self._window_steps[worker], self._window_points[worker]

    def _has_open_matches(self) -> bool:
        return bool(self.database.rows("SELECT 1 FROM rho_matches WHERE outcome IS NULL LIMIT 1"))

    def _accept_retrace(self, worker: int, retraced: Retraced) -> None:
        match = retraced.match
        self._retracers.pop(match, None)
        if not self.database.rows(
            "SELECT 1 FROM rho_matches WHERE id = ? AND outcome IS NULL", match
        ):
            return
        points = self._matched_points(match)
        digest, seeds = int(points["hash"][0]), points["seed"].tolist()
        outcome = solve_collision(self.walk, digest, seeds, retraced.counts)
        if not isinstance(outcome, Miss):
            assert self.problem.is_log(outcome)
            self.state.log = Number(outcome)
            self.checkpoints.clear()
        elif outcome is Miss.WRONG_POINT:
            self._warn(worker, "%s retraced a walk that does not end at its stored point.")
            self._misses.setdefault(match, []).append(worker)
            if len(self._misses[match]) < _RETRACE_ATTEMPTS:
                return
        self._misses.pop(match, None)
        self.database.execute(
            "UPDATE rho_matches SET outcome = ? WHERE id = ?",
            (outcome if isinstance(outcome, Miss) else "solved", match),
        )

    def _warn(self, worker: int, message: str, *details: str) -> None:
        if (worker, message) not in self._warned:
            self._warned.add((worker, message))
            name = self.database.value("SELECT name FROM workers WHERE id = ?", worker)
            log.warning(message, name, *details)
