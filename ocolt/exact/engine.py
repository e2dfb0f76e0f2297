"""From cone data to a certified point, by the cheapest way that works."""

from collections.abc import Iterator

import numpy as np

from ocolt.errors import DataError
from ocolt.exact.backoff import Backoff
from ocolt.exact.data import ConeData, Structure
from ocolt.exact.newton import USUAL, WARM, Effort
from ocolt.exact.point import PLAIN_ERROR, SETTLED, Point, settled
from ocolt.exact.refinement import Refiner
from ocolt.exact.search import Search, judged
from ocolt.exact.solvers.active_set import ActiveSet
from ocolt.exact.solvers.splitting import Splitting
from ocolt.exact.tangency import from_tighter_cones
from ocolt.exact.warm import new_memory, remember

SOLVERS = ("auto", "clarabel", "osqp", "daqp")
_IF_NEEDED = USUAL._replace(enough=SETTLED)
"""For DAQP's answers, which are mostly exact already."""
_FEW_FACES = Effort(steps=7, patience=7)
"""On a polyhedron each full step tries one face, and DAQP is quicker than more tries."""
_QUICKER_THAN_DAQP = 150
"""Up to this length of y, a few compiled steps cost less than a call of DAQP."""
_LARGE_WARM = WARM._replace(steps=6, patience=2, approach_steps=10)
"""A step on a large program costs what several of Clarabel's do."""


class Engine:
    """Solves one program again and again.

    It tries Newton's method from an earlier answer, DAQP, OSQP and then `Search`, as far as each
    suits the program.

    Args:
        solver: The solver to try first.
        subject: The name of the feasible set, for error messages.
        once: Whether there is one solve only, so that OSQP's warm starts would not pay.
    """

    def __init__(self, solver: str, subject: str, *, once: bool = False) -> None:
        self.solver, self._subject, self._once = solver, subject, once
        self._structure: Structure | None = None
        self._memory = new_memory(0)
        self._warm_starts, self._splitting_starts = Backoff(), Backoff()

    def solve(self, data: ConeData) -> Point:
        if data.structure is not self._structure:
            self._choose_ways(data)
        point = None
        if self._warm_effort and self._memory.written[0] and self._warm_starts.ready():
            point = self._refiner.refine(data, None, self._warm_effort)
            self._warm_starts.report(success := settled(point))
            if success and point.error <= PLAIN_ERROR:
                return point
        point = self._solve_carefully(data, point)
        if point.accuracy.certified:
            return point
        # As a start, it would lead later solves to the same trouble.
        self._memory.written[0] = 0
        return from_tighter_cones(data, point)

    def _solve_carefully(self, data: ConeData, point: Point | None) -> Point:
        # A sum of squares is the quickest look at every entry.
        if not np.vdot(data.c, data.c) < np.inf:
            raise DataError("a step's inputs are NaN or beyond 1e154; rescale the data or steps.")
        if point is not None and settled(point):
            point = judged(data, point)
            if point.accuracy.certified:
                return point
            # Another start may end on a face that is better conditioned.
            point = None
        if self._active_set and (start := self._active_set.solve(data)) is not None:
            point = self._refiner.refine(data, start, _IF_NEEDED)
        if point is None or not settled(point):
            with np.errstate(all="ignore"):
                point = Search(data, self._subject).finish(self._first_tries(data, point))
            remember(self._memory, data.c, point.y)
        return judged(data, point)

    def _first_tries(self, data: ConeData, unsettled: Point | None) -> Iterator[Point]:
        if unsettled is not None:
            yield unsettled
        if self._splitting and self._splitting_starts.ready():
            start = self._splitting.solve(data)
            if start is not None:
                point = self._refiner.refine(data, start, USUAL)
                self._splitting_starts.report(settled(point))
                yield point

    def _choose_ways(self, data: ConeData) -> None:
        structure, solver = data.structure, self.solver
        self._structure = structure
        if self._memory.typical.size != data.c.size:
            self._memory = new_memory(data.c.size)
        self._refiner = Refiner(structure, self._memory)
        self._active_set: ActiveSet | None = None
        self._splitting: Splitting | None = None
        if solver in ("auto", "daqp") and ActiveSet.suits(structure, solver == "daqp"):
            self._active_set = ActiveSet(structure)
        elif structure.cones.polyhedral and structure.cones.size:
            suits = data.matrices.quadratic and not self._once
            if solver == "osqp" or (solver == "auto" and suits):
                self._splitting = Splitting()
        self._warm_effort = self._effort_from_memory(data)

    def _effort_from_memory(self, data: ConeData) -> Effort | None:
        if not self._active_set:
            return WARM if self._refiner.small else _LARGE_WARM
        # Where minimisers may tie, the one found must not depend on the way that found it.
        curved = data.matrices.curvature[data.structure.primary].all()
        small = data.c.size <= _QUICKER_THAN_DAQP
        return _FEW_FACES if self.solver == "auto" and curved and small else None
