"""Signals and time limits, as requests to save and stop."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from rhomill.host.errors import Exit
from rhomill.host.signals import STOP_SIGNALS

CHECKPOINT_SECONDS = 60  # by default, between the saves that nobody asks for
_ECHO_SECONDS = 0.1  # `timeout` signals a process, and then its group


class StopRequest:
    """Called, it says whether it is time."""

    def __init__(self, time_limit: float | None) -> None:
        self._deadline = monotonic() + (float("inf") if time_limit is None else time_limit)
        self.signals: dict[int, float] = {}  # when each first came

    def __call__(self) -> bool:
        return bool(self.signals) or monotonic() >= self._deadline

    def ask(self) -> None:
        self._deadline = monotonic()

    def handle(self, number: int, _frame: object) -> None:
        since = monotonic() - self.signals.setdefault(number, monotonic())
        if number == signal.SIGINT and since > _ECHO_SECONDS:
            sys.exit(Exit.STOPPED)


@contextmanager
def stop_requests(time_limit: float | None) -> Iterator[StopRequest]:
    """A second Ctrl-C aborts."""
    request, numbers = StopRequest(time_limit), [*STOP_SIGNALS]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, request.handle) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
