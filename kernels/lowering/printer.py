"""Prints circuits in the C subset that C++, CUDA and OpenCL share."""

from collections.abc import Iterable, Iterator
from itertools import count

from rhomill.host.circuit import AND, NOT, ONE, OR, XOR, ZERO, A, Circuit
from rhomill.kernels.lowering.fusion import fuse
from rhomill.kernels.lowering.placement import Placement
from rhomill.kernels.lowering.schedule import schedule
from rhomill.kernels.lowering.scratch import pack_scratch
from rhomill.kernels.lowering.statements import Cell, Compute, Invoke, Load, Loop, Statement, Store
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
        index = f"{offsets.get(cell.array, 0) + cell.offset}"
        return f"{cell.array.name or 'scratch'}[{index}{f' + {cell.stride} * i' * bool(cell.stride)}]"

    parameters = [f"word *{array.name}" for array in placement.outputs]
    parameters += [f"const word *{array.name}" for array in placement.inputs]
    yield f"CIRCUIT void {names[circuit]}({', '.join(parameters)}) {{"
    if scratch:
        yield f"  word scratch[{scratch}];"
    variables: dict[int, str] = {}
    fresh = (f"t{n}" for n in count())

    def lines(body: Iterable[Statement], indent: str) -> Iterator[str]:
        for statement in body:
            match statement:
                case Load(value, cell):
                    variables[value] = next(fresh)
                    yield f"{indent}const word {variables[value]} = {at(cell)};"
                case Store(value, cell):
                    yield f"{indent}{at(cell)} = {variables[value]};"
                case Compute(value, gate):
                    variables[value] = next(fresh)
                    result = _expression(gate.table, [variables[n] for n in gate.operands])
                    yield f"{indent}const word {variables[value]} = {result};"
                case Invoke(callee, pointers):
                    yield f"{indent}{names[callee]}({', '.join(f'&{at(p)}' for p in pointers)});"
                case Loop(times, operations):
                    yield f"{indent}for (long i = 0; i < {times}; i++) {{"
                    yield from lines(operations, indent + "  ")
                    yield f"{indent}}}"

    yield from lines(statements, "  ")
    yield "}\n"


def _expression(table: int, inputs: list[str]) -> str:
    if operator := _OPERATORS.get((table, len(inputs))):
        return operator.format(*inputs)
    return f"LOGIC3({', '.join((inputs + inputs[:1] * 2)[:3])}, {table:#04x})"
