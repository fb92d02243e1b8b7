"""Cuts a circuit into levels, so that a step recomputes only what its variable reaches.

In Gray code the first variable changes at every second step, the next at every fourth, and so on.
Sums are regrouped by level, so the slow terms of a fast sum are added once and held as one word.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from rhomill.host.circuit import (
    AND,
    NOT,
    ONE,
    XOR,
    Bit,
    Circuit,
    Gate,
    Graph,
    Input,
    Wire,
    operands,
)

_IV = 1  # the circuit's second input


class Level(NamedTuple):
    """It reads (secret, iv, near, far), and writes its parts of `near` and `far`."""

    circuit: Circuit
    near: int
    far: int


class Hoisted(NamedTuple):
    step: Circuit
    levels: list[Level]  # from the second fastest to the one that no variable reaches


class Sum(NamedTuple):
    terms: list[int]
    constant: int


def choose_inner(circuit: Circuit, candidates: Sequence[int], count: int) -> list[int]:
    """The IV bits to step fastest: each in turn the one that reaches the fewest further gates."""
    reach, sums = _reach(circuit, [[index] for index in candidates]), find_sums(circuit)
    gates = [term for total in sums.values() for term in total.terms]
    gates += [number for number, node in circuit.nodes.items() if _is_product(node)]
    masks = np.array([reach[number] for number in gates], np.uint64)
    others, inner = {index: np.uint64(1 << j) for j, index in enumerate(candidates)}, []
    for _ in range(count):
        inner.append(min(others, key=lambda index: np.count_nonzero(masks & others[index])))
        masks = masks[masks & others.pop(inner[-1]) == 0]
    return inner


def hoist(circuit: Circuit, groups: Sequence[Collection[int]], room: int) -> Hoisted:
    """Level j is what changes with the IV bits of groups[j], and with none before.

    Up to `room` of the words that the step reads are held in `near`, and all others in `far`.
    """
    reach, sums = _reach(circuit, groups), find_sums(circuit)
    graphs = [Graph() for _ in range(len(groups) + 1)]
    values: dict[int, Bit] = {}
    held: dict[tuple[int, int], int] = {}  # a level and its node → a slot
    stepped: dict[int, None] = {}  # the slots that level 0 reads

    def level(number: int) -> int:
        return (reach[number] & -reach[number]).bit_length() - 1 if reach[number] else len(groups)

    def fetch(bit: Bit, j: int) -> Bit:
        if not isinstance(bit, Wire) or bit.graph is graphs[j]:
            return bit
        slot = held.setdefault((graphs.index(bit.graph), bit.number), len(held))
        if j == 0:
            stepped[slot] = None
        return graphs[j].add(Input(-1, slot))

    def make(number: int) -> Bit:
        """A product waits until it is needed, so that it takes a register only briefly."""
        if number not in values:
            gate = circuit.nodes[number]
            assert isinstance(gate, Gate)
            a, b = (fetch(values[n], level(number)) for n in gate.operands)
            values[number] = a & b if gate.table == AND else a | b
        return values[number]

    def turn(term: int) -> tuple[int, bool, int]:
        """Slow terms first. Within a level, this measured fewest instructions and loads."""
        waiting = term not in values
        return -level(term), waiting, -max(operands(circuit.nodes[term]) if waiting else [term])

    for number, node in circuit.nodes.items():
        if isinstance(node, Input):
            values[number] = graphs[level(number)].add(node)
        elif number in sums:
            total: Bit = sums[number].constant
            for n in sorted(sums[number].terms, key=turn):
                total = fetch(total, level(n)) ^ fetch(make(n), level(n))
            values[number] = total
        elif _is_product(node):
            for n in operands(node):
                make(n)
        elif isinstance(node, Gate) and not node.operands:
            values[number] = int(node.table == ONE)
    outputs = tuple(graphs[0].number(fetch(make(n), 0)) for n in circuit.outputs[0])
    return _lay_out(circuit, graphs, outputs, held, {*[*stepped][:room]})


def _lay_out(
    circuit: Circuit,
    graphs: list[Graph],
    outputs: tuple[int, ...],
    held: dict[tuple[int, int], int],
    near: set[int],
) -> Hoisted:
    arrays = [sorted(p for p, slot in held.items() if (slot in near) == k) for k in (True, False)]
    homes = {
        Input(-1, held[place]): Input(2 + k, index)
        for k, array in enumerate(arrays)
        for index, place in enumerate(array)
    }
    inputs = circuit.inputs | {"near": len(arrays[0]), "far": len(arrays[1])}
    for graph in graphs:
        graph.numbers = {homes.get(node, node): n for node, n in graph.numbers.items()}  # type: ignore[arg-type]

    def level(j: int) -> Level:
        parts = [tuple(n for maker, n in array if maker == j) for array in arrays]
        starts = (sum(maker < j for maker, _ in array) for array in arrays)
        return Level(graphs[j].circuit(f"level{j}", inputs, *parts), *starts)

    return Hoisted(graphs[0].circuit("step", inputs, outputs), [*map(level, range(1, len(graphs)))])


def find_sums(circuit: Circuit) -> dict[int, Sum]:
    """Each XOR or NOT, but for those that are only a part of a larger one."""
    uses = circuit.count_uses()
    sums: dict[int, Sum] = {}
    for number, gate in circuit.nodes.items():
        if isinstance(gate, Gate) and gate.table in (XOR, NOT):
            parts = [
                sums.pop(n) if n in sums and uses[n] == 1 else Sum([n], 0) for n in gate.operands
            ]
            constant = sum(part.constant for part in parts) + (gate.table == NOT)
            sums[number] = Sum([term for part in parts for term in part.terms], constant % 2)
    return sums


def _is_product(node: object) -> bool:
    return isinstance(node, Gate) and len(node.operands) == 2 and node.table != XOR


def _reach(circuit: Circuit, groups: Sequence[Collection[int]]) -> dict[int, int]:
    """For each node, a mask of the groups of IV bits that it depends on."""
    bits = {Input(_IV, index): 1 << j for j, group in enumerate(groups) for index in group}
    reach: dict[int, int] = {}
    for number, node in circuit.nodes.items():
        own = bits.get(node, 0) if isinstance(node, Input) else 0
        reach[number] = reduce(or_, (reach[n] for n in operands(node)), own)
    return reach
