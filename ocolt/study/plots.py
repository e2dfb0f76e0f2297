"""Which figures show a sweep: its rates, and its mean curves by round."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ocolt.figures.curves import plot_curves
from ocolt.figures.panels import Panel, file_name
from ocolt.figures.rates import Slopes, plot_rates
from ocolt.figures.series import NOTHING, Series, without_dust
from ocolt.online.plots import EVEN_SHARE
from ocolt.online.shown_metrics import BUDGET, defined, in_words
from ocolt.study.findings import Findings
from ocolt.study.measures import ALLOWANCE, DATE, VALUE
from ocolt.study.rates import by_seed, fit_rates, split_keys, standard_error, without_rounding
from ocolt.study.records import Record, points_of

DRAWN = 4
"""Figures are drawn for this many points of the grid, or groups of them, at most."""


def rate_panels(found: Findings, against: str, metrics: list[str]) -> Iterator[Panel]:
    along, apart = split_keys(list(found.grid), against)
    apart = [key for key in apart if key in found.varied]
    points = points_of({key: found.grid[key] for key in apart})
    for number, point in enumerate(points[:DRAWN], start=1):
        table = found.table[[record.is_at(point) for record in found.records]]
        for metric in metrics:
            series, slopes = {}, {}
            for method in found.methods:
                runs, label = table[table["method"] == method], found.look.label(method)
                series[label] = _final_means(found, runs, along, against, metric)
                if len(series[label].x) > 1:
                    fit = fit_rates(runs, against=against, metrics=metric, theory=found.theory)
                    slopes[label] = Slopes(*fit.loc[0, ["exponent", "theory"]])
            if any(((one.x > 0) & (one.y > 0)).any() for one in series.values()):
                name = f"rate-{file_name(metric)}" + f"-{number}" * (len(points) > 1)
                x, y = (in_words(one, found.look) for one in (against, metric))
                title = found.title_of(point)
                draw = partial(plot_rates, series=series, slopes=slopes, x=x, y=y, title=title)
                yield Panel(name, f"{defined(metric)} Means, ± one standard error.", draw)


def curve_points(found: Findings) -> list[dict[str, Any]]:
    """Along the keys that rates are fitted over, only the last value is drawn."""
    along = split_keys(list(found.grid), found.against)[0] if found.against else []
    return points_of({k: v[-1:] if k in along else v for k, v in found.grid.items()})


def curve_panels(found: Findings) -> Iterator[Panel]:
    """The chosen metrics; and unless the user chose them, each variable and carried value."""
    points, look = curve_points(found), found.look
    for number, point in enumerate(points[:DRAWN], start=1):
        title = found.title_of({k: v for k, v in point.items() if len(found.manifest.grid[k]) > 1})
        records = [one for one in found.records if one.is_at(point) and one.curves]
        if not records:
            continue
        values = [name for name in records[0].curves if name.startswith(VALUE)]
        for name in found.metrics + ([] if look.metrics else values):
            log = "" if name in values else look.log
            dated = "x" not in log and _share_dates(records)
            series = {
                look.label(method): _mean_curve(
                    [one for one in records if one.method == method], name, dated, found
                )
                for method in found.methods
            }
            if not any(np.isfinite(one.y).any() for one in series.values()):
                continue
            references = {}
            if name.startswith(BUDGET):
                share = _mean_curve(records, ALLOWANCE + name, dated, found)
                references[EVEN_SHARE] = Series(share.x, share.y)
            x = look.label("date" if dated else "round")
            y = in_words(name.removeprefix(VALUE), look)
            options: dict[str, Any] = {"title": title, "log": log, "references": references}
            draw = partial(plot_curves, series=series, x=x, y=y, **options)
            caption = f"{name.removeprefix(VALUE)}, by its mean in each stretch of rounds."
            caption = caption if name in values else defined(name)
            if (seeds := len(found.manifest.seeds)) > 1:
                caption += f" Means over {seeds} seeds, within bands of one standard error."
            yield Panel(file_name(name) + f"-{number}" * (len(points) > 1), caption, draw)


def _final_means(
    found: Findings, runs: pd.DataFrame, along: list[str], against: str, metric: str
) -> Series:
    if runs.empty:
        return NOTHING
    x, y = by_seed(runs, along, against, metric)
    if not len(x):
        return NOTHING
    order = x.mean(axis=0).argsort()
    x, y = x[:, order], y[:, order]
    means = without_rounding(y.mean(axis=0))
    return Series(x.mean(axis=0), means, standard_error(y), _lacking(len(x), found))


def _mean_curve(records: list[Record], name: str, dated: bool, found: Findings) -> Series:
    """The mean over the runs that have this curve, as far as the shortest of them goes."""
    runs = [record.curves for record in records]
    runs = [run for run in runs if name in run and np.isfinite(run[name]).all()]
    if not runs:
        return NOTHING
    shortest = min(runs, key=lambda run: run["round"][-1])
    samples = np.array([np.interp(shortest["round"], run["round"], run[name]) for run in runs])
    at = shortest[DATE if dated else "round"]
    mean = without_dust(samples.mean(axis=0)) if "y" in found.look.log else samples.mean(axis=0)
    return Series(at, mean, standard_error(samples), _lacking(len(runs), found))


def _share_dates(records: list[Record]) -> bool:
    dates = [record.curves.get(DATE, np.empty(0)) for record in records]
    return len(dates[0]) > 0 and all(np.array_equal(one, dates[0]) for one in dates)


def _lacking(count: int, found: Findings) -> str:
    seeds = len(found.manifest.seeds)
    return f"{seeds - count} of {seeds} seeds" if count < seeds else ""
