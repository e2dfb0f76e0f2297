"""The measures of violation, and the quantities in which their bounds are stated.

A proof uses a bound such as G_f, H or V_g only at the points that were played. So the run's own
largest value takes its place, which is sharper and cannot be given wrongly.
"""

from dataclasses import replace

import numpy as np

from ocolt.common.arrays import Array
from ocolt.theory.ceilings import optima
from ocolt.theory.inequality import ROUNDING, Inequality, tightest
from ocolt.theory.premises import following_g, has_common_point
from ocolt.theory.record import Record, norms, once, path_lengths


def net_violation(run: Record) -> Array:
    """Viol_t = ‖[Σ g_u(x_u)]₊‖."""
    return norms(np.maximum(np.cumsum(run.g, axis=0), 0.0))


def cumulative_violation(g: Array) -> Array:
    """CCV_t = Σ_u Σ_j [g_{u,j}]₊."""
    return np.cumsum(np.maximum(g, 0.0).sum(axis=1))


def worst_violation(run: Record) -> Array:
    """Σ [h_u(x_u)]₊, where h is the largest constraint."""
    return np.cumsum(np.maximum(worst_constraint(run)[0], 0.0))


def violation_within(
    run: Record,
    measured: Array,
    bound: Array | float,
    name: str = "violation",
    *,
    any_points: bool = False,
) -> Inequality:
    """A sum of the constraints' values is at most `bound`; without constraints, in no round.

    With `any_points` the bound follows from a recursion alone, so inexact steps do not count.
    """
    slope = np.sqrt(run.problem.m) * largest_jacobian(run)
    moved = ROUNDING * run.size if any_points else run.step_error
    error = np.cumsum(slope * moved + ROUNDING * np.abs(run.g).sum(axis=1))
    found = run.at_most(name, measured, bound, error, scale=slope * run.extent)
    return found.where(np.full(run.T, run.problem.m > 0))


def sums_within(run: Record, bounds: Array, *, any_points: bool = True) -> list[Inequality]:
    """Each constraint's Σ g_u(x_u) is at most its column of `bounds`; see `violation_within`."""
    cases = [
        replace(
            violation_within(run, sums, bound, any_points=any_points), columns=np.full(run.T, j)
        )
        for j, (sums, bound) in enumerate(zip(np.cumsum(run.g, axis=0).T, bounds.T, strict=True))
    ]
    return [tightest(cases)] if cases else []


def never_violates(run: Record) -> list[Inequality]:
    """g(x_t) <= 0 in each round, up to what the tolerance of the points allows."""
    if not run.problem.m:
        return []
    slope, exact = largest_jacobian(run), run.solve_error[: run.T]
    allowed, error = slope * (run.accuracy[: run.T] - exact), slope * exact
    return [
        run.at_most(
            "largest constraint", run.g.max(axis=1), allowed, error, scale=slope * run.extent
        )
    ]


def worst_constraint(run: Record) -> tuple[Array, Array]:
    """h_t(x_t) and s_t, the largest constraint and its subgradient; zero without constraints."""
    if not run.problem.m:
        return np.zeros(run.T), np.zeros_like(run.x)
    worst = run.t - 1, run.g.argmax(axis=1)
    return run.g[worst], run.jacobians[worst]


@once
def largest_jacobian(run: Record) -> float:
    """B, as the largest spectral norm of J_t."""
    if run.problem.m <= 1:
        return float(norms(run.jacobians).max(initial=0.0))
    return float(np.linalg.norm(run.jacobians, 2, axis=(1, 2)).max())


def largest_g(run: Record) -> float:
    """M, as the largest norm of g_t at x_t or x_{t+1}."""
    return float(max(norms(run.g).max(), norms(following_g(run)).max()))


def loss_range(run: Record, sigma: float | None = None) -> float:
    """F = G_f D. Strong convexity needs G_f at the comparator too, and so the problem's own."""
    steepest = max(run.steepest, run.need("lipschitz_f")) if sigma else run.steepest
    return steepest * run.need("diameter")


def changes_of_g(run: Record) -> Array:
    """g_t(x_t) − g_{t−1}(x_t), which is zero in round 1."""
    return np.vstack([np.zeros_like(run.g[:1]), run.g[1:] - following_g(run)[:-1]])


def variation_of_g(run: Record) -> Array:
    """V_g up to each round, at the points played."""
    return np.cumsum(norms(changes_of_g(run)))


def feasible_path(run: Record) -> Array:
    """P_t of some feasible sequence: a fixed point if there is one, and else the minimisers."""
    return np.zeros(run.T) if has_common_point(run) else path_lengths(optima(run))
