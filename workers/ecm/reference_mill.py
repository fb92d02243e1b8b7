"""The GMP reference as a mill, one lane after another."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.family import Family
from rhomill.host.ecm.reference import FoundError, Point, edwards_curve, montgomery_curve
from rhomill.host.ecm.rows import Rows, pack, unpack
from rhomill.workers.ecm.mill import Curves, Finds
from rhomill.workers.ecm.steps import Steps


class ReferenceMill:
    busy_seconds = 0.0

    def lanes(self, bits: int) -> int:
        return 1

    def size_class(self, bits: int) -> int:
        return bits + -bits % 64

    def start(self, curves: Curves) -> Steps[tuple[Curves, Finds]]:
        def move(n: int, parameter: int, _point: Point) -> Point:
            x = edwards_curve(parameter, n)[1][0] if curves.family is Family.EDWARDS else 0
            return montgomery_curve(curves.family, parameter, n)[1], x

        return _each_lane(curves, move)

    def stage1(self, curves: Curves, low: int, high: int) -> Steps[tuple[Curves, Finds]]:
        def move(n: int, parameter: int, point: Point) -> Point:
            if curves.family is not Family.EDWARDS:
                twin, _ = montgomery_curve(curves.family, parameter, n)
                return twin.stage1(point[0], low, high), 0
            curve, _ = edwards_curve(parameter, n)
            x, y = curve.stage1((point[1], curve.from_montgomery(point[0])), low, high)
            return curve.to_montgomery(y), x

        return _each_lane(curves, move)

    def stage2(self, curves: Curves, low: int, high: int) -> Steps[Finds]:
        def search(n: int, parameter: int, point: Point) -> Point:
            curve, _ = montgomery_curve(curves.family, parameter, n)
            if (divisor := curve.stage2(point[0], low, high)) > 1:
                raise FoundError(divisor)
            return point

        return (yield from _each_lane(curves, search))[1]

    def whole_curve(self, moduli: Rows, bits: int, parameter: int, b1: int, b2: int) -> Steps[Rows]:
        curves = Curves.of(Family.EDWARDS, unpack(moduli), [parameter] * len(moduli))
        curves, at_start = yield from self.start(curves)
        curves, in_stage1 = yield from self.stage1(curves, 1, b1)
        finds = (yield from self.stage2(curves, b1, b2)) | in_stage1 | at_start
        return pack([finds.get(lane, 1) for lane in range(len(moduli))], moduli.shape[1])

    def look_prime(self, moduli: Rows, bits: int) -> Steps[NDArray[np.bool_]]:
        yield
        return np.array([pow(3, n, n) == 3 % n for n in unpack(moduli)], bool)


def _each_lane(
    curves: Curves, move: Callable[[int, int, Point], Point]
) -> Steps[tuple[Curves, Finds]]:
    points, finds = np.zeros_like(curves.points), {}
    for lane, row in enumerate(curves.rows):
        n, parameter, u, x = unpack(row)
        try:
            points[lane] = pack(map(int, move(n, parameter, (u, x))), row.shape[-1])
        except FoundError as found:
            finds[lane] = int(found.divisor)
        yield
    return curves.at(points), finds
