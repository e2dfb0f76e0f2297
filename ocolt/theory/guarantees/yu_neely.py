"""The claims about `YuNeely`, whose queue is fed the signed constraints."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import YuNeely
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.steps import ProximalStep, Round, half_squares
from ocolt.theory.guarantees.violations import (
    largest_g,
    loss_range,
    net_violation,
    sums_within,
    violation_within,
)
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED_AND_FIXED, following_g, has_lipschitz_g, slater_margin
from ocolt.theory.record import Record, once


def _fed(queue: Array, arrivals: Array) -> Array:
    return np.maximum(-arrivals, queue + arrivals)


def signed_round(
    step: ProximalStep, queue: Array, arrivals: Array, next_arrivals: Array, noise: Array
) -> Round:
    """Its drift is the rise of L = (‖q‖² − ‖v‖²)/2, for a queue q that was just fed v."""
    before, after = half_squares(queue), half_squares(_fed(queue, next_arrivals))
    drift = (after - half_squares(next_arrivals)) - (before - half_squares(arrivals))
    return Round(step, drift, noise, before + after)


@once
def _schedule(run: Record) -> tuple[Array, Array, Array]:
    """α_t, γ_t, and 0 for each round after which the queue is emptied, else 1."""
    if not run.method.doubling:
        return np.full(run.T, run.tuned.alpha), np.full(run.T, run.tuned.gamma), np.ones(run.T)
    periods = 2.0 ** np.floor(np.log2(run.t + 1))
    alphas = 2 / ((run.setting.need("lipschitz_g") ** 2 + 1) * np.sqrt(periods))
    return alphas, periods**0.25, 1.0 * (run.t != 2 * periods - 2)


@once
def _step(run: Record) -> ProximalStep:
    alphas, gammas, kept = _schedule(run)
    arrivals = gammas[:, None] * run.g
    carried = np.append(1.0, kept)[:, None]
    fed = run.queue_rule.queue(arrivals, kept=carried[:-1], floor=-arrivals)
    weights, before = gammas[:, None] * (fed[1:] + arrivals), carried * fed
    return ProximalStep(run.gradients, 1 / alphas, weights=weights, queues={"queue": before})


def _room(run: Record) -> Array:
    """κ = 2/α − γ²B²."""
    alphas, gammas, _ = _schedule(run)
    return 2 / alphas - (gammas * run.need("lipschitz_g")) ** 2


@once
def _round(run: Record) -> Round:
    step, gammas = _step(run), _schedule(run)[1][:, None]
    arrivals, next_arrivals = gammas * run.g, gammas * following_g(run)
    queue = _fed(step.queues["queue"][:-1], arrivals)
    noise = half_squares(run.gradients) / _room(run)
    return signed_round(step, queue, arrivals, next_arrivals, noise)


def _regret(run: Record) -> list[Inequality]:
    one, diameter = _round(run), run.need("diameter")
    if run.method.doubling:
        constant = (run.need("lipschitz_g") ** 2 + 1) * diameter**2 + run.steepest**2
        return [one.static(run, (1 + 1 / math.sqrt(2)) * constant * np.sqrt(run.t + 1))]
    noise = np.cumsum(one.noise)
    return [
        one.static(run, noise, distance_price=1 / run.tuned.alpha),
        one.dynamic(run, noise, name="regret against a path"),
    ]


def _queue(run: Record) -> list[Inequality]:
    return sums_within(run, _step(run).queues["queue"][1:] / run.tuned.gamma)


def _violation(run: Record) -> list[Inequality]:
    violation, margin = net_violation(run), slater_margin(run)
    D, F, M = run.need("diameter"), loss_range(run), largest_g(run)
    if run.method.doubling:
        margin = margin or run.need("slater_margin")
        period = 3 * M + (F + (run.need("lipschitz_g") ** 2 + 1) * D**2 / 2) / margin
        return [violation_within(run, violation, np.log2(run.t + 1) * period)]
    alpha, gamma = run.tuned.alpha, run.tuned.gamma
    growing = np.sqrt(M**2 + 2 * (D**2 / alpha + (run.t - 1) * F) / gamma**2)
    found = [violation_within(run, violation, growing)]
    if margin:
        constant = 3 * M + (F + D**2 / alpha) / (gamma**2 * margin)
        found.append(violation_within(run, violation, constant, "violation with a Slater point"))
    return found


_CLAIMS = Claims(
    YuNeely(),
    {
        **BOUNDED_AND_FIXED,
        "κ = 2/α − γ²B² > 0": lambda run: has_lipschitz_g(run) and _room(run).min() > 0,
    },
)
_ALWAYS = [
    _CLAIMS.step(lambda run: _step(run).expected(run)),
    _CLAIMS.round(_round, "L_{t+1} − L_t", "Δ_t/α + ‖d_t‖²/(2κ)"),
    _CLAIMS.bound(
        "regret",
        "Reg_T <= ‖y − x_1‖²/α + Σ ‖d_t‖²/(2κ), with D² + 2D P_T for the distance against a "
        "path. With doubling, Reg_T <= (1 + 1/√2)((B² + 1) D² + G_f²) √(T + 1).",
        _regret,
    ),
    _CLAIMS.bound(
        "violation",
        "Viol_T <= √(M² + 2 (D²/α + (T − 1) F)/γ²), and with a Slater margin s it "
        "is at most 3M + (F + D²/α)/(γ²s). Doubling needs s, and adds a factor log₂(T + 1).",
        _violation,
    ),
]
_QUEUE = _CLAIMS.bound(
    "queue",
    "For each constraint, Σ g(x_t) <= q_T/γ.",
    _queue,
    {"no doubling": lambda run: not run.method.doubling},
)
FAMILIES = [Family(YuNeely, [*_ALWAYS, _QUEUE], {_QUEUE: lambda method: not method.doubling})]
