"""Prints circuits in the C subset that C++, CUDA and OpenCL share."""

from collections.abc import Iterable, Iterator

from rhomill.host.circuit import AND, NOT, ONE, OR, XOR, ZERO, A, Circuit
from rhomill.kernels.lowering.fusion import fuse
from rhomill.kernels.lowering.placement import Cell, Placement
from rhomill.kernels.lowering.schedule import Compute, Load, Store, pack_scratch, schedule
from rhomill.kernels.target import Target

# By truth table and number of operands. Anything else is a three-input instruction.
_OPERATORS = {
    (ZERO, 0): "spread(0)",
    (ONE, 0): "~spread(0)",
    (A, 1): "{}",
    (NOT, 1): "~{}",
    (XOR, 2): "{} ^ {}",
    (AND, 2): "{} & {}",
    (OR, 2): "{} | {}",
}


def print_circuits(roots: Iterable[Circuit], target: Target) -> str:
    """A function for each root, under its own name, after those that it calls.

    Each takes its output arrays and then its input arrays, and none of them may overlap.
    """
    roots = list(roots)
    names: dict[Circuit, str] = {}

    def visit(circuit: Circuit) -> None:
        if circuit not in names:
            for callee in circuit.callees():
                visit(callee)
            names[circuit] = circuit.name if circuit in roots else f"{circuit.name}{len(names)}"

    for root in roots:
        visit(root)
    return "\n".join(line for circuit in names for line in _function(circuit, names, target))


def _function(circuit: Circuit, names: dict[Circuit, str], target: Target) -> Iterator[str]:
    placement = Placement(fuse(circuit) if target.three_input_logic else circuit)
    statements = schedule(placement, target.registers)
    offsets, scratch = pack_scratch(statements)

    def at(cell: Cell) -> str:
        return f"{cell.array.name or 'scratch'}[{offsets.get(cell.array, 0) + cell.offset}]"

    parameters = [f"word *{array.name}" for array in placement.outputs]
    parameters += [f"const word *{array.name}" for array in placement.inputs]
    yield f"CIRCUIT void {names[circuit]}({', '.join(parameters)}) {{"
    if scratch:
        yield f"  word scratch[{scratch}];"
    variables: dict[int, str] = {}
    for time, statement in enumerate(statements):
        if isinstance(statement, Load):
            variables[statement.value] = f"t{time}"
            yield f"  const word t{time} = {at(statement.cell)};"
        elif isinstance(statement, Store):
            yield f"  {at(statement.cell)} = {variables[statement.value]};"
        elif isinstance(statement, Compute):
            table, inputs = statement.gate.table, [variables[n] for n in statement.gate.operands]
            variables[statement.value] = f"t{time}"
            yield f"  const word t{time} = {_expression(table, inputs)};"
        else:
            pointers = ", ".join(f"&{at(cell)}" for cell in statement.pointers)
            yield f"  {names[statement.circuit]}({pointers});"
    yield "}\n"


def _expression(table: int, inputs: list[str]) -> str:
    if operator := _OPERATORS.get((table, len(inputs))):
        return operator.format(*inputs)
    return f"LOGIC3({', '.join((inputs + inputs[:1] * 2)[:3])}, {table:#04x})"
