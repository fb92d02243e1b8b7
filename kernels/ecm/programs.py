"""Whole programs. A lane's inputs are N, its curve's parameter, and the point if it has begun.

A point is two numbers: its x on the Montgomery curve, and for Edwards curves its x there. The
first output is always a gcd with N, in which 0 stands for N. `slots` bounds the tables.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from cachetools import RRCache, cached

from rhomill.host.ecm.chains import scalar
from rhomill.host.ecm.family import Family
from rhomill.kernels.ecm.assembler import Assembler, Value
from rhomill.kernels.ecm.instructions import Op, Program
from rhomill.kernels.ecm.setup import Projective, edwards_point, montgomery_curve, montgomery_twin
from rhomill.kernels.ecm.stage1 import edwards_multiple, montgomery_multiple
from rhomill.kernels.ecm.stage2 import stage2_product

_N, _PARAMETER, _MONTGOMERY_X, _EDWARDS_X = range(4)

CACHED_B2 = 4 * 10**9  # what the cache has room for
# Each batch runs the same programs in the same order, and past this size
# random eviction still keeps some of them, where dropping the oldest would keep none.
_CACHE: RRCache[object, Program] = RRCache(512 << 20, getsizeof=lambda p: p.words.nbytes + 2000)

Builder = TypeVar("Builder", bound=Callable[..., Program])


def _kept(build: Builder) -> Builder:
    return cast(Builder, cached(_CACHE, key=lambda *arguments: (build, *arguments))(build))


@_kept
def edwards_start(least: int, greatest: int) -> Program:
    """Gives the starting points, for parameters in this range."""
    asm = Assembler()
    return _with_edwards_point(asm, edwards_point(asm, asm.integer(_PARAMETER), least, greatest))


@_kept
def montgomery_start(family: Family) -> Program:
    asm = Assembler()
    a24, (x, z) = montgomery_curve(asm, family, asm.residue(_PARAMETER))
    return _with_point(asm, z * a24[1], x * a24[1], asm.constant(0))


@_kept
def stage1(family: Family, low: int, high: int, slots: int) -> Program:
    """Carries the points from one B1 to the next."""
    asm = Assembler()
    if family is Family.EDWARDS:
        return _with_edwards_point(
            asm, edwards_multiple(asm, _edwards_input(asm), scalar(low, high), slots)
        )
    a24, _ = montgomery_curve(asm, family, asm.residue(_PARAMETER))
    affine = a24[0] * asm.invert(a24[1])[0]
    x, z = montgomery_multiple(asm, asm.residue(_MONTGOMERY_X), affine, scalar(low, high))
    return _with_point(asm, z, x, asm.constant(0))


@_kept
def stage2(family: Family, low: int, high: int, slots: int) -> Program:
    asm = Assembler()
    if family is Family.EDWARDS:
        a24, x = montgomery_twin(_edwards_input(asm))
    else:
        a24, _ = montgomery_curve(asm, family, asm.residue(_PARAMETER))
        x = asm.residue(_MONTGOMERY_X), asm.constant(1)
    return _with_gcd(asm, stage2_product(asm, a24, x, low, high, slots))


@_kept
def whole_curve(parameter: int, b1: int, b2: int, slots: int) -> Program:
    """One Edwards curve on every N, with no inversion and one gcd. N is the only input."""
    asm = Assembler()
    point = edwards_point(asm, asm.integer(_N), parameter, parameter)
    a24, x = montgomery_twin(edwards_multiple(asm, point, scalar(1, b1), slots))
    return _with_gcd(asm, stage2_product(asm, a24, x, b1, b2, slots))


@_kept
def fermat_test(bits: int) -> Program:
    """Gives 3^N − 3, which is 0 for a prime. N is the only input."""
    asm = Assembler()
    n, power = asm.integer(_N), asm.constant(1)
    for bit in reversed(range(bits)):
        power *= power
        tripled = power + power + power
        asm.emit(Op.CHOOSE, power.slot, tripled.slot, n.slot, bit)
        power.bound = tripled.bound
    asm.output(power - asm.constant(3))
    return asm.finish()


@_kept
def products_alone(count: int) -> Program:
    """For a benchmark: independent chains, so that none waits for its last product."""
    asm = Assembler()
    factor, *chains = (asm.residue(_MONTGOMERY_X) for _ in range(5))
    for chain in chains * (count // len(chains)):
        asm.emit(Op.MULTIPLY, chain.slot, chain.slot, factor.slot)
    asm.output(chains[0])
    return asm.finish()


def _edwards_input(asm: Assembler) -> Projective:
    u, one = asm.residue(_MONTGOMERY_X), asm.constant(1)
    return asm.residue(_EDWARDS_X) * (u + one), u - one, u + one


def _with_edwards_point(asm: Assembler, point: Projective) -> Program:
    x, y, z = point
    return _with_point(asm, z * (z - y), z * (z + y), x * (z - y))


def _with_point(asm: Assembler, denominator: Value, *numerators: Value) -> Program:
    inverse, divisor = asm.invert(denominator)
    asm.output_integer(divisor)
    for numerator in numerators:
        asm.output(numerator * inverse)
    return asm.finish()


def _with_gcd(asm: Assembler, value: Value) -> Program:
    asm.output_integer(asm.compute(Op.GCD, value.slot))
    return asm.finish()
