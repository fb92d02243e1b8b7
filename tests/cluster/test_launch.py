"""Real mpirun, and tasks that find each other through a file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rhomill.ranks import share_out
from tests.cluster.jobs import ATTACKS, job_of
from tests.commands import (
    COMMAND,
    line_with,
    query,
    require_device,
    require_mpi,
    rhomill,
    wait_until,
)
from tests.rho.problems import LONG, peek, wait_for

ONE_CORE = ("--device", "cpu", "--threads", 1)
HAVE_WALKED = "SELECT 1 FROM rho_workers WHERE steps"


def under_mpirun(start, ranks, *arguments):
    return start(*arguments, command=[*require_mpi(), "-n", str(ranks), *COMMAND])


@pytest.mark.parametrize("ranks", [2, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("attack", ATTACKS)
def test_ranks_finish_a_job(start, attack, ranks):
    job = job_of(attack)
    run = under_mpirun(start, ranks, *job.words, "--device", "cpu", "--db", "run.db", "--json")
    output, errors = run.communicate(timeout=110)
    assert run.returncode == 0, errors
    assert job.is_right(output)
    assert len(output.splitlines()) == 1
    assert "warning" not in errors


def test_walks_of_four_ranks_are_saved_and_resumed_by_one_worker(start):
    run = under_mpirun(start, 4, "rho", LONG, "--device", "cpu", "--db", "run.db")
    wait_until(lambda: len(query("run.db", HAVE_WALKED)) == 4)
    run.send_signal(signal.SIGUSR2)
    assert run.wait(60) == 3
    saved = peek()
    assert (saved.saved_walks > 0, saved.abandoned_steps) == (True, 0)
    alone = start("rho", LONG, "--db", "run.db", *ONE_CORE)
    wait_for(lambda status: status.steps > saved.steps + 10**7)
    alone.terminate()
    alone.wait(60)
    assert (peek().abandoned_steps, peek().survived["repeat"]) == (0, 0)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [(["factor", 91], 0, "91 = 7 * 13"), (["rho", "nowhere"], 2, "no such file")],
)
def test_ranks_that_are_not_needed_say_nothing(start, words, status, said):
    run = under_mpirun(start, 2, *words)
    assert "".join(run.communicate(timeout=60)).count(said) == 1
    assert run.returncode == status


def test_two_ranks_get_different_cores_though_mpirun_has_bound_them():
    code = (
        "import os; from rhomill.ranks import *; from rhomill.launchers import *;"
        "r = Ranks(find_launcher()); r.share_node(list, None);"
        "open(str(r.rank), 'w').write(repr(os.sched_getaffinity(0)))"
    )
    subprocess.run([*require_mpi(), "-n", "2", COMMAND[0], "-c", code], check=True)
    first, second = (eval(Path(rank).read_text()) for rank in "01")
    assert first | second == (cores := os.sched_getaffinity(0))
    assert len(first & second) == (len(cores) == 1)


@pytest.mark.parametrize(
    ("seen", "shares"),
    [
        (["abcd", "abcd"], ["ac", "bd"]),
        (["ab", "ab", "ab"], ["a", "b", ""]),
        (["a", "b", "cd"], ["a", "b", "cd"]),
        (["ab", "a"], ["b", "a"]),
    ],
)
def test_each_card_goes_to_one_rank_that_sees_it(seen, shares):
    assert ["".join(share) for share in share_out(seen)] == shares


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "1"},
        {"PMI_SIZE": "4", "PMI_RANK": "1"},
    ],
)
def test_tasks_that_mpi_does_not_connect_are_refused(variables):
    require_mpi()
    assert "--mpi=pmix" in rhomill("rho", LONG, env=variables, status=2).stderr
    assert not [*Path().iterdir()]


def test_array_tasks_find_the_coordinator_and_take_over_from_it(start, monkeypatch):
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    words = ["rho", LONG, "--db", "run.db", "--listen", "127.0.0.1:*", *ONE_CORE]
    first = start(*words)
    line_with(first, "Join with")
    second, guest = start(*words), start("work", "run.db.join", *ONE_CORE)
    wait_until(lambda: len(query("run.db", HAVE_WALKED)) == 3)
    assert Path("run.db.join").stat().st_mode & 0o077 == 0
    first.kill()
    line_with(second, "Join with")
    wait_until(lambda: len(query("run.db", HAVE_WALKED)) == 5)
    guest.terminate()
    second.terminate()
    assert (guest.wait(60), second.wait(60)) == (3, 3)
    assert peek().saved_walks
    assert not Path("run.db.join").exists()


def test_every_array_task_ends_with_the_answer(start):
    job = job_of("ecm")
    words = [*job.words, "--share", "--listen", "127.0.0.1:*", "--json", *ONE_CORE]
    for task in [start(*words) for _ in range(3)]:
        assert job.is_right(task.communicate(timeout=100)[0])
        assert task.returncode == 0


def test_rank_that_maps_its_own_node_still_hears_slurms_warning():
    require_mpi()
    require_device("opencl")
    script = """if True:
        import signal
        from rhomill.launchers import Launcher
        from rhomill.ranks import Ranks
        from rhomill.stopping import stop_requests
        with stop_requests(None) as should_stop:
            Ranks(Launcher("mpirun", 1, 0)).exchange()
            signal.raise_signal(signal.SIGUSR1)
            print(should_stop())
    """
    env = os.environ | {"OMPI_MCA_ess_singleton_isolated": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=env) == "True\n"
