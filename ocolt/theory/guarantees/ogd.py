"""The claims about projected online gradient descent."""

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.methods import OGD
from ocolt.theory.ceilings import by_models
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.steps import half_squares, never_rise, projected_descent
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import (
    BOUNDED_AND_FIXED,
    FIXED_X,
    STARTS_IN_K,
    STRONGLY_CONVEX,
    starts_feasible,
)
from ocolt.theory.record import Record, norms, once
from ocolt.theory.regret import RegretBound


@once
def _steps(run: Record) -> Array:
    """η_t, from the constants that the method knew in advance."""
    return np.array([run.method.step_size(t, run.setting) for t in range(1, run.T + 1)], float)


def _regret(run: Record) -> list[Inequality]:
    steps, diameter = _steps(run), run.need("diameter")
    noise = np.cumsum(steps * half_squares(run.gradients))
    errors = 2 * np.cumsum(run.accuracy[: run.T] / steps)
    if steps[0] == steps[-1]:
        # The worst comparator lies within η ‖Σ d_t‖ of x_1, however large X is.
        travel = steps[0] * norms(np.cumsum(run.gradients, axis=0))
        span = length(np.ptp(run.points, axis=0)) + travel
        bound = RegretBound(
            noise, np.minimum(span, diameter) * errors, distance_price=1 / (2 * steps[0])
        )
    else:
        bound = RegretBound(diameter**2 / (2 * steps) + noise, diameter * errors)
    return [bound.check(run, lambda: by_models(run, 0.0, distance_price=bound.distance_price))]


def _logarithmic_regret(run: Record) -> list[Inequality]:
    steps, sigma = _steps(run), run.method.strong_convexity
    noise = np.cumsum(steps * half_squares(run.gradients))
    error = 2 * run.need("diameter") * np.cumsum(run.accuracy[: run.T] / steps)
    return [RegretBound(noise, error).check(run, lambda: by_models(run, sigma))]


def _is_harmonic(run: Record) -> bool:
    sigma = run.method.strong_convexity
    return sigma is not None and np.allclose(sigma * run.t * _steps(run), 1)


_CLAIMS = Claims(OGD(), BOUNDED_AND_FIXED)
_STEP = _CLAIMS.step(lambda run: projected_descent(run, _steps(run)), FIXED_X)
_STATIC = _CLAIMS.bound(
    "static",
    "For each feasible y, Reg_T <= D²/(2η_T) + Σ η_t ‖d_t‖²/2. With a constant step, ‖x_1 − y‖ "
    "replaces D.",
    _regret,
    {
        "positive steps that do not increase": lambda run: never_rise(_steps(run)),
        "a feasible x1": starts_feasible,
    },
)
_STRONGLY_CONVEX = Claims(OGD(strong_convexity=2.0), STARTS_IN_K).bound(
    "strongly-convex",
    "With η_t = 1/(σt), Reg_T <= Σ ‖d_t‖²/(2σt) <= G_f² (1 + ln T)/(2σ) for each feasible y.",
    _logarithmic_regret,
    {"η_t = 1/(σt), which strong_convexity= selects": _is_harmonic, **STRONGLY_CONVEX},
)
FAMILIES = [
    Family(
        OGD,
        [_STEP, _STATIC, _STRONGLY_CONVEX],
        {
            _STEP: lambda method: False,  # It is checked in an audit, or on request.
            _STRONGLY_CONVEX: lambda method: method.strong_convexity is not None,
        },
    )
]
