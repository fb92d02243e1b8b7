"""The page's charts, as SVG."""

from collections.abc import Sequence
from io import StringIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rhomill.coordinator.history import Sample
from rhomill.monitor import Snapshot

_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
}
_LINES = (("-", "#1f6feb"), ("--", "#6b7280"))
_SPANS = (("days", 86400), ("hours", 3600), ("minutes", 60))
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def charts_of(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Titles and pictures. No text of a user's goes into a picture."""
    glance, recent = snapshot.glance, snapshot.recent
    earlier = [sample for sample in snapshot.history if sample.time < recent[0].time]
    whole = [*earlier, *recent]
    counts = {name: [sample.counts.get(name, 0) for sample in whole] for name in glance.charted}
    title = f"{glance.unit[0].upper()}{glance.unit[1:]} a second"
    charts = [(title, _chart(recent, {"rate": [sample.rate for sample in recent]}))]
    if earlier:
        rates = {"rate": [sample.rate for sample in whole]}
        charts.append((f"{title}, since the start", _chart(whole, rates)))
    return [*charts, ("Progress", _chart(whole, counts, has_legend=True))]


def _chart(
    samples: Sequence[Sample], lines: dict[str, list[float]], has_legend: bool = False
) -> str:
    end = samples[-1].time - samples[0].time
    unit, size = next((span for span in _SPANS if end >= 3 * span[1]), ("seconds", 1))
    with rc_context(_STYLE):
        figure = Figure(figsize=(5.6, 2.4))
        axes = figure.add_axes((0.11, 0.19, 0.87, 0.77))
        for (name, values), (dashes, colour) in zip(lines.items(), _LINES, strict=False):
            times = [sample.time / size for sample in samples]
            axes.plot(times, values, dashes, color=colour, label=name.replace("_", " "))
        axes.set(xlabel=f"run time, in {unit}", ylim=(0, max(1, axes.get_ylim()[1] * 1.05)))
        axes.yaxis.set_major_formatter(EngFormatter())
        if has_legend:
            axes.legend(loc="upper left", frameon=False)
        figure.savefig(text := StringIO(), format="svg", metadata=_NO_METADATA)
    return text.getvalue()[text.getvalue().index("<svg") :]
