"""Solves a program whose answer is at a sharp or a flat zero, with a kink in that zero's place.

Within a tiny δ of a sharp zero, the function may be replaced by its chord. If the program with that
kink has its answer there, no slope is steep enough to take u beyond δ. The error is then what
moving u by δ does to x.

At a flat zero a steeper kink finds the point. That is the answer only if it is still stationary
when the kink is levelled.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import EPS, Array, Mask
from ocolt.exact.correction import in_x
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Extended, rounding_of
from ocolt.exact.forward_error import with_error
from ocolt.exact.point import SETTLED, Point, settled
from ocolt.exact.refinement import refine
from ocolt.exact.scaled import Scaled
from ocolt.exact.solvers import interior
from ocolt.exact.stacked import Matrix, Stacked
from ocolt.exact.zeros import CHORD, Zeros, zeros_near

_AT_KINK = 0.1
"""A u within this share of δ is at its kink."""
_LEAST_SLOPE = 1e-22
"""What refinement in extended precision may leave of a gradient, in the certificate's units."""
_TRIES = 8
"""Each finds one more level of a nest of powers, and x⁶⁴ has six."""


def with_chords(data: ConeData, y: Array, zeros: Zeros) -> Point | None:
    """A certified point, if there is one at these zeros, which are near `y`."""
    owner = data.structure.cones.owner
    tried = zeros.u
    for _ in range(_TRIES):
        if not zeros.u.size:
            break
        program = _KinkedProgram(data, zeros)
        point = program.solve_from(y)
        y, left = program.original_point(point.y), zeros.u[~program.at_kink(point.y)]
        # With a kink for its outer square, x⁸ is still as flat as x⁴.
        inner = zeros_near(Scaled(data, y), loosely=not settled(point))
        inner = inner.among(~np.isin(inner.u, tried))
        if inner.u.size:
            zeros, tried = zeros.joined(inner), np.concatenate([tried, inner.u])
        elif left.size:
            zeros = zeros.among(~np.isin(owner[zeros.u], owner[left]))
        else:
            answer = program.original_answer(point)
            return answer if answer.accuracy.certified else None
    return None


class _KinkedProgram:
    """The program with kinks in the place of some cones. It has the same variables."""

    def __init__(self, original: ConeData, zeros: Zeros) -> None:
        self._original, self._zeros = original, zeros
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
        self._data = self._with_kinks_at(0.0)

    def solve_from(self, y: Array) -> Point:
        """Its answer, which among ties is near this point of the original program."""
        n = self._original.structure.n
        start = np.concatenate([y[:n], self._rows.maximum(0) @ y[n:]])
        point = refine(self._data, start)
        return point if settled(point) else _solved_afresh(self._data)

    def at_kink(self, y: Array) -> Mask:
        return self.heights(y) <= _AT_KINK

    def heights(self, y: Array) -> Array:
        """Each |u| / δ."""
        return np.abs(self._original.slack(y)[self._zeros.u]) / self._zeros.width

    def original_point(self, y: Array) -> Array:
        return self._entries.T @ y

    def original_answer(self, point: Point) -> Point:
        """From its own answer at the kinks. The error is infinite if that is none after all."""
        program, point = self, with_error(self._data, point)
        if not point.accuracy.certified:
            return point
        error = point.error + self._effect_of_sharp_chords(point)
        if self._zeros.flat.any():
            program = _KinkedProgram(self._original, self._zeros.levelled())
            point = _refined_exactly(program._data, point.y)
            holds = program.at_kink(point.y).all() and _is_stationary(program._data, point.y)
            off_kink = CHORD * program.heights(point.y).max()
            error += point.error + off_kink if holds else np.inf
        return point._replace(y=program.original_point(point.y), error=error, judged=True)

    def _effect_of_sharp_chords(self, point: Point) -> float:
        """How far x moves if their kinks are at δ."""
        if self._zeros.flat.all():
            return 0.0
        y, data = point.y, self._with_kinks_at(self._zeros.width * ~self._zeros.flat)
        # First from the same point, so that a tie does not look like an error.
        moved = _refined_exactly(data, y)
        if not moved.accuracy.certified:
            moved = with_error(data, _solved_afresh(data))
        measured = in_x(Scaled(data, y), moved.y - y) + moved.error
        # A quick estimate of the error is the effect of a change of at least EPS.
        return measured if point.judged else min(measured, point.error * CHORD / EPS)

    def _with_kinks_at(self, places: Array | float) -> ConeData:
        original, n = self._original, self._original.structure.n
        lost, c = rounding_of(original), original.c.copy()
        c[n + self._zeros.u] += places
        P, A = sp.csr_array(original.matrices.P), sp.csr_array(original.matrices.A)
        data = Stacked(
            self._cones,
            Matrix(P, lost.kkt[:n, :n]),
            Matrix(self._rows @ A, self._rows @ lost.kkt[n:, :n]),
            Extended(self._entries @ c, self._entries @ lost.c),
            np.arange(n)[original.structure.primary],
        ).data
        data.least_length = original.least_length
        return data


def _solved_afresh(data: ConeData) -> Point:
    return refine(data, interior.solve(data).y)


def _refined_exactly(data: ConeData, y: Array) -> Point:
    return with_error(data, Point(y, np.inf, np.inf))


def _is_stationary(data: ConeData, y: Array) -> bool:
    """Whether each entry of the gradient cancels beside its own terms, and not just other costs."""
    n, cones, y = data.structure.n, data.structure.cones, y.copy()
    inequalities = slice(n + cones.zero, n + cones.linear)
    y[inequalities] = np.maximum(y[inequalities], 0.0)
    gradient = data.matrices.kkt @ y + data.c
    terms = data.matrices.absolute @ np.abs(y) + np.abs(data.c)
    allowed = SETTLED * terms + _LEAST_SLOPE / Scaled(data, y).factors
    return bool((np.abs(gradient) <= allowed)[:n].all())
