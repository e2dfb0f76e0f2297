"""The quick estimate of a point's forward error, from the factors of the Newton matrix M.

The error in x is about M⁻¹ times the errors in the equations. One step of Hager's method finds the
signs of those errors that move x most. M is singular where rows repeat, auxiliary variables are
free or minimisers tie, and that does no harm. Rows that only nearly repeat do, so a singular M
must prove to be singular to the last bit. Whatever does not is left to `forward_error`.
"""

import math

from ocolt.common.arrays import EPS, Array
from ocolt.exact.cones.product import POWER, SECOND_ORDER
from ocolt.exact.jit import inlined, jitable, kernel
from ocolt.exact.linearization import BINDING, may_have_left_a_cone, staleness
from ocolt.exact.lu import solve, solve_transposed
from ocolt.exact.newton import SHIFT
from ocolt.exact.scaling import Scaling, diagonal
from ocolt.exact.vectors import Sparse, Table, move
from ocolt.exact.workspace import Workspace, refactorize

_MARGIN = 4.0
"""Covers what one step of Hager's method misses, and the rounding in the errors themselves."""
_REGULAR = 1e-4
"""A shift or a staleness of δ can hide a solution of size 1/δ, but none below this part of that."""
_LEAK = 4e-15
"""What rounding leaves of the product of M with a null vector of size 1."""
_STILL = 1e-6
"""A null vector of size 1 whose part in x is smaller leaves x where it is."""
_FAINT = 1e-12
"""A scaled multiplier below this may be rounding error, or hide a slope of the other sign."""
_GOLDEN = 0.6180339887498949
"""Its multiples are spread evenly modulo 1, and so stand in for random numbers."""


@inlined
def estimate_error(work: Workspace, backward_error: float) -> float:
    """For the last point evaluated, relative to the size of x; infinite if it cannot tell."""
    scaling, linear, factors = work.scaling, work.linear, work.factors
    shape, response, null, spare = linear.shape[0], work.sides[0], work.sides[1], work.sides[2]
    n, scale = scaling.n, scaling.summary[0]["scale"]
    if _may_hide_a_flat_minimum(scaling):
        return math.inf
    # The factors of the last step serve if the answer shows that their differences do not matter.
    blur = math.inf
    left_a_cone = scaling.cones.curved.size > 0 and may_have_left_a_cone(scaling, linear.unknowns)
    if shape["shift"] >= 0 and not left_a_cone:
        blur = staleness(scaling, linear.unknowns) + (shape["shift"] or SHIFT)
    # Without a shift, a bound's row has one entry and fills no other. Most faces need none.
    next_shift = 0.0 if work.unshifted_first else SHIFT
    while True:
        if blur > _REGULAR:
            refactorize(scaling, linear, factors, next_shift)
            blur = next_shift = SHIFT
        side, kept = shape["side"], shape["kept"]
        _probe_of_x(scaling.entries, linear.unknowns, n, response)
        solve_transposed(factors, side, response)
        _worst_errors(scaling.entries, linear.unknowns, kept, response)
        solve(factors, side, response)
        in_x, in_all = _sizes(scaling.entries, linear.unknowns, n, kept, response)
        regular = in_all * blur <= _REGULAR
        if regular or blur == shape["shift"] == SHIFT:
            break
        blur = math.inf

    if not regular:
        # With D the shift, (M + D)⁻¹D keeps the null part of a vector, and shrinks the rest by δ.
        _times_shift(response, n, kept, null)
        solve(factors, side, null)
        move(response, null, -1.0, response)
        _times_shift(response, n, kept, spare)
        solve(factors, side, spare)
        move(response, spare, -1.0, response)
        _times_shift(null, n, kept, null)
        solve(factors, side, null)
        _times_shift(null, n, kept, null)
        null_in_x, null_in_all = _sizes(scaling.entries, linear.unknowns, n, kept, null)
        # A curved cone's multiplier may be off by the backward error, and it acts as curvature.
        allowed = _LEAK + (_MARGIN * backward_error if scaling.cones.curved.size else 0.0)
        if not _leak(linear.matrix, n, null) <= allowed * max(1.0, null_in_all):
            return math.inf
        # Along a curved set, a direction in which x is free may lead to no minimum at all.
        if scaling.cones.curved.size and null_in_x > _STILL * scale:
            return math.inf
        in_x, in_all = _sizes(scaling.entries, linear.unknowns, n, kept, response)
    # Between rows at an angle θ the multipliers respond by 1/θ², and x by 1/θ.
    amplification = max(1.0, in_x / scale, math.sqrt(in_all))
    return _MARGIN * max(backward_error, EPS) * amplification


@kernel
def _may_hide_a_flat_minimum(scaling: Scaling) -> bool:
    """A row that binds without a multiplier makes M regular, even for a loss as flat as x⁶."""
    cones = scaling.cones
    weakly_binding = uncurved = False
    for row in range(cones.zero, cones.linear if cones.curved.size else 0):
        weakly_binding |= -_FAINT < cones.argument[row] <= BINDING
    for i in range(scaling.n if weakly_binding else 0):
        uncurved |= scaling.entries[i].primary and diagonal(scaling.kkt, i) == 0
    if not uncurved:
        return False
    # A power is at its zero if one side of its cone has a multiplier, and its argument none.
    for cone in cones.curved:
        if cone.kind in (SECOND_ORDER, POWER):
            on_sides = on_argument = 0.0
            for row in range(cone.start, cone.stop):
                multiplier = abs(cones.nearest[row] - cones.argument[row])
                if row < cone.start + 2:
                    on_sides = max(on_sides, multiplier)
                else:
                    on_argument = max(on_argument, multiplier)
            if on_argument < _FAINT < on_sides:
                return True
    return False


@kernel
def _probe_of_x(entries: Table, unknowns: Table, n: int, probe: Array) -> None:
    for i in range(probe.size):
        probe[i] = 0.0
    for i in range(n):
        if entries[i].primary:
            probe[i] = math.copysign(_uneven(i), _uneven(i * i) - 1.25) * unknowns[i].unit


@kernel
def _worst_errors(entries: Table, unknowns: Table, kept: int, vector: Array) -> None:
    """Errors with the signs of `vector`. Equal sizes would hide a row that repeats another."""
    for i in range(entries.size):
        place = unknowns[i].place
        if place >= 0:
            size = _uneven(i) * unknowns[i].factor / entries[i].factor
            vector[place] = math.copysign(size, vector[place])
    for i in range(kept, vector.size):
        vector[i] = 0.0


@jitable
def _uneven(i: int) -> float:
    """A number between 1 and 1.5."""
    multiple = i * _GOLDEN
    return 1 + 0.5 * (multiple - math.floor(multiple))


@kernel
def _sizes(
    entries: Table, unknowns: Table, n: int, kept: int, vector: Array
) -> tuple[float, float]:
    """The largest move of a user's variable, in its own units, and the largest scaled entry."""
    in_x = in_all = 0.0
    for i in range(kept):
        if math.isnan(vector[i]):
            return math.inf, math.inf
        in_all = max(in_all, abs(vector[i]))
        if i < n and entries[i].primary:
            in_x = max(in_x, abs(vector[i]) * unknowns[i].unit)
    return in_x, in_all


@kernel
def _times_shift(vector: Array, n: int, kept: int, product: Array) -> None:
    for i in range(vector.size):
        product[i] = 0.0 if i >= kept else vector[i] * (SHIFT if i < n else -SHIFT)


@kernel
def _leak(matrix: Sparse, n: int, null: Array) -> float:
    """The largest entry of P or of Aᵀ times `null`; their sum would be small in any case."""
    largest = 0.0
    for row in range(n):
        from_x = -SHIFT * null[row]
        from_z = 0.0
        for stored in range(matrix.starts[row], matrix.starts[row + 1]):
            column = matrix.columns[stored]
            if column < n:
                from_x += matrix.values[stored] * null[column]
            else:
                from_z += matrix.values[stored] * null[column]
        largest = max(largest, abs(from_x), abs(from_z))
    return largest
