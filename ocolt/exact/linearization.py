"""The linear system of one Newton step.

With J the derivative of the projection, in scaled units, the matrix is

    [ P + δI        Aᵀ           ]
    [ (I − J) A    −δI − keep·J  ]

The shift δ makes it invertible where rows repeat or the answer is not unique. An inequality that
is slack loses its multiplier whole, so its row and column are left out. Each term of rank one in
J gets an unknown of its own, after the others.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.cones.product import SECOND_ORDER, differentiate
from ocolt.exact.cones.second_order import DIAGONAL, NORMAL_WEIGHT, RAY_WEIGHT, VECTORS
from ocolt.exact.jit import forced_inline, inlined, kernel
from ocolt.exact.scaling import Scaling
from ocolt.exact.vectors import Places, Sparse, Table, record

BINDING = 1e-14
"""An inequality counts as binding up to this scaled slack, which may be rounding error."""
_OUTSIDE = 1e-15
"""A projection that moves a scaled point by more than this does not merely round it."""
_RESCALED = 4.0
"""Factors do not serve once a unit has changed by this factor, for the shift changes with it."""

UNKNOWN = record(
    place=np.intp,  # In the matrix, or −1 for a slack row.
    unit=float,
    factor=float,
    argument=float,  # Of the projection, for a row of a cone.
)
SHAPE = record(
    side=np.intp,  # Of the matrix.
    kept=np.intp,  # How many of its unknowns are entries of y.
    shift=float,  # NaN once K has changed.
)


class Linearization(NamedTuple):
    """A Newton matrix, with the units and the face for which it was made.

    Attributes:
        unknowns: An `UNKNOWN` for each entry of y.
        shape: One `SHAPE`.
        found_at: For each column, where it was last stored in `matrix`.
    """

    matrix: Sparse
    unknowns: Table
    shape: Table
    found_at: Places


@kernel
def linearize(scaling: Scaling, linear: Linearization, shift: float, keep: float) -> None:
    """Make the matrix for the last projection."""
    n, cones, unknowns = scaling.n, scaling.cones, linear.unknowns
    kept = 0
    for i in range(unknowns.size):
        unknown = unknowns[i]
        unknown.unit, unknown.factor = scaling.entries[i].unit, scaling.entries[i].factor
        unknown.argument = cones.argument[i - n] if i >= n else 0.0
        slack = n + cones.zero <= i < n + cones.linear and unknown.argument > BINDING
        unknown.place = -1 if slack else kept
        kept += not slack

    _copy_linear_rows(scaling.kkt, unknowns, n, n + cones.linear, shift, linear.matrix)
    differentiate(cones)
    _add_cone_rows(scaling, linear, kept, shift, keep)
    shape = linear.shape[0]
    shape.side = _define_rank_one_terms(scaling, linear, kept, keep)
    shape.kept = kept
    shape.shift = shift


@kernel
def _copy_linear_rows(
    kkt: Sparse, unknowns: Table, n: int, stop: int, shift: float, matrix: Sparse
) -> None:
    """The rows of x and of the binding linear constraints. Each is one row of K, scaled."""
    starts, columns, values = kkt
    end = 0
    for i in range(stop):
        row, factor = unknowns[i].place, unknowns[i].factor
        if row < 0:
            continue
        diagonal = shift if i < n else -shift
        for stored in range(starts[i], starts[i + 1]):
            place = unknowns[columns[stored]].place
            if place >= 0:
                value = factor * values[stored] * unknowns[columns[stored]].unit
                if place == row:
                    value, diagonal = value + diagonal, 0.0
                matrix.columns[end], matrix.values[end] = place, value
                end += 1
        if diagonal != 0:
            matrix.columns[end], matrix.values[end] = row, diagonal
            end += 1
        matrix.starts[row + 1] = end


@inlined
def _add_cone_rows(
    scaling: Scaling, linear: Linearization, next_term: int, shift: float, keep: float
) -> None:
    """`next_term` is the first unknown that is free for a term of rank one."""
    for cone in scaling.cones.curved:
        block = scaling.cones.derivatives[cone.block :]
        first, size = scaling.n + cone.start, cone.stop - cone.start
        has_terms = cone.kind == SECOND_ORDER and block[NORMAL_WEIGHT] != 0
        for i in range(size):
            row = linear.unknowns[first + i].place
            _open_row(linear.matrix, row)
            # Of a second-order cone's J, only the diagonal is entered here.
            low, high = (i, i + 1) if cone.kind == SECOND_ORDER else (0, size)
            for j in range(low, high):
                slope = block[DIAGONAL] if cone.kind == SECOND_ORDER else block[i * size + j]
                identity = 1.0 if i == j else 0.0
                diagonal = -shift * identity - keep * slope
                _add_row(linear, row, scaling.kkt, first + j, identity - slope, diagonal)
            if has_terms:
                ray, normal = block[VECTORS + i], block[VECTORS + size + i]
                _add(linear, row, next_term, -block[RAY_WEIGHT] * ray)
                _add(linear, row, next_term + 1, -block[NORMAL_WEIGHT] * normal)
        next_term += 2 * has_terms


@inlined
def _define_rank_one_terms(scaling: Scaling, linear: Linearization, row: int, keep: float) -> int:
    """From `row` on, one row a term: its unknown is vᵀ(A Δx + keep·Δz). Returns the next row."""
    for cone in scaling.cones.curved:
        block = scaling.cones.derivatives[cone.block :]
        first, size = scaling.n + cone.start, cone.stop - cone.start
        if cone.kind == SECOND_ORDER and block[NORMAL_WEIGHT] != 0:
            for term in range(2):
                _open_row(linear.matrix, row)
                for j in range(size):
                    part = block[VECTORS + term * size + j]
                    _add_row(linear, row, scaling.kkt, first + j, part, keep * part)
                _add(linear, row, row, -1.0)
                row += 1
    return row


@forced_inline
def _open_row(matrix: Sparse, row: int) -> None:
    matrix.starts[row + 1] = matrix.starts[row]


@forced_inline
def _add_row(
    linear: Linearization, row: int, kkt: Sparse, source: int, multiple: float, diagonal: float
) -> None:
    """Add a multiple of a scaled row of K to the last row, and `diagonal` in that row's column."""
    unknowns = linear.unknowns
    if multiple != 0:
        multiple *= unknowns[source].factor
        for stored in range(kkt.starts[source], kkt.starts[source + 1]):
            unknown = unknowns[kkt.columns[stored]]
            if unknown.place >= 0:
                value = multiple * kkt.values[stored] * unknown.unit
                _add(linear, row, unknown.place, value)
    if diagonal != 0:
        _add(linear, row, unknowns[source].place, diagonal)


@forced_inline
def _add(linear: Linearization, row: int, column: int, value: float) -> None:
    """Add to an entry of the last row, which ends at `starts[row + 1]` so far."""
    matrix, found_at = linear.matrix, linear.found_at
    stored, end = found_at[column], matrix.starts[row + 1]
    if matrix.starts[row] <= stored < end and matrix.columns[stored] == column:
        matrix.values[stored] += value
    else:
        found_at[column] = end
        matrix.columns[end] = column
        matrix.values[end] = value
        matrix.starts[row + 1] = end + 1


def largest_matrix(structure: Any) -> tuple[int, int]:
    """Bounds on the side of the matrix and on the number of its entries."""
    n, cones, starts = structure.n, structure.cones, structure.starts.astype(np.intp)
    table, first_curved = cones.table, n + cones.linear
    sizes = table["stop"] - table["start"]
    stored = starts[n + table["stop"]] - starts[n + table["start"]]
    merged = np.minimum(stored, n) + sizes
    second_order = stored + 3 * sizes + 2 * (merged + 1)
    curved = np.where(table["kind"] == SECOND_ORDER, second_order, sizes * merged).sum()
    side = n + cones.size + 2 * len(cones.second_order)
    return side, int(starts[first_curved] + first_curved + curved)


@kernel
def staleness(scaling: Scaling, unknowns: Table) -> float:
    """About how far the matrix is from that of the last projection; infinite on another face."""
    n, cones = scaling.n, scaling.cones
    change = 0.0
    for i in range(unknowns.size):
        then, now = unknowns[i], scaling.entries[i]
        if n + cones.zero <= i < n + cones.linear:
            if (cones.argument[i - n] > BINDING) != (then.place < 0):
                return math.inf
        elif i >= n + cones.linear:
            rescaled = abs(now.unit / then.unit - 1) + abs(now.factor / then.factor - 1)
            change = max(change, rescaled + abs(cones.argument[i - n] - then.argument))
        ratio = (now.unit * now.factor) / (then.unit * then.factor)
        if then.place >= 0 and not 1 / _RESCALED**2 < ratio < _RESCALED**2:
            return math.inf
    return change


@kernel
def may_have_left_a_cone(scaling: Scaling, unknowns: Table) -> bool:
    """Whether an argument has crossed its cone's surface, where J jumps, by however little."""
    n, cones = scaling.n, scaling.cones
    for cone in cones.curved:
        outside = moved = 0.0
        for row in range(cone.start, cone.stop):
            outside = max(outside, abs(cones.nearest[row] - cones.argument[row]))
            moved = max(moved, abs(cones.argument[row] - unknowns[n + row].argument))
        if _OUTSIDE < outside < 2 * moved:
            return True
    return False


@kernel
def gather(scaling: Scaling, unknowns: Table, y: Array, right_side: Array) -> None:
    """The right side of a Newton step: the errors, once the slack rows have no multipliers."""
    kkt = scaling.kkt
    for i in range(right_side.size):
        right_side[i] = 0.0
    for i in range(y.size):
        unknown = unknowns[i]
        if unknown.place >= 0:
            error = scaling.errors[i] / scaling.entries[i].factor
            right_side[unknown.place] = error * unknown.factor
        elif y[i] != 0:
            for stored in range(kkt.starts[i], kkt.starts[i + 1]):
                column = unknowns[kkt.columns[stored]]
                right_side[column.place] -= kkt.values[stored] * y[i] * column.factor


@kernel
def scatter(unknowns: Table, y: Array, solution: Array, step: Array) -> float:
    """Write the Newton step from `y`, and return its length in units."""
    longest = 0.0
    for i in range(y.size):
        unknown = unknowns[i]
        step[i] = -y[i] if unknown.place < 0 else -solution[unknown.place] * unknown.unit
        longest = max(longest, abs(step[i]) / unknown.unit)
    return longest
