"""Runs a coordinator, workers, or both, until the answer or a request to stop."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep

from rhomill.coordinator.campaign import Campaign
from rhomill.coordinator.database import Database, own_database
from rhomill.coordinator.roster import Roster
from rhomill.coordinator.server import Server
from rhomill.display import Rates, Rows, live_display
from rhomill.host.errors import BadInputError, Exit
from rhomill.host.messages import Order, loopback_address
from rhomill.processes import Crew, start_crew
from rhomill.workers.devices.choice import Choice

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.05
_ECHO_SECONDS = 0.1  # `timeout` signals a process, and then its group
_GRACE_SECONDS = 3
_SAVE_SECONDS = 300  # for a GPU's checkpoint to cross a slow link


@contextmanager
def stop_requests(time_limit: float | None) -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether it is time to save and stop. A second Ctrl-C aborts."""
    deadline = monotonic() + (float("inf") if time_limit is None else time_limit)
    received: dict[int, float] = {}

    def handle(number: int, _frame: object) -> None:
        since = monotonic() - received.setdefault(number, monotonic())
        if number == signal.SIGINT and since > _ECHO_SECONDS:
            sys.exit(Exit.STOPPED)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield lambda: bool(received) or monotonic() >= deadline
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@dataclass(frozen=True)
class Launch:
    """With no devices, the coordinator serves whichever workers join."""

    should_stop: Callable[[], bool]
    devices: Sequence[Choice] = ()
    checkpoint_seconds: float = 0
    listen: str = "tcp://127.0.0.1:*"

    @contextmanager
    def opened(self, path: Path) -> Iterator[tuple[Server, Database]]:
        with closing(Server(self.listen)) as server, own_database(path) as database:
            yield server, database

    def coordinate(
        self,
        server: Server,
        database: Database,
        campaign: Campaign,
        rows: Callable[[Rates], Rows],
        tend: Callable[[], None] = lambda: None,
    ) -> None:
        """Until the campaign is finished or stopped. `tend` is called between messages."""
        roster = Roster(database, campaign)
        if self.devices:
            roster.dismiss(list(roster.members))  # the last run's workers ended with it
        else:
            log.info("Join with: rhomill work %s", server.address)
        with (
            start_crew(self.devices, server.address, self.checkpoint_seconds) as crew,
            live_display(lambda: rows(roster.rates())) as update_display,
        ):
            while roster.order is Order.WORK or roster.members or crew.running:
                server.serve(roster, _TICK_SECONDS)
                _supervise(crew, roster)
                if self.should_stop() or crew.error or (self.devices and not crew.running):
                    _stop(roster)
                tend()
                update_display()
        if crew.error and not campaign.finished:
            raise crew.error


def _supervise(crew: Crew, roster: Roster) -> None:
    for number in roster.expire_leases():
        crew.give_up_on(number)
    if ended := crew.reap():
        roster.dismiss([worker.number for worker in ended])
    if roster.order is not Order.WORK:
        # Those at work get the order in their next reply. The others are compiling, or hung.
        for worker in crew.running:
            if not roster.is_at_work(worker.number):
                worker.stop(_GRACE_SECONDS)


def _stop(roster: Roster) -> None:
    if roster.order is Order.WORK and any(map(roster.is_at_work, roster.members)):
        log.info("Saving the work in flight.")
    roster.stopping = True


def run_workers(
    address: str, devices: Sequence[Choice], checkpoint: float, should_stop: Callable[[], bool]
) -> Exit:
    """Work for a coordinator elsewhere."""
    address = loopback_address(address)
    if address.endswith((":*", ":0")):
        raise BadInputError(f"{address} names no port. Use the address that `serve` prints.")
    statuses = []
    with start_crew(devices, address, checkpoint) as crew:
        while crew.running:
            sleep(_TICK_SECONDS)
            statuses += [worker.status for worker in crew.reap()]
            if should_stop() or crew.error or Exit.DONE in statuses:
                for worker in crew.running:
                    worker.stop(_SAVE_SECONDS)
    if Exit.DONE in statuses:
        return Exit.DONE
    if crew.error:
        raise crew.error
    return Exit.STOPPED
