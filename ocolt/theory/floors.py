"""Regrets that some comparator attains, found without compiling a program over many rounds.

A search judges its instances by these, so what it takes for a violation is one.
"""

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.errors import InfeasibleError
from ocolt.theory.ceilings import (
    FAR,
    Ceiling,
    by_minimizers,
    exact_static,
    hessians,
    loss_error,
    optima,
)
from ocolt.theory.record import Record, dots, path_lengths, unmet

_PREFIXES = 4
"""Comparators are sought for the whole run, its first half, and so on: so many prefixes in all."""


def static_floor(run: Record, distance_price: float = 0.0) -> Ceiling:
    """Each prefix's regret against a good fixed point y, less distance_price ‖y − x_1‖²."""
    if (exact := exact_static(run, distance_price=distance_price)) is not None:
        return exact
    if (found := _against_guesses(run, distance_price)) is None:
        unmet("needs a feasible comparator: no point is feasible in every round")
    return found


def path_floors(run: Record, price: Array) -> list[Ceiling]:
    """The same against the minimisers, which pay for their path, and a fixed point if any."""
    best = by_minimizers(run)
    charge = price * path_lengths(optima(run))
    fixed = exact_static(run) or _against_guesses(run, 0.0)
    return [Ceiling(best.value - charge, best.error, charge), *([fixed] if fixed else [])]


def _against_guesses(run: Record, distance_price: float) -> Ceiling | None:
    """None if no point is feasible in every round."""
    statement = run.problem.statement
    value, error, charge = np.full(run.T, -np.inf), np.zeros(run.T), np.zeros(run.T)
    for n in {-(-run.T // 2**k) for k in range(_PREFIXES)}:
        served = n if statement.moving else run.T
        onto = run.programs.intersection if statement.moving else run.programs.feasible
        guesses = _guesses(run, n, distance_price)
        rows = [run.rows[:n] if statement.moving else run.rows[0]] * len(guesses)
        try:
            points, reaches = run.solved(onto.nearest, guesses, rows)
        except InfeasibleError:
            return None
        for y, reach in zip(points, reaches, strict=True):
            losses = statement.f.values(np.broadcast_to(y, (served, y.size)), run.rows[:served])
            paid = distance_price * length(y - run.x[0]) ** 2
            regret = np.cumsum(run.loss[:served] - losses[:, 0]) - paid
            better = np.flatnonzero(regret > value[:served])
            value[better], charge[better] = regret[better], paid
            error[better] = np.cumsum(loss_error(run, reach))[better]
    return Ceiling(value, error, charge) if np.isfinite(value).all() else None


def _guesses(run: Record, n: int, distance_price: float) -> list[Array]:
    """Points whose projections may be good for the first n rounds.

    If the losses are linear or round quadratics, there is one, and its projection is the best.
    """
    origin, curvatures = run.x[0], hessians(run)
    known = curvatures is not None and curvatures.ndim == 1
    curvatures = curvatures[:n] if curvatures is not None and known else np.zeros(n)
    slope = dots((run.x[:n] - origin).T, curvatures) - run.gradients[:n].sum(axis=0)
    far = FAR * (run.constants.diameter or run.size)
    curvature = max(curvatures.sum() + 2 * distance_price, length(slope) / far)
    peak = origin + slope / curvature if curvature else origin
    return [peak] if known else [peak, run.x[n // 2 : n].mean(axis=0)]
