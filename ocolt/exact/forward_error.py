"""How far a point is from a true minimiser, found by going there in extended precision.

This is iterative refinement: the point and its residuals have twice the digits of a float, and the
corrections do not. While the corrections shrink, the last one bounds the error that is left. The
binding inequalities change as in a dual active-set method: a violated one joins, and one whose
multiplier reaches zero leaves.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import EPS, Array, Mask
from ocolt.exact.accuracy import CERTIFIED_ERROR
from ocolt.exact.correction import EXACT, Correction, Corrector, Linearized, Shifts, in_x
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Equations, Extended
from ocolt.exact.point import PLAIN_ERROR, SETTLED, Point, is_plain
from ocolt.exact.scaled import Scaled
from ocolt.exact.tails import distance_along_tail, is_at_flat_zero, slope_is_lost

_PRIMAL_SHIFTS = (1e-10, 1e-13, 1e-16)
"""Down to the rounding error of a curvature."""
_DUAL_SHIFTS = (1e-10, 1e-16, 1e-22, 1e-28)
"""The dual shift competes with the square of the angle between two rows."""
_WELL_RESOLVED = 1e-6
"""A shift is small enough if it hides no more than this fraction of a step."""
_CONVERGED = 1e-15
"""A step in x that is rounding error, relative to the scale of x."""
_CONVERGED_IF_ILL = 1e-19
"""The same once a shift had to be lowered, as the steps may then be far shorter than the error."""
_STALLED = 1e4
"""If the steps stop shrinking, the error is taken to be this many of them."""
_DRIFT = 1e-3
"""And at least this part of a step in the multipliers, which often drift while x stands."""
_SHORT = 1e-10
"""After a move of at most this many units, the units and factors of a flat face still serve."""
_STILL = 1e-14
"""After one of at most this many, so do those of a curved one."""
_CLEAR_VIOLATION = 1e-2
"""A smaller fraction of the last step may be that step's own error."""
_NEGLIGIBLE = 1e-14
"""An error that is not worth a change of face."""
_PATIENCE = 6
"""The number of steps on one face that may fail to shrink."""
_PROGRESS = 0.9
"""A step has shrunk if it is below this fraction of the shortest so far."""
_FEWEST_STEPS, _MOST_STEPS, _WORK = 15, 150, 3e6
"""Between these limits, the number of steps times the non-zeros of K is about `_WORK`."""


def with_error(data: ConeData, point: Point) -> Point:
    """The point with its `error`. One whose quick estimate is small already comes back as it is."""
    if is_plain(point) or point.judged:
        return point
    point = point._replace(judged=True)
    with np.errstate(all="ignore"):
        refinement = _Refinement(data, point.y)
        error = refinement.run() + EPS
        distance = refinement.in_x(refinement.y.high - point.y)
        if not error <= CERTIFIED_ERROR:
            return point._replace(error=np.nan_to_num(error + distance, nan=np.inf, posinf=np.inf))
        # Large multipliers can hide nothing now, so the residual is the backward error.
        if distance <= _CONVERGED and point.backward_error <= SETTLED:
            return point._replace(residual=point.backward_error, error=error + distance)
        y = refinement.y.high
        backward_error = float(np.abs(Scaled(data, y).errors(y)).max())
    return Point(y, backward_error, backward_error, error, judged=True)


class _Visit(NamedTuple):
    """A point of the refinement, its error if the steps from it never shrink, and their matrix."""

    y: Extended
    error: float
    at: Linearized
    shifts: Shifts


def _error_if_stalled(corrector: Corrector, move: Array, step: float, error: float) -> float:
    """From a move, its `step` in x and the `error` that it shows."""
    in_variables, in_multipliers = np.split(np.abs(move), [corrector.at.scaled.data.structure.n])
    # A drifting auxiliary variable may yet run into x and push it, as far as x gives way.
    passed_on = min(1.0, _STALLED * corrector.looseness) * in_variables.max()
    return max(_STALLED * step, error, passed_on, _DRIFT * in_multipliers.max(initial=0.0))


class _Refinement:
    def __init__(self, data: ConeData, y: Array) -> None:
        self._data, self._equations, self.y = data, Equations.of(data), Extended.of(y)
        n, cones = data.structure.n, data.structure.cones
        places = np.arange(y.size)
        self._is_z = places >= n
        self._inequality = (n + cones.zero <= places) & (places < n + cones.linear)
        self._scaled = scaled = Scaled(data, y)
        slacks = -self._equations(self.y).high * scaled.factors
        self._slack = self._inequality & (slacks > y / scaled.units)
        # The curvature of a cone is less exact than P, and a tail must stay hidden to be found.
        self._ladders = _PRIMAL_SHIFTS[: None if cones.polyhedral else -1], _DUAL_SHIFTS
        self._levels = [0, 0]
        self._corrector: Corrector | None = None
        self._excused = np.zeros(y.size)
        self._shortest, self._stalls = np.inf, 0

    def in_x(self, change: Array) -> float:
        """The size of a change of y in the user's variables, relative to their scale."""
        return in_x(self._scaled, change)

    def run(self) -> float:
        """Refine `y`, and return its error."""
        steps = int(np.clip(_WORK / (self._equations.kkt.nnz + 1), _FEWEST_STEPS, _MOST_STEPS))
        # A change of face costs a factorisation, and a large program may need thousands.
        negligible = _NEGLIGIBLE if self._data.matrices.dense else PLAIN_ERROR
        last_move = np.inf
        visits: list[_Visit] = []
        for _ in range(steps):
            values = self._equations(self.y)
            self._change_face(self._misplaced(values) > max(_CLEAR_VIOLATION * last_move, EXACT))
            face_is_right = not self._misplaced(values).max() > EXACT
            corrector, (move, left, unresolved) = self._correction(values)
            length = float(np.abs(move).max())
            if not np.isfinite(length):
                break
            self._excused += left / self._scaled.factors
            excused, doubt = np.abs(self._excused * self._scaled.factors), self._doubt(corrector)
            torn = doubt > negligible or excused[self._is_z].max(initial=0.0) > SETTLED
            if (torn and self._shift_multipliers()) or self._step_is_blocked(move):
                last_move = np.inf
                visits.clear()
                continue

            step = max(self.in_x(move * self._scaled.units), unresolved.primal)
            error = max(step, unresolved.dual)
            is_still = length <= _STILL and last_move <= _SHORT
            converged = error <= self._target and is_still and face_is_right
            last_move = float(np.abs(move[~self._is_z]).max())
            if_stalled = _error_if_stalled(corrector, move, step, error)
            visits.append(_Visit(self.y, if_stalled, corrector.at, corrector.shifts))
            self._take(move)
            converged = converged and not self._has_left_its_face()
            if converged or self._has_stalled(length):
                if excused.max() > SETTLED:
                    break
                if not converged:
                    error = self._back_to_steadiest(visits)
                return error + doubt + self._distance_on_flat(corrector, step, converged)
        else:
            # Rows that rounding leaves on the edge can join and leave without end.
            if len(visits) > _PATIENCE and excused.max() <= SETTLED:
                error = max(visit.error for visit in visits[-_PATIENCE:])
                return error + doubt + self._distance_on_flat(corrector, step, converged=False)
        return np.inf

    def _back_to_steadiest(self, visits: list[_Visit]) -> float:
        """Its error, judged by two steps in a row: at a kink of a cone one can mislead."""
        if len(visits) < 2:
            return np.inf
        pair = min(pairwise(visits), key=lambda pair: max(pair[0].error, pair[1].error))
        self.y, error = pair[0].y, max(visit.error for visit in pair)
        if self._data.structure.cones.polyhedral or error > CERTIFIED_ERROR:
            return error
        # It may have been steady only because x seemed free there.
        correctors = (Corrector(visit.at, visit.shifts) for visit in pair)
        return error + max(self._distance_on_flat(one, 0.0, converged=False) for one in correctors)

    @property
    def _target(self) -> float:
        return _CONVERGED_IF_ILL if any(self._levels) else _CONVERGED

    def _misplaced(self, values: Extended) -> Array:
        """How far each slack row is violated, and each binding one's multiplier is negative."""
        violations = values.high * self._scaled.factors
        negative = -self.y.high / self._scaled.units
        return np.where(self._slack, violations, negative) * self._inequality

    def _correction(self, values: Extended) -> tuple[Corrector, Correction]:
        """The Newton step, with shifts that are small enough."""
        at = Linearized(self._scaled, self.y, values, self._slack)
        if at.beyond.any():
            # The old factors may take that cone for slack.
            self._corrector = None
        residual = at.residual - self._excused * self._scaled.factors
        while True:
            primal, dual = self._levels
            shifts = Shifts(self._ladders[0][primal], self._ladders[1][dual])
            corrector = self._corrector = self._corrector or Corrector(at, shifts)
            found = corrector.correction(residual)
            can_fall = np.add(self._levels, 1) < [len(ladder) for ladder in self._ladders]
            hidden = np.where(can_fall, found.unresolved, 0.0)
            worse = int(hidden.argmax())
            enough = max(_WELL_RESOLVED * np.abs(found.move).max(), 10 * self._target)
            if not hidden[worse] > enough:
                return corrector, found
            self._levels[worse] += 1
            self._corrector = None

    def _doubt(self, corrector: Corrector) -> float:
        """How far x depends on which of some rows, that disagree by rounding, is believed."""
        excused = self._excused * self._scaled.factors * self._is_z
        violated = np.maximum(excused, 0.0)
        if not violated.any():
            return 0.0
        # The rows' moves can be made only if they are orthogonal to the disagreement. So to meet
        # the violated rows, the others give way; without any, the solve goes about half way.
        spare = -excused * (excused < -_WELL_RESOLVED * violated.max())
        yielded = spare * (violated @ violated) / (spare @ spare) if spare.any() else violated
        return self.in_x(corrector.resolved(violated + yielded) * self._scaled.units)

    def _shift_multipliers(self) -> bool:
        """Release one of some rows that disagree, by passing its multiplier to the others."""
        direction = self._excused * self._scaled.factors * self._is_z
        direction /= np.abs(direction).max()
        falling = self._inequality & (direction < -_WELL_RESOLVED)
        return self._move_until_blocked(direction, falling)

    def _step_is_blocked(self, move: Array) -> bool:
        """Whether a multiplier reaches zero on the way. If one does, the point goes that far."""
        ends = self.y.plus(move * self._scaled.units).high / self._scaled.units
        return self._move_until_blocked(move, self._inequality & ~self._slack & (ends < -_SHORT))

    def _move_until_blocked(self, direction: Array, falling: Mask) -> bool:
        if not falling.any():
            return False
        room = np.maximum(self.y.high / self._scaled.units, 0.0)
        fractions = np.where(falling, room / np.abs(direction), np.inf)
        self._take(fractions.min() * direction)
        self._change_face(fractions == fractions.min())
        return True

    def _take(self, move: Array) -> None:
        self.y = self.y.plus(move * self._scaled.units)
        if np.abs(move).max() > (_SHORT if self._data.structure.cones.polyhedral else _STILL):
            self._scaled, self._corrector = Scaled(self._data, self.y.high), None

    def _change_face(self, flipped: Mask) -> None:
        if flipped.any():
            self._slack = self._slack ^ flipped
            self._corrector, self._excused = None, np.zeros(flipped.size)
            self._shortest, self._stalls = np.inf, 0

    def _has_left_its_face(self) -> bool:
        """Among curved cones, a step across a surface by 1e-17 can hide an error of 1e-8."""
        if self._data.structure.cones.polyhedral:
            return False
        values = self._equations(self.y)
        if self._misplaced(values).max() > EXACT:
            return True
        return bool(Linearized(self._scaled, self.y, values, self._slack).beyond.any())

    def _has_stalled(self, length: float) -> bool:
        self._stalls = 0 if length < _PROGRESS * self._shortest else self._stalls + 1
        self._shortest = min(self._shortest, length)
        return self._stalls >= _PATIENCE

    def _distance_on_flat(self, corrector: Corrector, last_step: float, converged: bool) -> float:
        """The error that the steps cannot show, as they are short wherever the loss is flat."""
        if self._data.structure.cones.polyhedral:
            return 0.0
        creeping = last_step > _CONVERGED and is_at_flat_zero(corrector.at)
        if creeping or slope_is_lost(corrector.at):
            return np.inf
        along = distance_along_tail(corrector, converged=converged)
        return self.in_x(along * corrector.at.scaled.units)
