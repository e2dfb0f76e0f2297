"""A cone program restated with two linear inequalities, a kink, in the place of some cones."""

from copy import copy
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Mask
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Extended, rounding_of
from ocolt.exact.point import Point, settled
from ocolt.exact.refinement import refine
from ocolt.exact.solvers import interior
from ocolt.exact.stacked import Matrix, Stacked
from ocolt.exact.zeros import Zeros

_AT_KINK = 1e-13
"""A u within this share of its scale is zero, but for the backward error of a settled point."""


class KinkedProgram:
    """The `original` program, in the same variables, with a kink for each of these `zeros`.

    Attributes:
        sides: A column for each kink, with the places of its two multipliers in y.
        curved: Whether any curved cone is left.
    """

    def __init__(self, original: ConeData, zeros: Zeros) -> None:
        self.original, self.zeros = original, zeros
        n, cones = original.structure.n, original.structure.cones
        replaced = np.isin(cones.owner, cones.owner[zeros.u])
        curved = np.flatnonzero(~replaced)[cones.linear :]
        rows = sp.eye_array(cones.size, format="csr")
        kinks = [
            sp.diags_array(on_v) @ rows[zeros.v] + sp.diags_array(on_u) @ rows[zeros.u]
            for on_v, on_u in zip(zeros.on_v.T, zeros.on_u.T, strict=True)
        ]
        linear = sp.vstack([rows[: cones.linear], *kinks, rows[np.unique(zeros.w)]])
        self._rows = sp.vstack([linear, rows[curved]], format="csr")
        self._entries = sp.block_diag([sp.eye_array(n), self._rows], format="csr")
        nonneg = linear.shape[0] - cones.zero
        self._cones = replace(cones.curved_among(~replaced), zero=cones.zero, nonneg=nonneg)
        self.sides = n + cones.linear + np.arange(2 * zeros.u.size).reshape(2, -1)
        self.curved = not self._cones.polyhedral
        self.data = self._restated()

    def solve_from(self, y: Array) -> Point:
        """Its answer, which among ties is near this point of the original program."""
        n = self.original.structure.n
        start = np.concatenate([y[:n], self._rows.maximum(0) @ y[n:]])
        # From `y`, a surface that touches a flat zero would get no multiplier, and not hold x.
        may_touch = self.zeros.flat.any() and self.curved
        if not may_touch and settled(point := refine(self.data, start)):
            return point
        central = self.central_answer()
        return central if settled(central) or not may_touch else refine(self.data, start)

    def central_answer(self) -> Point:
        """Among ties, one that is far from the ends, both in x and in the multipliers."""
        return refine(self.data, interior.solve(self.data).y)

    def at_kink(self, y: Array) -> Mask:
        return self.heights(y) <= _AT_KINK

    def heights(self, y: Array) -> Array:
        """Each |u|, relative to its scale."""
        return np.abs(self.original.slack(y)[self.zeros.u]) / self.zeros.scale

    def original_point(self, y: Array) -> Array:
        return self._entries.T @ y

    def changed(self, kinks: Array, costs: Array) -> ConeData:
        """With the kinks at these values of u, and these costs added."""
        n, change = self.original.structure.n, np.zeros(self.original.c.size)
        change[:n], change[n + self.zeros.u] = costs, kinks
        data = copy(self.data)
        data.c = data.c + self._entries @ change
        return data

    def _restated(self) -> ConeData:
        original, n = self.original, self.original.structure.n
        lost = rounding_of(original)
        P, A = sp.csr_array(original.matrices.P), sp.csr_array(original.matrices.A)
        data = Stacked(
            self._cones,
            Matrix(P, lost.kkt[:n, :n]),
            Matrix(self._rows @ A, self._rows @ lost.kkt[n:, :n]),
            Extended(self._entries @ original.c, self._entries @ lost.c),
            np.arange(n)[original.structure.primary],
        ).data
        data.least_length = original.least_length
        return data
