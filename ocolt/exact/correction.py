"""The Newton correction at a point, from a residual in extended precision.

The Newton matrix M is singular where rows repeat or the minimiser is not unique, and nearly so
where the program is ill-conditioned. What is factorised is M + D, with a small diagonal shift D
that hides the directions in which M is smaller still. Those that M sends to zero, to within
rounding, are free: the point need not move along them. Any other is unresolved, and needs a
smaller shift. Everything here is in the certificate's scaled units.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import EPS, Array, Mask
from ocolt.exact.complementary import by_cone, exact_pair
from ocolt.exact.extended import Extended
from ocolt.exact.factors import factorized
from ocolt.exact.scaled import Scaled

EXACT = 1e-25
"""A violation this small moves x by 1e-13 even between rows at an angle of 1e-12."""
_FREE = 8 * EPS
"""M sends a direction to zero if it leaves no more of it than this."""
_PASSES = 3
"""Each pass of a filter separates a direction of size σ from the hidden ones by a factor σ / D."""
_SLOPE_ROUNDING = 1e-13
"""A smaller dual shift is not safely above the rounding errors of J."""
_NUDGE = 1e-14
"""A distance from a surface that a projection in floats can see."""
_STATIONARITY_WEIGHT = 2.0**-10
"""Puts off the rows of stationarity as pivots, which would square the angles between the others."""


class Shifts(NamedTuple):
    """One number for the rows of x, and one for those of z."""

    primal: float
    dual: float


class Correction(NamedTuple):
    """A Newton step.

    Attributes:
        move: The step, without its part in the hidden directions.
        left: The residual that it leaves in the free ones.
        unresolved: The error that may lie in the others, for each shift.
    """

    move: Array
    left: Array
    unresolved: Shifts


class Linearized:
    """The optimality conditions on one face, near `y`.

    Args:
        values: Ky + c.
        slack: The entries of y that belong to inequalities which are taken to be slack.

    Attributes:
        residual: The errors in the conditions at `y`, each exact to about 1e-30.
        nearest: On the curved rows, the projection of s − z.
        normal: That projection minus s − z.
        inward: The inner normals of the curved surfaces there.
        beyond: By curved row, how far a cone without a multiplier is violated, if above `EXACT`.
    """

    def __init__(self, scaled: Scaled, y: Extended, values: Extended, slack: Mask) -> None:
        n, cones = scaled.data.structure.n, scaled.data.structure.cones
        self.scaled, self.slack, self.curved = scaled, slack, slice(n + cones.linear, None)
        multipliers = y.high / scaled.units
        self.residual = np.where(slack, -multipliers, values.high * scaled.factors)
        self.slope: tuple[Any, Any, Any] | None = None
        self.beyond = np.zeros(cones.size - cones.linear)
        if cones.polyhedral:
            return
        curved, argument = self.curved, (-self.residual - multipliers)[n:]
        self.nearest = scaled.project(argument)[cones.linear :]
        self.normal = self.nearest - argument[cones.linear :]
        factors, units = scaled.factors[curved], scaled.units[curved]
        s, z, self.inward = exact_pair(cones, self.nearest, self.normal, factors, units)
        slack_gap = s.plus(*values.at(curved)).high * factors
        gap = slack_gap + y.at(curved).plus(-z.high, -z.low).high / units
        # Floats cannot tell on which side of a surface a point without a multiplier lies.
        touching = self.inward * (by_cone(cones, np.add, np.abs(z.high)) == 0)
        if touching.any():
            beyond = by_cone(cones, np.add, touching * gap)
            self.beyond = beyond * (beyond > EXACT)
            argument[cones.linear :] -= _NUDGE * np.sign(beyond) * touching
            scaled.project(argument)
        self.slope = _curved_slope(scaled)
        # Π(s − z) − s, expanded around the exact pair.
        self.residual[curved] = slack_gap - self._times_j(gap)

    def times(self, move: Array) -> Array:
        """M times a move."""
        change = np.where(self.slack, -move, self.scaled.matrix @ move)
        if self.slope:
            change[self.curved] -= self._times_j((change + move)[self.curved])
        return change

    def _times_j(self, vector: Array) -> Array:
        assert self.slope
        blocks, left, right = self.slope
        return blocks @ vector + left @ (right @ vector)


class Corrector:
    """Solves with M + D, which is factorised without the slack rows."""

    def __init__(self, at: Linearized, shifts: Shifts) -> None:
        self.at, self.shifts = at, shifts
        self._is_x = np.arange(at.slack.size) < at.scaled.data.structure.n
        self._shift = np.where(self._is_x, shifts.primal, -shifts.dual)
        self._kept = kept = np.flatnonzero(~at.slack)
        matrix = at.scaled.matrix[kept][:, kept]
        diagonal = sp.diags_array if sp.issparse(matrix) else np.diag
        self._normals: sp.csr_array | None = None
        if at.slope:
            matrix = _with_slope(matrix, *at.slope)
        matrix = matrix + diagonal(np.pad(self._shift[kept], (0, matrix.shape[0] - kept.size)))
        if at.slope and shifts.dual < _SLOPE_ROUNDING:
            matrix = self._with_normals(matrix)
        self._weights = np.ones(matrix.shape[0])
        self._weights[: at.scaled.data.structure.n] = _STATIONARITY_WEIGHT
        self._factors = factorized(sp.diags_array(self._weights) @ matrix)

    def _with_normals(self, matrix: Any) -> Any:
        """Gives each multiplier's move along its cone's normal an unknown of its own.

        J sends the normal to zero. In floats it leaves a trace, which would act as a larger shift.
        """
        at, kept = self.at, self._kept
        cones, count = at.scaled.data.structure.cones, at.inward.size
        pressed = np.flatnonzero(
            at.inward * (by_cone(cones, np.add, at.inward * at.normal) > _NUDGE)
        )
        cones_used, cone = np.unique(cones.owner[cones.linear :][pressed], return_inverse=True)
        places = kept.size - count + pressed, cone
        normals = sp.csr_array((at.inward[pressed], places), (matrix.shape[0], cones_used.size))
        self._normals = normals[: kept.size]
        in_stationarity = sp.diags_array(1.0 * (np.arange(matrix.shape[0]) < self._is_x.sum()))
        matrix = sp.csr_array(matrix)
        columns = in_stationarity @ matrix @ normals - self.shifts.dual * normals
        return sp.block_array([[matrix, columns], [normals.T, None]], format="csr")

    def correction(self, residual: Array) -> Correction:
        released = -residual * self.at.slack
        if released.any():
            residual = residual - self.at.times(released)
        hidden = self.hidden(self._solve(residual))
        primal = self._unresolved(hidden * self._is_x, self.shifts.primal)
        dual = self._unresolved(hidden * ~self._is_x, self.shifts.dual)
        left = self._shift * hidden * np.where(self._is_x, primal == 0, dual == 0)
        if primal:
            # Auxiliary variables may be anywhere, as long as the user's are in place.
            scaled = self.at.scaled
            primal *= in_x(scaled, hidden * scaled.units) / np.abs(hidden[self._is_x]).max()
        return Correction(-self.resolved(residual) - released, left, Shifts(primal, dual))

    def resolved(self, right_side: Array) -> Array:
        """The solution, without its part in the hidden directions."""
        move = self._solve(right_side)
        for _ in range(_PASSES):
            right_side = right_side - self._shift * move
            move = self._solve(right_side)
        return move

    def hidden(self, move: Array) -> Array:
        """The part of a move that lies in the hidden directions."""
        move = self._solve(self._shift * move)
        for _ in range(_PASSES - 1):
            # The same again, in a form that also corrects the rounding errors of the factors.
            move = move - self._solve(self.at.times(move))
        return move

    @cached_property
    def looseness(self) -> float:
        """How far x gives way to a force as weak as the shift; about 1 if x is free."""
        force = self._shift * self._is_x * np.random.default_rng(0).normal(size=self._is_x.size)
        return in_x(self.at.scaled, self._solve(force) * self.at.scaled.units)

    def _unresolved(self, hidden: Array, shift: float) -> float:
        size, image = np.abs(hidden).max(), np.abs(self.at.times(hidden))
        # A row whose multipliers are far below their units has large entries, and rounds more.
        rounding = EPS * (self.at.scaled.absolute @ np.abs(hidden))
        if (image <= np.maximum(_FREE * size, rounding)).all():
            return 0.0
        # A residual ρ along a direction that M shrinks to λ stands for an error of ρ / λ.
        return float(size * max(1.0, shift * size / image.max()))

    def _solve(self, right_side: Array) -> Array:
        padded, move = np.zeros(self._weights.size), np.zeros(right_side.size)
        padded[: self._kept.size] = right_side[self._kept]
        solution = self._factors(padded * self._weights)
        move[self._kept] = solution[: self._kept.size]
        if self._normals is not None:
            move[self._kept] += self._normals @ solution[solution.size - self._normals.shape[1] :]
        return move


def in_x(scaled: Scaled, change: Array) -> float:
    """The size of a change of y in the user's variables, relative to their scale."""
    return float(np.abs(change[scaled.data.structure.primary]).max() / scaled.scale)


def _with_slope(matrix: Any, blocks: Any, left: Any, right: Any) -> Any:
    """K − J(K + I), where J = blocks + left right acts on the last rows."""
    side, first = matrix.shape[0], matrix.shape[0] - blocks.shape[0]
    if not sp.issparse(matrix):
        J = blocks + left @ right
        return np.vstack([matrix[:first], matrix[first:] - J @ (matrix + np.eye(side))[first:]])
    moved = sp.csr_array(matrix + sp.eye_array(side))[first:]
    placed = sp.eye_array(side, blocks.shape[0], k=-first)
    # Each term of rank one gets an unknown of its own, so a long cone makes no dense block.
    return sp.block_array(
        [
            [matrix - placed @ (blocks @ moved), -placed @ left],
            [right @ moved, -sp.eye_array(right.shape[0])],
        ],
        format="csr",
    )


def _curved_slope(scaled: Scaled) -> tuple[Any, Any, Any]:
    """J on the curved rows, at the last projection, as the terms of blocks + left right."""
    curved = slice(scaled.data.structure.cones.linear, None)
    blocks, left, right = scaled.derivative()
    if scaled.data.matrices.dense:
        blocks, left, right = blocks.toarray(), left.toarray(), right.toarray()
    return blocks[curved, curved], left[:, curved].T, right[:, curved]
