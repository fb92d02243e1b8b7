"""Cube sums by the definition, on GMP's integers."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from operator import xor

import numpy as np
from gmpy2 import mpz
from numpy.typing import NDArray

from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.models import Column, Model, model_of
from rhomill.host.cube.recipe import Recipe
from rhomill.host.cube.units import Piece, Records, head_words, words_of

_LANE_BITS = 16  # a state of this many IVs stays in the cache


def columns(bits: NDArray[np.uint8]) -> list[Column]:
    """One for each row."""
    return [mpz.from_bytes(row.tobytes(), "little") for row in words_of(bits)]


def apply_rules(
    model: Model, recipe: Recipe, guess: list[Column], iv: list[Column], one: Column
) -> list[Column]:
    dynamic = {rule.iv for rule in recipe.rules}
    iv = [0 if i in dynamic else bit for i, bit in enumerate(iv)]
    for rule in recipe.rules:
        bit = model.state_bit(guess, iv, recipe.rounds[-1], rule.register, rule.index)
        for monomial in rule.error:
            term = one
            for i in monomial:
                term &= iv[i]
            bit ^= term
        iv[rule.iv] = bit
    return iv


def sum_piece(cipher: Cipher, recipe: Recipe, piece: Piece) -> Records:
    records = piece.blank(recipe)
    for _ in summing(cipher, recipe, piece, records):
        pass
    return records


def summing(cipher: Cipher, recipe: Recipe, piece: Piece, records: Records) -> Iterator[int]:
    """Fill in the piece's blank records, pausing often with the number of points visited."""
    low, head = min(piece.dimension, _LANE_BITS), head_words(recipe)
    together = max(1, min(1 << _LANE_BITS - low, 1 << 12))
    blocks = product(
        range(len(piece.cubes)),
        range(0, len(piece.keys), together),
        range(1 << piece.dimension - low),
    )
    counter = np.arange(1 << low, dtype=np.uint32) >> np.arange(low, dtype=np.uint32)[:, None] & 1
    for c, first, high in blocks:
        cube, keys = piece.cubes[c], piece.keys[first : first + together]
        one = mpz((1 << (len(keys) << low)) - 1)
        values = columns(np.tile(counter.astype(np.uint8), len(keys)))
        values += [one * (high >> j & 1) for j in range(piece.dimension - low)]
        fixed = dict.fromkeys(cube.ones, one) | dict(zip(cube.variables, values, strict=True))
        iv = [fixed.get(i, 0) for i in range(recipe.iv_bits)]
        outputs = _outputs(cipher, recipe, _key_columns(recipe, keys, low, one), iv, one)

        mine, shape = records[c, first : first + together], (len(keys), 1 << low)
        mine[:, 0] += _weights([reduce(xor, outputs)], shape)[:, 0]
        mine[:, 1:head] ^= words_of(_parities(outputs, shape))
        if piece.tabulate:
            table = words_of(_bits(outputs[:1], shape)[0])
            mine[:, head:][:, high * table.shape[1] :][:, : table.shape[1]] = table
        elif recipe.sub_sums:
            for j, value in enumerate(values):
                halves = _parities([output & (one ^ value) for output in outputs], shape)
                mine[:, head:] ^= halves.astype(np.uint32) << j
        yield len(keys) << low


def _key_columns(recipe: Recipe, keys: Sequence[bytes], low: int, one: Column) -> list[Column]:
    octets = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
    bits = np.unpackbits(octets, axis=1, count=recipe.key_bits, bitorder="little").T
    if len(keys) == 1:
        return [one * int(bit) for bit in bits[:, 0]]
    return columns(np.repeat(bits, 1 << low, axis=1))


def _outputs(
    cipher: Cipher, recipe: Recipe, key: list[Column], iv: list[Column], one: Column
) -> list[Column]:
    model, guess = model_of(cipher, one), key
    if recipe.guess is not None:
        guess = [one * (recipe.guess >> i & 1) for i in range(recipe.key_bits)]
    iv = apply_rules(model, recipe, guess, iv, one)
    return recipe.pick(model.stream(key, iv, recipe.rounds[-1]))


def _bits(outputs: list[Column], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """By output, key and point."""
    lanes = shape[0] * shape[1]
    data = b"".join(mpz(output).to_bytes(-(-lanes // 8), "little") for output in outputs)
    octets = np.frombuffer(data, np.uint8).reshape(len(outputs), -1)
    return np.unpackbits(octets, axis=1, count=lanes, bitorder="little").reshape(-1, *shape)


def _weights(outputs: list[Column], shape: tuple[int, int]) -> Records:
    """By key and output."""
    if shape[0] == 1:
        return np.array([[mpz(output).bit_count() for output in outputs]], np.uint32)
    weights: Records = _bits(outputs, shape).sum(axis=2, dtype=np.uint32).T
    return weights


def _parities(outputs: list[Column], shape: tuple[int, int]) -> NDArray[np.uint8]:
    return (_weights(outputs, shape) & 1).astype(np.uint8)
