"""The shipped script on a real Slurm of one node, which these tests start and stop."""

import getpass
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.faults import free_port
from tests.cluster.jobs import ATTACKS, job_of
from tests.commands import missing, query, require_mpi, require_program, wait_until
from tests.rho.problems import LONG, peek

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SCRIPT = Path(__file__).parents[2] / "configs" / "slurm" / "campaign.sbatch"
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def slurm(tmp_path_factory):
    require_mpi()
    daemons = [require_program(name) for name in ("munged", "slurmctld", "slurmd")]
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    ports, user = (free_port(), free_port()), getpass.getuser()
    (folder / "slurm.conf").write_text(CONFIGURATION.format_map(locals()))
    (folder / "key").write_bytes(os.urandom(64))
    files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
    munge = ["-F", "--force", *(f"--{flag}={folder / name}" for flag, name in files.items())]
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        log = stack.enter_context((folder / "log").open("w"))
        for program, flags in zip(daemons, (munge, ["-D"], ["-D"]), strict=True):
            daemon = subprocess.Popen([program, *flags], stdout=log, stderr=log)
            stack.callback(stack.enter_context(daemon).terminate)
            wait_until((folder / "munge").exists)
        wait_until(lambda: run("sinfo", "-h", "-o", "%t") == "idle", 60)
        if "pmix" not in run("srun", "--mpi=list"):
            missing("Slurm's PMIx plugin (on Debian, libpmix-dev)")
        yield


@pytest.fixture(autouse=True)
def empty_queue(slurm):
    yield
    run("scancel", "--me")
    wait_until(lambda: not run("squeue", "-h"))


def submit(flags, *words):
    return run("sbatch", "--parsable", "--output=%a.out", *flags.split(), SCRIPT, *words)


def state(job):
    return run("squeue", "-h", "--states=all", "-j", job, "-o", "%T")


def answers():
    lines = [line for path in Path().glob("*.out") for line in path.read_text().splitlines()]
    return [line for line in lines if line.startswith("{")]


@pytest.mark.parametrize("attack", ATTACKS)
def test_script_finishes_a_job_on_four_tasks(attack):
    job = job_of(attack, size=1)
    number = submit("-n 4", *job.words, "--db", "run.db", "--json")
    wait_until(lambda: state(number) in ("COMPLETED", "FAILED"), 300)
    [answer] = answers()
    assert (state(number), job.is_right(answer)) == ("COMPLETED", True)
    assert len(query("run.db", "SELECT 1 FROM workers WHERE name NOT LIKE '%referee%'")) == 4


def test_script_saves_before_the_limit_and_resumes_when_requeued():
    """Slurm may signal a minute early, so a turn lasts one to two minutes."""
    number = submit("-n 4 --time=7", "rho", LONG, "--db", "run.db")
    steps = 0
    for _ in range(2):
        wait_until(lambda: state(number) == "RUNNING", 300)
        wait_until(lambda: state(number) == "PENDING", 300)
        saved = peek()
        print(f"\nsaved {saved.saved_walks:,} walks after {saved.seconds:.0f} s in all")
        assert (saved.state, saved.abandoned_steps, saved.survived["repeat"]) == ("stopped", 0, 0)
        assert saved.steps - steps > saved.saved_steps > 0
        steps = saved.steps
    assert "Resuming" in next(Path().glob("*.out")).read_text()


def test_tasks_of_an_array_share_one_campaign():
    job = job_of("cube", size=2)
    submit("--array=1-3", *job.words, "--threads", "1", "--json")
    wait_until(lambda: not run("squeue", "-h"), 600)
    assert [job.is_right(answer) for answer in answers()] == [True] * 3
    assert len(query("job.db", "SELECT DISTINCT worker FROM cube_pieces")) == 3


def test_wrong_mpi_plugin_is_named():
    command = ["srun", "-n", "2", "--mpi=none", "rhomill", "rho", LONG]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "--mpi=pmix" in done.stderr) == (2, True)
