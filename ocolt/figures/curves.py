"""Quantities by round, or by date."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ocolt.common.arrays import Array, Indices
from ocolt.figures.series import Series, omissions, placeable, spaced, spaced_on_log
from ocolt.figures.style import COLOURS, finish, key_below, line, set_title
from ocolt.figures.text import drawn, extended

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMED, _DRAWN = 12, 100
"""How many entries of a vector get a line with a name, and how many get a line at all."""
_ZERO = 1e-18
"""Where a logarithmic axis shows a residual of exactly 0."""
_STRETCHES = 1000
"""A long curve is drawn by the least and the greatest value in each of so many stretches."""
_TANGLED, _MEANS = 100, 80
"""Lines that cross their range so many times would hide each other; so many means are drawn."""
_MARKS = 5
"""The number of markers on a line."""
_REFERENCE: dict[str, Any] = {"color": "#b5b5b5", "zorder": 1.5}


def plot_curves(
    axes: "Axes",
    series: Mapping[str, Series],
    x: str,
    y: str,
    title: str = "",
    *,
    log: str = "",
    references: Mapping[str, Series] | None = None,
    weight: float = 1.0,
    notes: Sequence[str] = (),
) -> "Axes":
    """One line for each series, within its band, over a plain grey line for reference.

    Args:
        title: `drawn` already.
        log: Which of "x" and "y" are logarithmic.
        weight: The lines' width, as a share of the usual one.
    """
    entries = []
    for index, (label, one) in enumerate(series.items()):
        if placeable(one, log).any():
            style = line(index, weight)
            if len(series) == 1 and len(one.x) > 1:  # On a lone line they would look like events.
                style["marker"] = ""
            entries.append((drawn(label), _curve(axes, one, log, style, index / len(series))))
    for label, one in (references or {}).items():
        if placeable(one, log).any():
            style = _REFERENCE | {"linewidth": 1.6 * weight}
            entries.append((drawn(label), _curve(axes, one, log, style, 0.0)))
    axes.set(xscale="log" if "x" in log else "linear", yscale="log" if "y" in log else "linear")
    alone = len(series) + len(references or {}) == 1
    key_below(axes, [] if alone else entries, [*notes, *omissions(series, log)])
    if title:
        set_title(axes, title)
    return _by_round(axes, x, y, dated=any(one.x.dtype.kind == "M" for one in series.values()))


def plot_entries(
    axes: "Axes",
    at: Any,
    values: Array,
    name: str,
    x: str,
    references: Mapping[str, Series] | None = None,
    entries: Sequence[str] = (),
) -> "Axes":
    """Each entry of an array at the rounds or dates `at`; of a large one, the largest.

    `entries` names them, if name[0], name[1], ... will not do.
    """
    columns = values.reshape(len(values), -1)
    count, notes = columns.shape[1], []
    if count > 1 and _tangled(columns):
        length = math.ceil(len(columns) / _MEANS)
        starts = np.arange(0, len(columns), length)
        at, columns = (
            at[starts],
            np.array([one.mean(axis=0) for one in np.split(columns, starts[1:])]),
        )
        notes.append(f"Means of {length} rounds each; single rounds jump about too much to draw.")
    if count <= _NAMED:
        places = [f"[{','.join(map(str, i))}]" * (count > 1) for i in np.ndindex(values.shape[1:])]
        labels = entries or [extended(name, place) for place in places]
        series = {one: Series(at, y) for one, y in zip(labels, columns.T, strict=True)}
        return plot_curves(axes, series, x, name, references=references, weight=0.6, notes=notes)
    largest = np.argsort(-np.abs(columns).max(axis=0))[:_DRAWN]
    style = {"color": COLOURS[0], "linewidth": 0.7, "alpha": 0.5}
    lines = [_curve(axes, Series(at, columns[:, i]), "", style, 0.0) for i in largest]
    label = f"all {count}" if count <= _DRAWN else f"the largest {_DRAWN} of {count}"
    key_below(axes, [(f"{label} entries", lines[0])], notes)
    return _by_round(axes, x, name, dated=at.dtype.kind == "M")


def plot_accuracy(axes: "Axes", values: Mapping[str, Array], name: str, limit: float) -> "Axes":
    """The worst value in each of 100 stretches of rounds, under the limit for a certificate."""
    series = {}
    for label, by_round in values.items():
        starts = spaced(len(by_round), 100)
        series[label] = Series(
            starts + 1.0, np.maximum(np.maximum.reduceat(by_round, starts), _ZERO)
        )
    ends = np.array([1.0, max(map(len, values.values()))])
    references = {"certified below": Series(ends, np.full(2, limit))}
    zeros = any((one.y == _ZERO).any() for one in series.values())
    y = f"{name} (0 drawn at {_ZERO:g})" if zeros else name
    return plot_curves(axes, series, "round", y, log="y", references=references, weight=0.7)


def _tangled(columns: Array) -> bool:
    travelled = np.abs(np.diff(columns, axis=0)).sum(axis=0).max()
    return bool(travelled > _TANGLED * np.ptp(columns))


def _curve(axes: "Axes", one: Series, log: str, style: dict[str, Any], phase: float) -> Any:
    """Draw a series. Its `phase`, from 0 to 1, keeps its markers clear of the other lines'."""
    value = np.where(placeable(one, log), one.y, np.nan)
    kept = _outline(value, log)
    at, value = one.x[kept], value[kept]
    (curve,) = axes.plot(at, value, markevery=_marked(at, value, log, phase), **style)
    if one.spread is not None:
        low, high = value - one.spread[kept], value + one.spread[kept]
        if "y" in log:  # A band that would reach 0 is cut off, lest it stretch the axis.
            low = np.maximum(low, value / 4)
        axes.fill_between(at, low, high, color=style["color"], alpha=0.15, linewidth=0)
    return curve


def _outline(y: Array, log: str) -> Indices:
    """The positions that give a curve its shape. Even spacing alone would lose its spikes."""
    if len(y) <= 3 * _STRETCHES:
        return np.arange(len(y))
    edges = (spaced_on_log if "x" in log else spaced)(len(y), _STRETCHES)
    stretches = np.split(y, edges[1:])
    extremes = [[part.argmin(), part.argmax()] for part in stretches] + edges[:, None]
    return np.union1d(edges, extremes)


def _marked(at: Any, value: Array, log: str, phase: float) -> list[int]:
    """Positions for markers, evenly spread across the part of the line that is shown."""
    shown = np.flatnonzero(np.isfinite(value))
    across = np.log(at[shown]) if "x" in log else at[shown].astype(float)
    targets = across[0] + np.ptp(across) * (np.arange(_MARKS) + 0.1 + 0.9 * phase) / _MARKS
    return np.unique(shown[np.abs(across - targets[:, None]).argmin(axis=1)]).tolist()


def _by_round(axes: "Axes", x: str, y: str, dated: bool) -> "Axes":
    from matplotlib import dates

    if dated:
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        axes.set_xmargin(0)  # The corner names the last tick's month, so that must lie in the data.
    elif axes.get_xscale() == "linear":
        axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
    return finish(axes, x, y)
