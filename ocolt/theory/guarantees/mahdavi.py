"""The claims about `Mahdavi` and `CaoLiu`, which share their steps on a Lagrangian."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import CaoLiu, Mahdavi
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees.bandits import bandit_cao_liu_step
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.steps import ProximalStep, Round, half_squares, weighted_slopes
from ocolt.theory.guarantees.violations import (
    feasible_path,
    loss_range,
    net_violation,
    violation_within,
)
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, COMMON_POINT, FIXED_X, Premises, not_above, steepest_row
from ocolt.theory.record import Record, once, unmet
from ocolt.theory.step_check import Expected


def _delta(run: Record) -> float:
    if isinstance(run.method, Mahdavi):
        return run.tuned.delta
    return (run.problem.m + 1) * run.setting.bounds("lipschitz")[0] ** 2 + 1


@once
def _step(run: Record) -> ProximalStep:
    eta, leak = run.tuned.step, _delta(run) * run.tuned.step
    multiplier = run.queue_rule.queue(eta * run.g, kept=1 - eta * leak)
    cost, prox_weight = (
        run.gradients + weighted_slopes(run, multiplier),
        np.full(run.T, 1 / (2 * eta)),
    )
    return ProximalStep(cost, prox_weight, queues={"multiplier": multiplier})


@once
def _round(run: Record) -> Round:
    """At the worst ν, in which the inequality is a concave quadratic."""
    step, eta, leak = _step(run), run.tuned.step, _delta(run) * run.tuned.step
    multiplier = step.queues["multiplier"]
    before, level = multiplier[:-1], half_squares(multiplier) / eta
    ascent = run.g - leak * before
    # g + (λ_t − λ_{t+1})/η, without the cancellation.
    slope = np.minimum(leak * before, run.g + before / eta)
    worst = half_squares(np.maximum(slope, 0.0)) / leak
    drift = np.diff(level) + leak * half_squares(before) + worst
    noise = eta * (half_squares(step.cost) + half_squares(ascent))
    return Round(step, drift, noise, level[1:] + level[:-1])


def _squared_slope(run: Record) -> float:
    """(m + 1) G²."""
    return (run.problem.m + 1) * max(run.steepest, steepest_row(run)) ** 2


def _large_delta(run: Record) -> bool:
    delta, least = _delta(run), _squared_slope(run)
    return (delta > 0 and not_above(least, delta)) or unmet(
        f"δ = {delta:.6g}, but (m + 1) G² = {least:.6g}"
    )


def _terms(run: Record) -> tuple[Array, Array]:
    """N_t and ηtA/2."""
    eta, delta, slope = run.tuned.step, _delta(run), _squared_slope(run)
    absorbed = delta >= slope + 2 * (delta * eta) ** 2
    factor = 2 if absorbed else (1 + max(1, delta * eta**2)) ** 2
    A = slope + factor * run.problem.m * np.abs(run.g).max(initial=0.0) ** 2
    return delta * eta * run.t + 1 / eta, eta * run.t * A / 2


def _regret(run: Record) -> list[Inequality]:
    one, (N, noise) = _round(run), _terms(run)
    extra, name = net_violation(run) ** 2 / (2 * N), "regret with the violation"
    if isinstance(run.method, Mahdavi):
        return [
            one.static(run, noise, distance_price=1 / (2 * run.tuned.step), extra=extra, name=name)
        ]
    return [one.dynamic(run, noise, extra=extra, name=name)]


def _violation(run: Record) -> list[Inequality]:
    (N, noise), D = _terms(run), run.need("diameter")
    regret = (D**2 + 2 * D * feasible_path(run)) / (2 * run.tuned.step) + noise
    bound = np.sqrt(2 * N * (regret + loss_range(run) * run.t))
    return [violation_within(run, net_violation(run), bound)]


def _bounds(claims: Claims, distance: str) -> list[Claim]:
    return [
        claims.round(
            _round,
            "<ν, g_t(x_t)> + δη (‖λ_t‖² − ‖ν‖²)/2",
            "(Δ_t + ‖λ_t − ν‖² − ‖λ_{t+1} − ν‖²)/(2η) + η (‖e_t‖² + ‖c_t‖²)/2 for each ν >= 0",
        ),
        claims.bound(
            "regret",
            f"With N_T = δηT + 1/η, Reg_T + Viol_T²/(2N_T) <= E_T = {distance}/(2η) + ηTA/2.",
            _regret,
        ),
        claims.bound("violation", "Viol_T <= √(2N_T (E_T + FT)).", _violation),
    ]


def _cao_liu_step(run: Record) -> Expected:
    return bandit_cao_liu_step(run) if run.method.bandit else _step(run).expected(run)


_DELTA: Premises = {"δ >= (m + 1) G²": _large_delta}
_GRADIENTS: Premises = {"the form that sees gradients": lambda run: not run.method.bandit}
_MAHDAVI = Claims(Mahdavi(), BOUNDED | COMMON_POINT | _DELTA)
_CAO_LIU = Claims(CaoLiu(), _GRADIENTS | BOUNDED | _DELTA)
_CAO_LIU_BOUNDS = _bounds(_CAO_LIU, "(D² + 2D P_T)")

FAMILIES = [
    _MAHDAVI.family(
        _MAHDAVI.step(lambda run: _step(run).expected(run)), *_bounds(_MAHDAVI, "‖y − x_1‖²")
    ),
    Family(
        CaoLiu,
        [_CAO_LIU.step(_cao_liu_step, FIXED_X), *_CAO_LIU_BOUNDS],
        dict.fromkeys(_CAO_LIU_BOUNDS, lambda method: not method.bandit),
    ),
]
