"""The claims about `Greedy`, which minimises the next round within an allowance."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ocolt.common.arrays import Array, Mask
from ocolt.errors import InfeasibleError
from ocolt.exact.accuracy import Answer
from ocolt.methods import Greedy
from ocolt.theory.ceilings import comparators_exist, loss_error
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.foresight import decisions, foreseen_rows, nearest_minimizer
from ocolt.theory.guarantees.steps import from_zero
from ocolt.theory.guarantees.violations import never_violates, sums_within
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import NO_CARRY
from ocolt.theory.record import Record
from ocolt.theory.step_check import Expected


def _loss_within(x: Any, f: Any, g: Any, allowance: Any) -> Any:
    return f, [g <= allowance]


def _excess(x: Any, g: Any, allowance: Any) -> Any:
    return cp.sum_squares(cp.pos(g - allowance))


def _allowances(run: Record) -> Array:
    """a for rounds 1 to T + 1."""
    shares = -np.cumsum(run.g, axis=0) / np.maximum(run.T - run.t, 1)[:, None]
    return from_zero(run.method.spread * shares)


def _step(run: Record) -> Expected:
    def choose(allowance: Array, point: Array, row: Array) -> Answer:
        try:
            return nearest_minimizer(run, _loss_within, point, row, allowance=allowance)
        except InfeasibleError:
            least = nearest_minimizer(run, _excess, point, row, allowance=allowance)
        widened = np.maximum(allowance, run.problem.statement.g.value(least.x, row))
        return nearest_minimizer(run, _loss_within, point, row, allowance=widened)

    return decisions(run, choose, _allowances(run), {})


def _foreseen(run: Record) -> Mask:
    """For each round, whether it was seen as it is before its decision."""
    return (foreseen_rows(run)[: run.T] == run.rows).all(axis=1)


def _can_make_up(run: Record) -> bool:
    allowance = _allowances(run)[run.T - 1]
    try:
        nearest_minimizer(run, _loss_within, run.x[-1], run.rows[-1], allowance=allowance)
    except InfeasibleError:
        return False
    return True


def _violation(run: Record) -> list[Inequality]:
    found = sums_within(run, np.zeros_like(run.g), any_points=False)
    return [replace(each.where(each.rounds == run.T), whole_run=True) for each in found]


def _regret(run: Record) -> list[Inequality]:
    with comparators_exist():
        best = run.minimizers
    error = loss_error(run, run.accuracy[: run.T] + run.error_radii(best, for_value=True))
    lowest = run.at_most("loss", run.loss, best.loss, error, scale=run.steepest * run.extent)
    return [each.where(_foreseen(run)) for each in (lowest, *never_violates(run))]


_SPREADING, _MYOPIC = Claims(Greedy(), {}), Claims(Greedy(spread=False), NO_CARRY)
_VIOLATION = _SPREADING.bound(
    "violation",
    "For each constraint, Σ g_t(x_t) <= 0 over the whole run.",
    _violation,
    {
        "spread": lambda run: run.method.spread,
        "a last round that is known in advance": lambda run: bool(_foreseen(run)[-1]),
        "a last round that can meet its allowance": _can_make_up,
    },
)
_REGRET = _MYOPIC.bound(
    "regret",
    "In each round that is known in advance, x_t minimises f_t over K_t.",
    _regret,
    {
        "no spread": lambda run: not run.method.spread,
        "a round that is known in advance": lambda run: bool(_foreseen(run).any()),
    },
)
FAMILIES = [
    Family(
        Greedy,
        [_SPREADING.step(_step), _VIOLATION, _REGRET],
        {_VIOLATION: lambda method: method.spread, _REGRET: lambda method: not method.spread},
    )
]
