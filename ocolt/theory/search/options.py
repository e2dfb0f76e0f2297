"""The arguments that `worst_case` and `falsify` share."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ocolt.common.checks import check_count, check_number
from ocolt.common.progress import Progress, watched
from ocolt.errors import DataError, ModelError, OcoltWarning
from ocolt.exact.limits import check_run
from ocolt.theory.search.climbing import Budget
from ocolt.theory.search.family import Family


def horizons_of(rounds: Any) -> list[int]:
    """A horizon or several, as a checked list."""
    horizons = list(rounds) if np.iterable(rounds) and not isinstance(rounds, str) else [rounds]
    if not horizons or any(horizon is None for horizon in horizons):
        raise ModelError(f"rounds must be a horizon or a list of horizons, not {rounds!r}.")
    for horizon in horizons:
        check_count("rounds", horizon)
    return [int(horizon) for horizon in horizons]


def require_room(family: Family, rounds: int) -> None:
    check_run(rounds, family.template.dim + family.template.m)
    if family.longest is not None and rounds > family.longest:
        raise DataError(
            f"{rounds} rounds were asked for, but the data or forecast that is not searched has "
            f"only {family.longest}. Search fewer rounds, or give the problem more."
        )


@contextmanager
def searching(
    seed: int, seconds: float, trials: int | None, progress: Progress
) -> Iterator[Budget]:
    """The budget of a search, with its progress shown and its trials' warnings hidden."""
    check_count("seed", -1 if seed is None else seed, least=0)
    check_number("seconds", math.nan if seconds is None else seconds, closed="high")
    check_count("trials", trials)
    with warnings.catch_warnings(), watched(progress, "searching") as report:
        # An uncertified trial only widens its own error, and is nothing for the user to act on.
        warnings.simplefilter("ignore", OcoltWarning)
        yield Budget(seconds, trials, report)


def carrying(interrupt: KeyboardInterrupt, found: object) -> KeyboardInterrupt:
    """The interrupt with what a search had found as its `result`, as `run` keeps its rounds."""
    vars(interrupt)["result"] = found
    if found is not None:
        interrupt.add_note(f"Found so far, and kept as this exception's result: {found!r}")
    return interrupt
