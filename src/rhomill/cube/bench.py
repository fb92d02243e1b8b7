"""Measures the cube kernel beside its device's ceiling."""

from collections.abc import Callable
from statistics import median

from msgspec import structs

from rhomill.cube.run import Experiment, experiment_for
from rhomill.host.cube.job import CubeJob
from rhomill.host.cube.recipe import Cube
from rhomill.host.cube.units import MAX_PIECE_BITS, Piece
from rhomill.host.jobs import load_job
from rhomill.sampling import Measurement, calibrated, in_turns, logic_rate, measurement
from rhomill.workers.cube.engine import proven_kernel
from rhomill.workers.devices.device import Device

# Two-input gates for the first bit of full Grain-128 on this cube, once a known key is folded in.
STATIC_GATES = 4450

BENCH_JOB = "dinur-2011"
_PIECE_BITS = 24  # under one key; more keys make a launch longer


def bench_experiments() -> dict[str, Experiment]:
    name, job = load_job(BENCH_JOB)
    assert isinstance(job, CubeJob)
    dynamic = structs.replace(job, output_bits=1)
    jobs = {"cube": structs.replace(dynamic, dynamic=()), "cube-dynamic": dynamic}
    return {kernel: experiment_for(BENCH_JOB, name, job) for kernel, job in jobs.items()}


def bench_cube(device: Device, seconds: float) -> list[Measurement]:
    """Medians over launches of the static sum, the dynamic one with sub-sums, and bare logic."""
    experiments = bench_experiments()
    runs = [calibrated(_summing(experiment, device)) for experiment in experiments.values()]
    *rates, logic = in_turns([*runs, logic_rate(device)], seconds)
    ceiling = median(logic) / STATIC_GATES
    return [
        measurement(kernel, device, samples, "IVs/s", ceiling)
        for kernel, samples in zip(experiments, rates, strict=True)
    ]


def _summing(experiment: Experiment, device: Device) -> Callable[[int], int]:
    kernel = proven_kernel(experiment.cipher, experiment.plan, device)
    free = experiment.plan.cubes[0].variables[:MAX_PIECE_BITS]
    cube = Cube(tuple(dict.fromkeys([*kernel.inner, *free]))[:_PIECE_BITS])

    def run(keys: int) -> int:
        kernel.sum_piece(piece := Piece(0, 0, [cube], [bytes(16)] * keys))
        return piece.points

    return run
