"""The claims about `SinhaVaze`, which weighs the violation by a potential Φ of its sum."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import SinhaVaze
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, gradient_noise
from ocolt.theory.guarantees.violations import (
    loss_range,
    violation_within,
    worst_constraint,
    worst_violation,
)
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, COMMON_POINT, STRONGLY_CONVEX, VALID_G
from ocolt.theory.record import Record, dots, once


def _scales(run: Record) -> tuple[float, float]:
    """b, by which the queue scales the violation, and V."""
    (G,), sigma = run.setting.bounds("lipschitz"), run.method.strong_convexity
    if sigma:
        return 1.0, 8 * G**2 * math.log(math.e * run.T) / sigma
    return 1 / (2 * G * run.setting.bounds("diameter")[0]), 1.0


def _step(run: Record, *, rescaled: bool) -> ProximalStep:
    """With `rescaled` each round's objective is divided by exp(kQ), which can overflow."""
    (b, V), (h, slopes) = _scales(run), worst_constraint(run)
    queues = {"queue": run.queue_rule.queue(b * run.queue_rule.excess(h))}
    queue, slopes = queues["queue"][1:], slopes * (h > 0)[:, None]
    if sigma := run.method.strong_convexity:
        cost = run.gradients + 2 * queue[:, None] / V * slopes
        return ProximalStep(cost, sigma * run.t / 2, queues=queues)
    k, (D,) = 1 / (2 * math.sqrt(run.T)), run.setting.bounds("diameter")
    cost = np.exp(-k * queue)[:, None] * run.gradients + k * slopes
    with np.errstate(divide="ignore"):
        log_squares = np.logaddexp.accumulate(2 * k * queue + np.log(dots(cost, cost)))
    prox_weight = np.sqrt(np.exp(log_squares - 2 * k * queue) / 2) / D
    factor = np.ones(run.T) if rescaled else np.exp(k * queue)
    return ProximalStep(factor[:, None] * cost, factor * prox_weight, queues=queues, remembers=True)


def _potential(run: Record) -> Array:
    """Φ(Q_t)/(bV), in the units of the loss."""
    b, V = _scales(run)
    queue = b * worst_violation(run)
    phi = queue**2 if run.method.strong_convexity else np.expm1(queue / (2 * math.sqrt(run.T)))
    return phi / (b * V)


@once
def _round(run: Record) -> Round:
    step, level = _step(run, rescaled=False), _potential(run)
    noise = gradient_noise(step.cost, step.prox_weight)
    return Round(step, np.diff(level, prepend=0.0), noise, level + run.t * noise)


def _logarithmic(run: Record) -> Array:
    """E_t = G² (1 + ln t)/σ."""
    (G,) = run.setting.bounds("lipschitz")
    return G**2 * (1 + np.log(run.t)) / run.method.strong_convexity


def _regret(run: Record) -> list[Inequality]:
    one, name = _round(run), "regret with the potential"
    if sigma := run.method.strong_convexity:
        bound = _logarithmic(run)
        return [
            one.static(run, bound, sigma=sigma),
            one.static(run, bound, sigma=sigma, extra=_potential(run) / 2, name=name),
        ]
    G, D = run.setting.bounds("lipschitz", "diameter")
    adaptive = 2 * D**2 * one.step.prox_weight  # D √(2 Σ ‖e_u‖²)
    return [
        one.static(run, 2 * G * D * (np.sqrt(run.t) + 1)),
        one.static(run, adaptive, extra=_potential(run), name=name),
    ]


def _violation(run: Record) -> list[Inequality]:
    if sigma := run.method.strong_convexity:
        bound = np.sqrt(2 * _scales(run)[1] * (_logarithmic(run) + loss_range(run, sigma) * run.t))
    else:
        G, D = run.setting.bounds("lipschitz", "diameter")
        bound = 4 * G * D * math.sqrt(run.T) * np.log(2 + 4 * run.t)
    return [violation_within(run, worst_violation(run), bound)]


_CLAIMS = Claims(SinhaVaze(), BOUNDED | COMMON_POINT | VALID_G)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run, rescaled=True).expected(run)),
        _CLAIMS.round(_round, "(Φ(Q_t) − Φ(Q_{t−1}))/(bV)", "Δ_t/(2η_t) + η_t ‖e_t‖²/2"),
        _CLAIMS.bound(
            "regret",
            "Reg_t <= 2GD (√t + 1) and Reg_t + Φ(Q_t)/b <= D √(2 Σ ‖e_u‖²). For strongly convex "
            "losses, Reg_t + Q_t²/(2V) <= E_t = G² (1 + ln t)/σ.",
            _regret,
            STRONGLY_CONVEX,
        ),
        _CLAIMS.bound(
            "violation",
            "Σ [h_u(x_u)]₊ <= 4GD √T ln(2 + 4t), or √(2V (E_t + Ft)) for strongly convex losses.",
            _violation,
            STRONGLY_CONVEX,
        ),
    )
]
