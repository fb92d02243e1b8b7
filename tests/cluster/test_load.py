"""The load test's counts. Its speeds are for people to judge."""

from pathlib import Path

import pytest

from tests.commands import rhomill_json

LARGE = pytest.param(10**8, 1000, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])


@pytest.mark.parametrize(("points", "workers"), [(10**5, 40), LARGE])
def test_every_worker_is_served_and_every_planted_collision_found(points, workers):
    load = rhomill_json("loadtest", "--points", points, "--workers", workers, timeout=3600)
    print(f"\n{load}")
    assert load["served"] == workers
    assert load["found"] == load["planted"] > 100
    assert load["bytes_a_point"] <= 28
    assert load["memory_bytes"] <= 1 << 30
    assert not [*Path().iterdir()]
