"""How the shell reaches a core: 2^16 words, read and written one at a time."""

from amaranth import Cat, Module, Signal, Value

from rhomill.fpga_bitstreams.protocol import word_count
from rhomill.fpga_bitstreams.registers import delayed, selected

# The shell holds an address and its data this long, so a core may decode them at leisure.
ACCESS_CYCLES = 16


class Bus:
    """A core's side. `write` is a pulse early in an access, and `reply` is taken at its end."""

    def __init__(self, m: Module) -> None:
        self._m = m
        self.inputs = Signal(16, name="address"), Signal(32, name="data"), Signal(name="write")
        self.address, self.data, self.write = (delayed(m, signal) for signal in self.inputs)
        self.reply, self.busy = Signal(32, name="reply"), Signal(name="busy")

    def written(self, first: int, count: int = 1) -> Value:
        """A pulse for a write to any of these words: a power of two of them, aligned."""
        low = (count - 1).bit_length()
        return delayed(self._m, self.write & delayed(self._m, self.address[low:] == first >> low))

    def setting(self, first: int, width: int) -> Value:
        """A register that the host writes, lowest word first."""
        words = [Signal(min(32, width - at)) for at in range(0, width, 32)]
        for address, word in enumerate(words, first):
            with self._m.If(self.written(address)):
                self._m.d.sync += word.eq(self.data)
        return Cat(words)

    def word_of(self, *values: Value) -> Value:
        """The word that the address's low bits name. Each value starts a new word."""
        words = [v[32 * i : 32 * i + 32] for v in values for i in range(word_count(len(v)))]
        return selected(self._m, words, self.address[: (len(words) - 1).bit_length()])
