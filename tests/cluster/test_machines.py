"""Two hosts as network namespaces, and a disk that really fills. They need root."""

import os
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from time import sleep

import pytest

from tests.cluster.jobs import ATTACKS, job_of
from tests.commands import COMMAND, line_with, query, require_program, rhomill, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

ONE_CORE = ("--device", "cpu", "--threads", 1)
REPORTS = "SELECT total(sequence) FROM workers WHERE invitation = 'far'"


@pytest.fixture(autouse=True)
def root():
    if os.geteuid():
        pytest.skip("it needs root")


def ip(words):
    subprocess.run([require_program("ip"), *words.split()], check=True)


@pytest.fixture
def hosts():
    near, far = names = [f"rhomill-{name}-{os.getpid()}" for name in ("near", "far")]
    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"-n {near} link add wire type veth peer name wire netns {far}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 10.0.0.{number}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        yield names


@pytest.mark.parametrize("attack", ATTACKS)
def test_campaign_outlasts_a_partition_that_is_longer_than_a_lease(
    hosts, start, attack, monkeypatch
):
    monkeypatch.setenv("RHOMILL_SPOOL", "spool")
    near, far = (["ip", "netns", "exec", name, *COMMAND] for name in hosts)
    job = job_of(attack, size=2)
    words = ["serve", job.served, "--db", "run.db", "--listen", "10.0.0.1:5555", "--seed", 1]
    line_with(server := start(*words, "--json", command=near), "Join with")
    rhomill("invite", "run.db", "far", "--address", "10.0.0.1:5555")
    worker = start("work", "far.key", *ONE_CORE, command=far)
    wait_until(lambda: query("run.db", REPORTS)[0][0] > 5)

    ip(f"-n {hosts[0]} link set wire down")
    line_with(server, "has gone silent")
    assert [*Path("spool").rglob("*.gz")]
    ip(f"-n {hosts[0]} link set wire up")

    assert worker.wait(900) == 0
    assert job.is_right(server.communicate(timeout=100)[0])
    assert len(query("run.db", "SELECT 1 FROM workers WHERE invitation = 'far'")) == 1
    assert not [*Path("spool").rglob("*.gz")]


def test_campaign_waits_for_room_on_a_full_disk(start):
    Path("disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", "disk"], check=True)
    try:
        job = job_of("rho", size=2)
        run = start(*job.words, "--db", "disk/run.db", "--json", *ONE_CORE)
        wait_until(lambda: query("disk/run.db", "SELECT 1 FROM rho_points LIMIT 1"))
        with Path("disk/filler").open("wb", buffering=0) as filler:
            for _ in range(100):
                with suppress(OSError):
                    filler.write(bytes(1 << 20))
                sleep(0.01)
        assert "disk is full" in line_with(run, "waits until")
        sleep(5)
        Path("disk/filler").unlink()
        assert job.is_right(run.communicate(timeout=600)[0])
        assert query("disk/run.db", "PRAGMA integrity_check") == [("ok",)]
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)
