"""The points and queues of a trajectory, from an array, a table or a result."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ocolt.common.arrays import Array, Columns
from ocolt.common.checks import as_array
from ocolt.errors import DataError
from ocolt.model.layout import Shapes, entry_names
from ocolt.oracle.comparator import Trajectory
from ocolt.theory.queues import QUEUES

_COORDINATE = re.compile(r"x(\[[\d, ]+\]|[_ ]?\d+)")
_COUNTERS = ("round", "t", "step", "unnamed: 0")


def points_of(x: Any, shape: tuple[int, ...], variables: Shapes | None = None) -> Array:
    """One flat point a row. A table may name its columns after the problem's `variables`."""
    size = int(np.prod(shape))
    if isinstance(x, Trajectory):
        x = x.x
    elif isinstance(x, pd.DataFrame):
        x, shape = _coordinates(x, size, variables or {}), (size,)
    points = as_array(x, shape, "the trajectory", by_round=True)
    if len(points) < 2:
        raise DataError("the trajectory holds no step; give at least two points, one a row.")
    return points.reshape(len(points), size)


def queues_of(x: Any) -> Columns:
    """The queue or multiplier of a `Result`, or of a table with the columns of `to_frame`."""
    if not isinstance(x, pd.DataFrame):
        state = getattr(x, "state", {}) if isinstance(x, Trajectory) else {}
        return {name: state[name] for name in QUEUES if name in state}
    found = {}
    for name in QUEUES:
        columns = [column for column in x if re.fullmatch(rf"{name}(\[.*\])?", _plain(column))]
        if columns:
            found[name] = x[columns].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    return found


def _coordinates(table: pd.DataFrame, size: int, variables: Shapes) -> pd.DataFrame:
    """The columns named after the variables, or x[0], x[1], ... or x1, x2, ..., or x.

    Without such names, they are all but a count of the rounds.
    """
    if _plain(table.index.name) in _COUNTERS:
        table = table.reset_index()
    counters = [column for column in table if _plain(column) in _COUNTERS]
    for column in counters:
        counts = pd.to_numeric(table[column], errors="coerce").to_numpy()
        if counts.size and (counts[0] not in (0, 1) or (np.diff(counts) != 1).any()):
            raise DataError(
                f"the trajectory's column {column} must count the rounds one after another, from "
                "the first; sort its rows and fill any gap."
            )
    named = [entry for name, shape in variables.items() for entry in entry_names(name, shape)]
    if named and all(entry in table for entry in named):
        return table[named]
    others = [column for column in table if column not in counters]
    indexed = sorted((c for c in others if _COORDINATE.fullmatch(_plain(c))), key=_indices)
    scalar = [column for column in others if _plain(column) == "x" and size == 1]
    if len(chosen := indexed or scalar or others) != size:
        raise DataError(
            f"the trajectory needs a column for each of the {size} entries of x, but has "
            f"{', '.join(map(str, others))}. Name them x[0], x[1], ... or remove the others."
        )
    return table[chosen]


def _plain(name: object) -> str:
    return str(name).strip().lower()


def _indices(name: object) -> list[int]:
    return [int(index) for index in re.findall(r"\d+", str(name))]
