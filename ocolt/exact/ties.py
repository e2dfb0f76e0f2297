"""Among the minimisers of a solved program, the one nearest to a given point.

The minimisers are the feasible points with the same Px whose slacks are orthogonal to the
multipliers. So each cone shrinks to one of its faces, and what is left is a projection.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices, Mask, largest
from ocolt.errors import InfeasibleError, SolverError
from ocolt.exact.cones.face import Face
from ocolt.exact.data import ConeData, Matrices
from ocolt.exact.engine import Engine
from ocolt.exact.facial_reduction import implied_multipliers
from ocolt.exact.moves import fixes, unchanged_rows
from ocolt.exact.point import SETTLED, Point
from ocolt.exact.scaled import Scaled
from ocolt.exact.scaling import FLOOR
from ocolt.exact.template import Template
from ocolt.exact.vectors import TINY
from ocolt.exact.workspace import new_scaling

ZERO_MULTIPLIER = 1e-11
"""A multiplier counts as zero below this many of the units that the certificate gives it."""
_ROUNDING_SHARE = 4 * SETTLED
"""Refinement may leave this share of an equation's terms in a multiplier that should be zero."""
_STILL_OPTIMAL = 1e-8
"""A moved point with a larger backward error has left the minimisers."""
_MARGIN = 2.0
"""An error that a move does not touch still changes a little, with the rounding of its terms."""
_LARGEST_TRACE = 1e-6
"""A larger multiplier is a force, however inexact the gradient is."""
_REMEMBERED = 50_000
"""The number of faces remembered, times the size of the program."""


class TieBreaker:
    """Remembers what it found on each face of a fixed polyhedron, as faces recur."""

    def __init__(self, solver: str) -> None:
        self._solver = solver
        self._matrices: Matrices | None = None
        self._strictly_convex = False
        self._known: dict[bytes, _OptimalFace | None] = {}

    def nearest(self, data: ConeData, point: Point, columns: Indices, target: Array) -> Point:
        """`point`, moved so that the sum of |y[columns] − target|² is least."""
        matrices = data.matrices
        n, cones = data.structure.n, data.structure.cones
        if matrices is not self._matrices:
            self._matrices = matrices
            self._known = {}
            self._room = new_scaling(data.structure)
            self._strictly_convex = fixes(matrices.kkt[: n + cones.zero, :n], columns)
        if self._strictly_convex:
            return point
        found = point.y
        if not cones.polyhedral:
            point = point._replace(y=_without_stray_multipliers(data, point.y))
            if point.judged:
                point = point._replace(y=_without_unbalanced_multipliers(data, point.y))
        if (face := self._face(data, point, columns)) is None:
            return point
        move = face.move(data, point.y[:n], target)
        y = point.y.copy()
        y[:n] += move.y[:n]
        # Far down its tail an exponential cone passes for its flat face, which reaches further.
        if not cones.polyhedral and not _is_as_optimal(data, y, found):
            return point
        residual, error = point.accuracy.worst(move.accuracy)
        return Point(y, max(point.backward_error, move.backward_error), residual, error=error)

    def _face(self, data: ConeData, point: Point, columns: Indices) -> "_OptimalFace | None":
        """The set of minimisers, or None if they agree in `columns`."""
        scaled = Scaled(data, point.y, self._room)
        with np.errstate(all="ignore"):
            return self._face_of(scaled, (point.y / scaled.units)[data.structure.n :], columns)

    def _face_of(self, scaled: Scaled, z: Array, columns: Indices) -> "_OptimalFace | None":
        """What `_face` gives, from the scaled multipliers `z` and those that they imply."""
        cones = scaled.data.structure.cones
        faces = list(scaled.faces(z, ZERO_MULTIPLIER))
        pinned = z[: cones.linear] > ZERO_MULTIPLIER
        pinned[: cones.zero] = True
        key = pinned.tobytes()
        # On curved cones, only a face without any move is the same at every point.
        if not faces and key in self._known and (cones.polyhedral or self._known[key] is None):
            return self._known[key]
        equalities = unchanged_rows(scaled, pinned, faces)
        face = None
        if not fixes(equalities, columns):
            unpressed = np.pad(~pinned, (0, cones.size - cones.linear), constant_values=True)
            for rows, _ in faces:
                unpressed[rows] = False
            if (implied := implied_multipliers(scaled, equalities, unpressed)).any():
                return self._face_of(scaled, z + implied, columns)
            face = self._known.get(key) if not faces else None
            face = face or _OptimalFace(scaled, pinned, faces, equalities, columns, self._solver)
        if not faces and len(self._known) * scaled.data.c.size < _REMEMBERED:
            self._known[key] = face
        return face


class _OptimalFace:
    """The program for the move. Its equalities have no right side, so they cannot disagree."""

    def __init__(
        self,
        scaled: Scaled,
        pinned: Mask,
        faces: list[tuple[slice, Face]],
        equalities: Array,
        columns: Indices,
        solver: str,
    ) -> None:
        n, cones = scaled.data.structure.n, scaled.data.structure.cones
        rows = sp.eye_array(cones.size, format="csr")
        # A curved cone without a multiplier stays whole. Any other becomes an orthant, or a
        # semidefinite cone of a smaller side.
        whole = np.arange(cones.size) >= cones.linear
        orthant = [rows[np.flatnonzero(~pinned)]]
        sides = []
        matrices: list[sp.csr_array] = []
        for cone, (basis, side) in faces:
            whole[cone] = False
            along = sp.csr_array(basis.T * scaled.factors[n:][cone]) @ rows[cone]
            if side > 1:
                matrices.append(along)
                sides.append(side)
            else:
                orthant.append(along)
        kept = cones.curved_among(whole)
        # The new semidefinite cones follow the old ones.
        before, after = np.split(np.flatnonzero(whole), [sum(map(sum, kept.kinds[:2]))])
        self._rows = sp.vstack([*orthant, rows[before], *matrices, rows[after]], format="csr")
        shrunken = replace(
            kept,
            zero=equalities.shape[0],
            nonneg=sum(part.shape[0] for part in orthant),
            semidefinite=kept.semidefinite + tuple(sides),
        )
        P = sp.diags_array(np.bincount(columns, minlength=n).astype(float))
        A = sp.vstack([sp.csr_array(equalities), self._rows @ sp.csr_array(scaled.data.matrices.A)])
        template = Template.constant(shrunken, P, A, np.zeros(n + shrunken.size + 1), columns)
        template.structure = replace(template.structure, fixed_b=False)
        self._matrices = template(np.ones(1)).matrices
        self._columns = columns
        self._engine = Engine(solver, "the set of minimisers", once=True)

    def move(self, data: ConeData, x: Array, target: Array) -> Point:
        cones, columns = self._matrices.structure.cones, self._columns
        slack = self._rows @ (data.b - data.matrices.A @ x)
        slack[: cones.nonneg] = np.maximum(slack[: cones.nonneg], 0.0)
        q = np.bincount(columns, x[columns] - target, minlength=x.size)
        program = ConeData(self._matrices, np.concatenate([q, np.zeros(cones.zero), -slack]))
        program.least_length = largest(np.abs(x[columns]))
        try:
            return self._engine.solve(program)
        except (InfeasibleError, SolverError):
            # Staying put is feasible, so the face is a single point to within rounding.
            return Point(np.zeros(x.size), 0.0, 0.0, error=0.0)


def _without_stray_multipliers(data: ConeData, y: Array) -> Array:
    """`y` with 0 for each inequality's multiplier that is rounding error in every gradient entry.

    Units alone do not tell: where an objective such as log x is 0, the multipliers' are tiny.
    """
    n, cones, sizes = data.structure.n, data.structure.cones, abs(data.matrices.kkt)
    terms = sizes @ np.abs(y) + np.abs(data.c)
    terms[n:] = 0.0
    shares = y * (sizes @ np.divide(1.0, terms, out=np.zeros(y.size), where=terms > TINY**2))
    inequalities, cleaned = slice(n + cones.zero, n + cones.linear), y.copy()
    cleaned[inequalities] *= shares[inequalities] > _ROUNDING_SHARE
    return cleaned


def _without_unbalanced_multipliers(data: ConeData, y: Array) -> Array:
    """`y` with 0 for each cone's multipliers that are no larger than the error in the gradient.

    At an exact fit the gradient and its units are all but zero, and mere traces look like forces.
    """
    scaled = Scaled(data, y)
    imbalance = largest(np.abs(scaled.errors(y)[: data.structure.n]))
    # In these units a multiplier may add as little as FLOOR of itself to the gradient.
    return scaled.without_multipliers_up_to(min(imbalance / FLOOR, _LARGEST_TRACE))


def _is_as_optimal(data: ConeData, y: Array, before: Array) -> bool:
    """Whether the move has added no error to the optimality conditions, beyond its own rounding."""
    scaled, n = Scaled(data, y), data.structure.n
    errors = np.abs(scaled.errors(y))
    if largest(errors) <= _STILL_OPTIMAL:
        return True
    # The multipliers of a kink leave errors in its cone, before and after.
    inherited = _MARGIN * np.abs(scaled.errors(before))
    # The bound on a norm that is zero has units far below those of the move.
    noise = np.pad(np.full(n, SETTLED * largest(np.abs(y - before)[:n])), (0, y.size - n))
    rounding = (data.matrices.absolute @ noise) * scaled.factors
    return bool((errors <= _STILL_OPTIMAL + inherited + rounding).all())
