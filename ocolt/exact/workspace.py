"""All the memory that Newton's method needs on one program, and the two halves of a step.

Compiled code allocates nothing, so its callers hand it a workspace. The functions that take one
are `inlined`: for a small program they run inside one compiled call, and for a large one as
Python, with scipy's factors and a chance for Ctrl-C between the steps.
"""

from typing import Any, NamedTuple

import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.data import Structure
from ocolt.exact.jit import inlined
from ocolt.exact.linearization import (
    SHAPE,
    UNKNOWN,
    Linearization,
    gather,
    largest_matrix,
    linearize,
    scatter,
)
from ocolt.exact.lu import LargeFactors, factorize, small_factors, solve
from ocolt.exact.scaling import ENTRY, SUMMARY, Scaling
from ocolt.exact.vectors import Sparse, empty_sparse

_ALWAYS_SMALL = 150
"""Up to this side the compiled factors take under a millisecond, however full the matrix."""
_LARGEST_SMALL = 800
"""Their cost grows with the square of the side, and beyond this one scipy's are quicker."""
_SPARSE_ROW = 12
"""Between the two, the rows that are in every Newton matrix may average this many entries."""


class Workspace(NamedTuple):
    """Holds the point `y`, which is improved in place.

    Attributes:
        factors: Those of `linear.matrix`.
        step: The last Newton step.
        points: Rows as long as y, which a function may use as it likes.
        sides: Rows as long as the side of the Newton matrix, likewise.
        unshifted_first: Whether factors without a shift are worth a try: on a small polyhedron.
    """

    scaling: Scaling
    linear: Linearization
    factors: Any
    y: Array
    step: Array
    points: Array
    sides: Array
    unshifted_first: bool


def is_small(structure: Structure) -> bool:
    """Whether the program is solved in one compiled call."""
    n, cones = structure.n, structure.cones
    side, entries = largest_matrix(structure)
    # Most inequalities are slack, and leave the matrix with their rows and their columns.
    optional = int(structure.starts[n + cones.linear]) - int(structure.starts[n + cones.zero])
    sparse = entries - 2 * optional <= _SPARSE_ROW * side
    return side <= (_LARGEST_SMALL if sparse else _ALWAYS_SMALL)


def new_scaling(structure: Structure) -> Scaling:
    """Room for the numbers of a program with this structure, and for its units."""
    n, size = int(structure.n), structure.starts.size - 1
    entries = np.zeros(size, ENTRY)
    entries["primary"][structure.primary] = True
    entries["epigraph"][structure.epigraph] = True
    entries["natural_size"][:n] = structure.sizes
    kkt = Sparse(structure.starts, structure.columns, np.empty(structure.columns.size))
    cones, summary = structure.cones.product(), np.zeros(1, SUMMARY)
    return Scaling(n, kkt, np.empty(size), cones, entries, summary, np.empty(size))


def new_linearization(structure: Structure) -> Linearization:
    side, entries = largest_matrix(structure)
    unknowns, shape = np.zeros(structure.starts.size - 1, UNKNOWN), np.zeros(1, SHAPE)
    return Linearization(empty_sparse(side, entries), unknowns, shape, np.zeros(side, np.uint32))


def new_workspace(structure: Structure, small: bool) -> Workspace:
    scaling, linear = new_scaling(structure), new_linearization(structure)
    size, side = scaling.c.size, linear.found_at.size
    factors = small_factors(side) if small else LargeFactors()
    y, step = np.zeros((2, size))
    points, sides = np.empty((4, size)), np.zeros((3, side))
    unshifted_first = bool(small and structure.cones.polyhedral)
    return Workspace(scaling, linear, factors, y, step, points, sides, unshifted_first)


@inlined
def refactorize(scaling: Scaling, linear: Linearization, factors: Any, shift: float) -> None:
    """Make the factors for the last point evaluated."""
    # With keep = 1 − δ, a cone that has become slack loses its multiplier whole.
    linearize(scaling, linear, shift, 1 - shift)
    factorize(factors, linear.matrix, linear.shape[0]["side"])


@inlined
def find_step(work: Workspace) -> float:
    """Fill `work.step` for the last point evaluated, and return its length in units."""
    unknowns, right_side = work.linear.unknowns, work.sides[0]
    gather(work.scaling, unknowns, work.y, right_side)
    solve(work.factors, work.linear.shape[0]["side"], right_side)
    return scatter(unknowns, work.y, right_side, work.step)
