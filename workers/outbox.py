"""Results that wait for the coordinator, in order, as numbered reports."""

import logging
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from rhomill.host import messages
from rhomill.host.messages import MAX_RESULTS, Report, Result
from rhomill.workers.spool import Spool, read_report

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 30  # in memory and on disk, past which the worker rests
_REPORT_BYTES = 4 << 20


class Outbox:
    """While the coordinator answers, nothing touches the disk."""

    def __init__(self, worker: int, spool: Spool) -> None:
        self._worker, self.spool = worker, spool
        self._results: deque[tuple[Result, int]] = deque()  # with their bytes, as are the next
        self._reports: deque[tuple[Report | Path, int]] = deque()
        self._sequence = self.size = 0
        self._cannot_write = False

    def __bool__(self) -> bool:
        return bool(self._results or self._reports)

    @property
    def is_full(self) -> bool:
        return self.size >= MAX_BYTES or (self._cannot_write and self.size >= 16 * _REPORT_BYTES)

    @property
    def has_backlog(self) -> bool:
        """More than the next report will take."""
        several = len(self._reports) + bool(self._results) > 1
        return several or self.size > _REPORT_BYTES or len(self._results) > MAX_RESULTS

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            self.size += (size := len(messages.encode(result)))
            last, before = self._results[-1] if self._results else (None, _REPORT_BYTES)
            if last and before < _REPORT_BYTES and (both := messages.combined(last, result)):
                self._results[-1] = both, before + size
            else:
                self._results.append((result, size))

    def first(self) -> Report:
        """The same until it is acknowledged. It may have no results."""
        if not self._reports:
            self._seal()
        report, _ = self._reports[0]
        return read_report(report) if isinstance(report, Path) else report

    def acknowledge(self) -> None:
        report, size = self._reports.popleft()
        self.size -= size
        if isinstance(report, Path):
            report.unlink(missing_ok=True)

    def spill(self) -> bool:
        """Put everything on disk, and say whether that worked."""
        while self._results:
            self._seal()
        try:
            for place, (report, size) in enumerate([*self._reports]):
                if isinstance(report, Report):
                    self._reports[place] = self.spool.write(report), size
        except OSError as error:
            if not self._cannot_write:
                log.warning("Cannot keep results in %s: %s.", self.spool.folder, error.strerror)
            self._cannot_write = True
            return False
        self._cannot_write = False
        return True

    def _seal(self) -> None:
        results: list[Result] = []
        total = 0
        while self._results and total < _REPORT_BYTES and len(results) < MAX_RESULTS:
            result, size = self._results.popleft()
            results.append(result)
            total += size
        self._sequence += 1
        self._reports.append((Report(self._worker, self._sequence, results), total))
