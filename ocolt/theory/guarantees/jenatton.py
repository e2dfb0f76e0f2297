"""The claims about `Jenatton`, which keeps one multiplier for the largest constraint."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import Jenatton
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, half_squares
from ocolt.theory.guarantees.violations import loss_range, violation_within, worst_constraint
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED_AND_FIXED, STRONGLY_CONVEX, VALID_G
from ocolt.theory.record import Record, once


@once
def _schedule(run: Record) -> tuple[Array, Array, Array]:
    """θ_t, η_t and μ_t."""
    (G,), decay = run.setting.bounds("lipschitz"), run.t**run.method.beta
    if sigma := run.method.strong_convexity:
        theta, eta = 6 * G**2 / (sigma * decay), 1 / (sigma * run.t)
    else:
        (R,) = run.setting.bounds("reach")
        theta, eta = 6 * R * G / decay, R / (G * decay)
    return theta, eta, 1 / (theta * (run.t + 1))


@once
def _step(run: Record) -> ProximalStep:
    (thetas, etas, mus), (h, slopes) = _schedule(run), worst_constraint(run)
    multiplier = run.queue_rule.queue(mus * h, kept=1 - mus * thetas)
    cost = run.gradients + multiplier[:-1, None] * slopes
    return ProximalStep(cost, 1 / (2 * etas), queues={"multiplier": multiplier})


@once
def _round(run: Record) -> Round:
    """At ν = 0, which is the worst: the inequality is affine in ν, and loosens as ν grows."""
    step, (thetas, etas, mus) = _step(run), _schedule(run)
    before, after = step.queues["multiplier"][:-1], step.queues["multiplier"][1:]
    ascent = worst_constraint(run)[0] - thetas * before
    drift = thetas * before**2 + (after**2 - before**2) / (2 * mus)
    noise = etas * half_squares(step.cost) + mus * ascent**2 / 2
    return Round(step, drift, noise, (after**2 + before**2) / mus)


def _terms(run: Record) -> tuple[Array, Array, Array]:
    """Σ h(x_u), N_t and E_t."""
    (thetas, etas, mus), h = _schedule(run), worst_constraint(run)[0]
    distance = 0.0 if run.method.strong_convexity else run.need("diameter") ** 2 / (2 * etas)
    bound = distance + np.cumsum(etas * run.steepest**2 + mus * np.abs(h).max() ** 2)
    return np.cumsum(h), thetas[0] + np.cumsum(thetas), bound


def _regret(run: Record) -> list[Inequality]:
    (violation, N, bound), sigma = _terms(run), run.method.strong_convexity or 0.0
    extra, name = np.maximum(violation, 0.0) ** 2 / (2 * N), "regret with the violation"
    return [_round(run).static(run, bound, sigma=sigma, extra=extra, name=name)]


def _violation(run: Record) -> list[Inequality]:
    (violation, N, bound), F = _terms(run), loss_range(run, run.method.strong_convexity)
    return [violation_within(run, violation, np.sqrt(2 * N * (bound + F * run.t)))]


_CLAIMS = Claims(Jenatton(), BOUNDED_AND_FIXED | VALID_G | STRONGLY_CONVEX)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run).expected(run)),
        _CLAIMS.round(
            _round,
            "θ_t λ_t² + (λ_{t+1}² − λ_t²)/(2μ_t)",
            "Δ_t/(2η_t) + η_t ‖e_t‖²/2 + μ_t c_t²/2",
        ),
        _CLAIMS.bound(
            "regret",
            "With N_T = θ_1 + Σ θ_t, Reg_T + [Σ h(x_t)]₊²/(2N_T) <= E_T = D²/(2η_T) + Σ (η_t G_f² "
            "+ μ_t H²). For strongly convex losses, the first term of E_T is left out.",
            _regret,
        ),
        _CLAIMS.bound("violation", "Σ h(x_t) <= √(2N_T (E_T + FT)).", _violation),
    )
]
