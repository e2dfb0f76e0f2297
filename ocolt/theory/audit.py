"""Playing a method along a trajectory that was made elsewhere.

The method is replayed from the trajectory's own points: each round it starts where the other code
stood. One inexact step then shows once, instead of shifting all that follow.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from ocolt.common.arrays import Array, Columns, length
from ocolt.errors import ModelError
from ocolt.methods.base import Method, State
from ocolt.model.feedback import Feedback
from ocolt.model.setting import Setting
from ocolt.online.running import run
from ocolt.theory.record import Record, norms


class Replay:
    """Makes a method follow `given`, and notes in `expected` where it would have gone."""

    def __init__(self, given: Array, tolerance: float) -> None:
        self.given, self.tolerance = given, tolerance
        self.expected = np.empty_like(given)

    def of(self, method: Method) -> Method:
        """A method that plays the given points and otherwise behaves as `method` does."""
        kind, follow = type(method), self._follow

        def start(self: Method, setting: Setting) -> State:
            return follow(kind.start(self, setting), setting, 0)

        def update(self: Method, state: State, seen: Feedback) -> dict[str, Any] | None:
            notes = kind.update(self, state, seen)
            follow(state, seen.setting, seen.t)
            return notes

        def choose_first(self: Method, state: State, ahead: Feedback) -> None:
            kind.choose_first(self, state, ahead)
            follow(state, ahead.setting, 0)

        members = {"name": method.name, "_allowed_outside": self.tolerance}
        members |= {"start": start, "choose_first": choose_first, "update": update}
        return type(kind.__name__, (kind,), members)(**method.parameters)

    def _follow(self, state: State, setting: Setting, row: int) -> State:
        if hasattr(state, "queries"):
            raise ModelError(
                "a bandit method's steps depend on its random queries, which a trajectory does "
                "not hold, so it cannot be audited."
            )
        if row < len(self.given):
            self.expected[row], point = state.x, self.given[row].copy()
            # A wrong point may lie far outside X, where the loss need not be defined.
            state.x = point if length(point - state.x) <= self.tolerance else setting.project(point)
        return state


class Audit(Record):
    """The record of a replay. `points` ends where the trajectory does.

    Attributes:
        queues: The queues and multipliers that came with the trajectory, by name.
        default_tolerance: Whether the user left the tolerance to us.
    """

    def __init__(
        self, *arguments: Any, replay: Replay, queues: Columns, default_tolerance: bool
    ) -> None:
        super().__init__(*arguments)
        self.replay, self.tolerance = replay, replay.tolerance
        self.queues, self.default_tolerance = queues, default_tolerance

    def steps_of(self, method: Method) -> Array:
        """Where another method would have gone from each of the given points."""
        replay = Replay(self.replay.given, self.tolerance)
        x1 = self.replay.expected[0].reshape(self.problem.statement.x.shape)
        with warnings.catch_warnings(action="ignore"):  # The real replay has given its warnings.
            run(replay.of(method), self.problem, x1=x1, seed=self.result.seed, solver=self.solver)
        return replay.expected

    @cached_property
    def points(self) -> Array:
        return super().points[: len(self.replay.given)]

    @cached_property
    def accuracy(self) -> Array:
        """Other claims get the benefit of the errors that were found, not of all those allowed."""
        found = norms(self.points - self.replay.expected[: len(self.points)])
        return self.solve_error + np.minimum(found, self.tolerance)

    @cached_property
    def outside(self) -> Array:
        """The replay moves a wrong point into X, so the distance moved tells."""
        moved = norms(self.x - self.replay.given[: self.T])
        return np.where(moved > self.tolerance + self.solve_error[: self.T], moved, 0.0)
