"""One solve when the shortcuts fail: ever sturdier ways to a start, each followed by refinement."""

from collections.abc import Iterator
from copy import copy
from itertools import chain

import numpy as np

from ocolt.common.arrays import Array, Indices, largest
from ocolt.errors import InfeasibleError, SolverError, UnboundedError
from ocolt.exact.accuracy import CERTIFIED
from ocolt.exact.data import ConeData
from ocolt.exact.judging import Judge
from ocolt.exact.newton import BRIEF, CAUTIOUS, DOGGED, WARM
from ocolt.exact.point import Point, is_plain, settled
from ocolt.exact.proximal import proximal_step
from ocolt.exact.quadratic_model import quadratic_step
from ocolt.exact.rays import curved_descent, proves_descent, proves_empty
from ocolt.exact.refinement import refine
from ocolt.exact.scaled import Scaled
from ocolt.exact.solvers import interior
from ocolt.exact.tail_ends import at_end_of_tails

# Levels of the backward error, from worst to best.
_GIVES_UNITS = 1e-2
"""The point is a better guide to the sizes of things than the data alone."""
_PROMISING = 1e-3
"""More Newton steps, with another shift, may finish from here."""
_USABLE = 1e-5
"""A point with a larger error is not returned, even flagged."""
_NEARLY_THERE = 1e-8
"""What is left is likely ill-conditioning, which needs extended precision and no new start."""
_GOOD_ENOUGH = 0.01 * CERTIFIED
"""Rounding in a large program can stay above the level at which a point settles."""

_CLEARLY_BETTER = 0.1
"""Where extended precision has failed, it is tried again at this fraction of the error."""
_QUADRATIC_STEPS = 6
"""One usually finds the face, and a start that is far off has needed four."""
_RESCALINGS = 2
"""The second uses the units that the first one found."""
_PENALTIES = (1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9)
"""For the proximal method: each step starts near enough for the next, sharper one."""
_PROXIMAL_STEPS = 30
_LONGEST_FINISH = 1e-3
"""A last refinement that moves x by more than this fraction is chasing an unattained minimum."""
_COARSER = (1.0, 1e-2)
"""Shares of the data's longest length to add to the size of x; they fail on different programs."""
_FAR_OUT = 1e6
"""A point this far beyond every length in the data may be on an endless fall."""
_CLEARLY_POSITIVE = 1e-8
"""A slack above this fraction of its terms is not zero at a certified point."""


class Search:
    """One solve: tries each way until a point is certified, and keeps the best.

    Args:
        stands_in: Whether the program stands in for another, and so may have no stand-ins itself.
    """

    def __init__(self, data: ConeData, subject: str, *, stands_in: bool = False) -> None:
        self._data, self._subject, self._stands_in = data, subject, stands_in
        self._judge = Judge(data, None if stands_in else solved_or_none)
        self._best = Point(data.c, np.inf, np.inf)
        self._claim: str | None = None
        self._may_descend = bool(data.q.any())

    def finish(self, shortcuts: Iterator[Point]) -> Point:
        """A certified point, or else the best one if it is of any use."""
        worth_judging = _NEARLY_THERE
        for point in chain(shortcuts, self._attempts(), self._last_digits()):
            if self._is_far_out(point.y):
                self._check_curved_descent()
            if point.backward_error <= worth_judging or settled(point):
                worth_judging = _CLEARLY_BETTER * point.backward_error
                point = self._judge(point)
            elif point.backward_error <= _USABLE and self._data.matrices.dense:
                point = self._judge.at_zeros(point) or point
            if point.accuracy.certified and (point.judged or is_plain(point)):
                return point
            if point.judged and settled(point):
                self._best = point
                break
            if point.residual < self._best.residual:
                self._best = point
        return self._last_resort()

    def _attempts(self) -> Iterator[Point]:
        data = self._data
        start = self._start(interior.solve(data))
        if start is not None:
            yield refine(data, start)
            if not data.matrices.dense:
                yield from self._quadratic(start)
        if self._best.backward_error < _PROMISING:
            yield refine(data, self._best.y, WARM)
            yield refine(data, self._best.y, DOGGED)
        for _ in range(_RESCALINGS):
            known = self._best.backward_error < _GIVES_UNITS
            center = self._center() if known or start is None else start
            start = self._start(interior.solve_rescaled(Scaled(data, center)))
            if start is not None:
                yield refine(data, start)
            if self._best.residual <= _GOOD_ENOUGH:
                return
            yield from self._proximal(self._center() if start is None else start)

    def _quadratic(self, y: Array) -> Iterator[Point]:
        for _ in range(_QUADRATIC_STEPS):
            if (ahead := quadratic_step(self._data, y)) is None:
                return
            y = ahead
            yield refine(self._data, y, BRIEF)

    def _proximal(self, y: Array) -> Iterator[Point]:
        for penalty in _PENALTIES:
            y = proximal_step(Scaled(self._data, y), penalty, steps=_PROXIMAL_STEPS)
            if not np.isfinite(y).all():
                return
            yield refine(self._data, y, BRIEF)
            if self._best.residual <= _GOOD_ENOUGH:
                return
        # Over an empty set the multipliers grow along a certificate of that.
        self._check_empty(y)

    def _last_digits(self) -> Iterator[Point]:
        data, y, primary = self._data, self._best.y, self._data.structure.primary
        # It takes many factorisations, which only a small program can afford.
        if self._best.backward_error < _NEARLY_THERE and data.matrices.dense:
            point = refine(data, y, CAUTIOUS)
            moved = largest(np.abs(point.y - y)[primary])
            if moved <= _LONGEST_FINISH * largest(np.abs(y[primary])):
                yield point

    def _last_resort(self) -> Point:
        data, best = self._data, self._best
        if best.backward_error < np.inf:
            best = self._judge(best)
            if best.accuracy.certified:
                return best
        usable = best.backward_error <= _USABLE
        if not usable:
            self._check_curved_descent()
        for start in self._last_starts(best):
            point = self._judge(refine(data, start))
            if point.accuracy.certified:
                return point
        if usable and (best.residual <= CERTIFIED or not self._claim):
            return best
        hint = f" A solver took it for {self._claim}, without proof." if self._claim else ""
        raise SolverError(
            f"no solver came near a minimum over {self._subject} (residual {best.residual:.1e})."
            f"{hint} Check that the set is not empty and the minimum is attained, and rescale the "
            "model."
        )

    def _last_starts(self, best: Point) -> Iterator[Array]:
        data = self._data
        if best.backward_error <= _USABLE and (start := at_end_of_tails(data, best.y)) is not None:
            yield start
        # A second search on a large program would double a long wait.
        if self._stands_in or not data.matrices.dense or data.structure.cones.polyhedral:
            return
        # Near x = 0 the units of x can be too fine beside those of the auxiliary variables.
        for share in _COARSER:
            coarse = copy(data)
            coarse.least_length = share * data.lengths[-1]
            is_coarser = coarse.least_length > largest(np.abs(best.y[data.structure.primary]))
            if is_coarser and (answer := solved_or_none(coarse)):
                yield answer.y

    def _center(self) -> Array:
        if self._best.backward_error < np.inf:
            return self._best.y
        lengths, y = self._data.lengths, np.zeros(self._data.c.size)
        y[: self._data.structure.n] = lengths[(lengths.size - 1) // 2]
        return y

    def _start(self, answer: interior.Answer) -> Array | None:
        """The solver's point. If it claims that there is none, that is checked."""
        if answer.claim is None:
            return answer.y if np.isfinite(answer.y).all() else None
        if answer.claim == "infeasible":
            self._check_empty(answer.y)
        elif proves_descent(self._data, answer.y[: self._data.structure.n]):
            self._check_unbounded(np.empty(0, dtype=np.intp))
        else:
            self._check_curved_descent()
        self._claim = answer.claim
        return None

    def _is_far_out(self, y: Array) -> bool:
        return largest(np.abs(y[: self._data.structure.n])) > _FAR_OUT * self._data.lengths[-1]

    def _check_curved_descent(self) -> None:
        if self._may_descend:
            self._may_descend = False
            positive_rows = curved_descent(self._data)
            if positive_rows is not None:
                self._check_unbounded(positive_rows)

    def _check_empty(self, y: Array) -> None:
        if proves_empty(self._data, y[self._data.structure.n :]):
            raise InfeasibleError(
                f"{self._subject} is empty: no point meets all its constraints. Relax one of them."
            )

    def _check_unbounded(self, positive_rows: Indices) -> None:
        """A way down proves it only with a feasible point, at which these rows are positive."""
        data, n = self._data, self._data.structure.n
        without_costs = ConeData(data.matrices, np.concatenate([np.zeros(n), data.c[n:]]))
        feasible = Search(without_costs, self._subject).finish(iter(()))
        A, x = data.matrices.A, feasible.y[:n]
        positive = data.b - A @ x > _CLEARLY_POSITIVE * (np.abs(data.b) + abs(A) @ np.abs(x))
        if feasible.residual <= CERTIFIED and positive[positive_rows].all():
            raise UnboundedError(
                f"the objective has no minimum over {self._subject}: it keeps falling. Bound the "
                "set, with cp.norm(x) <= R say."
            )


def judged(data: ConeData, point: Point) -> Point:
    """The point with its error, or a certified one that it leads to."""
    return Judge(data, solved_or_none)(point)


def solved_or_none(data: ConeData) -> Point | None:
    """The answer of a program that only stands in for the user's, so that its failure is none."""
    try:
        return Search(data, "a stand-in", stands_in=True).finish(iter(()))
    except (InfeasibleError, SolverError, UnboundedError):
        return None
