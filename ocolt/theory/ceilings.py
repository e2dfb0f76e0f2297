"""Ceilings on the regret of every prefix against every comparator, for one small solve a round."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array
from ocolt.errors import InfeasibleError, UnboundedError
from ocolt.theory.inequality import ROUNDING
from ocolt.theory.record import Record, dots, norms, once, unmet

_HESSIAN_ENTRIES = 2_000_000
"""The most entries of the rounds' Hessians that are worth storing for an exact ceiling."""
FAR = 1e3
"""A point this many diameters away projects on nearly the furthest point in its direction."""


class Ceiling(NamedTuple):
    """For each prefix, a number that no comparator's regret less its charge exceeds.

    A floor, which one comparator attains, has the same form.

    Attributes:
        error: How far inexact solves and rounding can move it.
        charge: The charge of the comparator that comes nearest.
    """

    value: Array
    error: Array
    charge: Array | float = 0.0


class Gains(NamedTuple):
    """The largest value of a linear function in each round.

    Attributes:
        attained: Its value at the best point found.
        unattained: How much larger it may be elsewhere.
        error: How far inexact solves can move it.
    """

    attained: Array
    unattained: Array | float
    error: Array


@contextmanager
def comparators_exist() -> Iterator[None]:
    """Makes it a premise that the programs solved within have answers."""
    try:
        yield
    except InfeasibleError as error:
        unmet(f"needs a feasible comparator: {error}")
    except UnboundedError as error:
        unmet(f"needs a worst comparator: {error}")


def optima(run: Record) -> Array:
    """x_t*, flat."""
    with comparators_exist():
        return run.minimizers.x.reshape(run.T, -1)


def furthest(run: Record, slopes: Array, *, margin: float = 0.0) -> tuple[Array, Array]:
    """For each round, a y that maximises <slope, y> with g_t(y) <= −margin, and its error."""
    steepness = norms(slopes)[:, None]
    directions = np.divide(slopes, steepness, out=np.zeros_like(slopes), where=steepness > 0)
    with comparators_exist():
        return run.solved(
            run.programs.furthest, directions, run.rows, [margin] * run.T, for_value=True
        )


def gains(run: Record, slopes: Array, origins: Array, *, nested: bool = False) -> Gains:
    """The largest <slope_t, y − origin_t> over K_t or, if `nested`, over K_1 ∩ ... ∩ K_t."""
    steepness = norms(slopes)
    if not (nested and run.problem.statement.moving):
        y, error = furthest(run, slopes)
        return Gains(dots(slopes, y - origins), 0.0, steepness * error)
    # An intersection only offers projections. If y is the projection of c + Ru, then no point of
    # the set lies more than D ‖y − c‖/R beyond y along u.
    reach = FAR * run.need("diameter") / np.where(steepness > 0, steepness, 1.0)
    targets = run.following + reach[:, None] * slopes
    with comparators_exist():
        y, error = run.solved(run.programs.intersection.nearest, targets, _prefixes(run.rows))
    unattained = steepness * norms(y - run.following) / FAR
    return Gains(
        dots(slopes, y - origins), unattained, steepness * (error + ROUNDING * norms(targets))
    )


def round_gains(
    run: Record, prox_weight: Array, centers: Array, slopes: Array, *, nested: bool = False
) -> Gains:
    """The largest <slope_t, z_t − y> − a_t (‖y − z_t‖² − ‖y − z_{t+1}‖²) over feasible y.

    The squares of y cancel, so this is linear in y. `centers` holds z_1 to z_{T+1}; without the
    last one, z_T stands in for it.
    """
    here = centers[: run.T]
    moves = np.diff(centers, axis=0, append=centers[-1:])[: run.T]
    found = gains(run, -slopes - 2 * prox_weight[:, None] * moves, here, nested=nested)
    return found._replace(attained=found.attained + prox_weight * dots(moves, moves))


def telescoped(
    run: Record,
    rounds: Gains,
    prox_weight: Array,
    *,
    sigma: float = 0.0,
    distance_price: float = 0.0,
) -> Ceiling:
    """The sum of `round_gains`, plus the most that the distances in them can add up to.

    With a price of 2D a_n on path length it bounds the regret against any path, if a_t does not
    fall. Against a fixed point, σ-strong convexity lowers it, and so does a charge of
    distance_price ‖y − z_1‖².
    """
    growth = np.diff(prox_weight, prepend=distance_price) - sigma / 2
    distances = run.need("diameter") ** 2 * np.cumsum(np.maximum(growth, 0.0))
    value = distances + np.cumsum(rounds.attained + rounds.unattained)
    return Ceiling(value, np.cumsum(rounds.error + ROUNDING * np.abs(rounds.attained)))


def by_minimizers(run: Record) -> Ceiling:
    """The regret against each round's minimiser, whose path is left unpaid."""
    with comparators_exist():
        best = run.minimizers
    return Ceiling(
        np.cumsum(run.loss - best.loss),
        np.cumsum(loss_error(run, run.error_radii(best, for_value=True))),
    )


def lowest(ceilings: list[Ceiling]) -> Ceiling:
    """The lowest of several ceilings at each prefix."""
    values, errors = np.array([each[:2] for each in ceilings]).swapaxes(0, 1)
    best = (values + errors).argmin(axis=0), np.arange(values.shape[1])
    return Ceiling(values[best], errors[best])


def loss_error(run: Record, reach: Array | float) -> Array:
    """How far f_t(x_t) − f_t(y_t) can move by rounding, and if y_t is off by `reach`."""
    return run.steepest * reach + 2 * ROUNDING * np.abs(run.loss)


def by_models(run: Record, curvatures: Array | float, *, distance_price: float = 0.0) -> Ceiling:
    """The regret against the worst point of a fixed K, with each loss replaced by a lower model.

    The model of f_t touches it at x_t. Its Hessian is a multiple of the identity, or a matrix.
    """
    origin, curvatures = run.x[0], np.asarray(curvatures, float)
    x, d = run.x - origin, run.gradients
    matrices = curvatures.ndim == 3
    if not matrices:
        curvatures = np.broadcast_to(curvatures, run.T)
    bent = np.einsum("tij,tj->ti", curvatures, x) if matrices else curvatures[:, None] * x
    # The regret against origin + v is constant + <slope, v> − v' quadratic v, less the charge.
    terms = dots(d - bent / 2, x)
    slopes, quadratics = np.cumsum(bent - d, axis=0), np.cumsum(curvatures, axis=0) / 2
    with comparators_exist():
        y, error = (_peaks if matrices else _round_peaks)(run, slopes, quadratics, distance_price)
    v = y - origin
    curved = np.einsum("tij,tj->ti", quadratics, v) if matrices else quadratics[:, None] * v
    charge = distance_price * dots(v, v)
    value = np.cumsum(terms) + dots(slopes - curved, v) - charge
    rounding = np.cumsum(np.abs(terms)) + np.cumsum(norms(d) + norms(bent)) * norms(v)
    steepness = norms(slopes - 2 * (curved + distance_price * v))
    return Ceiling(value, steepness * error + ROUNDING * rounding, charge)


def exact_static(run: Record, *, distance_price: float = 0.0) -> Ceiling | None:
    """A ceiling that a fixed point attains, if the losses are quadratic and K is fixed."""
    if run.problem.statement.moving or (curvatures := hessians(run)) is None:
        return None
    return run.remembered(
        (exact_static, distance_price),
        lambda: by_models(run, curvatures, distance_price=distance_price),
    )


@once
def hessians(run: Record) -> Array | None:
    """The Hessians of quadratic losses, each as a number if all are multiples of the identity."""
    dim, f = run.problem.dim, run.problem.statement.f
    if run.programs.linear_losses:
        return np.zeros(run.T)
    if not run.programs.quadratic_losses or run.T * dim**2 > _HESSIAN_ENTRIES:
        return None
    # A long step keeps the differences of gradients clear of their rounding.
    step = FAR * run.size
    ahead = [run.slopes(f, run.x + move) for move in step * np.eye(dim)]
    found = (np.stack(ahead, axis=1) - run.gradients[:, None]) / step
    mean = np.trace(found, axis1=1, axis2=2) / dim
    uneven = np.abs(found - mean[:, None, None] * np.eye(dim)).max(axis=(1, 2))
    return mean if (uneven <= ROUNDING * mean).all() else found


def _round_peaks(
    run: Record, slopes: Array, quadratics: Array, distance_price: float
) -> tuple[Array, Array]:
    """Each maximiser of <slope, y − x_1> − (quadratic + distance_price) ‖y − x_1‖² over K."""
    quadratics = quadratics + distance_price
    y, error, curved = np.empty_like(slopes), np.empty(run.T), quadratics > 0
    if not curved.all():
        y, error = furthest(run, np.where(curved[:, None], 0.0, slopes))
    targets = run.x[0] + slopes[curved] / (2 * quadratics[curved, None])
    y[curved], error[curved] = run.solved(run.programs.feasible.nearest, targets, run.rows[curved])
    return y, error


def _peaks(
    run: Record, slopes: Array, quadratics: Array, distance_price: float
) -> tuple[Array, Array]:
    """The same with a matrix for each quadratic."""
    quadratics = quadratics + distance_price * np.eye(run.problem.dim)
    values, vectors = np.linalg.eigh(quadratics)
    values = np.where(values > ROUNDING * values[:, -1:], values, 0.0)
    roots = np.sqrt(values)[:, :, None] * vectors.swapaxes(1, 2)
    return run.solved(
        run.programs.lowest_quadratic, roots, -slopes - 2 * quadratics @ run.x[0], for_value=True
    )


def _prefixes(rows: Array) -> Iterator[Array]:
    return (rows[:n] for n in range(1, len(rows) + 1))
