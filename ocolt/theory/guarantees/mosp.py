"""The claims about `MOSP`, whose step weighs the last constraint by a multiplier."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import MOSP
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, gradient_noise, half_squares
from ocolt.theory.guarantees.violations import (
    changes_of_g,
    largest_g,
    loss_range,
    net_violation,
    variation_of_g,
    violation_within,
)
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED, following_g, slater_margin
from ocolt.theory.record import Record, dots, norms, once


@once
def _step(run: Record) -> ProximalStep:
    multiplier = run.queue_rule.queue(run.tuned.dual_step * run.g)
    prox_weight, queues = np.full(run.T, 1 / (2 * run.tuned.step)), {"multiplier": multiplier}
    return ProximalStep(run.gradients, prox_weight, weights=multiplier[1:], queues=queues)


def _multipliers(run: Record) -> Array:
    """λ_t, after round t's update."""
    return _step(run).queues["multiplier"][1:]


@once
def _round(run: Record) -> Round:
    step, mu, multiplier = _step(run), run.tuned.dual_step, _multipliers(run)
    arrivals = np.vstack([run.g[1:], following_g(run)[-1:]])  # z_t, with g_{T+1} = g_T
    before = half_squares(multiplier) / mu
    after = half_squares(np.maximum(multiplier + mu * arrivals, 0.0)) / mu
    drift = after - before - dots(multiplier, arrivals - following_g(run))
    noise = gradient_noise(run.gradients, step.prox_weight) + mu * half_squares(arrivals)
    return Round(step, drift, noise, before + after)


def _regret(run: Record) -> list[Inequality]:
    one, largest = _round(run), norms(_multipliers(run)).max()
    steps = np.cumsum(gradient_noise(run.gradients, one.step.prox_weight))
    arrivals = run.tuned.dual_step * (run.t + 1) * largest_g(run) ** 2 / 2
    return [one.dynamic(run, steps + arrivals + largest * variation_of_g(run))]


def _violation(run: Record) -> list[Inequality]:
    mu, level = run.tuned.dual_step, norms(_multipliers(run)) / run.tuned.dual_step
    found = [
        violation_within(run, net_violation(run), level, "violation by multiplier", any_points=True)
    ]
    room = slater_margin(run) - norms(np.maximum(changes_of_g(run), 0.0)).max()
    if room > 0:
        M, distance = largest_g(run), run.need("diameter") ** 2 / (2 * run.tuned.step)
        cap = M + (loss_range(run) + distance + mu * M**2 / 2) / (mu * room)
        found.append(violation_within(run, level, cap, "multiplier over μ"))
    return found


_CLAIMS = Claims(MOSP(), BOUNDED)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run).expected(run)),
        _CLAIMS.round(
            _round,
            "(‖λ_{t+1}‖² − ‖λ_t‖²)/(2μ) − <λ_t, z_t − g_t(x_{t+1})>",
            "Δ_t/(2α) + α ‖d_t‖²/2 + μ ‖z_t‖²/2",
        ),
        _CLAIMS.bound(
            "regret",
            "Reg_T <= (D² + 2D P_T)/(2α) + α Σ ‖d_t‖²/2 + μ (T + 1) M²/2 + V_g max ‖λ_t‖.",
            _regret,
        ),
        _CLAIMS.bound(
            "violation",
            "Viol_T <= ‖λ_T‖/μ. If a Slater margin s exceeds the largest rise v of g in a round, "
            "‖λ_t‖ <= μM + (F + D²/(2α) + μM²/2)/(s − v).",
            _violation,
        ),
    )
]
