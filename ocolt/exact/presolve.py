"""Solves without the variables that only name an affine expression, as t in t = x − θ.

Over many rounds of a quadratic loss this leaves a program of the size of one round. But it forms
the normal equations, which squares the condition number. So the answer is put back into the whole
program, and counts only if the rounding in those equations cannot have moved it.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import EPS, Array, Indices, length
from ocolt.errors import SolverError, UnboundedError
from ocolt.exact.engine import Engine
from ocolt.exact.extended import Equations, Extended, symmetric
from ocolt.exact.point import PLAIN_ERROR, Point
from ocolt.exact.scaled import Scaled
from ocolt.exact.search import judged
from ocolt.exact.stacked import Matrix, Stacked

_GROWTH = 4
"""The substitution may multiply the number of non-zeros by this much."""
_CORRECTIONS = 2
"""Each gains eight digits or more, given `_LEAST_CURVATURE`."""
_LARGEST_SPECTRUM = 2000
"""The eigenvalues of a larger matrix cost more than a check on the whole program."""
_LEAST_CURVATURE = 1e-8
"""With a unit diagonal, a smaller eigenvalue may owe much to rounding."""


def solve_reduced(whole: Stacked, solver: str, subject: str) -> Point:
    """A point of the whole program, by way of the smaller one if that is exact enough."""
    rows, columns = _definitions(whole)
    if rows.size:
        # Rounding can make the smaller program unbounded, but it leaves the constraints alone.
        with suppress(SolverError, UnboundedError):
            point = _Reduction(whole, rows, columns).solve(solver, subject)
            if point.accuracy.certified:
                return point
    return Engine(solver, subject, once=True).solve(whole.data)


def _definitions(whole: Stacked) -> tuple[Indices, Indices]:
    """The equalities that define a variable which no other row holds, and those variables."""
    A, by_column = whole.A.high, whole.A.high.tocsc()
    alone = np.diff(by_column.indptr) == 1
    alone[whole.primary] = False
    columns = np.flatnonzero(alone)
    rows, first = np.unique(by_column.indices[by_column.indptr[columns]], return_index=True)
    columns = columns[first]
    usable = (rows < whole.cones.zero) & (np.abs(by_column.data[by_column.indptr[columns]]) == 1)
    rows, columns = rows[usable], columns[usable]
    lengths = np.diff(A.indptr)[rows].astype(float)
    fill = min(lengths @ lengths, (whole.n - columns.size) ** 2)
    if fill > _GROWTH * (A.nnz + whole.P.high.nnz):
        return rows[:0], columns[:0]
    return rows, columns


class _Reduction:
    """The program `small`, in which each of these rows has taken away its column."""

    def __init__(self, whole: Stacked, rows: Indices, columns: Indices) -> None:
        P, A, n = whole.P.high, whole.A.high, whole.n
        q, b = whole.c.high[:n], -whole.c.high[n:]
        kept = np.setdiff1d(np.arange(n), columns, assume_unique=True)
        others = np.setdiff1d(np.arange(b.size), rows, assume_unique=True)
        self._whole, self._rows, self._columns = whole, n + rows, columns
        self._pivots = pivots = A[rows, columns]
        self._places = np.concatenate([kept, n + others])

        # The removed variables are offset − slope · (kept variables).
        slope, offset = sp.diags_array(pivots) @ A[rows][:, kept], pivots * b[rows]
        inner, mixed = P[columns][:, columns], P[kept][:, columns]
        cross = mixed @ slope
        reduced = P[kept][:, kept] - cross - cross.T + slope.T @ (inner @ slope)
        c = whole.c.at(self._places)
        c.high[: kept.size] += mixed @ offset - slope.T @ (q[columns] + inner @ offset)
        self.small = Stacked(
            replace(whole.cones, zero=whole.cones.zero - rows.size),
            Matrix(sp.csr_array(reduced + reduced.T) / 2, sp.csr_array(reduced.shape)),
            whole.A.at(others, kept),
            c,
            kept.searchsorted(whole.primary),
        )

    def solve(self, solver: str, subject: str) -> Point:
        """The whole program's point, with the error that it has there."""
        whole = self._whole
        equations = Equations(symmetric(whole.P.high, whole.A.high), whole.c.high, whole.rounding)
        for _ in range(_CORRECTIONS + 1):
            small = self.small
            point = Engine(solver, subject, once=True).solve(small.data)
            y = self._lifted(equations, point.y)
            seen = Equations.of(small.data)(Extended.of(point.y))
            missed = equations(y).at(self._places).plus(-seen.high, -seen.low).high
            missed[small.n :] = 0.0
            moved = self._most_moved(missed[: small.n]) / Scaled(small.data, point.y).scale
            if moved <= PLAIN_ERROR:
                return point._replace(y=y.high, error=point.error + moved)
            if moved == np.inf:
                break
            # The costs take up what the gradient lost, as when large terms cancelled.
            self.small = Stacked(small.cones, small.P, small.A, small.c.plus(missed), small.primary)
        return judged(whole.data, Point(y.high, np.inf, np.inf))

    def _lifted(self, equations: Equations, point: Array) -> Extended:
        y = Extended.of(np.zeros(self._whole.c.high.size))
        y.high[self._places] = point
        # Each row gives its variable, and then that variable's stationarity the row's multiplier.
        for unknowns, given_by in (self._columns, self._rows), (self._rows, self._columns):
            y.high[unknowns], y.low[unknowns] = equations(y).at(given_by).times(-self._pivots)
        return y

    def _most_moved(self, gradient_error: Array) -> float:
        """A bound on how far this change of the costs moves a variable with curvature."""
        P, costs = self.small.P.high, self.small.c.high[: self.small.n]
        curved = P.diagonal() > 0
        if (np.abs(gradient_error) > 2 * EPS * np.abs(costs))[~curved].any():
            return np.inf
        if not curved.any():
            return 0.0
        scaling = P.diagonal()[curved] ** -0.5
        unit = sp.diags_array(scaling) @ P[curved][:, curved] @ sp.diags_array(scaling)
        least = 2 - abs(unit).sum(axis=1).max()  # Gershgorin's bound.
        if least < 0.5 and scaling.size <= _LARGEST_SPECTRUM:
            least = np.linalg.eigvalsh(unit.toarray())[0]
        if least < _LEAST_CURVATURE:
            return np.inf
        return float(length(gradient_error[curved] * scaling) / least * scaling.max())
