"""Tuning, the benchmark, and comparing its runs."""

import json
from itertools import count
from pathlib import Path
from time import sleep

import pytest

from rhomill.benchmark import measure
from rhomill.benchmark.record import load_run, shipped_runs
from rhomill.benchmark.workload import VERSION, Task, rigs_for, tasks_for
from rhomill.host.errors import RhomillError
from rhomill.rigs import Ceiling, Rig
from rhomill.workers.devices.tuning import fastest
from rhomill.workers.ecm.machine import thread_counts
from rhomill.workers.ecm.mill import KernelMill
from rhomill.workers.ecm.selftest import self_test
from rhomill.workers.ecm.steps import complete
from rhomill.workers.rho.kernel import KernelLanes
from tests.commands import require_device, rhomill, rhomill_json
from tests.devices import open_device


def working_at(speed):
    return lambda rounds: sleep(rounds / 1000) or rounds * speed


def test_tuning_keeps_the_fastest_choice_and_measures_once():
    device = open_device("cpu:plain")
    assert fastest(device, "a test", [1, 10**6, 1000], working_at) == 10**6
    assert fastest(device, "a test", [1, 10**6, 1000], None) == 10**6
    assert fastest(device, "another", [1, 1000], working_at) == 1000


def test_a_gpus_ecm_threads_are_tuned_and_then_pass_the_self_test():
    device = open_device("opencl gpu text")
    mill = KernelMill(device, self_test)
    assert complete(mill.machine(64)).threads == mill.lanes(64) in thread_counts(device)


def test_power_is_reported_where_a_driver_counts_energy(monkeypatch):
    device, ticks = open_device("cpu:plain"), count()
    rig = Rig("k", "u/s", working_at(1), lambda: True, Ceiling("c", working_at(8)), 2)
    monkeypatch.setattr(measure, "_POWER_SECONDS", 0.01)
    monkeypatch.setattr(device, "joules", lambda: next(ticks))
    _, [result] = measure.measure(device, [rig], 0.01)
    assert result.per_joule == result.rate / result.watts
    monkeypatch.setattr(device, "joules", lambda: None)
    assert measure.measure(device, [rig], 0.01)[1][0].watts is None


def test_a_kernel_that_goes_wrong_while_it_is_timed_gives_no_rate(monkeypatch):
    device = open_device("cpu:plain")
    [rig] = rigs_for(Task("rho-packed"), device)
    snapshot = KernelLanes.snapshot

    def spoilt(lanes):
        (walkers := snapshot(lanes))["length"] += 1
        return walkers

    monkeypatch.setattr(KernelLanes, "snapshot", spoilt)
    with pytest.raises(RhomillError, match="disagrees with the reference"):
        measure.measure(device, [rig], 0.01)


def test_curves_that_find_their_prime_are_not_taken_for_a_fault():
    [rig] = rigs_for(Task("ecm-stage1", bits=64), open_device("cpu"))
    rig.run(300)
    assert rig.is_right()


@pytest.mark.parametrize("kernel", ["rho-bitsliced", "rho-packed"])
def test_a_run_is_shown_saved_and_never_overwritten(kernel):
    arguments = (
        "bench",
        "--kernel",
        kernel,
        "--device",
        "cpu",
        "--time-limit",
        0.1,
        "--out",
        "a.json",
    )
    assert "ECC2K-130 would take this device" in rhomill(*arguments).stdout
    run = load_run(Path("a.json"))
    [result], [hardware] = run.results, run.devices
    assert (result.kernel, result.unit, run.workload) == (kernel, "steps/s", VERSION)
    assert result.lowest <= result.rate <= result.highest
    assert hardware.ceilings
    assert hardware.description
    assert "Choose another --out" in rhomill(*arguments, status=2).stderr


def test_our_own_runs_are_of_the_current_workload_and_one_is_of_all_of_it():
    runs = [*map(load_run, shipped_runs().values())]
    assert {run.workload for run in runs} == {VERSION}
    most = max(len(run.results) / len(run.devices) for run in runs)
    assert most == len(tasks_for(None, None, None)) + 1


def variant_of_ours(name, scales, **changes):
    run = json.loads(next(iter(shipped_runs().values())).read_text()) | changes
    run["results"] = run["results"][:10]
    run["devices"] = run["devices"] if "devices" in changes else run["devices"][:1]
    for result in run["results"]:
        rate, spread = 100 * scales.get(result["kernel"], 1), 10
        result |= {"rate": rate, "lowest": rate - spread, "highest": rate + spread}
    Path(name).write_text("\ufeff" + json.dumps(run, indent=1), encoding="utf-8", newline="\r\n")
    return name


def test_only_a_drop_beyond_the_noise_is_a_regression():
    old, new = (
        variant_of_ours("old.json", {}),
        variant_of_ours("$n$.json", {"cube": 0.9, "mulmod": 0.5}),
    )
    found = rhomill_json("bench", "--compare", old, new, "--price", "OLD=$2.50", "--plot", "c.svg")
    assert found["regressions"] == [
        {"kernel": "mulmod, 192 bits", "run": "$n$", "against": "old", "ratio": 0.5}
    ]
    assert {r["per_price"] for r in found["results"]} == {40, None}
    assert "$n$" in Path("c.svg").read_text()
    assert "is 50% slower" in rhomill("bench", "--compare", old, new).stdout


def test_one_run_is_set_beside_ours():
    shown = rhomill("bench", "--compare", variant_of_ours("mine.json", {})).stdout
    assert all(name in shown for name in ["mine", *shipped_runs()])


@pytest.mark.parametrize(
    ("changes", "flags", "cause"),
    [
        ({"workload": 99}, [], "do not compare"),
        ({"schema": 2}, [], "Upgrade rhomill"),
        ({"devices": 3}, [], "is not a run that `rhomill bench` saved"),
        ({}, ["absent.json"], "No such file"),
        ({}, ["--price", "mine=free"], "write NAME=AMOUNT"),
        ({}, ["--price", "abacus=1"], "NAME is in no device's name"),
    ],
)
def test_a_run_that_cannot_be_compared_is_refused(changes, flags, cause):
    mine = variant_of_ours("mine.json", {}, **changes)
    assert cause in rhomill("bench", "--compare", mine, *flags, status=2).stderr


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("device", ["cpu", "opencl", "cuda"])
def test_the_whole_workload_runs(device):
    require_device(device)
    run = rhomill_json("bench", "--device", device, "--time-limit", 3, timeout=1800)
    [saved] = Path().glob("bench-*.json")
    assert json.loads(saved.read_text()) == run
    assert [result["kernel"] for result in run["results"]] == [
        *(task.kernel for task in tasks_for(None, None, None)),
        "cube-dynamic",
    ]
