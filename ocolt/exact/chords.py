"""Solves a program whose answer is at a sharp or a flat zero, with a kink in that zero's place.

Within a tiny δ of a sharp zero, the function may be replaced by its chord. If the program with that
kink has its answer there, no slope is steep enough to take u beyond δ. The error is then what
moving u by δ does to x.

At a flat zero a steeper kink finds the point. That is the answer only if it is still stationary
with no more than v >= 0 in the kink's place, which relaxes the cone.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import EPS, Array, Mask
from ocolt.exact.correction import in_x
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Extended, rounding_of
from ocolt.exact.forward_error import with_error
from ocolt.exact.point import SETTLED, Point, is_plain, settled
from ocolt.exact.refinement import refine
from ocolt.exact.scaled import Scaled
from ocolt.exact.scaling import FLOOR
from ocolt.exact.solvers import interior
from ocolt.exact.stacked import Matrix, Stacked
from ocolt.exact.zeros import Zeros, zeros_near

_AT_KINK = 1e-13
"""A u within this share of its scale is zero, but for the backward error of a settled point."""
_SMALL_EFFECT = 1e-10
"""A quick bound on the effect of the chords is kept up to here; above, the effect is measured."""
_PULL = 1e-12
"""A scaled multiplier that is no tie, yet moves a well-determined x by next to nothing."""
_LEAST_SLOPE = 1e-22
"""What refinement in extended precision may leave of a gradient, in the certificate's units."""
_FAINT = 1e-18
"""A scaled multiplier that is far below rounding error."""
_STEEPER = 4.0
"""Slopes that are unevenly up to this much steeper move x by a fair share of its error."""
_LOPSIDED = 0.99
"""A kink is pressed from one side if the lesser of its multipliers is below this share."""
_TRIES = 8
"""Each finds one more level of a nest of powers, and x⁶⁴ has six."""


Solve: TypeAlias = Callable[[ConeData], Point | None]


def with_chords(data: ConeData, y: Array, zeros: Zeros, chord: float, solve: Solve) -> Point | None:
    """A certified point, if there is one at these zeros, which are near `y`.

    Args:
        chord: δ, relative to the scale of each u.
        solve: The sturdiest way to solve a program, for one that resists the quick ways.
    """
    owner = data.structure.cones.owner
    tried = zeros.u
    for _ in range(_TRIES):
        if not zeros.u.size:
            break
        program = _KinkedProgram(data, zeros)
        point = program.solve_from(y)
        if not (settled(point) or zeros.flat.any()):
            if (sturdy := solve(program.data)) is None or not sturdy.accuracy.certified:
                break
            point = sturdy
        y, off_kink = program.original_point(point.y), zeros.u[~program.at_kink(point.y)]
        # With a kink for its outer square, x⁸ is still as flat as x⁴.
        inner = zeros_near(Scaled(data, y), chord=chord, loosely=not settled(point))
        inner = inner.among(~np.isin(inner.u, tried) & (zeros.flat.any() | ~inner.flat))
        if inner.u.size:
            zeros, tried = zeros.joined(inner), np.concatenate([tried, inner.u])
        elif off_kink.size:
            zeros = zeros.among(~np.isin(owner[zeros.u], owner[off_kink]))
        else:
            answer = program.original_answer(point, chord)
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
        self._kinks = n + cones.linear + np.arange(2 * zeros.u.size).reshape(2, -1)
        self.data = self._restated()

    def solve_from(self, y: Array) -> Point:
        """Its answer, which among ties is near this point of the original program."""
        n = self._original.structure.n
        start = np.concatenate([y[:n], self._rows.maximum(0) @ y[n:]])
        # From `y`, a surface that touches a flat zero would get no multiplier, and not hold x.
        may_touch = self._zeros.flat.any() and not self._cones.polyhedral
        if not may_touch and settled(point := refine(self.data, start)):
            return point
        central = refine(self.data, interior.solve(self.data).y)
        return central if settled(central) or not may_touch else refine(self.data, start)

    def at_kink(self, y: Array) -> Mask:
        return self._heights(y) <= _AT_KINK

    def _heights(self, y: Array) -> Array:
        """Each |u|, relative to its scale."""
        return np.abs(self._original.slack(y)[self._zeros.u]) / self._zeros.scale

    def original_point(self, y: Array) -> Array:
        return self._entries.T @ y

    def original_answer(self, point: Point, chord: float) -> Point:
        """From its own answer at the kinks. The error is infinite if that is none after all."""
        point = self._with_error(self.data, point)
        if not point.accuracy.certified:
            return point
        error = point.error + self._effect_of_chords(point, chord) + self._effect_of_slopes(point)
        if self._zeros.flat.any():
            relaxed = _KinkedProgram(self._original, self._zeros.levelled())
            point = relaxed._confirmed(point.y)
            return point._replace(y=relaxed.original_point(point.y), error=error + point.error)
        answer = point._replace(y=self.original_point(point.y), error=error)
        return answer._replace(judged=point.judged or not is_plain(answer))

    def _with_error(self, data: ConeData, point: Point) -> Point:
        """A surface that touches a kink derails refinement, unless the kink's idle side is away."""
        judged = with_error(data, point)
        if judged.accuracy.certified or self._cones.polyhedral:
            return judged
        y, relaxed = point.y.copy(), copy(data)
        sides = np.take_along_axis(self._kinks, y[self._kinks].argsort(axis=0), axis=0)
        idle, pressed = sides[:, y[sides[0]] < _LOPSIDED * y[sides[1]]]
        relaxed.c = data.c.copy()
        relaxed.c[idle] -= 1 / Scaled(data, y).factors[idle]
        y[pressed] += y[idle]
        y[idle] = 0.0
        one_sided = _refined_exactly(relaxed, y)
        return one_sided if self.at_kink(one_sided.y).all() else judged

    def _confirmed(self, y: Array) -> Point:
        """The answer next to `y`, with an infinite error unless it is stationary at the zeros."""
        if self._cones.polyhedral:
            return self._stationary_near(y)
        # A long step in the multipliers would let x stray along a surface that now is slack.
        # Those of any minimiser serve for all, and a central one has none on such a surface.
        n = self.data.structure.n
        for start in (y, None):
            other = refine(self.data, interior.solve(self.data).y if start is None else start)
            point = self._stationary_near(np.concatenate([y[:n], other.y[n:]]))
            if point.accuracy.certified:
                break
        return point

    def _stationary_near(self, y: Array) -> Point:
        point = _refined_exactly(self.data, y)
        guesses = point.y, _without_faint_multipliers(self.data, point.y)
        holds = self.at_kink(point.y).all() and any(_is_stationary(self.data, y) for y in guesses)
        error = point.error + self._heights(point.y).max()
        if not self._cones.polyhedral:
            error += in_x(Scaled(self.data, y), point.y - y)
        return point._replace(error=error if holds else np.inf)

    def _effect_of_chords(self, point: Point, chord: float) -> float:
        """How far x moves if each sharp u is δ from zero, or as far as it is if that is more."""
        zeros = self._zeros
        if zeros.flat.all():
            return 0.0
        # A chord on which nothing presses plays no part in the answer.
        shifts = chord * self._is_pressed(point.y)
        heights = np.maximum(self._heights(point.y), shifts) * ~zeros.flat
        condition_number = point.error / max(point.backward_error, EPS)
        # No row's unit is below FLOOR of its scale.
        bound = condition_number * heights.max() / FLOOR
        pull = self._pull_on_w(point.y)
        if not (point.judged or pull.any()) and bound <= _SMALL_EFFECT:
            return float(bound)
        data = self._changed(heights * zeros.scale, pull)
        # From the same point, so that a tie does not look like an error.
        moved = _refined_exactly(data, point.y)
        return in_x(Scaled(self.data, point.y), moved.y - point.y) + moved.error

    def _is_pressed(self, y: Array) -> Mask:
        """Which kinks have a multiplier on a row that bounds v."""
        multipliers = (y / Scaled(self.data, y).units)[self._kinks]
        return np.abs(multipliers * self._zeros.on_v.T).sum(axis=0) > _FAINT

    def _effect_of_slopes(self, point: Point) -> float:
        """How far x depends on the kinks' slopes, which it does not if it is exactly at them.

        Where a curved surface bounds u, a u of 1e-14 can stand for 1e-7 in x.
        """
        if self._cones.polyhedral:
            return 0.0
        scaled, data = Scaled(self.data, point.y), copy(self.data)
        uneven = np.random.default_rng(0).uniform(1, _STEEPER, self._kinks.shape)
        # Costs on the kinks' slacks. If those are zero, more multipliers are all that it takes.
        more = np.zeros(point.y.size)
        more[self._kinks] = uneven * point.y[self._kinks].sum(axis=0)
        data.c = data.c - data.matrices.kkt @ more
        moved = self._with_error(data, Point(point.y + more, np.inf, np.inf))
        return _STEEPER * in_x(scaled, moved.y - point.y) + moved.error

    def _pull_on_w(self, y: Array) -> Array:
        """Costs for the faint pull of each sharp cone on its w, which else might seem to tie."""
        original, w = self._original, self._zeros.w[~self._zeros.flat]
        units = Scaled(original, self.original_point(y)).units[original.structure.n + w]
        return (_PULL * units) @ original.matrices.A[w]

    def _changed(self, kinks: Array, costs: Array) -> ConeData:
        """With the kinks at these values of u, and these costs added."""
        n, change = self._original.structure.n, np.zeros(self._original.c.size)
        change[:n], change[n + self._zeros.u] = costs, kinks
        data = copy(self.data)
        data.c = data.c + self._entries @ change
        return data

    def _restated(self) -> ConeData:
        original, n = self._original, self._original.structure.n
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


def _refined_exactly(data: ConeData, y: Array) -> Point:
    return with_error(data, Point(y, np.inf, np.inf))


def _without_faint_multipliers(data: ConeData, y: Array) -> Array:
    """Refinement leaves such traces on the tip of a cone that nothing presses."""
    n, cones = data.structure.n, data.structure.cones
    sizes = np.bincount(cones.owner, np.abs(y / Scaled(data, y).units)[n:])
    return np.concatenate([y[:n], y[n:] * (sizes > _FAINT)[cones.owner]])


def _is_stationary(data: ConeData, y: Array) -> bool:
    """Whether each entry of the gradient cancels beside its own terms, and not just other costs."""
    n, cones, y = data.structure.n, data.structure.cones, y.copy()
    inequalities = slice(n + cones.zero, n + cones.linear)
    y[inequalities] = np.maximum(y[inequalities], 0.0)
    gradient = data.matrices.kkt @ y + data.c
    terms = data.matrices.absolute @ np.abs(y) + np.abs(data.c)
    allowed = SETTLED * terms + _LEAST_SLOPE / Scaled(data, y).factors
    return bool((np.abs(gradient) <= allowed)[:n].all())
