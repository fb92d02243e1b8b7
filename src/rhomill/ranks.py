"""MPI, which is used only at the start, so that a rank that dies later holds up nobody."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import structs

from rhomill.host.errors import BadInputError, RhomillError
from rhomill.host.installing import extra_command, system_command
from rhomill.host.signals import take_back_sigusr1
from rhomill.host.tickets import Ticket
from rhomill.launchers import Launcher
from rhomill.workers.devices.choice import Choice
from rhomill.workers.devices.cpu import usable_cores
from rhomill.workers.devices.nvidia import import_cuda

T = TypeVar("T", bound=Hashable)

_VISIBLE = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
)
_WRONG_PLUGIN = (
    "{} started {} tasks, but MPI does not connect them, so each would coordinate by itself. "
    "Use `srun --mpi=pmix` (see `srun --mpi=list`), the `mpirun` of mpi4py's library, or --share."
)


class Ranks:
    def __init__(self, launcher: Launcher) -> None:
        if not launcher.has_interface:
            raise BadInputError(_WRONG_PLUGIN.format(launcher.name, launcher.size))
        self._mpi = _import_mpi()
        self._world = self._mpi.COMM_WORLD
        if self._world.size != launcher.size:
            raise BadInputError(_WRONG_PLUGIN.format(launcher.name, launcher.size))
        self._node = self._world.Split_type(self._mpi.COMM_TYPE_SHARED)
        self.rank: int = self._world.rank
        self.spans_nodes: bool = self._node.size < self._world.size
        self._launcher = launcher

    def share_node(self, choose: Callable[[], list[Choice]], threads: int | None) -> list[Choice]:
        """This rank's devices. It is left on its share of the cores."""
        # Open MPI binds a rank to one core or socket by default, and would leave the others idle.
        cores = os.sched_getaffinity(os.getppid() if self._launcher.binds_by_default else 0)
        own = self._share(sorted(cores))
        os.sched_setaffinity(0, own or {sorted(cores)[self._node.rank % len(cores)]})
        try:
            devices, error = choose(), None
        except RhomillError as failure:
            devices, error = [], f"{self._mpi.Get_processor_name()}: {failure}"
        if errors := [error for error in self._world.allgather(error) if error]:
            raise BadInputError(errors[0])
        cards = {_identity(device.name): device for device in devices if _is_card(device.name)}
        mine = [cards[card] for card in self._share([*cards])]
        threads = threads or max(1, usable_cores() - len(mine))
        others = [device for device in devices if not _is_card(device.name)]
        return [structs.replace(device, threads=threads) for device in [*mine, *others]]

    def exchange(self, ticket: Ticket | None = None) -> Ticket | None:
        """Rank 0's ticket, or None if it needs no workers. That is the end of MPI."""
        if not self._mpi.Is_finalized():
            ticket = self._world.bcast(ticket)
            self._mpi.Finalize()
        return ticket

    def _share(self, things: list[T]) -> list[T]:
        return share_out(self._node.allgather(things))[int(self._node.rank)]


def share_out(seen: Sequence[Sequence[T]]) -> list[list[T]]:
    """Each thing goes to one of the ranks that see it: the one that has fewest so far."""
    shares: list[list[T]] = [[] for _ in seen]
    viewers = Counter(thing for things in seen for thing in things)
    for thing in sorted(viewers, key=viewers.__getitem__):
        ranks = (rank for rank, things in enumerate(seen) if thing in things)
        shares[min(ranks, key=lambda rank: len(shares[rank]))].append(thing)
    return shares


def _is_card(name: str) -> bool:
    return name.startswith(("cuda", "opencl", "fpga:/"))


def _identity(name: str) -> str:
    """The same for every rank that sees the card, though Slurm may number it differently."""
    kind, _, which = name.partition(":")
    if kind == "cuda":
        return str(import_cuda().Device(int(which)).uuid)
    return f"{name} {[os.environ.get(variable) for variable in _VISIBLE if kind == 'opencl']}"


def _import_mpi() -> Any:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        if isinstance(error, ModuleNotFoundError):
            cause = f"MPI support is not installed. Run `{extra_command('mpi')}`."
        else:
            install = system_command(apt="libopenmpi-dev", dnf="openmpi")
            cause = (
                f"mpi4py cannot load an MPI library: {str(error).splitlines()[0]}. Run "
                f"`module load openmpi` or `{install}`, or name libmpi.so in MPI4PY_LIBMPI."
            )
        raise BadInputError(cause) from error
    take_back_sigusr1()  # Open MPI loads the OpenCL drivers, to map the node
    return MPI
