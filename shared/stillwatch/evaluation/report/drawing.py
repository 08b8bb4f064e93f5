"""Drawing a plot."""

import io
import warnings
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from stillwatch.evaluation.report.content import printable
from stillwatch.evaluation.result import Axis, Plot

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#444444")
"""After Okabe and Ito, so that readers who are color-blind can tell them apart."""

DASHES = ((4, 2), (1, 1.5), (6, 2, 1, 2))
INK = "#3d4752"


def draw(plot: Plot) -> bytes:
    """The plot as SVG, with no title: the page gives that."""
    style: dict[Any, Any] = {
        "font.size": 10,
        "svg.fonttype": "none",
        "svg.hashsalt": "stillwatch",
        "text.parse_math": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # The browser sets the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        longest = max((len(curve.label) for curve in plot.curves), default=0)
        columns = min(max(66 // (longest + 5), 1), 4)
        rows = -(-len(plot.curves) // columns)
        figure = Figure(figsize=(5, 3.1 + 0.2 * rows), layout="constrained")
        axes = figure.subplots()
        dashes = cycle(DASHES)
        lines = [
            axes.plot(
                curve.x,
                curve.y,
                color=color,
                linewidth=1.5 if curve.dashed else 2,
                linestyle=(0, next(dashes)) if curve.dashed else "-",
                marker="o" if len(curve.x) < 3 else "",
            )[0]
            for curve, color in zip(plot.curves, cycle(COLORS))
        ]
        _style(axes, plot.x, plot.y)
        labels = [printable(curve.label) for curve in plot.curves]
        figure.legend(
            lines, labels, loc="outside lower center", ncols=columns, frameon=False, labelcolor=INK
        )
        output = io.BytesIO()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def _style(axes: Axes, x: Axis, y: Axis) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#b8c0c8")
    axes.grid(color="#e6e9ed")
    axes.margins(x=0.01, y=0.03)
    axes.tick_params(length=0, pad=6, labelcolor=INK)
    for ruler, set_scale, axis in (
        (axes.xaxis, axes.set_xscale, x),
        (axes.yaxis, axes.set_yscale, y),
    ):
        ruler.set_label_text(printable(axis.label), color=INK)
        if axis.from_zero:
            ruler.set_data_interval(0, 0.01)
        if axis.scale.startswith("log"):
            low, high = ruler.get_minpos(), ruler.get_data_interval()[1]
            if high > 0:
                set_scale("log", nonpositive="clip")
                ruler.set_major_locator(LogLocator(subs=(1, 3) if high < 300 * low else (1,)))
                ruler.set_minor_locator(NullLocator())
        label = _percent_label if axis.scale.endswith("percent") else _number_label
        ruler.set_major_formatter(FuncFormatter(label))
    axes.autoscale_view()
    if y.scale == "percent":
        # Room above a flat line must not be labeled as more than everything.
        low, high = axes.get_ylim()
        axes.set_ylim(low, min(high, 1 + 0.03 * (1 - low)))


def _percent_label(share: float, position: int) -> str:
    return f"{round(100 * share, 6):g}%"


def _number_label(value: float, position: int) -> str:
    return f"{round(value, 9):g}"
