"""Packs a function's scratch arrays into one, so that they stay in the cache."""

from collections.abc import Iterator, Sequence

from rhomill.kernels.lowering.statements import Array, Cell, Compute, Invoke, Loop, Statement


def pack_scratch(statements: Sequence[Statement]) -> tuple[dict[Array, int], int]:
    """An offset for each scratch array, reusing space after its last use; and the total size."""
    touched = [[c.array for c in _cells(s) if c.array.name is None] for s in statements]
    last = {array: time for time, arrays in enumerate(touched) for array in arrays}
    offsets: dict[Array, int] = {}
    taken = bytearray(sum(array.size for array in last))
    for time, arrays in enumerate(touched):
        for array in arrays:
            if array not in offsets:
                start = offsets[array] = taken.find(bytes(array.size))
                taken[start : start + array.size] = b"\1" * array.size
        for array in arrays:
            if last[array] == time:
                taken[offsets[array] : offsets[array] + array.size] = bytes(array.size)
    return offsets, max((start + array.size for array, start in offsets.items()), default=0)


def _cells(statement: Statement) -> Iterator[Cell]:
    if isinstance(statement, Loop):
        for operation in statement.body:
            yield from _cells(operation)
    elif isinstance(statement, Invoke):
        yield from statement.pointers
    elif not isinstance(statement, Compute):
        yield statement.cell
