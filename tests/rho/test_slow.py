"""Statistics and large runs. Each prints what it measured."""

import math
from statistics import mean, stdev
from time import perf_counter

import numpy as np
import pytest

from rhomill.coordinator.rho.plan import first_seed
from rhomill.host.rho.records import POINT
from rhomill.host.rho.units import Budget, Seeds
from rhomill.workers.devices.choice import choose
from rhomill.workers.rho.engine import RhoEngine
from rhomill.workers.rho.kernel import WalkKernel
from rhomill.workers.rho.tracers import PackedTracer, Retracing
from tests.commands import require_device, rhomill_json
from tests.rho.problems import KNOWN, log_of, walk_of

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

CPU = ("--device", "cpu")
LADDER = [name for name, known in KNOWN.items() if known["log2_expected_steps"] <= 29]


def summary(ratios):
    print(f"\n{mean(ratios):.3f} ± {stdev(ratios) / math.sqrt(len(ratios)):.3f} times theory")
    return mean(ratios)


@pytest.mark.parametrize(
    ("device", "name"),
    [*(("cpu", name) for name in LADDER), ("opencl", "koblitz-71-a0"), ("cuda", "koblitz-83-a0")],
)
def test_ladder_curve_is_solved(device, name):
    require_device(device)
    result = rhomill_json("rho", name, "--device", device, "--seed", 1, timeout=3600)
    print(f"\n{name} on {device}: {int(result['steps']):,} steps, {result['seconds']} s")
    assert result["log"] == str(log_of(name))


@pytest.mark.parametrize("name", [name for name in KNOWN if name not in LADDER])
def test_every_other_shipped_job_passes_the_self_test(name):
    assert rhomill_json("selftest", name, *CPU)["results"][0]["passed"]


def test_first_collision_comes_when_theory_says():
    walk = walk_of("koblitz-53-a0")
    tracer, kernel = PackedTracer(walk), WalkKernel(walk, choose(["cpu"], 1, None)[0].open())

    def finished_steps(seed):
        engine = RhoEngine(tracer, 1, lambda budget: kernel.lanes(walk, budget))
        engine.take(Budget(1))  # one word of walks
        engine.take(Seeds(first_seed(seed), 10**9))
        seen, steps = set(), 0
        while True:
            for result in engine.work():
                for digest, _, length in np.frombuffer(result.points, POINT).tolist():
                    steps += length
                    if digest in seen:
                        engine.pause()
                        return steps
                    seen.add(digest)

    ratios = [finished_steps(seed) / walk.problem.expected_steps for seed in range(400)]
    assert 0.9 < summary(ratios) < 1.25


def test_whole_runs_waste_little():
    name, ratios = "koblitz-89-a0", []
    for seed in range(30):
        result = rhomill_json("rho", name, *CPU, "--seed", seed, "--db", f"{seed}.db")
        assert result["log"] == str(log_of(name))
        ratios.append(int(result["steps"]) / result["expected_steps"])
    assert summary(ratios) < 1.6


def test_ecc2k130_resumes_and_its_points_add_up():
    first, second = (rhomill_json("rho", "ECC2K-130", "--time-limit", 60, status=3) for _ in "12")
    steps, points = int(second["steps"]), second["points"]
    due = steps * 2**-25.27
    print(f"\n{steps:,} steps in {second['seconds']} s: {points} points, with {due:.1f} due")
    assert second["saved_walks"] == pytest.approx(first["saved_walks"], abs=100)
    assert int(second["saved_steps"]) + int(second["finished_steps"]) == steps > int(first["steps"])
    assert abs(points - due) < 5 * math.sqrt(due)
    verdict = rhomill_json("verify", "ECC2K-130.db")
    assert verdict["verified"] > 0
    assert verdict["wrong"] == []


def test_walk_of_2_to_the_25_steps_is_retraced():
    """Its end is checked from the counts of j, by scalar multiplication in the reference."""
    walk, length = walk_of("ECC2K-130").with_threshold(20), 2**25
    retracing = Retracing(PackedTracer(walk), np.array([(0, 1, length)], POINT)[0])
    started = perf_counter()
    while not retracing.advance():
        pass
    print(f"\n2^25 steps in {perf_counter() - started:.1f} s")
    u, v = walk.coefficients(1, retracing.counts.tolist())
    curve, problem = walk.curve, walk.problem
    end = curve.add(curve.multiply(u, problem.base), curve.multiply(v, problem.target))
    assert (retracing.length, retracing.hash) == (length, walk.hash(end))


def test_2_to_the_40_steps_on_a_gpu():
    require_device("cuda")
    result = rhomill_json("rho", "koblitz-97-a1", "--device", "cuda", timeout=3600)
    print(f"\n{int(result['steps']) / result['seconds']:.3g} steps/s")
    assert int(result["log"]) == log_of("koblitz-97-a1")
