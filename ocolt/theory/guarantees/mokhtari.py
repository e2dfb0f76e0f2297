"""The claims about `Mokhtari`, whose step contracts towards each round's minimiser."""

from dataclasses import replace

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.methods import Mokhtari
from ocolt.theory.ceilings import optima
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import projected_descent
from ocolt.theory.guarantees.violations import largest_jacobian
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import PLAIN, curvature_between, not_above
from ocolt.theory.record import LEAST_ERROR, Record, norms, path_lengths, unmet
from ocolt.theory.step_check import Expected


def _step(run: Record) -> Expected:
    undamped = projected_descent(run, np.full(run.T, 1 / run.tuned.mu))
    return replace(undamped, points=run.x + run.method.damping * (undamped.points - run.x))


def _progress(run: Record) -> float:
    """κσ/μ."""
    return min(run.method.damping * run.need("strong_convexity_f") / run.tuned.mu, 1.0)


def _curvature_fits(run: Record) -> bool:
    sigma, smoothness = run.need("strong_convexity_f"), run.need("smoothness_f")
    f = run.problem.statement.f
    if not not_above(smoothness, run.tuned.mu):
        unmet(f"μ = {run.tuned.mu:.6g}, but L = {smoothness:.6g}")
    return all(
        curvature_between(run, f, y, sigma, smoothness) for y in (optima(run), run.following)
    )


def _round(run: Record) -> list[Inequality]:
    before, after = norms(run.x - optima(run)), norms(run.following - optima(run))
    error, progress = run.step_error + 2 * run.error_radii(run.minimizers), _progress(run)
    options = {"unit": progress * before, "scale": run.extent}
    found = run.at_most("distance to x_t*", after, (1 - progress) * before, error, **options)
    return [found.where(run.t < len(run.points))]


def _summed(run: Record, name: str, terms: Array, slope: float, rounding: Array) -> Inequality:
    """Σ terms <= slope Z_t, where each term is at most `slope` times the distance to x_t*."""
    best, progress = optima(run), _progress(run)
    total = (length(run.x[0] - best[0]) + path_lengths(best)) / progress
    error = slope * np.cumsum(run.step_error + 4 * run.error_radii(run.minimizers)) / progress
    error += ROUNDING * np.cumsum(np.abs(rounding))
    scale = slope * run.extent * run.t / progress
    return run.at_most(name, np.cumsum(terms), slope * total, error, scale=scale)


def _regret(run: Record) -> list[Inequality]:
    best, gaps = optima(run), np.abs(run.loss - run.minimizers.loss)
    steepest = max(run.steepest, norms(run.slopes(run.problem.statement.f, best)).max())
    # Even at a flat minimum, a loss is only known to within its curvature times this distance.
    steepest = max(steepest, run.tuned.mu * LEAST_ERROR * run.size)
    return [
        _summed(run, "summed distance", norms(run.x - best), 1.0, np.zeros(run.T)),
        _summed(run, "regret", gaps, steepest, 2 * run.loss),
    ]


def _violation(run: Record) -> list[Inequality]:
    excess = norms(np.maximum(run.g, 0.0))
    return (
        [_summed(run, "violation", excess, largest_jacobian(run), excess)] if run.problem.m else []
    )


_CLAIMS = Claims(
    Mokhtari(),
    {
        **PLAIN,
        "strongly convex losses": lambda run: run.need("strong_convexity_f") > 0,
        "L-smooth losses with μ >= L": _curvature_fits,
    },
)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step),
        _CLAIMS.bound("round", "‖x_{t+1} − x_t*‖ <= (1 − κσ/μ) ‖x_t − x_t*‖.", _round),
        _CLAIMS.bound(
            "regret",
            "With Z_T = μ (‖x_1 − x_1*‖ + P_T)/(κσ), Σ ‖x_t − x_t*‖ <= Z_T and "
            "Σ |f_t(x_t) − f_t(x_t*)| <= G_f Z_T.",
            _regret,
        ),
        _CLAIMS.bound("violation", "Σ ‖[g_t(x_t)]₊‖ <= B Z_T.", _violation),
    )
]
