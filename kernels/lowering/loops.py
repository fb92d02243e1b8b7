"""Rolls repeated pieces of straight-line code into loops, which need less instruction cache."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import sub

from rhomill.kernels.lowering.statements import Compute, Loop, Operation, Statement

_MIN_TURNS = 4


def roll(pieces: Sequence[list[Operation]]) -> Iterator[Statement]:
    """Pieces share no value, so they can run in any order."""
    by_shape = defaultdict(list)
    for piece in pieces:
        by_shape[_shape(piece)].append(piece)
    for alike in by_shape.values():
        alike.sort(key=_offsets)
        strides = [list(map(sub, _offsets(b), _offsets(a))) for a, b in pairwise(alike)]
        first = 0
        while first < len(alike):
            last = first
            while last < len(strides) and strides[last] == strides[first]:
                last += 1
            if last - first + 1 >= _MIN_TURNS:
                yield Loop(last - first + 1, _strided(alike[first], strides[first]))
                first = last + 1
            else:
                yield from alike[first]
                first += 1


def _shape(piece: list[Operation]) -> tuple[object, ...]:
    """Everything about a piece but its offsets and the numbers of its values."""
    places = {operation.value: place for place, operation in enumerate(piece)}
    return tuple(
        (places[o.value], o.gate.table, *(places[n] for n in o.gate.operands))
        if isinstance(o, Compute)
        else (places[o.value], type(o), o.cell.array)
        for o in piece
    )


def _offsets(piece: list[Operation]) -> list[int]:
    return [0 if isinstance(o, Compute) else o.cell.offset for o in piece]


def _strided(piece: list[Operation], strides: list[int]) -> list[Operation]:
    return [
        o if isinstance(o, Compute) else o._replace(cell=o.cell._replace(stride=stride))
        for o, stride in zip(piece, strides, strict=True)
    ]
