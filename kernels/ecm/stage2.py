"""Stage 2 as instructions. Points are brought to one denominator, so nothing is inverted.

A point is the first of two slots, x and z.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.pairing import BLOCK, Grid, best_grid
from rhomill.kernels.ecm.assembler import Assembler, Value
from rhomill.kernels.ecm.instructions import PRODUCT_SLOT, Op, encode
from rhomill.kernels.ecm.setup import Ratio


def stage2_product(asm: Assembler, a24: Ratio, x: Ratio, low: int, high: int, slots: int) -> Value:
    """A multiple of each p modulo which the point's order is a prime in (low, high]."""
    grid = best_grid(low, high, slots)
    giants = grid.giants(low, high)
    point, step, ahead = asm.reserve(2), asm.reserve(2), asm.reserve(4)
    asm.put(point, *x)
    ladder = partial(_ladder, asm, a24, ahead)
    ladder(point, grid.step)
    _copy(asm, step, ahead, 2)
    babies = _baby_steps(asm, a24, grid, point, step)
    ladder(step, giants[0])

    # A baby step or D·Q that is the identity shows in the denominator.
    asm.put(PRODUCT_SLOT, asm.get(step + 1))
    denominator = _share_denominator(asm, babies, asm.constant(1))
    first = asm.reserve(2 * min(BLOCK, len(giants)) + 4)
    for at in range(0, len(giants), BLOCK):
        block = giants[at : at + BLOCK]
        points = range(first, first + 2 * len(block), 2)
        _copy(asm, first, ahead, 4)
        slot = np.array(points, np.uint64)
        asm.extend(_words(Op.CHAIN, slot + 4, slot + 2, step, slot))
        _copy(asm, ahead, points.stop, 4)
        scale = _share_denominator(asm, points, denominator)
        slot = np.array(babies, np.uint64)
        asm.extend(_words(Op.MULTIPLY, slot, slot, scale.slot))
        denominator *= scale
        asm.extend(_pairs(grid.pairs(block, low, high), points, babies))
    return asm.get(PRODUCT_SLOT) * denominator


def _baby_steps(asm: Assembler, a24: Ratio, grid: Grid, point: int, step: int) -> range:
    """Below D they are found among the multiples 6k ± 1, and above it by adding D."""
    first = asm.reserve(2 * len(grid.babies))
    places = {j: first + 2 * i for i, j in enumerate(grid.babies)}
    ladders, spare = asm.reserve(4), asm.reserve(12)

    def place(j: int) -> int:
        return places.get(j, spare + 2 * (j // 3 % 6))

    _ladder(asm, a24, ladders, point, 5)
    _copy(asm, place(1), point, 2)
    _copy(asm, place(5), ladders, 2)
    for j in range(7, grid.babies[-1] + 1, 2):
        if j < grid.step and j % 3:
            asm.emit(Op.CHAIN, place(j), place(j - 6), ladders + 2, place(abs(j - 12)))
        elif j in places:
            asm.emit(Op.CHAIN, place(j), place(j - grid.step), step, place(abs(j - 2 * grid.step)))
    return range(first, first + 2 * len(places), 2)


def _ladder(asm: Assembler, a24: Ratio, result: int, point: int, scalar: int) -> None:
    """Leaves that multiple at `result`, and the next one after it."""

    def double(target: int, source: int) -> None:
        x, z = asm.get(source), asm.get(source + 1)
        plus, minus = (x + z) ** 2, (x - z) ** 2
        gap, scaled = plus - minus, minus * a24[1]
        asm.put(target, plus * scaled, gap * (scaled + gap * a24[0]))

    _copy(asm, result, point, 2)
    double(result + 2, point)
    for bit in f"{scalar:b}"[1:]:
        added, doubled = (result, result + 2) if bit == "1" else (result + 2, result)
        asm.emit(Op.CHAIN, added, result, result + 2, point)
        double(doubled, doubled)


def _share_denominator(asm: Assembler, points: range, scale: Value) -> Value:
    """Multiplies each x by `scale` and by every other z. Gives the product of the z."""
    before, after = asm.get(scale.slot), asm.get(asm.constant(1).slot)
    up = np.array(points, np.uint64)
    down = up[::-1]
    # The two passes are interleaved, since each alone would wait on its own last product.
    steps = [
        _words(Op.MULTIPLY, up, up, before.slot),
        _words(Op.MULTIPLY, before.slot, before.slot, up + 1),
        _words(Op.MULTIPLY, down, down, after.slot),
        _words(Op.MULTIPLY, after.slot, after.slot, down + 1),
    ]
    asm.extend(np.column_stack(steps).ravel())
    return after


def _pairs(chosen: NDArray[np.bool_], giants: range, babies: range) -> NDArray[np.uint64]:
    giant, baby = np.divmod(np.flatnonzero(chosen).astype(np.uint32), len(babies))
    halves = giants.start + 2 * giant | (babies.start + 2 * baby) << 14
    halves = np.append(halves, halves[: len(halves) % 2]).astype(np.uint64)
    return np.asarray(encode(Op.PAIRS) | halves[0::2] << 8 | halves[1::2] << 36)


def _copy(asm: Assembler, target: int, source: int, count: int) -> None:
    for i in range(count):
        asm.emit(Op.COPY, target + i, source + i)


def _words(op: Op, *fields: int | NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Many instructions at once, from arrays of fields."""
    words = sum(field << 8 + 14 * i for i, field in enumerate(fields))
    return np.asarray(words + int(op), np.uint64)
