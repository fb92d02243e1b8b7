"""The families of curves. A family and a parameter name a curve, so every find can be replayed."""

from enum import StrEnum


class Family(StrEnum):
    EDWARDS = "edwards"  # a = −1 with torsion Z/6; the parameter multiplies an auxiliary point
    PARAM_0 = "param0"  # GMP-ECM's Montgomery curves, whose parameter is its sigma
    PARAM_1 = "param1"
    PARAM_3 = "param3"

    @property
    def parameters(self) -> range:
        """Those that random choices are drawn from."""
        return range(6, 1 << (63 if self is Family.PARAM_0 else 32))
