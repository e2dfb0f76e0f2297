"""Sums over rounds that stand in for a goal, which may be any function of a whole run."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ocolt.calculus import Function
from ocolt.common.arrays import Array
from ocolt.theory.record import Record, norms
from ocolt.theory.search.goals import Goal, fixed_comparator

Tally: TypeAlias = Callable[[int, Array, Array], Array]
"""From a round counted from 0, points and rows to what the round adds, indexed [row, point]."""


def tallies_for(goal: Goal, runs: list[Record]) -> list[Tally]:
    """The goal's own metric; or else regret and violation, since claims bound those.

    A regret is a sum only once its comparator is fixed, so there is one for that of each run.
    """
    statement = runs[0].problem.statement

    def loss(t: int, points: Array, rows: Array) -> Array:
        return _table(statement.f, points, rows)[..., 0]

    def violation(t: int, points: Array, rows: Array) -> Array:
        return norms(np.maximum(_table(statement.g, points, rows), 0.0))

    def net_violation(t: int, points: Array, rows: Array) -> Array:
        return _table(statement.g, points, rows).max(axis=-1)

    def regret(comparator: Array) -> Tally:
        path = comparator.reshape(len(comparator), 1, -1)
        return lambda t, points, rows: loss(t, points, rows) - loss(t, path[t], rows)

    match goal.metric:
        case "loss":
            return [loss]
        case "total_violation" | "cumulative_violation":
            return [violation] * bool(statement.m)
        case "violation" | "signed_penalty":
            return [net_violation] * bool(statement.m)
        case "dynamic_regret" | "absolute_dynamic_regret":
            return [regret(runs[0].minimizers.x)]
        case "static_regret" | None:
            comparators = np.unique([fixed_comparator(run).x.round(9) for run in runs], axis=0)
            others = [violation, net_violation] * bool(statement.m and not goal.metric)
            return [*map(regret, comparators), *others]
    return []


def _table(function: Function, points: Array, rows: Array) -> Array:
    """Its values, indexed [row, point, entry]."""
    values = function.values(np.tile(points, (len(rows), 1)), rows.repeat(len(points), axis=0))
    return values.reshape(len(rows), len(points), -1)
