"""Issues loads early, for devices that would otherwise wait for each in turn."""

from collections.abc import Sequence

import numpy as np

from rhomill.kernels.lowering.statements import Compute, Load, Operation, Store


def hoist_loads(operations: Sequence[Operation], registers: int) -> list[Operation]:
    """Move each load up as far as a register is free. Compilers dare not pass a store."""
    live = np.zeros(len(operations), int)
    born: dict[int, int] = {}
    spans: dict[int, int] = {}  # when a value was made or loaded → when that copy was last used
    for time, operation in enumerate(operations):
        spans.update((born[value], time) for value in _used(operation))
        if not isinstance(operation, Store):
            born[operation.value] = time
    for start, end in spans.items():
        live[start:end] += 1

    times = list(map(float, range(len(operations))))
    last_use: dict[int, int] = {}  # a reload stays behind its value's store and earlier uses
    for time, operation in enumerate(operations):
        if isinstance(operation, Load):
            full = np.flatnonzero(live[:time] >= registers)
            limit = max([last_use.get(operation.value, -1), *full[-1:]])
            times[time] = limit + 0.5
            live[limit + 1 : time] += 1
        last_use.update(dict.fromkeys(_used(operation), time))
    return [operations[k] for k in sorted(range(len(operations)), key=times.__getitem__)]


def _used(operation: Operation) -> tuple[int, ...]:
    if isinstance(operation, Compute):
        return operation.gate.operands
    return (operation.value,) if isinstance(operation, Store) else ()
