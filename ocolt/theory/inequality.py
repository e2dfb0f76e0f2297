"""Both sides of an inequality, round by round, with how far inexact numbers can move them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ocolt.common.arrays import EPS, Array, Indices, Mask

ROUNDING = 64 * EPS
"""The relative error allowed for evaluating a value."""
RESOLUTION = 1e-5
"""Two sides count as equal only if their allowance is within this share of their size."""
_LEAST_SHARE = 1e-2
"""Sides may pass through zero, so their size is at least this share of the quantity's range."""
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Inequality:
    """measured <= bound in each of `rounds`.

    Attributes:
        name: What is measured.
        rounds: The round of each entry, counted from 1.
        error: The allowance: how far inexact points and rounding can move the margin.
        negligible: The largest allowance that is small beside the two sides. A margin within
            such an allowance counts as equality; within a larger one it is in doubt.
        unit: The size against which the search weighs a margin.
        doubt: Why a round may be in doubt, if not for the size of its allowance.
        cause: What explains a violation, if that is known.
        expected: For a check of the steps, the right point in each round.
        columns: If the sides have a column for each constraint, the column of each entry.
        whole_run: Whether it speaks of the run as a whole. Its only round is then the last.
    """

    name: str
    rounds: Indices
    measured: Array
    bound: Array
    error: Array
    negligible: Array
    unit: Array
    doubt: str = ""
    cause: str = ""
    expected: Array | None = None
    columns: Indices | None = None
    whole_run: bool = False

    @property
    def margin(self) -> Array:
        """Bound minus measured; zero where the two count as equal."""
        margin = self.bound - self.measured
        equal = (margin < 0) & (margin >= -self.error) & (self.error <= self.negligible)
        return np.where(equal, 0.0, margin)

    @property
    def violated(self) -> Mask:
        return self.measured - self.bound > self.error

    @property
    def in_doubt(self) -> Mask:
        room = np.abs(self.bound - self.measured) - self.error
        return np.isnan(room) | ((room <= 0) & (self.error > self.negligible))

    @property
    def ratio(self) -> float:
        """The largest measured/bound, or NaN if no bound can be told from zero."""
        positive = self.bound > self.error
        ratios = self.measured[positive] / self.bound[positive]
        return float(ratios.max()) if ratios.size else np.nan

    @property
    def slack(self) -> float:
        """The least margin in its unit; negative exactly when a round is violated."""
        finite = np.isfinite(self.error)
        room = (self.bound - self.measured + self.error)[finite]
        return float(np.min(room / (self.unit + self.error + _TINY)[finite], initial=np.inf))

    def where(self, keep: Mask | Indices) -> "Inequality":
        """The same inequality in some of its rounds."""
        kept: dict[str, Any] = {name: getattr(self, name)[keep] for name in _arrays(self)}
        return replace(self, **kept)


def at_most(
    name: str,
    measured: ArrayLike,
    bound: ArrayLike,
    error: ArrayLike,
    *,
    rounds: ArrayLike | None = None,
    unit: ArrayLike | None = None,
    scale: ArrayLike = 0.0,
    resolution: float = RESOLUTION,
) -> Inequality:
    """An inequality in rounds 1, 2, ... unless others are named. Numbers serve every round.

    `scale` is the range that the quantity could have, for one whose sides may all be near zero.
    """
    left, right = np.asarray(measured, float), np.asarray(bound, float)
    if left.shape != right.shape:
        left, right = np.broadcast_arrays(left, right)
    size = np.maximum(np.abs(left), np.abs(right))
    extent = np.maximum(size.max(initial=0.0), scale)
    return Inequality(
        name,
        np.arange(1, len(left) + 1) if rounds is None else np.asarray(rounds, np.intp),
        left,
        right,
        error + ROUNDING * size,
        resolution * np.maximum(size, _LEAST_SHARE * extent),
        size if unit is None else np.broadcast_to(unit, left.shape),
    )


def tightest(cases: Sequence[Inequality]) -> Inequality:
    """Several cases of one inequality as one: in each round, the case nearest to failing."""
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(case, name) for case in cases]) for name in _arrays(cases[0])
    }
    every = replace(cases[0], **joined)
    order = np.lexsort((every.margin, ~every.in_doubt, ~every.violated, every.rounds))
    return every.where(order[np.unique(every.rounds[order], return_index=True)[1]])


def _arrays(inequality: Inequality) -> list[str]:
    return [name for name, value in vars(inequality).items() if isinstance(value, np.ndarray)]
