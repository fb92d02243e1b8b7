"""A campaign's rate and counts over time, across its runs."""

from typing import NamedTuple

from msgspec import json

from rhomill.coordinator.database import Database

_LEAST_SECONDS = 10
_SPACING = 1 / 200  # of the time so far, so that a year takes some 2,000 samples


class Sample(NamedTuple):
    time: float  # the campaign's run time
    rate: float
    counts: dict[str, float]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        rows = database.rows("SELECT time, rate, counts FROM history ORDER BY time")
        self.samples = tuple(Sample(time, rate, json.decode(text)) for time, rate, text in rows)

    def offer(self, sample: Sample) -> None:
        last = self.samples[-1].time if self.samples else 0
        if sample.time - last >= max(_LEAST_SECONDS, last * _SPACING):
            row = sample.time, sample.rate, json.encode(sample.counts).decode()
            with self._database.transaction():
                self._database.execute("INSERT OR REPLACE INTO history VALUES (?, ?, ?)", row)
            self.samples += (sample,)
