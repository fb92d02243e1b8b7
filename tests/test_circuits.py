import random

import numpy as np
import pytest
from msgspec import structs

from rhomill.host.circuit import call, trace
from rhomill.kernels import target as targets
from rhomill.kernels.lowering.fusion import fuse
from rhomill.kernels.lowering.printer import Printer
from rhomill.workers.devices.compilers import CPU_VARIANTS
from rhomill.workers.devices.cpu import CpuDevice


def test_constants_fold_equal_gates_are_shared_and_dead_ones_go():
    def function(a):
        _unused = a[0] | a[1]
        return [(a[0] & 1) ^ (a[1] & 0), a[0] ^ a[0], a[0] & a[1], a[1] & a[0], a[2] | 1]

    assert trace(function, 3).count_gates() == 1


def test_gates_of_calls_are_counted_each_time():
    def inner(a):
        return [a[0] ^ a[1], a[0] & a[1]]

    assert trace(lambda a: call(inner, call(inner, a)), 2).count_gates() == 4


def test_branching_on_a_bit_is_refused():
    with pytest.raises(TypeError, match="cannot branch"):
        trace(lambda a: [a[0] or a[1]], 2)


def test_a_multiplexer_and_a_multiply_add_are_one_instruction_each():
    circuit = trace(lambda a: [a[0] ^ (a[2] & (a[0] ^ a[1])), a[3] ^ (a[4] & a[5])], 6)
    assert (circuit.count_gates(), fuse(circuit).count_gates()) == (5, 2)


WIDTH = 24


def random_function(seed, depth=2):
    """Gates, loops over arrays, and calls on slices, shuffles and constants."""
    inner = random_function(seed + 1000, depth - 1) if depth else None

    def function(a):
        rng, pool = random.Random(seed), list(a)
        for _ in range(150):
            p, q = rng.choices([*pool[-40:], *a, 0, 1], k=2)
            pool.append(rng.choice([p ^ q, p ^ q, p ^ q, p & q, p | q]))
            if inner and rng.random() < 0.03:
                shuffled = rng.choices([*pool, 0, 1], k=WIDTH)
                result = call(inner, rng.choice([a, pool[-WIDTH:], shuffled]))
                pool += [x ^ y for x, y in zip(result, a, strict=True)] + result
        return rng.choice([pool[-WIDTH:], rng.choices([*pool, 1], k=WIDTH)])

    function.__name__ = f"random{seed}_"
    return function


@pytest.mark.parametrize(
    "target",
    [
        targets.PLAIN,
        structs.replace(targets.PLAIN, registers=3, three_input_logic=True),
        structs.replace(targets.CUDA, language="cpu", registers=8, fast_words=30),
    ],
    ids=["plain", "few registers", "like a GPU"],
)
def test_printed_circuits_compute_what_their_functions_do(target):
    functions = [random_function(seed) for seed in range(10)]
    printer = Printer([trace(function, WIDTH) for function in functions], target)
    arrays = len(functions) + 1
    calls = "".join(
        f"{f.__name__}(w + AT({i * WIDTH}), w, w + AT({arrays * WIDTH}));"
        for i, f in enumerate(functions, 1)
    )
    source = target.source(printer.text, f"KERNEL void run(word *w) {{ {calls} }}")
    compiler = CPU_VARIANTS["plain"][1]
    device = CpuDevice("cpu", compiler, 1, None)
    shape = (arrays * WIDTH + printer.stack_words, target.group * target.lanes // 32)
    words = np.random.default_rng(0).integers(2**32, size=shape, dtype=np.uint32)
    buffer = device.upload(words)
    device.launch(device.load(source), "run", 1, buffer)
    device.read(buffer, words)

    for lane in range(32):
        inputs, *outputs = (words[: arrays * WIDTH, 0] >> lane & 1).reshape(arrays, WIDTH).tolist()
        assert outputs == [function(inputs) for function in functions]
