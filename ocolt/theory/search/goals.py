"""What a search tries to make large: a metric, a claim's ratio, or its nearness to failing."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.errors import OcoltError
from ocolt.online.metrics import PLAN_MEASURES, Baselines, measure
from ocolt.online.result import Result
from ocolt.oracle.comparator import Comparator, comparator
from ocolt.oracle.hindsight import best_fixed, best_plan
from ocolt.theory.claim import Claim
from ocolt.theory.inequality import Inequality
from ocolt.theory.record import Record, Unmet, norms, once

LONGEST = 2**20
"""No search goes beyond this many rounds unless it is told to."""
_AGAINST_MINIMIZERS = (
    "dynamic_regret",
    "absolute_dynamic_regret",
    "penalty",
    "path_length",
    "squared_path_length",
)
_TIE_BREAK = 1e-4
"""The weight of the late rounds beside the largest ratio, which an early round often holds."""
_NO_DRIFT = 1e-3
"""A drift below this share of the diameter counts as none, so that cycles compete by their cost."""
_SAME_GRADIENT = 1e-10


@dataclass(frozen=True)
class Score:
    """How bad a run is.

    Attributes:
        value: The metric or the ratio; NaN for a claim without a positive bound.
        guide: What the search climbs.
        excess: By how much a claim is violated at most, in the unit of its margin; else negative.
        failure: The first round in which it is violated, or when it would be if both sides went on
            growing as in the later half of the run.
    """

    value: float
    guide: float
    excess: float = -math.inf
    failure: float = math.inf


class Goal(ABC):
    """Scores runs.

    Attributes:
        metric: The name of the metric that it is, if any.
        passed: How many premises the last run met.
        turn: For a goal with several parts, counts on to the one that is pursued.
    """

    metric: str | None = None
    passed = turn = 0

    @abstractmethod
    def score(self, run: Record) -> Score:
        """Raises `Unmet` or an `OcoltError` if the run has none."""


class Metric(Goal):
    """A metric by its name, or any function of the result."""

    def __init__(self, of: str | Callable[[Result], float]) -> None:
        self._of, self.metric = of, None if callable(of) else of

    def score(self, run: Record) -> Score:
        value = float(self._of(run.result)) if callable(self._of) else self._named(self._of, run)
        if math.isnan(value):
            raise Unmet("its value is NaN")
        return Score(value, value)

    def _named(self, name: str, run: Record) -> float:
        """Only the comparator that the metric needs is computed."""
        if name in PLAN_MEASURES:
            return float(run.result.regret(best_plan(run.problem, solver=run.solver))[-1])
        fixed = fixed_comparator(run) if name == "static_regret" else None
        best = run.minimizers if name in _AGAINST_MINIMIZERS else None
        return measure(run.result, Baselines(fixed, best, ()))[name]


@once
def fixed_comparator(run: Record) -> Comparator:
    """`best_fixed`, which takes just one small solve for many losses, linear ones among them.

    The minimiser for the mean data serves if its gradient there is the mean of the gradients.
    """
    statement = run.problem.statement
    if not (statement.moving or statement.operational or run.constants.smoothness_f is None):
        rows, counts = np.unique(run.rows, axis=0, return_counts=True)
        mean = counts @ rows / run.T
        with suppress(OcoltError):
            y = run.programs.minimizer(run.x[0], mean).x
            slopes = np.array([statement.f.gradient(y, row) for row in rows])
            gap = counts @ slopes / run.T - statement.f.gradient(y, mean)
            if length(gap) <= _SAME_GRADIENT * np.abs(slopes).max():
                return comparator(run.problem, y.reshape(statement.x.shape))
    return best_fixed(run.problem, solver=run.solver)


class Ratio(Goal):
    """The largest ratio of a claim's measured value to its bound."""

    def __init__(self, claim: Claim) -> None:
        counted = {words: self._counted(is_met) for words, is_met in claim.premises.items()}
        self._claim = replace(claim, premises=counted)

    def score(self, run: Record) -> Score:
        self.passed = 0
        found = self._claim.inequalities(run)
        ratio = float(np.fmax.reduce([each.ratio for each in found]))
        excess = -min(each.slack for each in found)
        failure = min(_failure(each, run.T) for each in found)
        return Score(ratio, self._guide(run, found, ratio), excess, failure)

    def _guide(self, run: Record, found: list[Inequality], ratio: float) -> float:
        late = max(map(_late_nearness, found))
        return late if math.isnan(ratio) else ratio + _TIE_BREAK * late

    def _counted(self, is_met: Callable[[Record], Any]) -> Callable[[Record], bool]:
        def counted(run: Record) -> bool:
            met = bool(np.all(is_met(run)))
            self.passed += met
            return met

        return counted


class Nearness(Ratio):
    """How near the later half of a run comes to breaking one of a claim's inequalities.

    Early rounds are left to shorter runs: a bound that is tight in round 1 would hide the rest.
    The inequalities take turns, lest one that is always tight hide the others.
    """

    def _guide(self, run: Record, found: list[Inequality], ratio: float) -> float:
        return _late_nearness(found[self.turn % len(found)])


class Heading(Ratio):
    """Seeks periodic data that catches the learner in a cycle, on which a ratio grows for ever.

    Both sides are taken to go on growing as in the later half of the run, until the learner's net
    drift over that half would have carried it across its set. In a cycle it has no drift. A slow
    but straight approach would score well too and lead nowhere, so the ratio that the run is
    heading for is multiplied by the detour that it makes, as a multiple of its drift.
    """

    def _guide(self, run: Record, found: list[Inequality], ratio: float) -> float:
        half = run.T // 2
        late = run.x[-1 - half :] / run.size
        drift = max(length(late[-1] - late[0]), _NO_DRIFT)
        detour = max(norms(np.diff(late, axis=0)).sum() / drift - 1, 0.0)
        headings = [0.0]
        for each in found:
            if (growth := _growth(each, run.T)) is not None:
                measured, bound = np.array([each.measured[-1], each.bound[-1]]) + growth / drift
                headings += [measured / bound] if bound > 0 else []
        return float(max(headings) * detour)


def _failure(inequality: Inequality, rounds: int) -> float:
    if (violated := inequality.violated).any():
        return float(inequality.rounds[violated].min())
    growth = _growth(inequality, rounds)
    if growth is None or growth[0] <= growth[1]:
        return math.inf
    room = inequality.bound[-1] - inequality.measured[-1] + inequality.error[-1]
    return rounds + rounds // 2 * room / (growth[0] - growth[1])


def _growth(inequality: Inequality, rounds: int) -> Array | None:
    """What the measured value and the bound gain in the later half, if it has both ends."""
    middle = rounds - rounds // 2
    place = inequality.rounds.searchsorted(middle)
    if inequality.rounds[-1] != rounds or inequality.rounds[place] != middle:
        return None
    return np.array([side[-1] - side[place] for side in (inequality.measured, inequality.bound)])


def _late_nearness(inequality: Inequality) -> float:
    """1 at equality and more beyond it; between positive sides, as a rule, their ratio."""
    return 1 - inequality.where(inequality.rounds > inequality.rounds.max() // 2).slack
