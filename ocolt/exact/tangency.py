"""A last try for an answer at which a sphere just touches an edge of the other constraints.

The multipliers are then nearly undetermined, and from most of them no refinement converges. With
the second-order cones drawn in a little, the sphere clears the edge and the multipliers are
unique. From that answer, refinement in extended precision finds the true one.
"""

import numpy as np

from ocolt.exact.cones.product import SECOND_ORDER
from ocolt.exact.data import ConeData
from ocolt.exact.forward_error import with_error
from ocolt.exact.point import Point
from ocolt.exact.scaled import Scaled
from ocolt.exact.search import solved_or_none

_RETREAT = 1e-10
"""In the units of the cone: far above rounding error, while its square is far below."""


def from_tighter_cones(data: ConeData, flagged: Point) -> Point:
    """A certified point if this way finds one, and else `flagged`."""
    cones = data.structure.cones
    # A second search on a large program would double a long wait.
    if not (cones.second_order and cones.nonneg and data.matrices.dense):
        return flagged
    first_rows = data.structure.n + cones.table["start"][cones.table["kind"] == SECOND_ORDER]
    sides = np.concatenate([first_rows, first_rows + 1])
    c = data.c.copy()
    with np.errstate(all="ignore"):
        c[sides] += _RETREAT / Scaled(data, flagged.y).factors[sides]
        start = solved_or_none(ConeData(data.matrices, c))
    if start is None:
        return flagged
    point = with_error(data, Point(start.y, _RETREAT, _RETREAT))
    return point if point.accuracy.certified else flagged
