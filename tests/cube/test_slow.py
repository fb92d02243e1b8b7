"""Every known answer on every device, the large published cubes, and a long run that is killed."""

import os
import signal
from functools import partial
from pathlib import Path

import pytest

from rhomill.workers.cube.engine import proven_kernel
from tests.commands import children, require_device, rhomill_json, wait_until
from tests.cube.cases import DINUR, KEY, KNOWN, known_job, near, only, report_of, write_job
from tests.cube.test_runs import stored_pieces
from tests.devices import open_device

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def results(*flags, **job):
    return rhomill_json("cube", write_job(**job), "--seed", 1, *flags, timeout=3600)["results"]


@pytest.mark.parametrize("device", ["reference", "cpu", "opencl:0", "cuda:0"])
@pytest.mark.parametrize("case", KNOWN["sums"], ids=lambda case: case["id"])
def test_known_sums(case, device):
    require_device(device)
    [row] = results("--device", device, **known_job(case))
    assert (row["sums"], row.get("sub_sums")) == (case["sums"], case.get("sub_sums"))


@pytest.mark.parametrize("cipher", ["trivium", "grain128", "grain128a"])
def test_published_superpolys(cipher):
    cases = [c for c in KNOWN["superpolys"] if c["cipher"] == cipher and "samples" not in c]
    claims = [only(case, "cube", "rounds", "iv_ones", "superpoly") for case in cases]
    assert [row["agree"] for row in results(cipher=cipher, claims=claims)] == [256] * len(cases)


@pytest.mark.parametrize("case", [case for case in KNOWN["superpolys"] if "samples" in case])
def test_published_superpolys_of_dimension_31(case):
    keys = [sample["key"] for sample in case["samples"]]
    rows = results(**only(case, "cipher", "rounds", "cube"), keys=keys, output_bits=32)
    assert [only(row, "key", "sums") for row in rows] == case["samples"]
    [[bit]] = case["superpoly"]
    bits = [bytes.fromhex(key)[bit // 8] >> bit % 8 & 1 for key in keys]
    assert [int(row["sums"][0]) for row in rows] == bits


@pytest.mark.parametrize("case", KNOWN["testers"], ids=lambda case: len(case["cube"]))
def test_published_biases(case):
    rows = results(**only(case, "cipher", "cube"), sweep=[740, 810], keys=128)
    zeros = {str(row["rounds"]): row["zeros"] for row in rows}
    print({rounds: zeros[rounds] for rounds in case["zero_sums_by_rounds"]})
    for rounds, known in case["zero_sums_by_rounds"].items():
        assert near(zeros[rounds], 128, known, case["keys"])


def test_a_piece_of_2_to_the_32_points_equals_its_parts():
    job = {"rounds": 170, "cube": DINUR["cube"][:32], "key": KEY, "dynamic": DINUR["dynamic"]}
    kernel = partial(proven_kernel, device=open_device("cpu:plain"))
    assert report_of(kernel=kernel, piece_bits=32, **job) == report_of(kernel=kernel, **job)


def test_a_long_dynamic_sum_survives_killed_workers(start):
    keys = only(DINUR, "dynamic", "output_bits") | {"cube": DINUR["cube"][:35], "key": KEY}
    job = write_job(**keys)
    process = start("cube", job, "--db", "killed.db")
    for least in (20, 60, 100):
        wait_until(
            lambda least=least: Path("killed.db").exists() and stored_pieces("killed.db") > least
        )
        for child in children(process):
            os.kill(child, signal.SIGKILL)
    assert process.wait(600) == 0
    assert results("--db", "killed.db", **keys) == results(**keys)
    assert rhomill_json("verify", "killed.db", "--time-limit", 20)["verified"] > 0


def test_a_dynamic_cube_of_dimension_44_on_a_gpu():
    require_device("cuda")
    keys = only(DINUR, "dynamic", "output_bits") | {"cube": DINUR["cube"][:44], "key": KEY}
    [row] = results("--device", "cuda", **keys)
    assert len(row["sub_sums"]) == 44
    assert rhomill_json("verify", "job.db", "--time-limit", 120)["verified"] > 0
    print(f"dimension 44 in {rhomill_json('status', 'job.db')['seconds']:.0f} s")
