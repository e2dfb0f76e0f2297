"""The claims about `VQB`, whose queue is fed the previous constraint at the current point."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import VQB
from ocolt.theory.ceilings import loss_error
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, from_zero, half_squares
from ocolt.theory.guarantees.violations import (
    largest_g,
    loss_range,
    net_violation,
    variation_of_g,
    violation_within,
)
from ocolt.theory.guarantees.yu_neely import signed_round
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import BOUNDED, following_g, has_lipschitz_g
from ocolt.theory.record import Record, once, path_lengths


@once
def _path(run: Record) -> Array:
    """P_t of the minimisers, found as the method finds them."""
    return path_lengths(run.minimizers_by_round.x.reshape(run.T, -1))


def _gammas(run: Record) -> Array:
    D, B = run.setting.bounds("diameter", "lipschitz_g")
    decay = np.ones(run.T) if run.method.case == 1 else np.sqrt(run.t + 1)
    return (2 * B**2 * math.sqrt(2 * D) * decay) ** -0.5


@once
def _arrivals(run: Record) -> Array:
    """v_1 = 0 to v_{T+1}, where v_{t+1} = γ_t g_t(x_{t+1})."""
    return from_zero(_gammas(run)[:, None] * following_g(run))


@once
def _step(run: Record) -> ProximalStep:
    (diameter,), arrivals = run.setting.bounds("diameter"), _arrivals(run)[:-1]
    queue = run.queue_rule.queue(arrivals, floor=-arrivals)
    weights = _gammas(run)[:, None] * (queue[1:] + arrivals)
    prox_weight = np.sqrt(run.T / (diameter + _path(run)))
    return ProximalStep(run.gradients, prox_weight, weights=weights, queues={"queue": queue})


def _jumps(run: Record) -> Array:
    """j_t² = ‖γ_t g_t(x_t) − v_t‖²."""
    return 2 * half_squares(_gammas(run)[:, None] * run.g - _arrivals(run)[:-1])


@once
def _round(run: Record) -> Round:
    step, arrivals = _step(run), _arrivals(run)
    noise = half_squares(run.gradients) / step.prox_weight + _jumps(run)
    return signed_round(step, step.queues["queue"][1:], arrivals[:-1], arrivals[1:], noise)


def _regret_bound(run: Record) -> Array:
    (diameter,) = run.setting.bounds("diameter")
    root = np.sqrt(run.T * (diameter + _path(run)))
    return (4 * diameter + run.steepest**2 / 2) * root + np.cumsum(_jumps(run))


def _regret(run: Record) -> list[Inequality]:
    best = run.minimizers_by_round
    error = np.cumsum(
        _step(run).error_effect(run) + loss_error(run, run.error_radii(best, for_value=True))
    )
    return [run.at_most("regret", np.cumsum(run.loss - best.loss), _regret_bound(run), error)]


def _violation(run: Record) -> list[Inequality]:
    D, B = run.setting.bounds("diameter", "lipschitz_g")
    M, gammas, variation = largest_g(run), _gammas(run), variation_of_g(run)
    queue = np.sqrt(M**2 + 2 * (_regret_bound(run) + loss_range(run) * run.t) / gammas**2)
    if run.method.case == 1:
        jumps = gammas**2 * M * (M + 2 * variation)
    else:
        jumps = 4 * M**2 * np.sqrt(run.t) / (B**2 * math.sqrt(2 * D))
    summed = run.at_most("summed jumps", np.cumsum(_jumps(run)), jumps, ROUNDING * run.t * jumps)
    return [
        violation_within(run, net_violation(run), M + variation + queue),
        summed.where(np.full(run.T, run.problem.m > 0)),
    ]


def _valid_b(run: Record) -> bool:
    return has_lipschitz_g(run, *run.setting.bounds("lipschitz_g"))


_CLAIMS = Claims(VQB(), {**BOUNDED, "a B that bounds the change of g": _valid_b})
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run).expected(run)),
        _CLAIMS.round(_round, "L_{t+1} − L_t", "a_t Δ_t + ‖d_t‖²/(2a_t) + j_t²"),
        _CLAIMS.bound(
            "regret",
            "Against the minimisers, Reg_t <= E_t = (4D + G_f²/2) √(T (D + P_t)) + Σ j_u².",
            _regret,
        ),
        _CLAIMS.bound(
            "violation",
            "Viol_t <= M + V_g + √(M² + 2 (E_t + Ft)/γ_t²), where Σ j_u² <= γ²M (M + 2V_g) in "
            "case 1, and 4M² √t/(B² √(2D)) in case 2.",
            _violation,
        ),
    )
]
