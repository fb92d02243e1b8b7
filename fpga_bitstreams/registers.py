"""The three idioms of clocked logic that every design uses."""

from collections.abc import Sequence

from amaranth import Array, Module, Signal, Value
from amaranth.lib.memory import Memory


def delayed(m: Module, value: Value, cycles: int = 1) -> Value:
    for _ in range(cycles):
        register = Signal(Value.cast(value).shape())
        m.d.sync += register.eq(value)
        value = register
    return value


def selected(m: Module, options: Sequence[Value], index: Value) -> Value:
    """`options[index]`, a cycle later."""
    return delayed(m, Array(options)[index])


class Ram:
    """One port each way. Block RAM answers in two cycles, and distributed RAM in one.

    The second cycle is a register alone, since an ECP5's block RAM takes 6 ns to answer.
    """

    def __init__(self, m: Module, width: int, depth: int, block: bool = True) -> None:
        # No design uses what it reads from a word that is being written.
        attributes = {"ram_style": "block" if block else "distributed", "no_rw_check": 1}
        self._m, self._block = m, block
        self._memory = Memory(shape=width, depth=max(2, depth), init=[], attrs=attributes)
        m.submodules += self._memory

    def read(self, address: Value) -> Value:
        """Synthesis takes the first register into a block RAM, and then adds no bypass."""
        port = self._memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return delayed(self._m, port.data, 2 if self._block else 1)

    def write(self, address: Value, data: Value, enable: Value) -> None:
        port = self._memory.write_port()
        self._m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(enable)]
