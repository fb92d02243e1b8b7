"""Which worker each seed went to, so that a wrong point can be laid at the right door."""

import numpy as np
from numpy.typing import NDArray

from rhomill.coordinator.database import Database
from rhomill.coordinator.rho.state import State
from rhomill.host.rho.records import Words
from rhomill.host.rho.units import Seeds

# `start` counts from the database's first seed.
SCHEMA = """
CREATE TABLE rho_seeds (
    worker INTEGER NOT NULL REFERENCES workers,
    start INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (worker, start)
) WITHOUT ROWID
"""


class SeedRanges:
    def __init__(self, database: Database, state: State) -> None:
        self._database, self._state = database, state
        self._bounds: dict[int, Words] = {}  # by worker: each range's start and end, ascending

    def hand_out(self, worker: int, count: int) -> Seeds:
        start = self._state.seeds
        self._database.execute("INSERT INTO rho_seeds VALUES (?, ?, ?)", (worker, start, count))
        self._state.seeds += count
        if worker in self._bounds:
            bounds = np.array([start, start + count], np.uint64)
            self._bounds[worker] = np.concatenate([self._bounds[worker], bounds])
        return Seeds((self._state.first_seed + start) % 2**64, count)

    def are_own(self, worker: int, seeds: Words) -> NDArray[np.bool_]:
        """The others it can only have had from a checkpoint."""
        if worker not in self._bounds:
            query = "SELECT start, start + count FROM rho_seeds WHERE worker = ? ORDER BY start"
            self._bounds[worker] = np.array(self._database.rows(query, worker), np.uint64).ravel()
        offsets = seeds - np.uint64(self._state.first_seed)
        inside: NDArray[np.bool_] = self._bounds[worker].searchsorted(offsets, "right") % 2 == 1
        return inside

    def forget(self, worker: int) -> None:
        self._bounds.pop(worker, None)
