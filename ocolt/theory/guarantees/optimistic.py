"""The claims about `Optimistic`, which steps ahead of an anchor along the forecast."""

import math
from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.methods import Optimistic
from ocolt.methods.arguments import scheduled
from ocolt.theory.ceilings import Ceiling, furthest
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.foresight import foreseen_rows
from ocolt.theory.guarantees.violations import worst_constraint
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, COMMON_POINT, FIXED_X
from ocolt.theory.record import LEAST_ERROR, Record, dots, norms, once
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected, first_point

_LARGEST_EXPONENT = 300.0
"""Beyond it the cap on the multiplier never binds, and its exponential would overflow."""


class _Rounds(NamedTuple):
    """By round: x_{t+1} and its error, λ_t, and S − G_f² after the update."""

    points: Array
    error: Array
    multipliers: Array
    forecast_errors: Array


def _step_and_cap(
    run: Record, t: int, forecast_errors: float, constraint_errors: float, queue: float
) -> tuple[float, float]:
    """η and w in round t, from S − G_f², E and Q."""
    method, setting = run.method, run.setting
    if method.step is None:
        D, G_f = setting.bounds("diameter", "lipschitz_f")
        step = D / math.sqrt(G_f**2 + forecast_errors)
    else:
        step = scheduled(method.step, t)
    if not run.problem.m:
        return step, 1.0
    D, G_f = setting.bounds("diameter", "lipschitz_f")
    k = method.rate or 1 / (
        2 * D * (setting.bounds("lipschitz_g_row")[0] + math.sqrt(constraint_errors))
    )
    return step, G_f * D * k * math.exp(min(k * queue, _LARGEST_EXPONENT))


def _clipped(start: float, excess: float, step: float, slope: Array, cap: float) -> float:
    if reach := step * float(slope @ slope):
        return min(max(start + float(excess) / reach, 0.0), cap)
    return cap if excess > 0 else 0.0


def _queue(run: Record) -> Array:
    return run.queue_rule.queue(run.queue_rule.excess(worst_constraint(run)[0]))


@once
def _rounds(run: Record) -> _Rounds:
    statement, errors = run.problem.statement, []

    def nearest(z: Array) -> Array:
        (point,), (error,) = run.solved(run.programs.hard.nearest, [z], run.rows[:1])
        errors.append(error + LEAST_ERROR * length(z))
        return point

    anchor, queue, found = first_point(run), _queue(run), []
    forecast_errors = constraint_errors = predicted_multiplier = 0.0
    predicted_cost = predicted_push = np.zeros(run.problem.dim)
    step, cap = _step_and_cap(run, 1, 0.0, 0.0, 0.0)
    by_round = zip(
        run.t.tolist(), run.gradients, *worst_constraint(run), foreseen_rows(run)[1:], strict=True
    )
    for t, d, h, slope, ahead in by_round:
        errors.clear()
        multiplier = _clipped(predicted_multiplier, h, step, slope, cap)
        cost = d + multiplier * slope
        anchor = nearest(anchor - step * cost)
        forecast_errors += length(cost - predicted_cost) ** 2
        constraint_errors += length(multiplier / cap * slope - predicted_push) ** 2

        step, cap = _step_and_cap(run, t + 1, forecast_errors, constraint_errors, queue[t])
        predicted_cost = statement.f.gradient(anchor, ahead)
        if run.problem.m:
            target = anchor - step * predicted_cost
            y = nearest(target)
            g = statement.g.value(y, ahead)
            slope = statement.g.jacobian(y, ahead)[g.argmax()]
            predicted_multiplier = _clipped(0.0, g.max() + slope @ (target - y), step, slope, cap)
            predicted_push = predicted_multiplier / cap * slope
            predicted_cost = predicted_cost + predicted_multiplier * slope
        point = nearest(anchor - step * predicted_cost)
        found.append((point, sum(errors), multiplier, forecast_errors))
    return _Rounds(*map(np.array, zip(*found, strict=True)))


def _step(run: Record) -> Expected:
    rounds = _rounds(run)
    return Expected(rounds.points, rounds.error, queues={"queue": _queue(run)}, remembers=True)


def _regret(run: Record) -> list[Inequality]:
    rounds, (h, slopes) = _rounds(run), worst_constraint(run)
    D, G_f = run.setting.bounds("diameter", "lipschitz_f")
    root, extra = np.sqrt(G_f**2 + rounds.forecast_errors), np.cumsum(rounds.multipliers * h)
    costs = run.gradients + rounds.multipliers[:, None] * slopes
    error = np.cumsum((run.step_error + rounds.error) * (norms(costs) + 4 * root))

    def ceiling() -> Ceiling:
        """At a feasible y, a round's regret plus λ_t h_t is at most <e_t, x_t − y>."""
        summed = np.cumsum(costs, axis=0)
        y, reach = furthest(run, -summed)
        value = np.cumsum(dots(costs, run.x - run.x[0])) - dots(summed, y - run.x[0])
        return Ceiling(value - extra, norms(summed) * reach)

    name = "regret with the weighted constraint"
    return [RegretBound(2.2 * D * root, error, extra=extra, name=name).check(run, ceiling)]


_CLAIMS = Claims(Optimistic(), BOUNDED | COMMON_POINT)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step, FIXED_X),
        _CLAIMS.bound(
            "regret",
            "Against each point that is feasible throughout, Reg_T + Σ λ_t h_t(x_t) <= 2.2 D √S.",
            _regret,
            {"the default step": lambda run: run.method.step is None},
        ),
    )
]
