"""Telling a small fault in a method from a solver's error, which may be the larger of the two.

A solver misses each step at random. A fault misses it by the fault's effect on that step, which
differs from round to round. So a fault is reported if its effects match the misses, in direction
and in size, over rounds in which they are of many different sizes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array, Mask
from ocolt.theory.inequality import Inequality
from ocolt.theory.record import dots, norms
from ocolt.theory.variants import CHANGE


class Criterion(NamedTuple):
    """So many `rounds`, a share `quorum` of all, match to this `accuracy` at so many `sizes`."""

    accuracy: float
    rounds: int
    sizes: int
    quorum: float


CLOSE = (Criterion(1e-3, 4, 4, 1 / 4), Criterion(0.02, 6, 6, 1 / 4), Criterion(0.2, 10, 10, 3 / 4))
"""The looser the match, the more rounds it takes to rule out chance."""
OF_MOVES = (*CLOSE, Criterion(0.5, 18, 5, 2 / 3), Criterion(1e-4, 4, 1, 2 / 3))
"""A solver's error may follow a multiplier, but not the moves. So for them a rough match serves
too, and so does an exact one on moves of one length."""
_EXACT = 1e-6
"""Matches closer than this are equally good evidence, so that rounding does not pick the fault."""
_MOST_ROUNDS = 256
"""The work grows with the square of the rounds, so only those with the largest effects count."""
_LEAST_CHANGE = 2e-3
"""A number that is off by a smaller share may just have been rounded."""


class Fit(NamedTuple):
    """The rounds that a fault explains. `evidence` is larger for a closer match in more rounds."""

    violation: Inequality
    evidence: float


@dataclass(frozen=True)
class Misses:
    """How the points of a trajectory, or one of its queues, differ from the right ones.

    Attributes:
        found: The check of their lengths against the tolerance.
        vectors: The differences, one row a round.
        least: The length up to which a difference may be an error of ours.
        telling: The rounds that may speak for a fault.
    """

    found: Inequality
    vectors: Array
    least: Array
    telling: Mask

    @property
    def may_show_a_fault(self) -> bool:
        return bool(self.telling.sum() >= min(criterion.rounds for criterion in CLOSE))

    def fit(
        self, fault: str, effects: Array, *, scaled: bool, criteria: Sequence[Criterion] = CLOSE
    ) -> Fit | None:
        """Whether a fault explains them.

        Args:
            fault: In words; with `scaled`, the number that is off.
            effects: How the values with this fault differ from the right ones.
            scaled: Whether the effects are those of a relative `CHANGE`, so any multiple may match.
            criteria: What counts as a match; the first that is met decides.
        """
        sizes = norms(effects)
        rows = np.flatnonzero(sizes > self.least)
        rows = np.sort(rows[np.argsort(-sizes[rows])[:_MOST_ROUNDS]])
        misses, effects, sizes = self.vectors[rows], effects[rows], sizes[rows]
        along = dots(misses, effects) / sizes**2
        across = norms(misses - along[:, None] * effects) / sizes
        multiples = along[np.abs(along * CHANGE) >= _LEAST_CHANGE] if scaled else np.ones(1)
        if not (rows.size and multiples.size):
            return None

        # One row for each multiple: how far each miss lies from that multiple of its effect.
        residuals = np.hypot(along - multiples[:, None], across) / np.abs(multiples[:, None])
        for accuracy, rounds, different, quorum in criteria:
            matching = (residuals <= accuracy) & self.telling[rows]
            best = matching.sum(axis=1).argmax()
            matches = matching[best]
            # Rounds that repeat each other, and so repeat a solver's error, count as one.
            distinct = np.unique(np.floor(np.log(sizes[matches]) / accuracy))
            if matches.sum() < rounds or distinct.size < different or matches.mean() < quorum:
                continue
            if scaled:
                change = CHANGE * np.median(along[matches])
                direction = "large" if change > 0 else "small"
                fault += f" that is {100 * abs(change):.2g}% too {direction}"
            cause = f"{matches.sum()} rounds fit {fault}"
            strict = replace(self.found, bound=self.least, error=0 * self.least, cause=cause)
            evidence = -np.log(np.maximum(residuals[best, matches], _EXACT)).sum()
            return Fit(strict.where(rows[matches]), float(evidence))
        return None
