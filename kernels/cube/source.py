"""Assembles the kernel for a circuit and a target."""

from collections.abc import Sequence
from typing import NamedTuple

from rhomill.host.circuit import Circuit
from rhomill.kernels.cube.hoisting import choose_inner, hoist
from rhomill.kernels.lowering.printer import Printer
from rhomill.kernels.target import Target, header

LANE_BITS = 5
MAX_STEP_BITS = 11  # a strand then takes milliseconds, and its set-up a thousandth of that
INNER_BITS = 8  # the whole circuit then runs at one step in 256
_SPILL_WORDS = 16  # of fast memory, for the values that Grain-128's step has no registers for


class CubeSource(NamedTuple):
    text: str
    own_words: int
    inner: list[int]  # the variables that must be stepped first, if any


def cube_source(
    circuit: Circuit, sub_sums: bool, target: Target, variables: Sequence[int] = ()
) -> CubeSource:
    """For cubes in these `variables`, or without them for any cube."""
    secret_bits, iv_bits = circuit.inputs.values()
    inner = choose_inner(circuit, variables, INNER_BITS) if variables else []
    groups = [[index] for index in inner] or [[*range(iv_bits)]]
    step, levels = hoist(circuit, groups, max(0, target.fast_words - _SPILL_WORDS))
    near, far = step.inputs["near"], step.inputs["far"]
    # Each level runs again after a step of its own variable, or of a slower one.
    variable = range(1, len(inner) + 1) or [MAX_STEP_BITS]
    needed = [(j, lv) for j, lv in zip(variable, levels, strict=True) if lv.circuit.nodes][::-1]
    printer = Printer([step, *(level.circuit for _, level in needed)], target, near)
    calls = (f"LEVEL({j}, {level.circuit.name}, {level.near}, {level.far})" for j, level in needed)

    width, halves = len(step.outputs[0]), MAX_STEP_BITS * sub_sums
    own_words = secret_bits + iv_bits + (2 + halves) * width + printer.stack_words + far
    text = target.source(
        printer.text,
        f"#define LEVELS {' '.join(calls)}",
        header("cube/strands.h"),
        SECRET_BITS=secret_bits,
        IV_BITS=iv_bits,
        WIDTH=width,
        HALVES=halves,
        STACK_WORDS=printer.stack_words,
        KEEP_LOADS=1,
        OWN_WORDS=own_words,
    )
    return CubeSource(text, own_words, inner)
