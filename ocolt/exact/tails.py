"""Tells a tie from a tail, where a function is flat to rounding error but still falls.

exp(x) far below 0 is a tail, and so is x²⁰ near 0. Both look like free directions of the Newton
matrix. But among true minimisers, a cone whose multiplier is not zero keeps its slack on one ray.
"""

from functools import partial

import numpy as np

from ocolt.common.arrays import Array, Indices, Mask
from ocolt.exact.complementary import by_cone
from ocolt.exact.correction import Corrector, Linearized
from ocolt.exact.links import nested_in
from ocolt.exact.squares import squared_bounds_at_zero
from ocolt.exact.zeros import Zeros, zeros_near

_FIRM = 1e-11
"""A scaled slack or multiplier below this counts as zero."""
_LOST_SLOPE = 1e-20
"""A scaled slope below this is too near what refinement leaves in the multipliers."""
_MOVES = 1e-6
"""What a free direction of length 1 changes by less than this, it leaves unchanged."""
_MARGIN = 10.0
"""Covers the curvature of a scaled cone, which is only about 1."""
_RUNAWAY = 1e6
"""A free x this far beyond every length in the data has been chasing a minimum."""


def is_at_flat_zero(at: Linearized) -> bool:
    """Whether the objective presses a power to its flat zero, as it does the outer square of x⁴."""
    return _pressed_flat_zeros(at).u.size > 0


def slope_is_lost(at: Linearized) -> bool:
    """Whether a power above 3 is so near its zero that even extended precision sees no slope."""
    zeros = _pressed_flat_zeros(at)
    # Up to a cube, such a slope moves x by less than is certified.
    rows = at.scaled.data.structure.n + zeros.u[zeros.exponent > 3]
    return bool((np.abs(at.scaled.origin / at.scaled.units)[rows] < _LOST_SLOPE).any())


def _pressed_flat_zeros(at: Linearized) -> Zeros:
    zeros = zeros_near(at.scaled)
    return zeros.among(zeros.flat & _is_pressed(at, zeros.v))


def _is_pressed(at: Linearized, rows: Indices) -> Mask:
    return np.abs(at.normal)[rows - at.scaled.data.structure.cones.linear] > _FIRM


def distance_along_tail(corrector: Corrector, *, converged: bool) -> Array:
    """A move, in scaled units, as long as the point may be from the end of a tail; 0 on a tie.

    The program must have curved cones.
    """
    at = corrector.at
    data, none = at.scaled.data, np.zeros(at.slack.size)
    n, cones, primary = data.structure.n, data.structure.cones, data.structure.primary
    probe = none.copy()
    probe[:n] = np.random.default_rng(0).normal(size=n)
    free = corrector.hidden(probe)
    free[n:] = 0.0
    if not np.abs(free[primary]).max() > _MOVES:
        return none
    if np.abs(at.scaled.origin[primary]).max() > _RUNAWAY * data.lengths[-1]:
        return free / _MOVES

    # Only `chords.py` can tell a flat zero from a tie. In x⁴ no cone need have a multiplier, as the
    # outer square is in P, on an auxiliary variable.
    zeros, moves = zeros_near(at.scaled), np.abs(at.scaled.matrix @ free)[n:] > _MOVES
    moving = zeros.v[zeros.flat & moves[zeros.u]]
    if (moving.size and nested_in(data)[moving].any()) or is_at_flat_zero(at):
        return free / _MOVES
    # Under the square of a curved function, steps that do not converge may stop anywhere nearby.
    if not converged and squared_bounds_at_zero(at.scaled).size:
        return free / _MOVES
    # With u all but zero, u log(u / w) still falls as w grows.
    if (moves[zeros.w] & _is_pressed(at, zeros.u)).any():
        return free / _MOVES

    total = partial(by_cone, cones, np.add)
    slack, change = at.nearest, (at.scaled.matrix @ free)[at.curved]
    off_ray = np.abs(change - slack * total(slack * change) / total(slack * slack))
    on_ray = (total(np.abs(at.normal)) > _FIRM) & (total(np.abs(slack)) > _FIRM)
    # The faces of a semidefinite cone are not rays.
    first = cones.kinds[0].sum()
    on_ray[first : first + cones.kinds[1].sum()] = False
    leaving = on_ray & (off_ray > _MOVES) & (off_ray == by_cone(cones, np.maximum, off_ray))
    # The slope vanishes, if anywhere, where the entry that leaves the ray does.
    to_the_end = (np.abs(slack) / off_ray)[leaving].max(initial=0.0)
    if converged:
        return free * to_the_end
    # Surfaces that only touch seem to share a stretch as long as the root of their violation.
    speed = by_cone(cones, np.maximum, np.abs(change))
    shared = (_MARGIN * np.sqrt(at.beyond) / speed)[speed > _MOVES].max(initial=0.0)
    return free * max(to_the_end, shared)
