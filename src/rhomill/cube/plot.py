"""Draws a sweep over rounds."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rhomill.figures import check_figure, drawing
from rhomill.host.cube.job import CubePlan, Tester
from rhomill.host.cube.testers.bias import is_biased
from rhomill.host.cube.testers.trial import Row
from rhomill.host.errors import BadInputError

_NAMED_CUBES = 8


def check_plot(path: Path, plan: CubePlan) -> None:
    if plan.test is not Tester.SWEEP:
        raise BadInputError("--plot draws a sweep. Add --test sweep, or sweep = [FIRST, LAST].")
    check_figure(path)


def plot_sweep(path: Path, plan: CubePlan, rows: list[Row]) -> None:
    with drawing(path, 9, 4.5) as figure:
        _draw(figure.add_subplot(), plan, rows)


def _draw(axes: Axes, plan: CubePlan, rows: list[Row]) -> None:
    count = len(plan.recipe.rounds)
    for i, cube in enumerate(plan.cubes):
        shares = [row["zeros"] / row["keys"] for row in rows[i * count : (i + 1) * count]]
        name = f"cube {i + 1}, dimension {len(cube.variables)}" if i < _NAMED_CUBES else None
        axes.plot(plan.recipe.rounds, shares, linewidth=1, label=name)
    if biased := [*filter(is_biased, rows)]:
        points = [row["rounds"] for row in biased], [row["zeros"] / row["keys"] for row in biased]
        axes.plot(*points, ".", color="crimson", label=f"biased, last at {max(points[0])} rounds")
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_title(f"{plan.recipe.cipher}, {rows[0]['keys']:,} keys")
    axes.set(xlabel="Rounds", ylabel="Keys whose sum is 0", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left")
