"""The interface of a device."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from numpy.typing import NDArray

from rhomill.kernels.target import Target

LAUNCH_SECONDS = 0.25  # far below a desktop's watchdog, and far above the cost of a launch

# Handles that only the device which made them understands.
Program: TypeAlias = Any
Buffer: TypeAlias = Any


class Device(ABC):
    """Copies and launches take effect in order. Only `launch` returns before it is done."""

    name: str  # as `--device` takes it
    description: str
    target: Target
    threads: int  # enough to keep it busy
    memory: int  # the bytes that one buffer may take

    @abstractmethod
    def load(self, source: str) -> Program: ...

    @abstractmethod
    def allocate(self, size: int) -> Buffer: ...

    @abstractmethod
    def write(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Copy a contiguous array to the start of a buffer."""

    @abstractmethod
    def read(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Fill a contiguous array from the start of a buffer. An empty one just waits."""

    @abstractmethod
    def launch(
        self, program: Program, kernel: str, threads: int, *arguments: Any, fast_memory: bool = True
    ) -> None:
        """Run at least `threads` threads, on buffers and on `np.uint32` and `np.uint64` values.

        Without the target's `fast_memory`, a GPU has room for more of them at once.
        """

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer = self.allocate(array.nbytes)
        self.write(buffer, array)
        return buffer
