"""Assembles the kernel that measures a device's logic rate."""

from rhomill.kernels.target import Target, header

RING = 14  # words: enough independent gates for four ports, and within 16 registers
ROUND_GATES = 9 * RING


def logic_source(target: Target) -> str:
    # With three distinct operands, a Zen 4 runs a third fewer instructions than with two.
    three_inputs = target.three_input_logic and target.language != "cpu"
    constants = {"RING": RING, "ROUND_GATES": ROUND_GATES, "THREE_INPUT_LOGIC": three_inputs}
    return target.source(header("logic_rate.h"), **constants)
