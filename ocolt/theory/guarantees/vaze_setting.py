"""The premises of Vaze (2022), and the rates of contraction that follow from its constants."""

import math
from dataclasses import dataclass

import numpy as np

from ocolt.errors import InfeasibleError
from ocolt.methods.vaze import Vaze
from ocolt.theory.ceilings import optima
from ocolt.theory.premises import (
    PLAIN,
    Premises,
    curvature_between,
    has_diameter,
    not_above,
    played_by,
)
from ocolt.theory.record import Record, norms, unmet


@dataclass(frozen=True)
class Rates:
    """The paper's c₂, c₃ and c, and the repair's c*."""

    c2: float
    c3: float
    c: float
    repaired: float


def rates(run: Record) -> Rates:
    method, diameter = run.tuned, run.need("diameter")
    alpha, dist, l_f, l_g = method.alpha, method.dist, method.smoothness_f, method.smoothness_g
    nu_f, nu_g = run.need("strong_convexity_f"), run.need("strong_convexity_g")
    g_f, g_g = run.need("lipschitz_f"), method.lipschitz_g

    def damped(progress: float) -> float:
        return math.sqrt(max(1 - alpha * progress, 0.0))

    c2, c3 = damped(nu_f / (2 * l_f)), (diameter + alpha * dist) / (diameter + dist)
    c4, c5 = damped(nu_g / l_g), damped(nu_g / max(max(g_f, g_g) / dist, l_g))
    k = dist * min(nu_f / g_f, nu_g / g_g)
    return Rates(c2, c3, max(c2, c3, c4, c5), max(c2, c4, damped(k / (1 + k))))


def _is_curved(run: Record, function: str) -> bool:
    run.need(f"smoothness_{function}")
    return run.need(f"strong_convexity_{function}") > 0


def _is_feasible(run: Record) -> bool:
    try:
        _ = run.minimizers
    except InfeasibleError as error:
        unmet(str(error))
    return True


def _method_constants_valid(run: Record) -> bool:
    # With one constraint, a Lipschitz constant of the vector g serves as one of its row.
    slope = min(run.need("lipschitz_g_row"), run.constants.lipschitz_g or math.inf)
    least = {name: run.need(name) for name in ("smoothness_f", "smoothness_g")}
    for argument, needed in (least | {"lipschitz_g": slope}).items():
        given = getattr(run.method, argument)
        if given is not None and not not_above(needed, given):
            unmet(f"the method's {argument} = {given:.6g} is below the problem's {needed:.6g}")
    return True


def _constants_fit_the_run(run: Record) -> bool:
    statement, method = run.problem.statement, run.tuned
    functions = {
        "f": (statement.f, method.smoothness_f, run.need("lipschitz_f")),
        "g": (statement.g, method.smoothness_g, method.lipschitz_g),
    }
    for name, (function, smoothness, limit) in functions.items():
        least = run.need(f"strong_convexity_{name}")
        for others in (optima(run), run.points[1:]):
            curvature_between(run, function, others, least, smoothness)
        slope = np.max([norms(run.slopes(function, y)) for y in (run.x, optima(run))])
        if not not_above(slope - smoothness * run.accuracy.max(), limit):
            unmet(f"G_{name} is given as {limit:.6g}, but a gradient has the norm {slope:.6g}")
    return has_diameter(run, optima(run))


def premises(variant: str | None = None) -> Premises:
    """Those of every claim; with a `variant`, also that this one is played."""
    chosen = {f'Vaze(variant="{variant}")': lambda run: run.method.variant == variant}
    return {
        **played_by(Vaze),
        **(chosen if variant else {}),
        **PLAIN,
        "exactly one soft constraint": lambda run: run.problem.m == 1,
        "strongly convex, smooth losses": lambda run: _is_curved(run, "f"),
        "a strongly convex, smooth constraint": lambda run: _is_curved(run, "g"),
        "a bounded X": lambda run: run.need("diameter") > 0,
        "a feasible point in every round": _is_feasible,
        "valid constants in the method": _method_constants_valid,
        "constants that fit the run": _constants_fit_the_run,
    }
