"""Whether mpirun or srun started this process. Nothing here is slow to import."""

import os
from typing import NamedTuple

# The variables for the number of tasks, and for this one's rank.
_LAUNCHERS = (
    ("mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("mpiexec", "PMI_SIZE", "PMI_RANK"),
    ("srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)


class Launcher(NamedTuple):
    name: str
    size: int
    rank: int

    @property
    def has_interface(self) -> bool:
        """Whether it offers MPI a way to find the other tasks."""
        return self.name != "srun" or "PMIX_RANK" in os.environ

    @property
    def binds_by_default(self) -> bool:
        return self.name == "mpirun"


def find_launcher() -> Launcher | None:
    """None unless there are several tasks."""
    for name, *variables in _LAUNCHERS:
        size, rank = (os.environ.get(variable, "") for variable in variables)
        if size.isdecimal() and rank.isdecimal():
            return Launcher(name, int(size), int(rank)) if int(size) > 1 else None
    return None


def is_array_task() -> bool:
    return "SLURM_ARRAY_TASK_ID" in os.environ
