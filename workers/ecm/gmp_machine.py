"""The kernel's instructions on GMP, for numbers that are too large for its limbs. Here R is 1."""

from time import monotonic

import numpy as np
from gmpy2 import gcd, gcdext, mpz

from rhomill.host.ecm.rows import Rows, pack, unpack
from rhomill.kernels.ecm.instructions import PRODUCT_SLOT, Op, Program, decode
from rhomill.workers.devices.device import LAUNCH_SECONDS
from rhomill.workers.ecm.steps import Steps


class GmpMachine:
    slots = 4096

    def run(self, program: Program, inputs: Rows) -> Steps[Rows]:
        outputs = np.empty((len(inputs), program.outputs, inputs.shape[-1]), np.uint64)
        for given, made in zip(inputs, outputs, strict=True):
            lane, paused = _Lane(unpack(given), program), monotonic()
            for at in range(0, len(program.words), 16):
                for word in program.words[at : at + 16].tolist():
                    lane.execute(*decode(word))
                if monotonic() - paused > LAUNCH_SECONDS:
                    yield
                    paused = monotonic()
            made[:] = pack(lane.outputs, inputs.shape[-1])
            yield
        return outputs


class _Lane:
    def __init__(self, inputs: list[int], program: Program) -> None:
        self._inputs, self._n = [mpz(number) for number in inputs], mpz(inputs[0])
        self._slots = [mpz(0)] * program.slots
        self.outputs = [0] * program.outputs

    def execute(self, op: int, a: int, b: int, c: int, d: int) -> None:
        slots, n = self._slots, self._n
        match op:
            case Op.PAIRS:
                both = (slots[a] - slots[b]) * (slots[c] - slots[d]) % n
                slots[PRODUCT_SLOT] = slots[PRODUCT_SLOT] * both % n
            case Op.MULTIPLY:
                slots[a] = slots[b] * slots[c] % n
            case Op.CHAIN:
                x, z = self._unscaled_sum(b, c)
                slots[a : a + 2] = x * slots[d + 1] % n, z * slots[d] % n
            case Op.WINDOW:
                self._window(a, b, c, d)
            case Op.LADDER:
                self._ladder(a, b, c | d << 14)
            case Op.ADD:
                slots[a] = slots[b] + slots[c]
            case Op.SUBTRACT:
                slots[a] = slots[b] - slots[c]
            case Op.COPY:
                slots[a] = slots[b]
            case Op.CHOOSE:
                slots[a] = slots[b] if slots[c] >> d & 1 else slots[a]
            case Op.CONSTANT:
                slots[a] = mpz(c | d << 14)
            case Op.R_SQUARED:
                slots[a] = mpz(1)
            case Op.LOAD:
                slots[a] = self._inputs[b]
            case Op.STORE:
                self.outputs[b] = int(slots[a] % n)
            case Op.GCD:
                slots[a] = gcd(slots[b], n)
            case Op.INVERT:
                slots[a], slots[d], _ = gcdext(slots[b], n)

    def _window(self, point: int, doublings: int, entry: int, negate: int) -> None:
        slots, n = self._slots, self._n
        x, y, z = slots[point : point + 3]
        for _ in range(doublings):
            xx, yy = x * x, y * y
            h, g = (xx + yy) % n, (yy - xx) % n
            e, f = 2 * x * y % n, (2 * z * z - g) % n
            x, y, z = e * f % n, g * h % n, f * g % n
        if entry:
            a, b = (y - x) * slots[entry + negate], (y + x) * slots[entry + 1 - negate]
            c, d = z * slots[entry + 2] * (-1) ** negate, e * h % n * slots[entry + 3]
            e, f, g, h = (d + c) % n, (b - a) % n, (b + a) % n, (d - c) % n
            x, y, z = e * f % n, g * h % n, f * g % n
        slots[point : point + 3] = x, y, z

    def _ladder(self, base: int, count: int, bits: int) -> None:
        slots, n = self._slots, self._n
        for bit in f"{bits:0{count}b}":
            doubled, other = (base + 4, base + 2) if bit == "1" else (base + 2, base + 4)
            x, z = self._unscaled_sum(doubled, other)
            slots[other : other + 2] = x, z * slots[base] % n
            x, z = slots[doubled : doubled + 2]
            plus, minus = (x + z) ** 2 % n, (x - z) ** 2 % n
            gap = plus - minus
            slots[doubled] = plus * minus % n
            slots[doubled + 1] = gap * (minus + slots[base + 1] * gap % n) % n

    def _unscaled_sum(self, one: int, other: int) -> tuple[int, int]:
        slots, n = self._slots, self._n
        u = (slots[one] - slots[one + 1]) * (slots[other] + slots[other + 1]) % n
        v = (slots[one] + slots[one + 1]) * (slots[other] - slots[other + 1]) % n
        return (u + v) ** 2 % n, (u - v) ** 2 % n
