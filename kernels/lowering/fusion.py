"""Maps two-input gates onto three-input logic instructions."""

from dataclasses import replace

from rhomill.host.circuit import COLUMNS, Circuit, Gate


def fuse(circuit: Circuit) -> Circuit:
    """Absorb each gate that has one user into it, wherever three operands suffice."""
    nodes = dict(circuit.nodes)
    uses = circuit.count_uses()
    for number, gate in circuit.nodes.items():
        if not isinstance(gate, Gate):
            continue
        # Last operand first: in `total ^ (a & b)` it is the product that should vanish.
        for operand in reversed(gate.operands):
            inner = nodes[operand]
            if uses[operand] == 1 and isinstance(inner, Gate):
                gate = _absorb(gate, operand, inner)
        nodes[number] = gate
    return replace(circuit, nodes=nodes).pruned()


def _absorb(outer: Gate, number: int, inner: Gate) -> Gate:
    support = tuple(dict.fromkeys(n for n in outer.operands + inner.operands if n != number))
    if len(support) > len(COLUMNS):
        return outer
    columns = dict(zip(support, COLUMNS, strict=False))
    columns[number] = _apply(inner, columns)
    return Gate(_apply(outer, columns), support)


def _apply(gate: Gate, columns: dict[int, int]) -> int:
    """The gate's output on each of the eight rows of its operands' columns."""
    result = 0
    for row in range(8):
        entry = sum((columns[n] >> row & 1) << (2 - k) for k, n in enumerate(gate.operands))
        result |= (gate.table >> entry & 1) << row
    return result
