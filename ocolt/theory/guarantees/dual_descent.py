"""The claims about `DualDescent`, which plays the best response to its multipliers."""

import math
from typing import Any

import cvxpy as cp
import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.accuracy import Answer
from ocolt.methods import DualDescent
from ocolt.model.steps import Nonnegative
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.foresight import decisions, nearest_minimizer
from ocolt.theory.guarantees.steps import by_round
from ocolt.theory.guarantees.violations import sums_within
from ocolt.theory.inequality import Inequality
from ocolt.theory.record import Record
from ocolt.theory.step_check import Expected


def _lagrangian(x: Any, f: Any, g: Any, prices: Any) -> Any:
    level = cp.Variable(g.size)
    return f + prices @ level, [g <= level]


def _multipliers(run: Record) -> Array:
    """μ before each round. The default step has no formula, so then they are the method's own."""
    if run.method.step is None:
        return run.result.state["multiplier"]
    steps = by_round(run, run.method.step)
    repaid = np.cumsum(run.g, axis=0) / (run.T - run.t + math.sqrt(run.T))[:, None]
    return run.queue_rule.queue(steps[:, None] * (run.g + run.tuned.spread * repaid))


def _step(run: Record) -> Expected:
    def choose(prices: Array, point: Array, row: Array) -> Answer:
        return nearest_minimizer(run, _lagrangian, point, row, prices=Nonnegative(prices))

    multipliers = _multipliers(run)
    return decisions(run, choose, multipliers, {"multiplier": multipliers})


def _violation(run: Record) -> list[Inequality]:
    return sums_within(run, _multipliers(run)[1:] / run.method.step)


def _is_plain(method: DualDescent) -> bool:
    return method.step is not None and not callable(method.step) and not method.spread


_CLAIMS = Claims(DualDescent(step=0.1), {})
_VIOLATION = _CLAIMS.bound(
    "violation",
    "For each constraint, Σ g_t(x_t) <= μ_T/η.",
    _violation,
    {"a constant step and no spread": lambda run: _is_plain(run.method)},
)
FAMILIES = [Family(DualDescent, [_CLAIMS.step(_step), _VIOLATION], {_VIOLATION: _is_plain})]
