"""Premises that several claims share.

A constant may rest on the user's word, so each is also held against what the run shows: a wrong
constant must come out as an unmet premise, never as a broken theorem.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ocolt.bounds.constants import constants
from ocolt.calculus import Function
from ocolt.common.arrays import Array, length
from ocolt.errors import InfeasibleError
from ocolt.methods.base import Method
from ocolt.theory.record import Record, norms, once, unmet

Premises: TypeAlias = dict[str, Callable[[Record], bool]]

_SLACK = 1e-9
"""Constants that agree to this relative accuracy count as equal."""


def not_above(value: float, limit: float) -> bool:
    return value <= limit + _SLACK * abs(limit)


def played_by(kind: type[Method]) -> Premises:
    return {f"the method {kind.__name__}": lambda run: isinstance(run.method, kind)}


def _has_feasible_point(run: Record) -> bool:
    try:
        run.programs.furthest(np.zeros(run.problem.dim), run.rows[0])
    except InfeasibleError:
        return False
    return True


NO_CARRY: Premises = {
    "a problem without carried values": lambda run: not run.problem.statement.carried
}
FIXED_X: Premises = {
    "a hard set that does not change with t": lambda run: not run.problem.statement.domain_moves,
    **NO_CARRY,
}
PLAIN: Premises = {
    **FIXED_X,
    "a problem without budgets, which a comparator need not meet in each round": (
        lambda run: not run.problem.statement.budget_rows
    ),
}
FIXED_G: Premises = {
    "constraints that do not change with t": lambda run: not run.problem.statement.moving
}
FIXED_AND_FEASIBLE: Premises = {
    **PLAIN,
    **FIXED_G,
    "a point of X that meets the constraints": _has_feasible_point,
}


def has_diameter(run: Record, *others: Array) -> bool:
    """Whether D is known, and not contradicted by the points played or by these others."""
    diameter = run.need("diameter")
    points = np.vstack([run.points, *others])
    outermost = points[norms(points - points[0]).argmax()]
    spread = norms(points - outermost).max()
    return not_above(spread - 2 * run.accuracy.max(), diameter) or unmet(
        f"the diameter is given as {diameter:.6g}, but two points of X lie {spread:.6g} apart"
    )


BOUNDED: Premises = {**PLAIN, "a bounded X": has_diameter}
BOUNDED_AND_FIXED: Premises = {**FIXED_AND_FEASIBLE, "a bounded X": has_diameter}


def starts_feasible(run: Record) -> bool:
    gap = length(run.programs.feasible.nearest(run.x[0], run.rows[0]).x - run.x[0])
    return gap <= 2 * run.accuracy[0] + run.tolerance or unmet(f"x1 lies {gap:.3g} outside")


STARTS_IN_K: Premises = {**BOUNDED_AND_FIXED, "a feasible x1": starts_feasible}


@once
def following_g(run: Record) -> Array:
    """g_t(x_{t+1})."""
    return run.problem.statement.g.values(run.following, run.rows) if run.problem.m else run.g


def has_lipschitz_g(run: Record, lipschitz: float | None = None) -> bool:
    """Whether B, by default the problem's, is not contradicted by any step."""
    lipschitz = run.need("lipschitz_g") if lipschitz is None else lipschitz
    allowed = lipschitz * (norms(run.following - run.x) + _SLACK * run.size)
    if (norms(following_g(run) - run.g) > allowed + _SLACK * norms(run.g)).any():
        unmet(f"B is given as {lipschitz:.6g}, but g changes faster than that in the run")
    return True


def steepest_row(run: Record) -> float:
    """The largest norm of one constraint's subgradient in the run."""
    return float(norms(run.jacobians).max(initial=0.0))


def bounds_slope(run: Record, symbol: str, given: float, seen: float) -> bool:
    """Whether a bound on gradients covers those seen, at points that may be slightly outside X."""
    return not_above(seen, given * (1 + run.accuracy.max() / run.extent)) or unmet(
        f"{symbol} is given as {given:.6g}, but a gradient has the norm {seen:.6g}"
    )


@once
def has_common_point(run: Record) -> bool:
    """Whether one point of X meets the constraints of every round."""
    if not run.problem.statement.moving:
        return _has_feasible_point(run)
    try:
        run.programs.intersection.nearest(np.zeros(run.problem.dim), run.rows)
    except InfeasibleError:
        return False
    return True


@once
def slater_margin(run: Record) -> float:
    """s, or 0 without a Slater point. A search does not stop to derive it.

    A run cannot contradict a margin that is assumed, so that is held against the derived one.
    """
    assumed = "slater_margin" in run.problem.assume
    margin = (run.constants.slater_margin or 0.0) if assumed or run.thorough else 0.0
    if assumed and run.thorough and run.problem.m:
        unassumed = run.problem.with_rows(run.problem.rows)
        unassumed.assume = {}
        derived = constants(unassumed).slater_margin or 0.0
        if not not_above(margin, derived):
            unmet(f"the margin is given as {margin:.6g}, but no point has more than {derived:.6g}")
    return margin


def is_strongly_convex(run: Record) -> bool:
    """Whether the losses have the modulus that the method was given, if it was given one."""
    if not (sigma := run.method.strong_convexity):
        return True
    if not not_above(sigma, known := run.need("strong_convexity_f")):
        unmet(f"the method has σ = {sigma:.6g}, but the losses σ = {known:.6g}")
    return curvature_between(run, run.problem.statement.f, run.points[1:], sigma)


def has_lipschitz(run: Record) -> bool:
    """Whether the G that the method used bounds the gradients of the loss and the constraints."""
    (given,) = run.setting.bounds("lipschitz")
    return bounds_slope(run, "G", given, max(run.steepest, steepest_row(run)))


COMMON_POINT: Premises = {"a point that is feasible in every round": has_common_point}
STRONGLY_CONVEX: Premises = {
    "losses as strongly convex as the method takes them": is_strongly_convex
}
VALID_G: Premises = {"a G that bounds the gradients": has_lipschitz}


def curvature_between(
    run: Record, function: Function, others: Array, least: float, most: float = np.inf
) -> bool:
    """Whether the gradients at x_t and at `others` agree with these curvatures, in each round."""
    x = run.x[: len(others)]
    here, there = run.slopes(function, x), run.slopes(function, others)
    apart = norms(others - x) > 1e-4 * run.extent
    move, change = (others - x)[apart], (there - here)[apart]
    distance = norms(move)
    steepness = (norms(here) + norms(there))[apart] / distance
    rounding = _SLACK * (steepness + (most if np.isfinite(most) else least))
    low, high = np.sum(move * change, axis=1) / distance**2, norms(change) / distance
    if (flat := low + rounding < least).any():
        unmet(f"the strong convexity is given as {least:.6g}, but the run shows {low[flat][0]:.6g}")
    if (sharp := high - rounding > most).any():
        unmet(f"the smoothness is given as {most:.6g}, but the run shows {high[sharp][0]:.6g}")
    return True
