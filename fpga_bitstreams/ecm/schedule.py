"""Orders a block of arithmetic so that the multipliers seldom wait, and gives it slots."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rhomill.fpga_bitstreams.ecm.instructions import SLOTS, Instruction, Op
from rhomill.fpga_bitstreams.ecm.processor import EcmShape


@dataclass(eq=False)
class _Task:
    """An instruction, or a product: a launch and a fetch."""

    instruction: Instruction
    reads_from: list["_Task"] = field(default_factory=list)  # which must have written
    overwrites: list["_Task"] = field(default_factory=list)  # which must have read
    urgency: int = 0  # the cycles from its start to the block's end


def schedule(block: Sequence[Instruction], shape: EcmShape) -> list[Instruction]:
    """In `block`, a launch names the slot of its product, and there are no fetches."""
    each, product = shape.instruction_cycles, shape.multiplier().cycles
    waiting = _tasks(block)
    for task in reversed(waiting):
        task.urgency += each + (product + each) * (task.instruction.op is Op.LAUNCH)
        for earlier in task.reads_from + task.overwrites:
            earlier.urgency = max(earlier.urgency, task.urgency)
    waiting.sort(key=lambda task: -task.urgency)

    code: list[Instruction] = []
    begun, done, clock = set[_Task](), set[_Task](), 0
    running: dict[int, tuple[int, _Task]] = {}  # by unit, with when it will be ready
    while waiting or running:
        ready = [t for t in waiting if done >= {*t.reads_from} and begun >= {*t.overwrites}]
        products = [task for task in ready if task.instruction.op is Op.LAUNCH]
        sums = [task for task in ready if task not in products]
        free = [unit for unit in range(shape.multipliers) if unit not in running]
        first = min(running, key=lambda unit: running[unit][0], default=None)
        if products and free:
            task = products[0]
            code.append(task.instruction._replace(a=0, unit=free[0]))
            running[free[0]] = clock + each + product, task
        elif first is not None and (not sums or (products and running[first][0] <= clock)):
            due, task = running.pop(first)
            code.append(Instruction(Op.FETCH, task.instruction.a, unit=first))
            clock = max(clock, due)
        else:
            code.append((task := sums[0]).instruction)
        begun.add(task)
        done.update([task] if code[-1].op is not Op.LAUNCH else [])
        waiting, clock = [other for other in waiting if other is not task], clock + each
    return code


def _tasks(block: Sequence[Instruction]) -> list[_Task]:
    tasks, writers, readers = list[_Task](), dict[int, _Task](), dict[int, list[_Task]]()
    for instruction in block:
        _, a, b, c, _ = instruction
        earlier = [writers[slot] for slot in (a, b, c) if slot in writers]
        tasks.append(_Task(instruction, earlier, readers.pop(a, [])))
        writers[a] = tasks[-1]
        for slot in (b, c):
            readers.setdefault(slot, []).append(tasks[-1])
    return tasks


def allocate(code: Sequence[Instruction], variables: int) -> list[Instruction]:
    """Slots from SLOTS up are temporary. Each is given a real one, above the variables."""
    last_use = {slot: at for at, each in enumerate(code) for slot in (each.b, each.c)}
    free, homes, placed = list(range(variables, SLOTS)), dict[int, int](), []
    for at, each in enumerate(code):
        b, c = (homes[slot] if slot >= SLOTS else slot for slot in (each.b, each.c))
        free += [homes.pop(s) for s in {each.b, each.c} if s >= SLOTS and last_use[s] == at]
        if each.a >= SLOTS:
            assert free, "the program needs more slots than there are"
            homes[each.a] = free.pop()
        placed.append(each._replace(a=homes.get(each.a, each.a), b=b, c=c))
    return placed
