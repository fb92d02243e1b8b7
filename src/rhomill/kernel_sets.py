"""The kernels that a job needs, for `selftest` and `prebuild`."""

from collections.abc import Callable
from typing import NamedTuple

from rhomill.cube.bench import BENCH_JOB, bench_experiments
from rhomill.cube.run import Experiment, experiment_for
from rhomill.host.cube.job import CubeJob, Tester
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.host.errors import BadInputError, naming
from rhomill.host.jobs import load_job
from rhomill.kernels.ecm.source import CARRIES, kernel_source
from rhomill.kernels.logic_rate import logic_source
from rhomill.kernels.rho.source import bitsliced_source
from rhomill.kernels.target import Target
from rhomill.rho.run import plan_for
from rhomill.workers.cube.engine import plan_source, summing_on
from rhomill.workers.devices.device import Device
from rhomill.workers.ecm.mill import KernelMill
from rhomill.workers.ecm.selftest import self_test
from rhomill.workers.ecm.steps import complete
from rhomill.workers.rho.engine import engine_for


class KernelSet(NamedTuple):
    test: Callable[[Device | None], object]
    sources: Callable[[Target], list[str]]


def kernels_of(argument: str) -> KernelSet:
    name, job = load_job(argument)
    if isinstance(job, EcmJob):
        with naming(argument):
            bits = max((n.bit_length() for n in job.values()), default=KERNEL_BITS)
        return ecm_kernels(range(1, min(bits, KERNEL_BITS) + 1))  # its cofactors are smaller
    if isinstance(job, CubeJob):
        return _cube_kernels(experiment_for(argument, name, job))
    walk = plan_for(argument, name, job).walk()
    return KernelSet(
        lambda device: engine_for(walk, device),
        lambda target: [bitsliced_source(walk, target).text, logic_source(target)],
    )


def _cube_kernels(experiment: Experiment) -> KernelSet:
    _, cipher, plan, _ = experiment
    if plan.test is Tester.DEGREE:
        raise BadInputError(f"{experiment.name} bounds degrees, which takes no kernel.")

    def sources(target: Target) -> list[str]:
        """With the benchmark's, if this is its job."""
        measured = bench_experiments().values() if experiment.name == BENCH_JOB else ()
        plans = [plan, *(other.plan for other in measured)]
        return [*(plan_source(cipher, each, target).text for each in plans), logic_source(target)]

    return KernelSet(lambda device: summing_on(cipher, plan, device), sources)


def ecm_kernels(sizes: range) -> KernelSet:
    def test(device: Device | None) -> None:
        if device:
            mill = KernelMill(device, self_test)
            for bits in sizes:
                complete(mill.machine(bits))

    def sources(target: Target) -> list[str]:
        """A CPU's are built with the package."""
        counts = [] if target.language == "cpu" else sorted({*map(CARRIES.limbs, sizes)})
        return [kernel_source(CARRIES, limbs, target) for limbs in counts]

    return KernelSet(test, sources)
