"""The test that a kernel must pass before it takes work."""

from collections.abc import Sequence
from random import Random

import numpy as np
from msgspec import structs

from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.notation import key_bytes
from rhomill.host.cube.recipe import Cube, Recipe
from rhomill.host.cube.reference import sum_piece
from rhomill.host.cube.units import Piece
from rhomill.kernels.cube.source import INNER_BITS, LANE_BITS
from rhomill.workers.cube.kernel import CubeKernel
from rhomill.workers.engine import SelfTestError

_STEP_BITS = INNER_BITS + 1  # so that every level of the circuit runs again
_DIMENSION = LANE_BITS + _STEP_BITS + 1
_SMALL_DIMENSIONS = 1, 7  # on few rounds, the sums of larger cubes are all 0
_KEYS = 9
_RECORD_WORDS = 1 << 20  # at most, in all


def self_test(cipher: Cipher, kernel: CubeKernel, cube: Cube | None) -> None:
    """On sub-cubes of the kernel's own cube, if it has one, repeated until they fill the device."""
    random = Random(0)
    for dimension in [_DIMENSION] if cube else [*_SMALL_DIMENSIONS, _DIMENSION]:
        piece = random_piece(random, kernel.recipe, cube, dimension, kernel.inner)
        expected = sum_piece(cipher, kernel.recipe, piece)
        times = max(1, min(kernel.strands // _KEYS + 1, _RECORD_WORDS // expected.size))
        step_bits = max(0, min(_STEP_BITS, piece.dimension - LANE_BITS))
        found = kernel.sum_piece(structs.replace(piece, keys=piece.keys * times), step_bits)
        if (found != np.tile(expected, (1, times, 1))).any():
            raise SelfTestError("its cube sums differ from the reference's")


def random_piece(
    random: Random, recipe: Recipe, cube: Cube | None, dimension: int, inner: Sequence[int] = ()
) -> Piece:
    """Its variables start with `inner`."""
    static = sorted({*range(recipe.iv_bits)} - {rule.iv for rule in recipe.rules})
    bits, cubes = [*cube.variables] if cube else static, []
    for _ in range(1 if cube else 2):
        order = [*dict.fromkeys([*inner, *random.sample(bits, len(bits))])]
        ones = [bit for bit in order[dimension:] if random.getrandbits(1)]
        cubes.append(Cube(tuple(order[:dimension]), (*ones, *(cube.ones if cube else ()))))
    size = key_bytes(recipe.key_bits)
    keys = [random.getrandbits(recipe.key_bits).to_bytes(size, "little") for _ in range(_KEYS)]
    return Piece(0, 0, cubes, keys)
