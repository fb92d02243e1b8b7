"""Prints circuits in the C subset that C++, CUDA and OpenCL share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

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


class _Function(NamedTuple):
    name: str
    stack_words: int  # with those of its callees, as is the next
    fast_words: int


class Printer:
    """A function for each root, under its own name, after those that it calls.

    Each takes its output arrays, its input arrays, and `stack_words` of working space. An
    output may overwrite an input only if each of its bits depends on that position alone. Inner
    functions, which run most often, work in the target's fast memory for as long as it lasts,
    after the words that the caller has `reserved` there.
    """

    def __init__(self, roots: Sequence[Circuit], target: Target, reserved: int = 0) -> None:
        self._roots, self._target, self._reserved = roots, target, reserved
        self._functions: dict[Circuit, _Function] = {}
        self._lines: list[str] = []
        self.stack_words = max(self._define(root).stack_words for root in roots)
        self.text = "\n".join(self._lines)

    def _define(self, circuit: Circuit) -> _Function:
        if circuit in self._functions:
            return self._functions[circuit]
        callees = [self._define(callee) for callee in circuit.callees()]
        stack = max((callee.stack_words for callee in callees), default=0)
        fast = max((callee.fast_words for callee in callees), default=self._reserved)
        placement = Placement(fuse(circuit) if self._target.three_input_logic else circuit)
        statements = schedule(placement, self._target)
        self._offsets, size = pack_scratch(statements)

        name = circuit.name if circuit in self._roots else f"{circuit.name}{len(self._functions)}"
        parameters = [f"GLOBAL word *{array.name}" for array in placement.outputs]
        parameters += [f"GLOBAL const word *{array.name}" for array in placement.inputs]
        self._lines.append(f"CIRCUIT void {name}({', '.join(parameters)}, GLOBAL word *stack) {{")
        if size and fast + size <= self._target.fast_words:
            self._lines.append(f"  word *scratch = fast_memory() + AT({fast});")
            fast += size
        elif size:
            self._lines.append(f"  GLOBAL word *scratch = stack + AT({stack});")
            stack += size
        self._lines += [*self._body(statements, "  "), "}\n"]
        return self._functions.setdefault(circuit, _Function(name, stack, fast))

    def _body(self, statements: Sequence[Statement], indent: str) -> Iterator[str]:
        variables: dict[int, str] = {}
        fresh = (f"t{n}" for n in count())
        reused = _reused_loads(statements)
        for time, statement in enumerate(statements):
            match statement:
                case Load(value, cell):
                    variables[value] = next(fresh)
                    loaded = f"KEPT({self._at(cell)})" if time in reused else self._at(cell)
                    yield f"{indent}const word {variables[value]} = {loaded};"
                case Store(value, cell):
                    yield f"{indent}{self._at(cell)} = {variables[value]};"
                case Compute(value, gate):
                    variables[value] = next(fresh)
                    result = _expression(gate.table, [variables[n] for n in gate.operands])
                    yield f"{indent}const word {variables[value]} = {result};"
                case Invoke(callee, cells):
                    pointers = "".join(f"&{self._at(cell)}, " for cell in cells)
                    yield f"{indent}{self._functions[callee].name}({pointers}stack);"
                case Loop(times, operations):
                    yield f"{indent}for (long i = 0; i < {times}; i++) {{"
                    yield from self._body(operations, indent + "  ")
                    yield f"{indent}}}"

    def _at(self, cell: Cell) -> str:
        group = self._target.group
        index = (self._offsets.get(cell.array, 0) + cell.offset) * group
        turn = f" + {cell.stride * group} * i" if cell.stride else ""
        return f"{cell.array.name or 'scratch'}[{index}{turn}]"


def _reused_loads(statements: Sequence[Statement]) -> set[int]:
    """The places of the loads whose word several gates read."""
    latest: dict[int, int] = {}
    reads: Counter[int] = Counter()
    for time, statement in enumerate(statements):
        if isinstance(statement, Load):
            latest[statement.value] = time
        elif isinstance(statement, Compute):
            reads.update(latest[n] for n in statement.gate.operands if n in latest)
    return {time for time, number in reads.items() if number > 1}


def _expression(table: int, inputs: list[str]) -> str:
    if operator := _OPERATORS.get((table, len(inputs))):
        return operator.format(*inputs)
    return f"LOGIC3({', '.join((inputs + inputs[:1] * 2)[:3])}, {table:#04x})"
