"""Finds the inequalities and cones that no move among the minimisers can leave.

At the minimum of x⁴ the equation t = 0 only touches the cone t >= x². No multiplier shows that
this pins x, and a rounding error of 1e-16 in t would free it by 1e-8. But the cone's normal is then
a combination of the equations, which a linear program can find.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from ocolt.common.arrays import Array, Mask
from ocolt.exact.complementary import exact_pair
from ocolt.exact.scaled import Scaled
from ocolt.exact.zeros import row_scales

_NO_ROOM = 1e-13
"""A slack within this share of its scale is zero, but for the backward error of a settled point."""
_CANCELS = 1e-10
"""The least tolerance that the solver of linear programs takes."""
_NEEDED = 1e-2
"""A smaller weight, beside the largest of 1, may be the work of that tolerance."""


@np.errstate(all="ignore")
def implied_multipliers(scaled: Scaled, equalities: Any, unpressed: Mask) -> Array:
    """Scaled multipliers for some of the `unpressed` rows that stay tight in every move; or zeros.

    Args:
        equalities: The rows that a move must leave unchanged.
    """
    n, cones = scaled.data.structure.n, scaled.data.structure.cones
    if not unpressed[cones.linear :].any():
        return np.zeros(cones.size)
    normals = _normals(scaled, unpressed)
    if not normals[:, cones.linear :].nnz:
        return np.zeros(cones.size)
    gradients = _with_even_rows(normals @ sp.csr_array(scaled.matrix[n:, :n]))
    fixed = _with_even_rows(sp.csr_array(equalities) @ sp.diags_array(scaled.units[:n]))
    count, free = gradients.shape[0], fixed.shape[0]
    found = linprog(
        np.repeat([-1.0, 0.0], [count, free]),
        A_eq=sp.vstack([gradients, fixed]).T,
        b_eq=np.zeros(n),
        bounds=[(0, 1)] * count + [(None, None)] * free,
        options={"primal_feasibility_tolerance": _CANCELS},
    )
    if not found.success:
        return np.zeros(cones.size)
    # Only the face matters, and any positive weights give the same one.
    return (found.x[:count] > _NEEDED) @ normals


def _normals(scaled: Scaled, unpressed: Mask) -> sp.csr_array:
    """A row for each inner normal, in scaled units, of a surface that the slacks lie on."""
    data = scaled.data
    cones, slack = data.structure.cones, data.slack(scaled.origin)
    at_zero = unpressed & cones.never_negative & (slack <= _NO_ROOM * row_scales(scaled))
    axes = sp.eye_array(cones.size, format="csr")[np.flatnonzero(at_zero)]

    curved = slice(data.structure.n + cones.linear, None)
    factors, units = scaled.factors[curved], scaled.units[curved]
    on_cones = slack[cones.linear :] * factors
    inward = exact_pair(cones, on_cones, np.zeros(on_cones.size), factors, units).inward
    inward = np.pad(inward, (cones.linear, 0))
    smooth = unpressed & (inward != 0) & ~np.isin(cones.owner, cones.owner[at_zero])
    rows = np.flatnonzero(smooth)
    surfaces, surface = np.unique(cones.owner[rows], return_inverse=True)
    tangents = sp.csr_array((inward[rows], (surface, rows)), (surfaces.size, cones.size))
    return sp.vstack([axes, tangents], format="csr")


def _with_even_rows(matrix: sp.csr_array) -> sp.csr_array:
    sizes = abs(matrix).sum(axis=1)
    return sp.diags_array(1 / np.where(sizes > 0, sizes, 1.0)) @ matrix
