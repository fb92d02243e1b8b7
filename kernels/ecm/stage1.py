"""Stage 1 as instructions."""

import numpy as np

from rhomill.host.ecm.chains import best_window, signed_windows
from rhomill.kernels.ecm.assembler import Assembler, Value
from rhomill.kernels.ecm.instructions import IMMEDIATE_BITS, Op, encode
from rhomill.kernels.ecm.setup import Projective, Ratio

_ENTRY = 4  # slots: y + x, y − x, 2t and 2z
_ENTRY_BOUND = 6


def edwards_multiple(asm: Assembler, point: Projective, scalar: int, slots: int) -> Projective:
    width = best_window(scalar.bit_length(), max(1, slots // _ENTRY))
    start, steps = signed_windows(scalar, width)
    entries = max([start, *(abs(digit) for _, digit in steps)]) // 2 + 1
    table, total = asm.reserve(_ENTRY * entries), asm.reserve(3)

    asm.put(total, *point)
    asm.emit(Op.WINDOW, total, 1)
    twice = _addend(*_extended((asm.get(total), asm.get(total + 1), asm.get(total + 2))))
    x, y, z, t = _extended(point)
    for entry in range(entries):
        asm.put(table + _ENTRY * entry, *(addend := _addend(x, y, z, t)), bound=_ENTRY_BOUND)
        if entry == start // 2:
            asm.put(total, x, y, z)
        if entry < entries - 1:
            a, b, c, d = addend[1] * twice[0], addend[0] * twice[1], z * twice[2], t * twice[3]
            e, f, g, h = d + c, b - a, b + a, d - c
            x, y, z, t = e * f, g * h, f * g, e * h

    words = [
        encode(Op.WINDOW, total, doublings, digit and table + abs(digit) // 2 * _ENTRY, digit < 0)
        for doublings, digit in steps
    ]
    asm.extend(np.array(words, np.uint64))
    return asm.get(total), asm.get(total + 1), asm.get(total + 2)


def _extended(point: Projective) -> tuple[Value, Value, Value, Value]:
    x, y, z = point
    return x * z, y * z, z * z, x * y


def _addend(x: Value, y: Value, z: Value, t: Value) -> tuple[Value, Value, Value, Value]:
    return y + x, y - x, t + t, z + z


def montgomery_multiple(asm: Assembler, x: Value, a24: Value, scalar: int) -> Ratio:
    """By the ladder. Shorter chains meet exceptional cases, and so differ from GMP-ECM's finds."""
    base, one = asm.reserve(6), asm.constant(1)
    asm.put(base, x, a24, one, asm.constant(0), x, one)
    bits = f"{scalar:b}"
    for at in range(0, len(bits), IMMEDIATE_BITS):
        piece = bits[at : at + IMMEDIATE_BITS]
        asm.emit(Op.LADDER, base, len(piece), int(piece, 2))
    return asm.get(base + 2), asm.get(base + 3)
