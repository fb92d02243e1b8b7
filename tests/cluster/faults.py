"""Runs campaigns through seeded faults, behind a relay that notes what was acknowledged."""

import heapq
import os
import resource
import signal
import subprocess
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from random import Random
from threading import Event, Thread
from time import monotonic, sleep

import numpy as np
import zmq

from rhomill.coordinator.database import read_database
from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.host import messages
from rhomill.host.cube.units import Summed
from rhomill.host.ecm.units import Finished, Found
from rhomill.host.messages import Order, Reply, Report
from rhomill.host.rho.records import POINT
from rhomill.host.rho.units import Walked
from tests.commands import COMMAND, children, query, wait_until

FAULTS = [
    *("kill_worker", "kill_coordinator", "stall_worker", "stall_coordinator"),
    *("repeat", "delay", "fill_disk", "lose", "kill_machine"),
]


class Relay:
    """It passes on whole messages, each of which it may lose, repeat or hold back."""

    def __init__(self, target, seed):
        self._target, self._random, self._done = target, Random(seed), Event()
        self._context = zmq.Context()
        self._front = self._context.socket(zmq.ROUTER)
        self.address = f"tcp://127.0.0.1:{self._front.bind_to_random_port('tcp://127.0.0.1')}"
        self._backs, self._held, self._order = {}, [], count()
        self._reports, self.acknowledged = {}, {}
        self.fault, self.has_finished = None, False
        self._thread = Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()
        self._context.destroy(0)

    def _run(self):
        (poller := zmq.Poller()).register(self._front, zmq.POLLIN)
        while not self._done.is_set():
            for socket, _ in poller.poll(5):
                frames = socket.recv_multipart()
                if socket is self._front:
                    peer, *frames = frames
                    if peer not in self._backs:
                        self._backs[peer] = self._context.socket(zmq.DEALER)
                        self._backs[peer].connect(self._target)
                        poller.register(self._backs[peer], zmq.POLLIN)
                    self._note(messages.decode_from_worker(frames[-1]))
                    self._hold(self._backs[peer], frames)
                else:
                    self._note(messages.decode_from_coordinator(frames[-1]))
                    [peer] = [peer for peer, back in self._backs.items() if back is socket]
                    self._hold(self._front, [peer, *frames])
            while self._held and self._held[0][0] < monotonic():
                *_, socket, frames = heapq.heappop(self._held)
                socket.send_multipart(frames)

    def _hold(self, socket, frames):
        draw = self._random.random
        delays = {
            "lose": [0] * (draw() < 0.7),
            "repeat": [0, 0, draw() * 0.4],
            "delay": [draw() * 0.4],
        }
        for delay in delays.get(self.fault, [0]):
            heapq.heappush(self._held, (monotonic() + delay, next(self._order), socket, frames))

    def _note(self, message):
        if isinstance(message, Report):
            self._reports[message.worker, message.sequence] = message.results
        elif isinstance(message, Reply) and message.sequence:
            name = message.worker, message.sequence
            self.acknowledged[name] = self._reports[name]
            self.has_finished |= message.order is Order.DONE


class Ordeal:
    """One job, with a coordinator and two machines of one worker each."""

    def __init__(self, job, number, port, stack):
        self._job, self.db, self._stack = job, f"run{number}.db", stack
        self._address = f"tcp://127.0.0.1:{port}"
        self.relay = Relay(self._address, number)
        stack.callback(self.relay.close)
        self._coordinator, self._machines = self._serve(), [self._work(), self._work()]

    @property
    def is_over(self):
        return self.relay.has_finished or self._coordinator.poll() is not None

    def await_progress(self):
        before = sum(map(bool, [*self.relay.acknowledged.values()]))
        wait_until(
            lambda: self.is_over or sum(map(bool, [*self.relay.acknowledged.values()])) > before,
            200,
        )

    def suffer(self, fault, random, longest):
        seconds, place = random.uniform(0.5, longest), random.randrange(2)
        machine, coordinator = self._machines[place], self._coordinator
        if machine.poll() is not None:  # it has crashed too often
            self._machines[place] = machine = self._work()
        workers = wait_until(lambda: self.is_over or children(machine))
        if self.is_over:
            return False
        match fault:
            case "kill_worker":
                _signal(workers[0], signal.SIGKILL)
            case "kill_machine":
                machine.kill()
                _signal(workers[0], signal.SIGKILL)
                self._machines[place] = self._work()
            case "kill_coordinator":
                coordinator.kill()
                coordinator.wait()
                self._coordinator = self._serve()
            case "stall_worker" | "stall_coordinator":
                victim = workers[0] if fault == "stall_worker" else coordinator.pid
                _signal(victim, signal.SIGSTOP)
                sleep(seconds)
                _signal(victim, signal.SIGCONT)
            case "fill_disk":
                victims, endless = [coordinator.pid, *workers], resource.RLIM_INFINITY
                for limit in (random.choice([0, 4096, Path(self.db).stat().st_size]), endless):
                    for victim in victims:
                        with suppress(ProcessLookupError):
                            resource.prlimit(victim, resource.RLIMIT_FSIZE, (limit, endless))
                    sleep(seconds * (limit != endless))
            case _:
                self.relay.fault = fault
                sleep(seconds)
                self.relay.fault = None
                sleep(0.4)
        return True

    def conclude(self):
        for place, machine in enumerate(self._machines):
            if machine.poll() is not None and not self.is_over:
                self._machines[place] = self._work()
        output, errors = self._coordinator.communicate(timeout=600)
        assert self._coordinator.returncode == 0, errors
        assert self._job.is_right(output)
        assert "Traceback" not in errors
        assert not query(self.db, "SELECT 1 FROM workers WHERE quarantine NOT NULL")
        assert query(self.db, "PRAGMA integrity_check") == [("ok",)]
        return assert_present(self.db, [r for rs in self.relay.acknowledged.values() for r in rs])

    def _serve(self):
        words = ["serve", self._job.served, "--db", self.db, "--listen", self._address, "--json"]
        return self._start(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def _work(self):
        flags = ["--device", "cpu", "--threads", "1", "--checkpoint", "0.5"]
        return self._start(["work", self.relay.address, *flags], stderr=subprocess.DEVNULL)

    def _start(self, words, **pipes):
        process = self._stack.enter_context(
            subprocess.Popen([*COMMAND, *words], text=True, **pipes)
        )
        self._stack.callback(process.kill)
        return process


def _signal(process, number):
    with suppress(ProcessLookupError):
        os.kill(process, number)


def assert_present(db, results):
    """Gives the number of results that it looked for."""
    if batches := [np.frombuffer(r.points, POINT) for r in results if isinstance(r, Walked)]:
        with read_database(Path(db)) as database:
            campaign = RhoCampaign(database)
            stored = [points for _, points, _ in campaign.points.read(0, len(campaign.points))]
        sent = np.concatenate(batches)
        assert Counter(np.concatenate(stored).tolist()) == Counter(sent.tolist())
        assert campaign.state.steps == sum(r.steps for r in results if isinstance(r, Walked))
        return len(sent)
    if pieces := {(r.batch, r.number, r.records) for r in results if isinstance(r, Summed)}:
        assert pieces == {*query(db, "SELECT batch, number, records FROM cube_pieces")}
        return len(pieces)
    finds = {(r.id, r.lane) for r in results if isinstance(r, Found)}
    assert finds == {*query(db, "SELECT unit, lane FROM ecm_finds")}
    units = {(r.id,) for r in results if isinstance(r, Finished)}
    assert {*query(db, "SELECT id FROM ecm_units WHERE state = 'finished'")} <= units
    assert units <= {*query(db, "SELECT id FROM ecm_units WHERE state != 'open'")}
    return len(finds) + len(units)


def run_with_faults(job, faults, seed, longest):
    """The job, again and again until every fault has struck. Gives the jobs and their results."""
    random, left, number, present = Random(seed), list(faults), 0, 0
    while left:
        number += 1
        with ExitStack() as stack:
            ordeal = Ordeal(job, number, free_port(), stack)
            while left and not ordeal.is_over:
                ordeal.await_progress()
                if ordeal.suffer(left[0], random, longest):
                    left.pop(0)
            present += ordeal.conclude()
    return number, present


def free_port():
    """Below the range from which the system gives ports to others."""
    with zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
        return socket.bind_to_random_port("tcp://127.0.0.1", 20000, 30000)
