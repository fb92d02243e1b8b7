"""Orders a circuit's gates, and decides what stays in registers, for few loads and stores.

Compilers do this poorly on thousands of live values, and slowly.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from rhomill.host.circuit import Gate
from rhomill.kernels.lowering.loops import roll
from rhomill.kernels.lowering.placement import Placement
from rhomill.kernels.lowering.prefetch import hoist_loads
from rhomill.kernels.lowering.statements import (
    Array,
    Cell,
    Compute,
    Load,
    Operation,
    Statement,
    Store,
)
from rhomill.kernels.target import Target

_STORE_COST = 2  # in loads: most cores do two loads or one store a cycle


def schedule(placement: Placement, target: Target) -> list[Statement]:
    gates, homes = placement.gates, dict(placement.homes)
    run_of = {number: k for k, run in enumerate(placement.runs) for number in run}
    for number, gate in gates.items():
        for operand in gate.operands:
            if operand not in homes and run_of[operand] != run_of[number]:
                homes[operand] = Cell(Array(1), 0)  # calls keep no registers

    statements: list[Statement] = []
    for k, run in enumerate(placement.runs):
        pieces = []
        for piece in _connected(run, gates):
            tries = (_allocate(o, gates, homes, target.registers) for o in _orders(piece, gates))
            pieces.append(min(tries, key=_traffic))
        if target.in_order:
            statements += hoist_loads([o for piece in pieces for o in piece], target.registers)
        else:
            statements += roll(pieces)
        statements += placement.calls[k : k + 1]
    return statements


def _connected(run: Sequence[int], gates: Mapping[int, Gate]) -> list[list[int]]:
    """The run, cut into pieces that share no value."""
    parent: dict[int, int] = {}

    def root(n: int) -> int:
        while n in parent:
            n = parent[n]
        return n

    for number in run:
        first, *others = sorted({root(n) for n in (number, *gates[number].operands)})
        parent.update(dict.fromkeys(others, first))
    pieces = defaultdict(list)
    for number in run:
        pieces[root(number)].append(number)
    return list(pieces.values())


def _traffic(operations: Sequence[Operation]) -> int:
    return sum(isinstance(o, Load) + _STORE_COST * isinstance(o, Store) for o in operations)


def _orders(piece: Sequence[int], gates: Mapping[int, Gate]) -> Iterator[Sequence[int]]:
    """The first suits a schoolbook product, the second a shifter, and the others butterflies."""
    yield piece
    used = {operand for number in piece for operand in gates[number].operands}
    pending = set(piece)
    yield [n for result in piece if result not in used for n in _cone(result, gates, pending)]
    yield list(_follow(piece, gates, newest=True))
    yield list(_follow(piece, gates, newest=False))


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
                live.extend((*gates[number].operands, number))
                yield number
            while live and not any(user in pending for user in users[live[end]]):
                del live[end]
            if not live:
                break
            goal = next(user for user in reversed(users[live[end]]) if user in pending)


def _cone(goal: int, gates: Mapping[int, Gate], pending: set[int]) -> Iterator[int]:
    """Take out of `pending` the gates that `goal` needs, depth first."""
    stack = [goal] if goal in pending else []
    while stack:
        missing = next((n for n in gates[stack[-1]].operands if n in pending), None)
        if missing is None:
            pending.remove(stack[-1])
            yield stack.pop()
        else:
            stack.append(missing)


def _allocate(
    order: Sequence[int], gates: Mapping[int, Gate], homes: Mapping[int, Cell], registers: int
) -> list[Operation]:
    """Belady's rule: when registers run out, drop the value that is needed last."""
    uses: dict[int, list[int]] = defaultdict(list)
    for time in reversed(range(len(order))):
        for operand in gates[order[time]].operands:
            uses[operand].append(time)
    operations: list[Operation] = []
    cells = dict(homes)
    held: dict[int, int] = {}  # value → its next use

    for time, number in enumerate(order):
        gate = gates[number]
        for operand in gate.operands:
            if held.pop(operand, None) is None:
                operations.append(Load(operand, cells[operand]))
            uses[operand].pop()
        operations.append(Compute(number, gate))
        if number in homes:
            operations.append(Store(number, homes[number]))
        held.update((n, uses[n][-1]) for n in (*gate.operands, number) if uses[n])
        while len(held) > registers:
            victim = max(held, key=lambda n: (held[n] - time) * (_STORE_COST if n in cells else 1))
            del held[victim]
            if victim not in cells:
                cells[victim] = Cell(Array(1), 0)
                operations.append(Store(victim, cells[victim]))
    return operations
