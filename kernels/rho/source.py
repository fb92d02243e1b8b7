"""Assembles the bitsliced kernel for a field and a target."""

from typing import NamedTuple

from rhomill.host.rho.records import LIMBS
from rhomill.host.rho.walk import Walk
from rhomill.kernels.lowering.printer import Printer
from rhomill.kernels.rho.bases import Bases, OptimalBases, PolynomialBases
from rhomill.kernels.rho.karatsuba import Karatsuba
from rhomill.kernels.rho.step import CHOICE_BITS, WEIGHT_BITS, Step
from rhomill.kernels.target import Target, header

_SLOT_ELEMENTS = 5
# On AVX2, Karatsuba below 9 coefficients and leaves of 17 each measured slower.
_SCHOOLBOOK_SIZE = 9


class BitslicedSource(NamedTuple):
    text: str
    own_words: int
    slot_words: int

    def thread_words(self, batch: int) -> int:
        return self.own_words + batch * self.slot_words


def step_for(walk: Walk, target: Target) -> Step:
    field = walk.problem.field
    bases: Bases = OptimalBases(field.degree)
    if not walk.basis.optimal:
        coordinates = tuple(map(int, walk.basis.coordinates_of_powers))
        bases = PolynomialBases(field.degree, field.exponents, coordinates)
    # Karatsuba on n coefficients keeps about 3n words live.
    karatsuba = Karatsuba(_SCHOOLBOOK_SIZE, max(_SCHOOLBOOK_SIZE, target.registers // 3))
    return Step(bases, karatsuba, walk.curve.a, target.registers > field.degree)


def bitsliced_source(walk: Walk, target: Target) -> BitslicedSource:
    printer = Printer(step_for(walk, target).circuits(), target)
    # What bitsliced.h lays out before the stack: three elements, the threshold, j, and a mask.
    own_words = 3 * walk.degree + WEIGHT_BITS + CHOICE_BITS + 1 + printer.stack_words
    text = target.source(
        printer.text,
        header("rho/bitsliced.h"),
        DEGREE=walk.degree,
        LIMBS=LIMBS,
        ELEMENTS=_SLOT_ELEMENTS,
        OWN_WORDS=own_words,
        WEIGHT_BITS=WEIGHT_BITS,
        CHOICE_BITS=CHOICE_BITS,
    )
    return BitslicedSource(text, own_words, _SLOT_ELEMENTS * walk.degree)
