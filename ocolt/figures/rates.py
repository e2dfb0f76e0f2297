"""Final values against the horizon or another quantity, on logarithmic axes."""

from collections.abc import Mapping
from math import isnan, nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ocolt.common.arrays import Array
from ocolt.figures.series import Series, omissions, placeable
from ocolt.figures.style import GREY, finish, font_size, key_below, line, set_title
from ocolt.figures.text import drawn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GUIDE_SPAN, _GUIDE_BELOW = 0.5, 1.5
"""The guides cover this share of the axis, and end so many times as low as the data above them."""
_TICK_GAP = 0.15
"""The share of a column's axis that a tick's label needs."""


class Slopes(NamedTuple):
    """The exponent that was fitted, and that of the theorem; either may be NaN."""

    fitted: float = nan
    theory: float = nan

    def __str__(self) -> str:
        fitted = "" if isnan(self.fitted) else f": {round(self.fitted, 2) + 0.0:.2f}"
        theory = "" if isnan(self.theory) else f" ({round(self.theory, 2):g})"
        return (fitted + theory).replace("-", "−")


def plot_rates(
    axes: "Axes",
    series: Mapping[str, Series],
    slopes: Mapping[str, Slopes],
    x: str,
    y: str,
    title: str = "",
) -> "Axes":
    """Each series with error bars, its slopes in the legend, and a guide for each theorem's slope.

    `title` is `drawn` already.
    """
    entries, listed = [], []
    points: list[tuple[float, float]] = []
    for index, (label, one) in enumerate(series.items()):
        if not (shown := placeable(one, "xy")).any():
            continue
        value, style, own = np.where(shown, one.y, nan), line(index), slopes.get(label, Slopes())
        entries.append((drawn(label) + str(own), axes.plot(one.x, value, **style)[0]))
        listed.append(own)
        if one.spread is not None:
            # A bar that would reach 0 is cut off, so that it does not stretch the axis.
            low, high = np.maximum(value - one.spread, value / 4), value + one.spread
            bars = one.x[shown], low[shown], high[shown]
            axes.vlines(*bars, color=style["color"], linewidth=0.8, alpha=0.6)
        points += zip(one.x[shown], value[shown], strict=True)
    axes.set(xscale="log", yscale="log")
    if exponents := sorted({own.theory for own in listed if not isnan(own.theory)}):
        _guides(axes, exponents, *np.transpose(points))
    _plain_ticks(axes)
    _mark_horizons(axes, np.unique([at for at, _ in points]))
    key_below(axes, entries, _meaning(listed) + omissions(series, "xy"))
    if title:
        set_title(axes, title)
    return finish(axes, x, y)


def _guides(axes: "Axes", exponents: list[float], x: Array, y: Array) -> None:
    """A fan of these slopes, under the points (x, y), where it cannot be taken for data."""
    ends = np.array([x.max() * (x.min() / x.max()) ** _GUIDE_SPAN, x.max()])
    rise = (np.maximum(x, ends[0]) / ends[0]) ** max(exponents[-1], 0)
    start = (y / rise).min() / _GUIDE_BELOW
    place: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
    for exponent in exponents:
        heights = start * (ends / ends[0]) ** exponent
        axes.plot(ends, heights, color=GREY, linewidth=0.6, zorder=1.5)
        text = f"{round(exponent, 2):g}".replace("-", "−")
        axes.annotate(text, (ends[1], heights[1]), color=GREY, fontsize=font_size(0.8), **place)


def _meaning(slopes: list[Slopes]) -> list[str]:
    fitted = any(not isnan(one.fitted) for one in slopes)
    theory = any(not isnan(one.theory) for one in slopes)
    return ["Numbers are fitted slopes."] * fitted + ["Brackets and thin lines: theory."] * theory


def _mark_horizons(axes: "Axes", x: Array) -> None:
    """Ticks at the points themselves, if they are whole numbers with room for their labels."""
    gaps = np.diff(np.log(x))
    if len(x) > 1 and not (x % 1).any() and gaps.min() > _TICK_GAP * gaps.sum():
        axes.set_xticks(x)
        axes.set_xticks([], minor=True)


def _plain_ticks(axes: "Axes") -> None:
    """Ticks in plain numbers, also between the powers of ten where those would be too few."""
    from matplotlib import ticker

    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        steps: tuple[float, ...] = (1, 2, 5) if high < 150 * low else (1,)
        if high < 6 * low:
            steps = (1, 1.5, 2, 3, 4, 6)
        axis.set_major_locator(ticker.LogLocator(subs=steps))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())
