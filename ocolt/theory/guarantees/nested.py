"""The claims about gradient descent within S_t, the points that were feasible up to round t."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.accuracy import Answer
from ocolt.methods import Method, NestedOGD, NestedProjection
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.steps import ProximalStep, Round, by_round, gradient_noise, never_rise
from ocolt.theory.guarantees.violations import loss_range, violation_within, worst_violation
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import (
    BOUNDED,
    COMMON_POINT,
    FIXED_X,
    STRONGLY_CONVEX,
    Premises,
    steepest_row,
)
from ocolt.theory.record import LEAST_ERROR, Record, norms, once
from ocolt.theory.step_check import Expected


@once
def _steps(run: Record) -> Array:
    """η_t."""
    method = run.method
    if method.step is not None:
        return by_round(run, method.step)
    if sigma := getattr(method, "strong_convexity", None):
        return 1 / (sigma * run.t)
    twice = isinstance(method, NestedProjection)
    D, G = run.setting.bounds("diameter", "lipschitz" if twice else "lipschitz_f")
    return D / (G * np.sqrt(run.t))


def _step(run: Record) -> Expected:
    def nearest(z: Array, t: int) -> Answer:
        """The projection on S_t, where S_0 is X."""
        if t and run.problem.statement.moving:
            return run.programs.intersection.nearest(z, run.rows[:t])
        return (run.programs.feasible if t else run.programs.hard).nearest(z, run.rows[0])

    moves = _steps(run)[:, None] * run.gradients
    targets, first_error = run.x - moves, np.zeros(run.T)
    if isinstance(run.method, NestedProjection):
        targets, first_error = run.solved(nearest, targets, run.t - 1)
    points, error = run.solved(nearest, targets, run.t)
    return Expected(points, first_error + error, LEAST_ERROR * norms(moves))


@once
def _round(run: Record) -> Round:
    step = ProximalStep(run.gradients, 1 / (2 * _steps(run)))
    overshoot = norms(run.following - run.x) - _steps(run) * norms(run.gradients)
    drift = step.prox_weight * np.maximum(overshoot, 0.0) ** 2
    return Round(step, drift, gradient_noise(step.cost, step.prox_weight), nested=True)


def _regret(run: Record) -> list[Inequality]:
    one, sigma = _round(run), getattr(run.method, "strong_convexity", None) or 0.0
    distance = 0.0 if sigma else one.step.prox_weight * run.need("diameter") ** 2
    return [one.static(run, distance + np.cumsum(one.noise), sigma=sigma)]


def _violation(run: Record) -> list[Inequality]:
    steps = _steps(run)
    pushed_in = np.sqrt(run.t * (run.need("diameter") ** 2 + 2 * loss_range(run) * steps.cumsum()))
    moves = np.cumsum(steps * norms(run.gradients)) + pushed_in
    return [violation_within(run, worst_violation(run), steepest_row(run) * moves)]


def _family(method: Method, premises: Premises) -> Family:
    falling = {"positive steps that do not increase": lambda run: never_rise(_steps(run))}
    claims = Claims(method, BOUNDED | COMMON_POINT | falling | premises)
    return claims.family(
        claims.step(_step, FIXED_X),
        claims.round(_round, "[n_t − η_t ‖d_t‖]₊²/(2η_t)", "Δ_t/(2η_t) + η_t ‖d_t‖²/2", "S_t"),
        claims.bound(
            "regret",
            "Reg_T <= D²/(2η_T) + Σ η_t ‖d_t‖²/2, which is at most (3/2) GD √T by default. With "
            "η_t = 1/(σt), the first term is left out.",
            _regret,
        ),
        claims.bound(
            "violation",
            "Σ [h_t(x_t)]₊ <= G_g (Σ η_t ‖d_t‖ + √(T (D² + 2F Σ η_t))), or O(T^¾) by default.",
            _violation,
        ),
    )


FAMILIES = [_family(NestedProjection(), {}), _family(NestedOGD(), STRONGLY_CONVEX)]
