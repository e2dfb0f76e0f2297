"""The theorems of Yi et al. (2021).

The slides give orders only. The constants are this project's, and what is checked is the sums
R_T and C_T from which the orders follow; docs/guarantees.md states them.
"""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods.yi import Yi
from ocolt.methods.yi_experts import YiExperts
from ocolt.theory.ceilings import Ceiling, by_minimizers, by_models, lowest, round_gains, telescoped
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees.family import Family
from ocolt.theory.guarantees.violations import cumulative_violation
from ocolt.theory.guarantees.yi_step import first_weights, rebuilt, step_sizes
from ocolt.theory.inequality import Inequality, tightest
from ocolt.theory.premises import (
    BOUNDED_AND_FIXED,
    FIXED_G,
    Premises,
    curvature_between,
    has_lipschitz_g,
    not_above,
    played_by,
)
from ocolt.theory.record import Record, unmet
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import compared


def _small_gamma0(run: Record) -> bool:
    has_lipschitz_g(run)
    lipschitz, gamma0 = run.need("lipschitz_g"), run.tuned.gamma0
    return not_above(gamma0 * math.sqrt(2) * lipschitz, 1.0) or unmet(
        f"γ₀ = {gamma0:.6g} exceeds {1 / (math.sqrt(2) * lipschitz):.6g}"
    )


def _power_schedule(run: Record) -> bool:
    alphas = step_sizes(run)[0]
    c = math.log2(alphas[0] / alphas[1])
    powers = alphas[0] / np.arange(1, len(alphas) + 1) ** c
    return run.method.strong_convexity is None and 0 < c < 1 and np.allclose(alphas, powers, atol=0)


def _harmonic_schedule(run: Record) -> bool:
    alphas = step_sizes(run)[0]
    return np.allclose(alphas * np.arange(1, len(alphas) + 1), alphas[0], atol=0)


def _small_mu(run: Record) -> bool:
    mu, sigma = 1 / run.method.alpha(1), run.need("strong_convexity_f")
    if not not_above(mu, sigma / 2):
        unmet(f"μ = {mu:.6g}, but the losses have σ = {sigma:.6g}")
    return curvature_between(run, run.problem.statement.f, run.points[1:], 2 * mu)


def _enough_experts(run: Record) -> bool:
    return 4**run.tuned.n > run.T or unmet(f"N = {run.tuned.n} and T = {run.T}")


def _regret_sum(run: Record, alphas: Array, centers: Array, extra: Array | float) -> Inequality:
    """Reg_T <= R_T + extra, where R_T = (D² + 2D P_T)/α_{T+1} + (G_f²/4) Σ α_{t+1}."""
    diameter, steps = run.need("diameter"), alphas[1:]
    offset = diameter**2 / steps + run.steepest**2 / 4 * np.cumsum(steps) + extra

    def ceiling() -> Ceiling:
        """That of the minimisers, which other claims share, unless it is too high."""
        first = by_minimizers(run)
        if (first.value <= offset).all():
            return first
        second = telescoped(run, round_gains(run, 1 / steps, centers, run.gradients), 1 / steps)
        return lowest([first, second])

    return RegretBound(offset, _inexactness(run, steps), 2 * diameter / steps).check(run, ceiling)


def _inexactness(run: Record, steps: Array) -> Array:
    """A step that is off by e adds 2De/α to the regret bound."""
    return 2 * run.need("diameter") * np.cumsum(run.accuracy[: run.T] / steps)


def _violation(run: Record) -> Inequality:
    """Σ ‖[g(x_t)]₊‖₁ <= C_T = √m Σ (Q_t − Q_{t−1})/γ_t, summed over the experts."""
    diameter, root_m = run.need("diameter"), math.sqrt(run.problem.m)
    alphas = step_sizes(run)[:, :-1]
    queue_bounds = np.sqrt(2 * run.steepest * diameter * (run.t - 1) + 2 * diameter**2 / alphas)
    growth = np.diff(queue_bounds, prepend=0.0) * np.sqrt(alphas) / run.tuned.gamma0
    error = root_m * run.need("lipschitz_g") * np.cumsum(run.accuracy[: run.T])
    bound = root_m * np.cumsum(growth.sum(axis=0))
    found = run.at_most("violation", cumulative_violation(run.g), bound, error)
    return found.where(np.full(run.T, run.problem.m > 0))


def _theorem_1(run: Record) -> list[Inequality]:
    return [_regret_sum(run, step_sizes(run)[0], run.points, 0.0), _violation(run)]


def _theorem_2(run: Record) -> list[Inequality]:
    mu = 1 / run.method.alpha(1)
    offset = mu * run.need("diameter") ** 2 + run.steepest**2 * np.log(run.t + 1) / (4 * mu)
    error = _inexactness(run, step_sizes(run)[0, 1:])
    return [RegretBound(offset, error).check(run, lambda: by_models(run, 2 * mu)), _violation(run)]


def _theorem_3(run: Record) -> list[Inequality]:
    beta, experts = run.tuned.beta, run.result.state["experts"].swapaxes(0, 1)
    hedging = beta * run.t * (run.steepest * run.need("diameter")) ** 2 / 8
    cases = zip(step_sizes(run), experts, first_weights(run.tuned.n), strict=True)
    regrets = [
        _regret_sum(run, alphas, points, hedging - math.log(weight) / beta)
        for alphas, points, weight in cases
    ]
    return [tightest(regrets), _violation(run)]


_SETTING: Premises = {
    **BOUNDED_AND_FIXED,
    "γ₀ <= 1/(√2 B)": _small_gamma0,
}

STEP = Claim(
    "yi-step",
    "Each point minimises its subproblem φ_t over X; in Algorithm 2, it mixes experts that do.",
    lambda run: compared(run, rebuilt),
    premises={
        "the method Yi or YiExperts": lambda run: isinstance(run.method, Yi | YiExperts),
        **FIXED_G,
    },
    method=Yi(),
)
THEOREM_1 = Claim(
    "yi-thm1",
    "With α_t = α₀/t^c, Reg_T <= R_T against each feasible sequence, and the violation <= C_T.",
    _theorem_1,
    premises={**played_by(Yi), "α_t = α₀/t^c with 0 < c < 1": _power_schedule, **_SETTING},
    method=Yi(),
)
THEOREM_2 = Claim(
    "yi-thm2",
    "With α_t = 1/(μt), Reg_T <= μD² + G_f² ln(T + 1)/(4μ) against each feasible point, and the "
    "violation <= C_T.",
    _theorem_2,
    premises={
        **played_by(Yi),
        "α_t = 1/(μt), which strong_convexity= selects": _harmonic_schedule,
        **_SETTING,
        "σ-strongly convex losses with μ <= σ/2": _small_mu,
    },
    method=Yi(strong_convexity=2.0),
)
THEOREM_3 = Claim(
    "yi-thm3",
    "For each expert i and feasible sequence, Reg_T <= R_{i,T} + ln(1/w_{i,1})/β + βTF²/8; "
    "and the violation <= Σ_i C_{i,T}.",
    _theorem_3,
    premises={**played_by(YiExperts), **_SETTING, "N experts with 4^N > T": _enough_experts},
    method=YiExperts(),
)

FAMILIES = [
    Family(
        Yi,
        (STEP, THEOREM_1, THEOREM_2),
        {
            THEOREM_1: lambda method: method.strong_convexity is None,
            THEOREM_2: lambda method: method.strong_convexity is not None,
        },
    ),
    Family(YiExperts, (STEP, THEOREM_3)),
]
