"""Means over seeds, and the exponents with which they grow."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ocolt.common.arrays import Array
from ocolt.common.checks import check_number
from ocolt.errors import DataError, unknown
from ocolt.online.shown_metrics import HEADLINE
from ocolt.study.measures import is_built_in
from ocolt.study.records import COLUMNS

_FIT = ("metric", "exponent", "low", "high", "theory")
_ROUNDING = 1e-9


def fit_rates(
    table: pd.DataFrame,
    *,
    against: str = "rounds",
    metrics: Iterable[str] = HEADLINE,
    theory: Mapping[str, Mapping[str, float]] | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The exponent a in mean ≈ C Tᵃ, for each method and metric of a sweep.

    The exponent is the least-squares slope of log mean against log T, over the seeds that have a
    value at every T. Its interval covers the sampling error of those seeds, by the delta method
    and Student's t; it says nothing of how well a power law fits. The exponent is NaN unless every
    mean is above 1e-9, and the interval is NaN unless two seeds have values beyond that.

    Args:
        table: What `sweep` returned.
        against: The grid key in the place of T; other keys are fitted apart. Or a metric, such as
            `path_length`, whose mean at each point of the grid takes that place.
        metrics: The columns to fit.
        theory: {method: {metric: exponent}}, to be shown beside the fits.
        level: The confidence of the interval.

    Returns:
        One row a fit: `method`, the other grid keys, `metric`, `exponent`, `low`, `high`, `theory`.
    """
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"expected the DataFrame that sweep returns, not {type(table).__name__}.")
    check_number("level", level, below=1)
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in ("method", "seed", against, *metrics):
        if name not in table:
            raise DataError(unknown("column", name, map(str, table.columns)))
    along, apart = split_keys(_grid_keys(table, metrics), against)
    if not pd.api.types.is_numeric_dtype(table[against]) or len(table[along].drop_duplicates()) < 2:
        raise DataError(f"a rate needs at least two values of {against}, and they must be numbers.")
    rows = []
    for (method, *others), runs in table.groupby(["method", *apart], sort=False, dropna=False):
        for metric in metrics:
            fit = _fit(*by_seed(runs, along, against, metric), level)
            rows.append([method, *others, metric, *fit, (theory or {}).get(method, {}).get(metric)])
    columns = ["method", *map(key_column, apart), *_FIT]
    return pd.DataFrame(rows, columns=columns).astype({"theory": float})


def _grid_keys(table: pd.DataFrame, metrics: list[str]) -> list[str]:
    """A sweep puts further metrics and the methods' arguments after its own and before `error`."""
    names = list(table.columns)
    if "signed_violation" in names and "error" in names:
        del names[names.index("signed_violation") : names.index("error")]
    return [
        name for name in names if name not in (*COLUMNS, *metrics) and not is_built_in(str(name))
    ]


def key_column(key: str) -> str:
    """A grid key's column among the fits: `grid.low`, say, if a fit has a `low` of its own."""
    return f"grid.{key}" if key in _FIT else key


def split_keys(keys: list[str], against: str) -> tuple[list[str], list[str]]:
    """The grid keys that vary along a fit, and those that set one fit apart from another."""
    if against in keys:
        return [against], [key for key in keys if key != against]
    return keys, []


def by_seed(runs: pd.DataFrame, along: list[str], against: str, metric: str) -> tuple[Array, Array]:
    """Both columns with one row a seed and one column a point, for the seeds that lack none."""
    place = runs.groupby(along, sort=False, dropna=False).ngroup()
    long = pd.DataFrame(
        {"seed": runs["seed"], "place": place, "x": runs[against], "y": runs[metric]}
    )
    wide = long.pivot(index="seed", columns="place").dropna()
    return wide["x"].to_numpy(float), wide["y"].to_numpy(float)


def standard_error(samples: Array) -> Any:
    """That of the mean of the rows; NaN for fewer than two."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], math.nan)
    return samples.std(axis=0, ddof=1) / math.sqrt(len(samples))


def without_rounding(means: Array) -> Array:
    """0 for each mean that is rounding error, and so has no growth to measure."""
    return np.where(np.abs(means) <= _ROUNDING, 0.0, means)


def _fit(x: Array, y: Array, level: float) -> tuple[float, float, float]:
    if not len(x):
        return math.nan, math.nan, math.nan
    x_mean, y_mean = x.mean(axis=0), without_rounding(y.mean(axis=0))
    if min(x_mean.min(), y_mean.min()) <= 0 or not np.ptp(x_mean):
        return math.nan, math.nan, math.nan
    u, v = (np.log(mean) - np.log(mean).mean() for mean in (x_mean, y_mean))
    slope = u @ v / (u @ u)
    if without_rounding(y).any(axis=1).sum() < 2:  # One seed shows nothing of the seeds' scatter.
        return slope, math.nan, math.nan
    # How far each seed pulls the slope, to first order, through the means of y and of x.
    pulls = (y / y_mean @ u + x / x_mean @ (v - 2 * slope * u)) / (u @ u)
    spread = stdtrit(len(pulls) - 1, (1 + level) / 2) * standard_error(pulls)
    return slope, slope - spread, slope + spread
