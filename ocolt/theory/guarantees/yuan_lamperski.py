"""The claims about `YuanLamperski`, whose multiplier is the present violation over θ_t."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import YuanLamperski
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import ProximalStep, Round, half_squares, weighted_slopes
from ocolt.theory.guarantees.violations import loss_range, violation_within
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED_AND_FIXED, STRONGLY_CONVEX, VALID_G
from ocolt.theory.record import Record, norms, once


@once
def _schedule(run: Record) -> tuple[Array, Array]:
    """θ_t and η_t."""
    (G,), rows = run.setting.bounds("lipschitz"), run.problem.m + 1
    if sigma := run.method.strong_convexity:
        etas = 1 / (sigma * (run.t + 1))
    else:
        (R,) = run.setting.bounds("reach")
        etas = np.full(run.T, run.T**-run.tuned.beta / (G * math.sqrt(rows * R)))
    return rows * G**2 * etas, etas


def _step(run: Record) -> ProximalStep:
    thetas, etas = _schedule(run)
    multiplier = np.maximum(run.g, 0.0) / thetas[:, None]
    cost = run.gradients + weighted_slopes(run, multiplier)
    return ProximalStep(cost, 1 / (2 * etas), queues={"multiplier": multiplier})


@once
def _round(run: Record) -> Round:
    thetas = _schedule(run)[0]
    return Round(_step(run), half_squares(np.maximum(run.g, 0.0)) / thetas, thetas / 2)


def _distance_price(run: Record) -> float:
    """c/2, the charge for the comparator's squared distance from x_1."""
    return (run.method.strong_convexity or 1 / _schedule(run)[1][0]) / 2


def _regret(run: Record) -> list[Inequality]:
    one, sigma = _round(run), run.method.strong_convexity or 0.0
    extra, name = np.cumsum(one.drift), "regret with the violation"
    return [
        one.static(
            run,
            np.cumsum(one.noise),
            sigma=sigma,
            distance_price=_distance_price(run),
            extra=extra,
            name=name,
        )
    ]


def _violation(run: Record) -> list[Inequality]:
    thetas, F = np.cumsum(_schedule(run)[0]), loss_range(run, run.method.strong_convexity)
    regret = _distance_price(run) * run.need("diameter") ** 2 + thetas / 2
    violation = np.cumsum(norms(np.maximum(run.g, 0.0)))
    return [violation_within(run, violation, np.sqrt(2 * (regret + F * run.t) * thetas))]


_CLAIMS = Claims(YuanLamperski(), BOUNDED_AND_FIXED | VALID_G | STRONGLY_CONVEX)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _step(run).expected(run)),
        _CLAIMS.round(_round, "‖[g(x_t)]₊‖²/(2θ_t)", "Δ_t/(2η_t) + θ_t/2"),
        _CLAIMS.bound(
            "regret",
            "Reg_T + Σ ‖[g(x_t)]₊‖²/(2θ_t) <= E_T = c ‖y − x_1‖²/2 + Σ θ_t/2, where c is 1/η, or σ "
            "for strongly convex losses.",
            _regret,
        ),
        _CLAIMS.bound("violation", "Σ ‖[g(x_t)]₊‖ <= √(2 (E_T + FT) Σ θ_t).", _violation),
    )
]
