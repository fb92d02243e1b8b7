"""Decides which of a circuit's values live in memory, and which gates run between which calls."""

from collections.abc import Sequence

from rhomill.host.circuit import A, Call, Circuit, Gate, Input, Returned
from rhomill.kernels.lowering.statements import Array, Cell, Invoke


class Placement:
    """`runs[i]` lists the gates that precede `calls[i]`; the last run ends the circuit.

    A value in `homes` is kept there. Calls read and write their neighbours' arrays directly
    wherever those are already in order, and anything else is gathered by copy gates.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.inputs = [Array(size, name) for name, size in circuit.inputs.items()]
        self.outputs = [Array(len(array), f"out{k}") for k, array in enumerate(circuit.outputs)]
        self.gates = {n: node for n, node in circuit.nodes.items() if isinstance(node, Gate)}
        self.homes: dict[int, Cell] = {}
        self.calls: list[Invoke] = []
        self._fresh = max(circuit.nodes) + 1
        self._feeds_a_call: set[int] = set()

        results: dict[int, Cell] = {}
        call_count_before: dict[int, int] = {}
        for number, node in circuit.nodes.items():
            if isinstance(node, Input):
                self.homes[number] = Cell(self.inputs[node.array], node.index)
            elif isinstance(node, Returned):
                array = results[node.call].array
                self.homes[number] = Cell(array, node.index)
                call_count_before[number] = len(self.calls)
            elif isinstance(node, Call):
                arguments = [self._argument(values) for values in node.arguments]
                results[number] = self._result(circuit, number, node)
                self.calls.append(Invoke(node.circuit, (results[number], *arguments)))
        for array, values in zip(self.outputs, circuit.outputs, strict=True):
            self._gather(values, array)
        self.runs = self._cut(call_count_before)

    def _argument(self, values: Sequence[int]) -> Cell:
        first = self.homes.get(values[0])
        if first and all(
            self.homes.get(value) == Cell(first.array, first.offset + i)
            for i, value in enumerate(values)
        ):
            return first
        array = Array(len(values))
        self._feeds_a_call.update(self._gather(values, array))
        return Cell(array, 0)

    def _result(self, circuit: Circuit, number: int, call: Call) -> Cell:
        wanted = [Returned(number, i) for i in range(len(call.circuit.outputs[0]))]
        for array, values in zip(self.outputs, circuit.outputs, strict=True):
            if [circuit.nodes[value] for value in values] == wanted:
                return Cell(array, 0)
        return Cell(Array(len(wanted)), 0)

    def _gather(self, values: Sequence[int], array: Array) -> list[int]:
        """Give `array` these values, and return the gates that write it."""
        writers = []
        for offset, value in enumerate(values):
            cell = Cell(array, offset)
            if value in self.homes and self.homes[value] != cell:
                self.gates[self._fresh] = Gate(A, (value,))
                value, self._fresh = self._fresh, self._fresh + 1
            self.homes[value] = cell
            writers.append(value)
        return writers

    def _cut(self, earliest: dict[int, int]) -> list[list[int]]:
        """Gates that a call needs run as early as they can, and the others last.

        That puts the sums of two Karatsuba levels into one pass over memory, and their
        recombinations into another.
        """
        for number in reversed(self.gates):
            if number in self._feeds_a_call:
                self._feeds_a_call.update(self.gates[number].operands)
        runs: list[list[int]] = [[] for _ in range(len(self.calls) + 1)]
        for number, gate in self.gates.items():
            earliest[number] = max((earliest.get(n, 0) for n in gate.operands), default=0)
            runs[earliest[number] if number in self._feeds_a_call else -1].append(number)
        return runs
