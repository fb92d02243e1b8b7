"""Answers workers' messages, and keeps their leases. It has no sockets."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from rhomill.coordinator.campaign import Campaign, InvalidResultError
from rhomill.coordinator.database import Database
from rhomill.host.messages import (
    FromCoordinator,
    FromWorker,
    Hello,
    Order,
    Refusal,
    Reply,
    Report,
    Welcome,
    suits,
)
from rhomill.host.text import printable

log = logging.getLogger(__name__)

# Launches are sized by time, so a live worker reports several times a second. One that has been
# seen to pause for longer gets a lease of several such pauses.
LEASE_SECONDS = 60
_LEASE_PAUSES = 5
_MAX_LEASE_SECONDS = 900
_STALL_SECONDS = 5
_RATE_WINDOW_SECONDS = 10


@dataclass
class Member:
    """A worker that holds a lease."""

    name: str
    joined: float
    heard: float
    at_work: bool = False  # it has reported, and so may hold units
    lease: float = LEASE_SECONDS
    reply: Reply | None = None
    progress: deque[tuple[float, int]] = field(default_factory=deque)  # (time, work so far)

    def record(self, now: float, work: int) -> None:
        self.progress.append((now, work + (self.progress[-1][1] if self.progress else 0)))
        while len(self.progress) > 2 and now - self.progress[0][0] > _RATE_WINDOW_SECONDS:
            self.progress.popleft()

    def rate(self, now: float) -> float | None:
        """Work a second, of late. None until it is known."""
        if not self.progress or self.progress[0][0] == self.progress[-1][0]:
            return None
        (start, before), (end, after) = self.progress[0], self.progress[-1]
        if now - end > _RATE_WINDOW_SECONDS:
            return 0
        return (after - before) / (end - start)


class Roster:
    """Workers of an earlier coordinator start with a fresh lease, since they may be waiting."""

    def __init__(
        self, database: Database, campaign: Campaign, clock: Callable[[], float] = monotonic
    ) -> None:
        self._database, self._campaign, self._clock = database, campaign, clock
        self._accounted = self._checked = clock()
        self.stopping = False
        present = database.rows("SELECT id, name, sequence FROM workers WHERE present")
        self.members = {
            worker: Member(name, clock(), clock(), reports > 0) for worker, name, reports in present
        }

    @property
    def order(self) -> Order:
        if self._campaign.finished:
            return Order.DONE
        return Order.SAVE if self.stopping else Order.WORK

    def is_at_work(self, worker: int) -> bool:
        """Whether it has a lease and may hold units."""
        return worker in self.members and self.members[worker].at_work

    def answer_all(self, batch: list[FromWorker]) -> list[FromCoordinator]:
        """The answers, once what the messages brought is committed."""
        with self._database.transaction():
            self._account_time()
            return [self._greet(m) if isinstance(m, Hello) else self._hear(m) for m in batch]

    def dismiss(self, workers: list[int]) -> None:
        with self._database.transaction():
            self._account_time()
            for worker in workers:
                self._release(worker)

    def rates(self) -> list[tuple[str, float | None]]:
        return [(member.name, member.rate(self._clock())) for member in self.members.values()]

    def expire_leases(self) -> list[int]:
        """Dismiss the workers that have gone silent, and say which. Call it often."""
        now = self._clock()
        since, self._checked = now - self._checked, now
        if since > _STALL_SECONDS:  # the silence was ours
            for member in self.members.values():
                member.heard = min(now, member.heard + since)
        if silent := [w for w, member in self.members.items() if now - member.heard > member.lease]:
            for worker in silent:
                log.warning("%s has gone silent, and loses its lease.", self.members[worker].name)
            self.dismiss(silent)
        return silent

    def _must_wait(self, newcomer: Member) -> bool:
        """It may be the successor of a worker that has just crashed, whose units it should get."""
        if newcomer.progress or self._clock() - newcomer.joined > 2 * LEASE_SECONDS:
            return False
        return any(m.at_work and m.heard < newcomer.joined for m in self.members.values())

    def _greet(self, hello: Hello) -> Welcome:
        name = printable(hello.name)
        self._database.execute(
            "INSERT OR IGNORE INTO workers (id, name) VALUES (?, ?)", (hello.worker, name)
        )
        self._renew(hello.worker, name)
        return Welcome(self._campaign.setup, self.order)

    def _hear(self, report: Report) -> Reply | Refusal:
        worker = report.worker
        known = self._database.rows("SELECT name, sequence FROM workers WHERE id = ?", worker)
        if not known or report.sequence > known[0][1] + 1:
            return Refusal("this is not the database that it joined. Start the worker again.")
        name, counted = known[0]
        if report.sequence <= counted:
            # A repeat. Its units are given again, if this coordinator was the one that gave them.
            last = self._renew(worker, name).reply if worker in self.members else None
            units = last.units if last and last.sequence == report.sequence else []
            return Reply(report.sequence, self.order, units)
        try:
            sent = [*report.results, *([report.request] if report.request else [])]
            if not all(suits(self._campaign.setup, message) for message in sent):
                raise InvalidResultError("it runs another attack.")
            for result in report.results:
                self._campaign.check(result)
        except InvalidResultError as error:
            self._release(worker)
            log.warning("Refused %s: %s", name, error)
            return Refusal(str(error))

        member = self._renew(worker, name)
        member.at_work = True
        if work := sum(self._campaign.accept(worker, result) for result in report.results):
            member.record(self._clock(), work)
        self._database.execute(
            "UPDATE workers SET sequence = ? WHERE id = ?", (report.sequence, worker)
        )
        units = []
        if report.leaving:
            self._release(worker)
        elif report.request and self.order is Order.WORK and not self._must_wait(member):
            units = list(self._campaign.assign(worker, report.request))
        member.reply = Reply(report.sequence, self.order, units)
        return member.reply

    def _renew(self, worker: int, name: str) -> Member:
        now = self._clock()
        if worker not in self.members:
            self._database.execute("UPDATE workers SET present = 1 WHERE id = ?", (worker,))
        member = self.members.setdefault(worker, Member(name, now, now))
        earned = min(_LEASE_PAUSES * (now - member.heard), _MAX_LEASE_SECONDS)
        member.heard, member.lease = now, max(member.lease, earned)
        return member

    def _release(self, worker: int) -> None:
        if self.members.pop(worker, None):
            self._database.execute("UPDATE workers SET present = 0 WHERE id = ?", (worker,))
            self._campaign.release(worker)

    def _account_time(self) -> None:
        before, self._accounted = self._accounted, self._clock()
        self._database.execute("UPDATE job SET seconds = seconds + ?", (self._accounted - before,))
