"""Orders a circuit's gates, and decides what stays in registers, for few loads and stores.

Compilers do this poorly on thousands of live values, and slowly.
"""

from collections import defaultdict, deque
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from rhomill.host.circuit import Gate
from rhomill.kernels.lowering.placement import Array, Cell, Invoke, Placement


class Load(NamedTuple):
    value: int
    cell: Cell


class Store(NamedTuple):
    value: int
    cell: Cell


class Compute(NamedTuple):
    value: int
    gate: Gate


Statement: TypeAlias = Load | Store | Compute | Invoke

_STORE_COST = 2  # in loads: most cores do two loads or one store a cycle


def schedule(placement: Placement, registers: int) -> list[Statement]:
    gates, homes = placement.gates, dict(placement.homes)
    run_of = {number: k for k, run in enumerate(placement.runs) for number in run}
    for number, gate in gates.items():
        for operand in gate.operands:
            if operand not in homes and run_of[operand] != run_of[number]:
                homes[operand] = Cell(Array(1), 0)  # calls keep no registers

    statements: list[Statement] = []
    for k, run in enumerate(placement.runs):
        orders = [run, *(list(_follow(run, gates, newest)) for newest in (True, False))]
        statements += min((_allocate(o, gates, homes, registers) for o in orders), key=_traffic)
        statements += placement.calls[k : k + 1]
    return statements


def _traffic(statements: Sequence[Statement]) -> int:
    return sum({Load: 1, Store: _STORE_COST}.get(type(s), 0) for s in statements)


def _follow(run: Sequence[int], gates: Mapping[int, Gate], newest: bool) -> Iterator[int]:
    """Compute whatever next uses the newest (or oldest) live value, so that values die young."""
    users: dict[int, list[int]] = defaultdict(list)
    for number in reversed(run):
        for operand in gates[number].operands:
            users[operand].append(number)
    pending = set(run)
    live: deque[int] = deque()
    end = -1 if newest else 0
    for seed in run:
        goal = seed
        while True:
            for number in _cone(goal, gates, pending):
                pending.remove(number)
                live.extend((*gates[number].operands, number))
                yield number
            while live and not any(user in pending for user in users[live[end]]):
                del live[end]
            if not live:
                break
            goal = next(user for user in reversed(users[live[end]]) if user in pending)


def _cone(goal: int, gates: Mapping[int, Gate], pending: Container[int]) -> Iterator[int]:
    """The pending gates that `goal` needs, depth first. The caller removes each from `pending`."""
    stack = [goal] if goal in pending else []
    while stack:
        missing = next((n for n in gates[stack[-1]].operands if n in pending), None)
        if missing is None:
            yield stack.pop()
        else:
            stack.append(missing)


def _allocate(
    order: Sequence[int], gates: Mapping[int, Gate], homes: Mapping[int, Cell], registers: int
) -> list[Statement]:
    """Belady's rule: when registers run out, drop the value that is needed last."""
    uses: dict[int, list[int]] = defaultdict(list)
    for time in reversed(range(len(order))):
        for operand in gates[order[time]].operands:
            uses[operand].append(time)
    statements: list[Statement] = []
    cells = dict(homes)
    held: dict[int, int] = {}  # value → its next use

    for time, number in enumerate(order):
        gate = gates[number]
        for operand in gate.operands:
            if held.pop(operand, None) is None:
                statements.append(Load(operand, cells[operand]))
            uses[operand].pop()
        statements.append(Compute(number, gate))
        if number in homes:
            statements.append(Store(number, homes[number]))
        held.update((n, uses[n][-1]) for n in (*gate.operands, number) if uses[n])
        while len(held) > registers:
            victim = max(held, key=lambda n: (held[n] - time) * (_STORE_COST if n in cells else 1))
            del held[victim]
            if victim not in cells:
                cells[victim] = Cell(Array(1), 0)
                statements.append(Store(victim, cells[victim]))
    return statements


def pack_scratch(statements: Sequence[Statement]) -> tuple[dict[Array, int], int]:
    """An offset for each scratch array, reusing space after its last use; and the total size."""
    touched = [_scratch_arrays(statement) for statement in statements]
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


def _scratch_arrays(statement: Statement) -> list[Array]:
    if isinstance(statement, Compute):
        return []
    cells = statement.pointers if isinstance(statement, Invoke) else (statement.cell,)
    return [cell.array for cell in cells if cell.array.name is None]
