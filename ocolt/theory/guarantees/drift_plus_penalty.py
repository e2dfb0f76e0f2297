"""The claims about `DriftPlusPenalty` that hold on every run, and not just on average."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import DriftPlusPenalty
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import (
    ProximalStep,
    Round,
    gradient_noise,
    half_squares,
    weighted_slopes,
)
from ocolt.theory.guarantees.violations import (
    largest_jacobian,
    loss_range,
    net_violation,
    violation_within,
)
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, slater_margin
from ocolt.theory.record import Record, norms, once


@once
def _predictions(run: Record) -> Array:
    """z_t = g_t(x_t) + J_t (x_{t+1} − x_t)."""
    return run.g + np.einsum("tjp,tp->tj", run.jacobians, run.following - run.x)


@once
def predicted_queue(run: Record) -> Array:
    """q_1 = 0 to q_{T+1}, where q_{t+1} = [q_t + z_t]₊."""
    return run.queue_rule.queue(_predictions(run))


def queue_step(run: Record, v: float, alpha: float) -> ProximalStep:
    queue = predicted_queue(run)
    cost, prox_weight = run.gradients + weighted_slopes(run, queue) / v, np.full(run.T, alpha / v)
    return ProximalStep(cost, prox_weight, queues={"queue": queue}, remembers=True)


def _step(run: Record) -> ProximalStep:
    return queue_step(run, run.tuned.v, run.tuned.alpha)


@once
def _round(run: Record) -> Round:
    step, V = _step(run), run.tuned.v
    level = half_squares(predicted_queue(run)) / V
    noise = gradient_noise(run.gradients, step.prox_weight) + half_squares(_predictions(run)) / V
    return Round(step, np.diff(level), noise, level[1:] + level[:-1])


def _regret(run: Record) -> list[Inequality]:
    return [_round(run).dynamic(run, np.cumsum(_round(run).noise))]


def violation_by_queue(run: Record) -> Inequality:
    """Viol_t <= ‖q_{t+1}‖ + B Σ n_u."""
    moves = np.cumsum(norms(run.following - run.x))
    bound = norms(predicted_queue(run)[1:]) + largest_jacobian(run) * moves
    return violation_within(run, net_violation(run), bound, "violation by queue", any_points=True)


def _violation(run: Record) -> list[Inequality]:
    found, B = [violation_by_queue(run)], largest_jacobian(run)
    violation, queue = net_violation(run), norms(predicted_queue(run)[1:])
    if not (margin := slater_margin(run)):
        return found
    V, alpha, window = run.tuned.v, run.tuned.alpha, math.ceil(math.sqrt(run.T))
    U, D = norms(_predictions(run)).max(), run.need("diameter")
    cap = window * U + (alpha * D**2 / window + V * loss_range(run) + U**2 / 2) / margin
    bound = cap + run.t * B * (V * run.steepest + B * cap) / (2 * alpha)
    return [
        *found,
        violation_within(run, queue, cap, "queue"),
        violation_within(run, violation, bound, "violation with a Slater point"),
    ]


_CLAIMS = Claims(DriftPlusPenalty(), BOUNDED)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run).expected(run)),
        _CLAIMS.round(_round, "(‖q_{t+1}‖² − ‖q_t‖²)/(2V)", "αΔ_t/V + V ‖d_t‖²/(4α) + ‖z_t‖²/(2V)"),
        _CLAIMS.bound(
            "regret", "Reg_T <= α (D² + 2D P_T)/V + Σ (V ‖d_t‖²/(4α) + ‖z_t‖²/(2V)).", _regret
        ),
        _CLAIMS.bound(
            "violation",
            "Viol_t <= ‖q_{t+1}‖ + B Σ n_u. With a Slater margin s and k = ⌈√T⌉, ‖q_t‖ <= Q = kU + "
            "(αD²/k + VF + U²/2)/s, and Viol_t <= Q + tB (V G_f + BQ)/(2α).",
            _violation,
        ),
    )
]
