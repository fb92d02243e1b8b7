"""The live display of a running campaign."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple, TypeAlias

from rich.live import Live
from rich.table import Table

from rhomill.coordinator.conduct import Conduct
from rhomill.output import amount, console

log = logging.getLogger(__name__)

Rows: TypeAlias = list[tuple[str, str]]
Rates: TypeAlias = list[tuple[str, float | None]]  # by worker

_REDRAW_SECONDS = 0.5
_LINE_SECONDS = 30  # without a terminal
_MAX_WORKER_ROWS = 16


class Glance(NamedTuple):
    """Where a campaign stands, in its attack's own terms."""

    unit: str  # of its work
    rows: Rows
    details: Rows  # for the status page alone
    counts: dict[str, float]  # for its metrics
    charted: tuple[str, ...]  # of those counts


View: TypeAlias = Callable[[Rates], Glance]


def conduct_rows(conduct: Conduct) -> Rows:
    names = ", ".join(worker.name for worker in conduct.quarantined[:_MAX_WORKER_ROWS])
    return [("quarantined", f"{conduct.quarantined_workers:,}: {names}")] if names else []


def rate_rows(rates: Rates, unit: str) -> Rows:
    rows = [
        (name, "starting" if rate is None else f"{amount(rate)} {unit}") for name, rate in rates
    ]
    total = f"all {len(rows)}", f"{amount(sum(rate or 0 for _, rate in rates))} {unit}"
    return [*rows[:_MAX_WORKER_ROWS], total] if len(rows) > 1 else rows


@contextmanager
def live_display(rows: Callable[[], Rows]) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. It redraws, or without a terminal logs a line at times."""
    drawn = logged = monotonic()

    def update() -> None:
        nonlocal drawn, logged
        if monotonic() - drawn < _REDRAW_SECONDS:
            return
        drawn, shown = monotonic(), rows()
        if console().is_terminal:
            table = Table.grid(padding=(0, 3))
            for row in shown:
                table.add_row(*row)
            live.update(table, refresh=True)
        elif drawn - logged > _LINE_SECONDS:
            logged = drawn
            log.info("%s", "; ".join(": ".join(row) for row in shown))

    # Answers that share the terminal are printed above the display.
    shares = sys.stdout.isatty()
    live = Live(console=console(), auto_refresh=False, transient=True, redirect_stdout=shares)
    if console().is_terminal:
        live.start()
    try:
        yield update
    finally:
        live.stop()
