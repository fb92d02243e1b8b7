"""A cipher unrolled into a pipeline, which takes one IV in each cycle, and the sums behind it."""

from dataclasses import dataclass
from functools import cached_property

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from msgspec import Struct

from rhomill.fpga_bitstreams.bus import Bus
from rhomill.fpga_bitstreams.design import Design
from rhomill.fpga_bitstreams.pipeline import Pipeline
from rhomill.fpga_bitstreams.protocol import word_count
from rhomill.fpga_bitstreams.registers import Ram, delayed
from rhomill.host.circuit import Circuit
from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.recipe import Cube, Recipe, circuit_of, digest_of
from rhomill.host.errors import BadInputError

TABLE_BITS = 14  # a run that is tabulated has at most 2 to this power of points
RESULTS, TABLE = 0, 0x8000


class CubeShape(Struct, frozen=True):
    depth: int = 3  # of a pipeline stage, in lookup tables


@dataclass(frozen=True)
class CubeDesign(Design[CubeShape]):
    """A run sums any sub-cube of `cube`, under any key and guess.

    It is started by writing, from word 0: the secret, masks of the variables that are free and of
    those held at 1, and the number of points less one. Its results are the count of ones, the
    sums, and for each output a mask of the sub-sums. Each of these starts a new word.
    """

    cipher: Cipher
    recipe: Recipe
    cube: Cube
    tabulates: bool
    shape: CubeShape

    attack = "cube"
    revision = 1

    @cached_property
    def circuit(self) -> Circuit:
        return circuit_of(self.cipher, self.recipe, self.cube)

    @cached_property
    def purpose(self) -> object:
        kept = self.recipe.secret_bits, self.recipe.sub_sums, self.tabulates
        return digest_of(self.circuit), self.cube.variables, kept

    @property
    def mask_words(self) -> int:
        return word_count(len(self.cube.variables))

    def describe_core(self, m: Module, bus: Bus) -> None:
        if self.shape.depth < 1:
            raise BadInputError("depth must be at least 1.")
        cipher = Pipeline(self.circuit, self.shape.depth, steady=[0])
        variables, first = self.cube.variables, word_count(self.recipe.secret_bits)
        secret = bus.setting(0, self.recipe.secret_bits)
        free, ones = (bus.setting(first + k * self.mask_words, len(variables)) for k in (0, 1))
        start = bus.written(first + 2 * self.mask_words)

        feeding = _feed(m, start, bus.data, cipher.settling)
        point = delayed(m, _sweep(m, free, start, feeding) | ones)
        bits = dict(zip(variables, point, strict=True))
        iv = Cat(bits.get(i, Const(0)) for i in range(self.recipe.iv_bits))
        [outputs] = cipher(m, secret, iv)
        arriving = delayed(m, feeding, cipher.latency + 1)
        outputs, valid = delayed(m, Mux(arriving, outputs, 0)), delayed(m, arriving)

        count, sums = Signal(32), Signal.like(outputs)
        m.d.sync += count.eq(Mux(start, 0, count + delayed(m, outputs.xor())))
        m.d.sync += sums.eq(Mux(start, 0, sums ^ outputs))
        # A second counter is smaller than a copy of the point in every stage.
        late = _sweep(m, free, start, valid)
        halves = [Signal.like(late) for _ in range(len(outputs) * self.recipe.sub_sums)]
        for half, output in zip(halves, outputs, strict=False):
            m.d.sync += half.eq(Mux(start, 0, half ^ Mux(output, ~late, 0)))

        m.d.sync += bus.busy.eq(start | bus.busy & ~delayed(m, valid & ~arriving))
        reply = bus.word_of(count, sums, *halves)
        if self.tabulates:
            reply = Mux(bus.address[15], _table(m, bus, start, outputs[0], valid), reply)
        m.d.sync += bus.reply.eq(reply)


def _feed(m: Module, start: Value, last: Value, settling: int) -> Value:
    """High for `last` + 1 cycles, once what depends on the secret alone has settled."""
    wait, left = Signal(range(-1, settling + 1), init=-1), Signal(signed(33), init=-1)
    with m.If(start):
        m.d.sync += [wait.eq(settling), left.eq(last)]
    with m.Elif(~wait[-1]):
        m.d.sync += wait.eq(wait - 1)
    with m.Elif(~left[-1]):
        m.d.sync += left.eq(left - 1)
    return delayed(m, wait[-1] & ~left[-1])


def _sweep(m: Module, free: Value, start: Value, step: Value) -> Value:
    """Counts in the bits of `free`: the carry passes through the others, which stay 0."""
    point = Signal(len(free))
    with m.If(start):
        m.d.sync += point.eq(0)
    with m.Elif(step):
        m.d.sync += point.eq((point - free) & free)
    return point


def _table(m: Module, bus: Bus, start: Value, bit: Value, valid: Value) -> Value:
    """Keeps the first output of each point. A word is written again as each of its bits comes."""
    index, word, table = Signal(TABLE_BITS), Signal(32), Ram(m, 32, 1 << TABLE_BITS - 5)
    m.d.sync += index.eq(Mux(start, 0, index + valid))
    m.d.sync += word.bit_select(index[:5], 1).eq(bit)
    table.write(delayed(m, index[5:]), word, delayed(m, valid))
    return table.read(bus.address)
