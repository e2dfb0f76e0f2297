"""The claims about `MirrorDescent`, in the Euclidean geometry and in that of the entropy."""

import math
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.accuracy import Answer
from ocolt.methods import MirrorDescent
from ocolt.theory.ceilings import by_models
from ocolt.theory.guarantees.drift_plus_penalty import queue_step, violation_by_queue
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, not_above
from ocolt.theory.record import Record
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected

_VANISHED = 1e-12
"""An entry below this share of the largest holds little but rounding, and is raised to it."""


def _relative_entropy(x: Any, cost: Any) -> Any:
    return cost @ x - cp.sum(cp.entr(x) + x)


def _step(run: Record) -> Expected:
    method = run.tuned
    step = queue_step(run, method.v, method.alpha / 2)
    centers = run.x + method.mixing * (run.x[0] - run.x)
    if method.geometry == "euclidean":
        recentred = step.cost + 2 * step.prox_weight[:, None] * (run.x - centers)
        return replace(step, cost=recentred).expected(run)

    def nearest(cost: Array, row: Array) -> Answer:
        return run.programs.argmin(_relative_entropy, {"cost": cost}, row)

    costs, floors = step.cost * method.v / method.alpha, _VANISHED * centers.max(axis=1)
    found = run.solved(nearest, costs - np.log(np.maximum(centers, floors[:, None])), run.step_rows)
    # A step multiplies each entry, and its error, by at most the exponential of the costs' range.
    growth = np.exp(np.minimum(2 * np.abs(costs).max(axis=1), -math.log(_VANISHED)))
    rounding = run.problem.dim * growth * (floors + run.solve_error[: run.T])
    return Expected(*found, rounding, step.queues, remembers=True)


def _on_the_simplex(run: Record) -> bool:
    """Whether the entries add up to 1 throughout X; the method has seen to their signs."""
    ones = np.ones(run.problem.dim) / math.sqrt(run.problem.dim)
    sums = [run.programs.furthest(sign * ones, run.rows[0]).x.sum() for sign in (1, -1)]
    return not_above(sums[0], 1.0) and not_above(1.0, sums[1])


def _regret(run: Record) -> list[Inequality]:
    step = run.tuned.v / run.tuned.alpha
    noise = step * np.cumsum(np.abs(run.gradients).max(axis=1) ** 2) / 2
    bound = RegretBound(-math.log(run.x[0].min()) / step + noise, np.cumsum(run.step_error) / step)
    return [bound.check(run, lambda: by_models(run, 0.0))]


# A search plays the Euclidean geometry where it can, since that serves any set.
_CLAIMS = Claims(MirrorDescent(geometry="euclidean"), BOUNDED)
_STEP = _CLAIMS.step(_step)
_REGRET = Claims(MirrorDescent(), BOUNDED).bound(
    "regret",
    "On the simplex, Reg_T <= α ln(1/min x_1)/V + V Σ ‖d_t‖∞²/(2α) against each point.",
    _regret,
    {
        "the entropy": lambda run: run.method.geometry == "entropy",
        "no soft constraints": lambda run: not run.problem.m,
        "no mixing": lambda run: not run.tuned.mixing,
        "an X within the simplex": _on_the_simplex,
    },
)
_QUEUE = _CLAIMS.bound(
    "queue", "Viol_t <= ‖q_{t+1}‖ + B Σ n_u.", lambda run: [violation_by_queue(run)]
)
FAMILIES = [
    Family(
        MirrorDescent,
        [_STEP, _REGRET, _QUEUE],
        {_REGRET: lambda method: method.geometry == "entropy"},
    )
]
