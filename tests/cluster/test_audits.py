"""Workers that lie, with real engines and no sockets."""

from functools import partial
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from rhomill.coordinator.audits import PROBATION
from rhomill.coordinator.cube import campaign as cube
from rhomill.coordinator.database import own_database
from rhomill.coordinator.ecm import campaign as ecm
from rhomill.coordinator.rho import plan as rho
from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.ecm.reader import Reader
from rhomill.ecm.stream import Stream
from rhomill.host.audits import Audit, Audited
from rhomill.host.cube.units import Summed
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.units import Sifted
from rhomill.host.messages import Hello, Order, Refusal
from rhomill.host.rho.records import WALKER
from rhomill.host.rho.units import CheckpointEnd, CheckpointPart
from rhomill.workers.cube.engine import open_engine as cube_engine
from rhomill.workers.devices.choice import choose
from rhomill.workers.ecm.engine import open_engine as ecm_engine
from rhomill.workers.rho.engine import RhoEngine
from rhomill.workers.rho.lanes import ReferenceLanes
from rhomill.workers.rho.tracers import PackedTracer
from tests.cluster.jobs import Liar, is_evidence
from tests.commands import wait_until
from tests.cube.cases import KEY, planned, report_of
from tests.ecm.cases import HARD, prime
from tests.rho.problems import log_of, plan_of, walk_of
from tests.site import Site

HONEST, LIAR, REFEREE = 1, 2, 99
SMALL_CUBE = {"rounds": 100, "cube": "0-9", "key": KEY, "output_bits": 8}
PRIMES = [prime(24, seed) for seed in range(60)]
PAIRS = [f"{i} 1 {p * q} 3" for i, (p, q) in enumerate(pairwise(PRIMES))]


class Trial(Site):
    """Each attack's smallest campaign. Its referee is honest, and comes when it is wanted."""

    def __init__(self, database, kind, audit=None):
        database.execute("PRAGMA synchronous = OFF")
        self.kind, self.engines, self.outboxes, self.shown = kind, {}, {}, []
        self.stream = None
        if kind == "rho":
            rho.begin(database, plan_of("koblitz-41-a0"), seed=3)
            campaign = RhoCampaign(database)
        elif kind == "cube":
            plan = structs.replace(planned(**SMALL_CUBE)[1], piece_bits=5)
            cube.begin(database, "job", plan, 0)
            campaign = cube.CubeCampaign(database)
        else:
            job, lines = {
                "curves": (EcmJob(b1=300, b2=3000, curves=150), [str(PRIMES[0] * HARD)]),
                "numbers": (EcmJob(to=12), [str(p * HARD) for p in PRIMES]),
                "pairs": (EcmJob(lpb=(24, 4)), PAIRS),
            }[kind]
            campaign = ecm.begin(database, "job", job, seed=1)
            self.stream = Stream(Reader(lines), self.shown.extend)
            campaign.before_change = partial(self.stream.go_back, campaign)
            wait_until(lambda: self.stream.tend(campaign) or campaign.state.input_has_ended)
        super().__init__(database, campaign, audit)

    def hire(self, worker, lies=None, name=None):
        if self.kind == "rho":
            tracer = PackedTracer(walk_of("koblitz-41-a0"))
            engine = RhoEngine(tracer, 4, partial(ReferenceLanes, tracer))
        elif self.kind == "cube":
            engine = cube_engine(self.campaign.setup, None, None)
        else:
            engine = ecm_engine(choose(["cpu"], 1, None)[0].open())
        self.engines[worker] = Liar(engine, lies) if lies else engine
        self.join(worker, name)

    def turn(self):
        if self.campaign.audits.want_referee and REFEREE not in self.engines:
            self.campaign.audits.referee = REFEREE
            self.hire(REFEREE)
        for worker, engine in [*self.engines.items()]:
            results = engine.work()
            request = None if worker == REFEREE else engine.request()
            reply = self.report(worker, *results, request=request, audits=engine.audits_wanted)
            if isinstance(reply, Refusal):
                del self.engines[worker]
            for unit in getattr(reply, "units", ()):
                engine.take(unit)
        if self.stream:
            self.stream.tend(self.campaign)

    def finish(self):
        while self.roster.order is Order.WORK:
            self.turn()

    def is_right(self):
        if self.kind == "rho":
            return self.campaign.state.log == log_of("koblitz-41-a0")
        if self.kind == "cube":
            return self.campaign.report == report_of(**SMALL_CUBE)
        if self.kind == "pairs":
            return sorted(int(pair.label.split()[0]) for pair in self.shown) == [*range(len(PAIRS))]
        last = {answer.n: answer for answer in self.shown}.values()
        if self.kind == "curves" and any(answer.curves < 150 for answer in last):
            return False
        return [answer.primes for answer in last] == [[str(p)] for p in PRIMES[: len(last) or 1]]


KINDS = ["rho", "cube", "curves", "numbers", "pairs"]


@pytest.fixture
def trial(monkeypatch):
    monkeypatch.setattr("rhomill.ecm.stream._NUMBER_LINES", 20)
    monkeypatch.setattr("rhomill.ecm.stream._PAIR_LINES", 15)
    monkeypatch.setattr("rhomill.coordinator.ecm.campaign.EcmCampaign.wants_lines", True)
    monkeypatch.setattr("rhomill.workers.ecm.engine._UNIT_SECONDS", 0)
    monkeypatch.setattr("rhomill.workers.cube.engine._QUEUE_SECONDS", 0)
    with own_database(Path("test.db")) as database:
        yield partial(Trial, database)


def nth_evidence(n):
    numbers = count(1)
    return lambda result: bool(is_evidence(result)) and next(numbers) == n


@pytest.mark.parametrize("kind", KINDS)
def test_liar_is_quarantined_and_its_work_is_redone(trial, kind):
    site = trial(kind)
    site.hire(LIAR, lambda result: True)
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()
    assert isinstance(site.send(Hello(LIAR, "again")), Refusal)


@pytest.mark.parametrize("kind", KINDS)
def test_liar_that_is_alone_cannot_finish_the_job(trial, kind):
    site = trial(kind)
    site.hire(LIAR, lambda result: True)
    while LIAR in site.engines:
        site.turn()
        assert not site.campaign.finished
    assert not site.shown
    site.hire(HONEST)
    site.finish()
    assert site.is_right()


@pytest.mark.parametrize("kind", KINDS)
def test_with_every_result_audited_one_wrong_unit_is_caught(trial, kind):
    site = trial(kind, audit=1)
    site.hire(LIAR, nth_evidence(1 if kind == "numbers" else 2))
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()


@pytest.mark.parametrize("kind", KINDS)
def test_honest_workers_pass_every_audit(trial, kind, caplog):
    site = trial(kind, audit=1)
    site.hire(1)
    site.hire(2)
    site.finish()
    assert site.is_right()
    assert not site.quarantined
    assert site.database.value("SELECT min(passed) FROM workers WHERE id < 3") > 0
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("kind", ["rho", "cube", "curves"])
def test_lying_auditor_is_the_one_that_is_quarantined(trial, kind):
    site = trial(kind, audit=1)
    site.hire(LIAR, lambda result: isinstance(result, Audited))
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()


def test_two_liars_cannot_vouch_for_each_other(trial):
    site = trial("cube")
    for liar in (2, 3):
        site.hire(liar, lambda result: isinstance(result, Summed))
    site.turn()
    site.turn()
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {2, 3}
    assert site.is_right()


def test_pairs_that_a_late_quarantine_restores_are_printed_once(trial):
    site = trial("pairs", audit=0)
    site.hire(LIAR, nth_evidence(1))
    while len(site.shown) < 20:
        site.turn()
    with site.database.transaction():
        site.campaign.set_aside(LIAR, [])
    site.finish()
    assert site.is_right()


def test_audit_adds_the_one_pair_that_a_worker_missed(trial, monkeypatch):
    def drop_a_pair(result, _):
        return structs.replace(result, pieces={i: p for i, p in result.pieces.items() if i > 1})

    monkeypatch.setattr("tests.cluster.jobs.made_up", drop_a_pair)
    site = trial("pairs", audit=1)
    site.hire(LIAR, lambda result: isinstance(result, Sifted))
    site.finish()
    assert [pair.label for pair in site.shown] == [f"{i} 1" for i in range(len(PAIRS))]
    assert site.campaign.state.smooth == site.campaign.state.sifted == len(PAIRS)


def test_worker_is_not_blamed_for_walks_that_it_inherited(trial, caplog):
    site = trial("rho", audit=1)
    tracer = PackedTracer(walk_of("koblitz-41-a0"))
    walkers = tracer.start(np.arange(4, dtype=np.uint64))
    walkers["seed"], walkers["length"] = np.arange(10, 14), 1
    assert walkers.dtype == WALKER
    site.report(LIAR, CheckpointPart(walkers.tobytes()), CheckpointEnd(1, []), leaving=True)
    site.hire(HONEST)
    while caplog.text.count("failed its audit") < 4:
        site.turn()
    assert not site.quarantined
    assert site.campaign.state.points == len(site.campaign.points) - 4


def test_workers_that_disagree_on_a_piece_are_both_audited(trial):
    site = trial("cube", audit=0)
    site.hire(LIAR, nth_evidence(1))
    site.turn()
    site.turn()
    site.hire(HONEST)
    site.engines[HONEST].take(site.campaign.tally.piece(0))
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()


def test_quarantine_reaches_the_devices_earlier_runs(trial):
    site = trial("cube")
    site.hire(7, nth_evidence(1), name="card")
    site.database.execute("UPDATE workers SET seniority = 1e9")
    site.campaign.audits.chosen_share = 1e-9
    while site.campaign.state.pieces < 3:
        site.turn()
    site.report(7, leaving=True)
    del site.engines[7]
    site.hire(LIAR, lambda result: True, name="card")
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()


def test_misses_that_are_too_few_in_any_one_chunk_add_up(trial, monkeypatch):
    monkeypatch.setattr("rhomill.ecm.stream._PAIR_LINES", 2)
    site = trial("pairs")
    site.hire(LIAR, lambda result: True)
    site.hire(HONEST)
    site.finish()
    assert site.quarantined == {LIAR}
    assert site.is_right()


def test_device_that_was_quarantined_comes_back_on_probation(trial):
    site = trial("cube")
    site.hire(LIAR, lambda result: True)
    while LIAR in site.engines:
        site.turn()
    site.join(5, f"worker {LIAR}")
    assert len(site.campaign.audits.sample(5, PROBATION)) == PROBATION


def test_samples_thin_out_to_the_share(trial):
    site = trial("cube", audit=0.02)
    site.join(HONEST)
    chosen = site.campaign.audits.sample(HONEST, 100_000)
    assert chosen[0] == 0
    assert 1700 < len(chosen) < 2300


def test_audit_does_not_show_the_claim(trial):
    site = trial("rho", audit=1)
    site.hire(HONEST)
    site.campaign.audits.own = {7}
    site.join(7)
    while not site.campaign.audits.are_open:
        site.turn()
    [audit] = site.report(7, audits=1).units
    assert isinstance(audit, Audit)
    point = site.campaign.points.get(audit.question.number).point
    assert int(point["hash"]) not in structs.astuple(audit.question)
