"""The chance that a curve finds a prime, by Dickman's function. A size is in decimal digits."""

from functools import cache, lru_cache
from math import log

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.family import Family

SIZES = np.arange(2, 101)

# A group order is as often smooth as a number this many times smaller. The figures for Montgomery
# curves follow GMP-ECM's expected curves. Ours have 2^(1/3) times as many factors of 2.
_SHRINKAGE = {
    Family.EDWARDS: 23.0 * 2 ** (1 / 3),
    Family.PARAM_0: 23.0,
    Family.PARAM_1: 23.0 * 0.416,
    Family.PARAM_3: 23.0 * 0.330,
}
_STEPS, _MOST_U = 256, 24
_EULER = 0.5772156649
_SLICES = (np.arange(16) + 0.5) / 16


def chance(family: Family, size: float, b1: int, b2: int) -> float:
    return float(_chances(family, np.array([size], float), b1, b2)[0])


@lru_cache(1024)
def chances(family: Family, b1: int, b2: int) -> NDArray[np.float64]:
    """For each of SIZES."""
    return _chances(family, SIZES.astype(float), b1, b2)


def _chances(family: Family, sizes: NDArray[np.float64], b1: int, b2: int) -> NDArray[np.float64]:
    order = np.maximum(1, (sizes - 0.5) * log(10) - log(_SHRINKAGE[family]))
    low, high = log(max(2, b1)), log(max(2, b1, b2))
    # Stage 2's prime q has density 1/(q ln q), which is even in ln ln q.
    large = low * (high / low) ** _SLICES
    second = _smooth(order[:, None] - large, low).mean(axis=1) * log(high / low)
    return np.asarray(np.clip(_smooth(order, low) + second, 0, 1))


def _smooth(size: NDArray[np.float64], bound: float) -> NDArray[np.float64]:
    """The share of numbers near e^size with no prime above e^bound."""
    u = size / bound
    local = _rho(u) - _EULER * _rho(u - 1) / np.maximum(size, 1)
    return np.where(u < 0, 0, np.where(u <= 1, 1, np.maximum(local, _rho(u) / 4)))


def _rho(u: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.exp(np.interp(u * _STEPS, *_log_rho(), right=-np.inf)))


@cache
def _log_rho() -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """By u·ρ(u) = ∫ρ over [u − 1, u]: unlike the differential equation, this is stable."""
    values = [1.0] * (_STEPS + 1)
    for i in range(_STEPS + 1, _MOST_U * _STEPS):
        if i % _STEPS == 1:
            inner = sum(values[-_STEPS + 1 :])
        values.append((inner + values[-_STEPS] / 2) / (i - 0.5))
        inner += values[-1] - values[-_STEPS]
    return np.arange(len(values)), np.log(values)
