"""Assembles the bitsliced kernel for a field and a target."""

from rhomill.host.rho.records import LIMBS
from rhomill.host.rho.walk import Walk
from rhomill.kernels.lowering.printer import print_circuits
from rhomill.kernels.rho.bases import Bases, OptimalBases, PolynomialBases
from rhomill.kernels.rho.karatsuba import Karatsuba
from rhomill.kernels.rho.step import CHOICE_BITS, WEIGHT_BITS, Step
from rhomill.kernels.target import Target, header

SLOT_ELEMENTS = 5


def step_for(walk: Walk, target: Target) -> Step:
    field = walk.problem.field
    bases: Bases = OptimalBases(field.degree)
    if not walk.basis.optimal:
        coordinates = tuple(map(int, walk.basis.coordinates_of_powers))
        bases = PolynomialBases(field.degree, field.exponents, coordinates)
    # A leaf's operands and result should fit in registers. On AVX2, leaves of 17 and
    # Karatsuba below 9 each measured over 10% slower.
    leaf_size = 33 if target.registers >= 100 else 9
    return Step(bases, Karatsuba(schoolbook_size=9, leaf_size=leaf_size), walk.curve.a)


def bitsliced_source(walk: Walk, target: Target) -> str:
    return target.source(
        print_circuits(step_for(walk, target).circuits(), target),
        header("rho/bitsliced.h"),
        DEGREE=walk.degree,
        LIMBS=LIMBS,
        ELEMENTS=SLOT_ELEMENTS,
        WEIGHT_BITS=WEIGHT_BITS,
        CHOICE_BITS=CHOICE_BITS,
    )
