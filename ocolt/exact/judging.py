"""Finds the error of a point whose quick estimate is too large, by the way that suits it."""

import numpy as np

from ocolt.exact.chords import Solve, with_chords
from ocolt.exact.data import ConeData
from ocolt.exact.forward_error import with_error
from ocolt.exact.links import linked_to
from ocolt.exact.point import Point, is_plain, settled
from ocolt.exact.scaled import Scaled
from ocolt.exact.squares import SquaresInCones, squared_bounds_at_zero
from ocolt.exact.zeros import LONG_CHORD, SHORT_CHORD, Zeros, zeros_near


class Judge:
    """Judges the points of one solve, and remembers the zeros that it has tried.

    Args:
        solve: For the programs with chords; without it, none is tried.
    """

    def __init__(self, data: ConeData, solve: Solve | None) -> None:
        self._data = data
        self._solve = None if data.structure.cones.polyhedral else solve
        self._tried: set[tuple[bytes, bool, float]] = set()

    @np.errstate(all="ignore")
    def __call__(self, point: Point) -> Point:
        """The point with its error, or a certified one that it has led to."""
        if is_plain(point) or point.judged:
            return point
        # At a sharp zero, extended precision takes dozens of steps if it converges at all.
        if answer := self.at_zeros(point, only_sharp=True):
            return answer
        point = with_error(self._data, point)
        if point.accuracy.certified:
            return point
        return self.at_zeros(point) or self._at_squares(point) or point

    @np.errstate(all="ignore")
    def at_zeros(self, point: Point, *, only_sharp: bool = False) -> Point | None:
        """The certified answer, if what stalls the point is the zero of a power or an entropy."""
        if self._solve is None:
            return None
        scaled = Scaled(self._data, point.y)
        # A point that has been judged has already failed with the short one.
        chord = LONG_CHORD if point.judged else SHORT_CHORD
        zeros = zeros_near(scaled, chord=chord)
        if only_sharp:
            zeros = zeros.among(~zeros.flat)
        elif not zeros.u.size and settled(point):
            zeros = zeros_near(scaled, chord=chord, loosely=True)
        # A settled point is a better start, so it may try the same zeros again.
        if (key := (zeros.u.tobytes(), settled(point), chord)) in self._tried:
            return None
        self._tried.add(key)
        tries = [zeros]
        if self._has_sharp_power_of_a_curve(zeros):
            # kl_div(x, a)^1.5 is as flat as |x − a|³.
            tries.insert(0, zeros_near(scaled, chord=chord, all_flat=True))
        elif point.judged and not zeros.flat.all():
            tries.append(zeros_near(scaled, chord=chord, all_flat=True))
        answers = (with_chords(self._data, point.y, one, chord, self._solve) for one in tries)
        return next(filter(None, answers), None)

    def _has_sharp_power_of_a_curve(self, zeros: Zeros) -> bool:
        structure, cones = self._data.structure, self._data.structure.cones
        sharp = zeros.u[~zeros.flat & (zeros.exponent > 1)]
        others = ~np.isin(cones.owner, cones.owner[sharp]) & (np.arange(cones.size) >= cones.linear)
        if not (sharp.size and others.any()):
            return False
        return bool(linked_to(self._data, others)[structure.n + sharp].any())

    def _at_squares(self, point: Point) -> Point | None:
        """The certified answer, if what stalls the point is the zero of a square in P."""
        if self._solve is None:
            return None
        scaled = Scaled(self._data, point.y)
        columns = squared_bounds_at_zero(scaled)
        if not columns.size:
            return None
        lifted = SquaresInCones(scaled, columns)
        start = point._replace(y=lifted.point_from(point.y))
        answer = Judge(lifted.data, self._solve).at_zeros(start)
        return answer and answer._replace(y=lifted.original_point(answer.y))
