"""The claims about `RECOO` and `COLDQ`, which penalise the clipped constraints heavily."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import COLDQ, RECOO
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, gradient_noise, half_squares
from ocolt.theory.guarantees.violations import (
    cumulative_violation,
    feasible_path,
    largest_jacobian,
    loss_range,
    variation_of_g,
    violation_within,
)
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import BOUNDED, COMMON_POINT, STRONGLY_CONVEX, following_g
from ocolt.theory.record import Record, once

Rebuild = Callable[[Record], ProximalStep]


def _prox_weights(run: Record, exponent: float) -> Array:
    sigma, t = run.method.strong_convexity, run.t.astype(np.float64)
    return sigma * t / 2 if sigma else t**exponent


@once
def _recoo(run: Record) -> ProximalStep:
    gammas = run.t[:, None] ** (0.5 + run.method.epsilon)
    arrivals = gammas * run.queue_rule.excess(run.g)
    queue = run.queue_rule.queue(arrivals, floor=np.sqrt(run.t)[:, None])
    penalty = {"weights": gammas * queue[1:], "queues": {"queue": queue}}
    return ProximalStep(run.gradients, _prox_weights(run, 0.5), hinge=True, **penalty)


@once
def _coldq(run: Record) -> ProximalStep:
    floor = run.tuned.epsilon * run.T
    arrivals = run.queue_rule.excess(run.g[1:])  # Round 1 leaves the queue alone.
    queue = run.queue_rule.queue(arrivals, kept=1 - 1 / run.T, floor=floor, first=floor)
    prox_weight = _prox_weights(run, (1 - run.method.path_exponent) / 2)
    queues = {"queue": np.vstack([queue[:1], queue])}
    return ProximalStep(run.gradients, prox_weight, weights=queue, hinge=True, queues=queues)


def _round(rebuild: Rebuild, run: Record) -> Round:
    def penalised() -> Round:
        step = rebuild(run)
        penalty = (step.weights * np.maximum(following_g(run), 0.0)).sum(axis=1)
        return Round(step, penalty, gradient_noise(step.cost, step.prox_weight))

    return run.remembered(_round, penalised)


def _regret(rebuild: Rebuild, run: Record) -> list[Inequality]:
    one, sigma = _round(rebuild, run), run.method.strong_convexity
    noise = np.cumsum(one.noise)
    return [one.static(run, noise, sigma=sigma) if sigma else one.dynamic(run, noise)]


def _recoo_violation(run: Record) -> list[Inequality]:
    prox_weight, D, F = _recoo(run).prox_weight, run.need("diameter"), loss_range(run)
    lagged_bound = prox_weight[0] * D**2 + F * np.cumsum(run.t ** (-1.0 - run.method.epsilon))
    moves_bound = D**2 + F * np.cumsum(1 / prox_weight)
    violation = cumulative_violation(run.g)
    if run.problem.statement.moving:
        bound = lagged_bound + largest_jacobian(run) * np.sqrt(run.problem.m * run.t * moves_bound)
    else:
        bound = lagged_bound + violation[0]
    moves = np.cumsum(2 * half_squares(run.following - run.x))
    after_steps = [
        violation_within(
            run, cumulative_violation(following_g(run)), lagged_bound, "violation after the steps"
        ),
        run.at_most("squared moves", moves, moves_bound, 2 * D * np.cumsum(run.step_error)),
    ]
    taken = [each.where(each.rounds < len(run.points)) for each in after_steps]
    return [violation_within(run, violation, bound), *taken]


def _coldq_violation(run: Record) -> list[Inequality]:
    step, D, floor = _coldq(run), run.need("diameter"), run.tuned.epsilon * run.T
    violation = cumulative_violation(run.g)
    distances = step.prox_weight * (D**2 + 2 * D * feasible_path(run))
    changes = math.sqrt(run.problem.m) * variation_of_g(run)
    bound = violation[0] + changes + (loss_range(run) * run.t + distances) / floor
    return [violation_within(run, violation, bound)]


def _coldq_queue(run: Record) -> list[Inequality]:
    queue = _coldq(run).queues["queue"][1:].max(axis=1, initial=0.0)
    cap = run.T * max(run.tuned.epsilon, run.g.max(initial=0.0))
    return [run.at_most("queue", queue, cap, ROUNDING * run.t * cap)] if run.problem.m else []


def _shared(claims: Claims, rebuild: Rebuild) -> list[Claim]:
    return [
        claims.step(lambda run: rebuild(run).expected(run)),
        claims.round(partial(_round, rebuild), "ψ_t(x_{t+1})", "a_t Δ_t + ‖d_t‖²/(4a_t)"),
        claims.bound(
            "regret",
            "Reg_T <= a_T (D² + 2D P_T) + Σ ‖d_t‖²/(4a_t). For strongly convex losses and a fixed "
            "point, the first term is left out.",
            partial(_regret, rebuild),
            STRONGLY_CONVEX,
        ),
    ]


_RECOO, _COLDQ = Claims(RECOO(), BOUNDED), Claims(COLDQ(), BOUNDED)
FAMILIES = [
    _RECOO.family(
        *_shared(_RECOO, _recoo),
        _RECOO.bound(
            "violation",
            "With Z_T = a_1 D² + F Σ t^(−1−ε) and S_T = D² + F Σ 1/a_t, CCV_T <= CCV_1 + Z_T for a "
            "fixed g, and Z_T + B √(m T S_T) for a moving one.",
            _recoo_violation,
            COMMON_POINT,
        ),
    ),
    _COLDQ.family(
        *_shared(_COLDQ, _coldq),
        _COLDQ.bound(
            "violation",
            "CCV_t <= CCV_1 + √m V_g + (Ft + a_t (D² + 2D P_t))/(εT).",
            _coldq_violation,
        ),
        _COLDQ.bound("queue", "q_t <= max(ε, H) T.", _coldq_queue),
    ),
]
