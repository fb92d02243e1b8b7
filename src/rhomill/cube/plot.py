"""Draws a sweep over rounds."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rhomill.host.cube.job import CubePlan, Tester
from rhomill.host.cube.testers.trial import Row
from rhomill.host.errors import BadInputError, RhomillError

_FORMATS = ("png", "svg", "pdf")
_NAMED_CUBES = 8


def check_plot(path: Path, plan: CubePlan) -> None:
    """Before the work, and not after it."""
    if plan.test is not Tester.SWEEP:
        raise BadInputError("--plot draws a sweep. Add --test sweep, or sweep = [FIRST, LAST].")
    if path.suffix.lower()[1:] not in _FORMATS:
        raise BadInputError(f"{path}: a plot's name ends in .{', .'.join(_FORMATS)}.")
    if not path.parent.is_dir():
        raise BadInputError(f"{path}: its folder does not exist.")


def plot_sweep(path: Path, plan: CubePlan, rows: list[Row]) -> None:
    figure, count = Figure(figsize=(9, 4.5), layout="constrained"), len(plan.recipe.rounds)
    axes = figure.subplots()
    for i, cube in enumerate(plan.cubes):
        shares = [row["zeros"] / row["keys"] for row in rows[i * count : (i + 1) * count]]
        name = f"cube {i + 1}, dimension {len(cube.variables)}" if i < _NAMED_CUBES else None
        axes.plot(plan.recipe.rounds, shares, linewidth=1, label=name)
    if biased := [row for row in rows if row["verdict"] != "no bias found"]:
        points = [row["rounds"] for row in biased], [row["zeros"] / row["keys"] for row in biased]
        axes.plot(*points, ".", color="crimson", label=f"biased, last at {max(points[0])} rounds")
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_title(f"{plan.recipe.cipher}, {rows[0]['keys']:,} keys", parse_math=False)
    axes.set(xlabel="Rounds", ylabel="Keys whose sum is 0", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left")
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise RhomillError(f"{path}: {error.strerror}. The sums are saved.") from error
