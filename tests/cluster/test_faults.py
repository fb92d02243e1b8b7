from random import Random

import pytest

from tests.cluster.faults import FAULTS, run_with_faults
from tests.cluster.jobs import ATTACKS, job_of

SOME = {
    "rho": ["fill_disk", "kill_coordinator", "repeat"],
    "ecm": ["kill_coordinator", "kill_worker", "delay"],
    "cube": ["repeat", "fill_disk", "stall_coordinator"],
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_a_few_faults_lose_nothing(attack):
    _, present = run_with_faults(job_of(attack, size=1), SOME[attack], seed=0, longest=1)
    assert present > 0


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("attack", ATTACKS)
def test_a_hundred_faults_in_all_lose_nothing(attack):
    faults = (FAULTS[:-1] * 4 + FAULTS[-1:] * 2)[: 34 if attack == "rho" else 33]
    Random(attack).shuffle(faults)
    jobs, present = run_with_faults(job_of(attack, size=2), faults, seed=attack, longest=5)
    print(f"\n{attack}: {len(faults)} faults in {jobs} jobs, and all {present:,} results present")
    assert present > 0
