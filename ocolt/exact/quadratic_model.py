"""A step of sequential quadratic programming, for programs with many curved cones.

An interior-point solver often stalls on those, near the answer but too far from it to show which
of thousands of rows bind. There most cones are smooth constraints g(s) <= 0. The tangent plane
takes the place of each, and its curvature joins the objective. The solver is quick and sure on
what is left. As g is homogeneous, the plane passes through zero.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Mask
from ocolt.exact.cones import Cones
from ocolt.exact.data import ConeData
from ocolt.exact.solvers import interior
from ocolt.exact.template import Template


class _Expansion(NamedTuple):
    """Some cones, as the rows planes · s >= 0 and the cost ½ |roots · (change of s)|²."""

    planes: sp.csr_array
    roots: sp.csr_array


def quadratic_step(data: ConeData, y: Array) -> Array | None:
    """The answer of the model at `y`, or None if it has none or replaces no cone."""
    n, cones = data.structure.n, data.structure.cones
    P, A = sp.csr_array(data.matrices.P), sp.csr_array(data.matrices.A)
    x, z = y[:n], y[n:]
    slack = data.b - A @ x
    first = cones.starts[cones.linear :][: len(cones.second_order)]
    # Any other second-order cone has a tip, at which the answer may well lie.
    is_square = (np.diff(A.indptr)[first] == 0) & (slack[first] > 0)
    parts = _squares(cones, is_square, slack, z), _exponentials(cones, slack, z)
    planes, roots = (sp.vstack(rows, format="csr") for rows in zip(*parts, strict=True))
    if not (planes.nnz and np.isfinite(planes.data).all() and np.isfinite(roots.data).all()):
        return None

    replaced = np.isin(cones.owner, cones.owner[planes.indices])
    others = sp.eye_array(cones.size, format="csr")[np.flatnonzero(~replaced)]
    rows = sp.vstack([others[: cones.linear], planes, others[cones.linear :]], format="csr")
    remaining = replace(
        cones,
        nonneg=cones.nonneg + planes.shape[0],
        second_order=tuple(cones.kinds[0][~is_square].tolist()),
        exponential=0,
    )
    curved = roots @ A
    # The unknown is the move, so that no large constant in the objective hides the last digits.
    vectors = np.concatenate([P @ x + data.q, -(rows @ slack), [0.0]])
    primary = np.arange(n)[data.structure.primary]
    model = Template.constant(remaining, P + curved.T @ curved, rows @ A, vectors, primary)
    answer = interior.solve_closely(model(np.ones(1)))
    if answer.claim or not np.isfinite(answer.y).all():
        return None
    move, multipliers = answer.y[:n], answer.y[n:]
    return np.concatenate([x + move, rows.T @ multipliers + roots.T @ (curved @ move)])


def _squares(cones: Cones, chosen: Mask, slack: Array, z: Array) -> _Expansion:
    """g = |u|²/2a − b, where a is constant."""
    first, sizes = cones.starts[cones.linear :][: chosen.size][chosen], cones.kinds[0][chosen]
    cone = np.arange(sizes.size).repeat(sizes)
    place = np.arange(cone.size) - (sizes.cumsum() - sizes)[cone]
    rows, in_u, a = first[cone] + place, place >= 2, slack[first][cone]
    slopes = np.where(in_u, -slack[rows] / a, 1.0)
    slopes[place == 0] = np.bincount(cone, in_u * slopes**2) / 2
    roots = np.sqrt(z[first + 1].clip(min=0.0)[cone] / a)
    return _Expansion(
        sp.csr_array((slopes, (cone, rows)), shape=(sizes.size, cones.size)),
        sp.csr_array((in_u * roots, (np.arange(rows.size), rows)), shape=(rows.size, cones.size)),
    )


def _exponentials(cones: Cones, slack: Array, z: Array) -> _Expansion:
    """g = a − b log(c/b). It is not finite unless b and c are positive."""
    first = cones.linear + sum(dims.sum() for dims in cones.kinds[:2])
    rows = first + np.arange(3 * cones.exponential)
    b, c = slack[rows[1::3]], slack[rows[2::3]]
    roots = np.sqrt((-z[rows[::3]]).clip(min=0.0) / b)

    def row_for_each_cone(*entries: Array) -> sp.csr_array:
        places = (rows - first) // 3, rows
        return sp.csr_array((np.column_stack(entries).ravel(), places), (b.size, cones.size))

    return _Expansion(
        row_for_each_cone(-np.ones(b.size), np.log(c / b) - 1, b / c),
        row_for_each_cone(np.zeros(b.size), roots, -roots * b / c),
    )
