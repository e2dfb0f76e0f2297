"""Copies of a run in which each number has moved by about as much as it may be wrong."""

from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ocolt.common.arrays import EPS, Array
from ocolt.online.result import Result
from ocolt.oracle.comparator import Comparator, Trajectory
from ocolt.theory.inequality import ROUNDING
from ocolt.theory.record import LEAST_ERROR, Record, norms
from ocolt.theory.worst_regret import bracket

_Trajectory = TypeVar("_Trajectory", bound=Trajectory)

_WIDER = 1e3
"""A smooth gradient changes about so many times more over a perturbation that is so much wider."""


class Perturbed(Record):
    """A run with its points moved at random, and with f and g evaluated at the moved points.

    Args:
        run: The real run.
        seed: The seed of the perturbation.
        drift: Whether all rounds move the same way, as when errors add up from step to step.
        distance: How far each point moves; by default its accuracy.
    """

    def __init__(
        self, run: Record, seed: int, *, drift: bool = False, distance: float | None = None
    ) -> None:
        super().__init__(run.method, run.problem, self._perturbed, run.programs, run.tolerance)
        self.known, self.thorough = run.known, run.thorough
        self._run, self._seed, self._drift, self._distance = run, seed, drift, distance

    @cached_property
    def points(self) -> Array:
        run, distance = self._run, self._distance
        reach = run.accuracy if distance is None else np.full(len(run.points), distance)
        if self._drift:
            reach = reach + EPS * run.size * np.arange(len(reach))
        return run.points + reach[:, None] * self._noise(run.points.shape, "points")

    @cached_property
    def rows(self) -> Array:
        return self._run.rows

    @cached_property
    def tuned(self) -> Any:
        return self._run.tuned

    @cached_property
    def gradients(self) -> Array:
        """A perturbation across a kink picks another subgradient, which is no error of this one."""
        run, f = self._run, self.problem.statement.f
        near = self.slopes(f, self.x) - run.gradients
        far = self.slopes(f, run.x + _WIDER * (self.x - run.x)) - run.gradients
        smooth = norms(near) <= norms(far) / np.sqrt(_WIDER)
        return self._rounded(run.gradients, "gradients") + np.where(smooth[:, None], near, 0.0)

    @cached_property
    def minimizers(self) -> Comparator:
        best = self._run.minimizers
        points = best.x.reshape(self.T, -1)
        moves = self._run.error_radii(best)[:, None] * self._noise(points.shape, "minimizers")
        return self._moved(best, points + moves)

    def worst_regret(self, price: Any = None) -> Array:
        found, played = bracket(self._run, price), np.cumsum(self.loss - self._run.loss)
        return found.value + played + found.error * self._noise((self.T,), "regret")

    def _perturbed(self) -> Result:
        real = self._run.result
        state = {name: self._restated(column, name) for name, column in real.state.items()}
        known = len(self.points) > self.T
        next_x = self.points[-1].reshape(real.next_x.shape) if known else real.next_x
        carried = {name: self._restated(column, name) for name, column in real.carried.items()}
        moved = self._moved(real, self.points[: self.T])
        result = replace(moved, state=state, next_x=next_x, carried=carried)
        # Only here do we meet the comparators that a claim computes for itself.
        object.__setattr__(result, "regret", self._regret)
        return result

    def _regret(self, comparator: Comparator) -> Array:
        regret, run = Result.regret(self.result, comparator), self._run
        noise = self._noise((self.T,), "comparator")
        return regret + run.steepest * np.cumsum(
            run.error_radii(comparator, for_value=True) * noise
        )

    def _moved(self, real: _Trajectory, points: Array) -> _Trajectory:
        statement, before = self.problem.statement, real.x.reshape(self.T, -1)

        def change(function: Any) -> Array:
            found = function.values(points, self.rows) - function.values(before, self.rows)
            return np.where(np.isfinite(found), found, 0.0)  # A perturbation may leave its domain.

        loss = self._rounded(real.loss, "loss") + change(statement.f)[:, 0]
        g = self._rounded(real.g, "g") + (change(statement.g) if statement.m else 0.0)
        return replace(real, x=points.reshape(real.x.shape), loss=loss, g=g)

    def _restated(self, column: Array, name: str) -> Array:
        """Words and counters are exact; the rest is as good as the points."""
        if column.dtype.kind != "f" or (column == np.round(column)).all():
            return column
        return column + LEAST_ERROR * np.nanmax(np.abs(column)) * self._noise(column.shape, name)

    def _rounded(self, values: Array, name: str) -> Array:
        return values * (1 + ROUNDING * self._noise(values.shape, name))

    def _noise(self, shape: tuple[int, ...], name: str) -> Array:
        """Numbers of either sign and of a size from 1/2 to 1, so that no entry stays put."""
        rng = np.random.default_rng([self._seed, *name.encode()])
        draws = rng.uniform(-0.5, 0.5, (1, *shape[1:]) if self._drift else shape)
        return np.broadcast_to(draws + np.copysign(0.5, draws), shape)


class AtCeilings(Perturbed):
    """The run as it is, but with `worst_regret` as high as it may be."""

    def __init__(self, run: Record) -> None:
        super().__init__(run, 0, distance=0.0)

    def worst_regret(self, price: Any = None) -> Array:
        found = bracket(self._run, price)
        return np.maximum(found.value, found.ceiling)
