"""The user's own family: their problem, with its data anywhere between limits."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices
from ocolt.common.checks import as_array
from ocolt.common.parameters import by_position, parameter_value, stored_entries
from ocolt.errors import DataError, ModelError
from ocolt.methods import Method
from ocolt.model.assumptions import CONSTANTS
from ocolt.model.problem import Problem
from ocolt.model.statement import Statement
from ocolt.model.subproblems import Subproblems
from ocolt.theory.search.family import Family, Instance, derived, extremes
from ocolt.theory.search.knobs import Knobs

START = "x1"
"""The key of `over` that has the first decision searched too."""
_LOWER_BOUNDS = ("strong_convexity_f", "strong_convexity_g", "slater_margin")


class OwnFamily(Family):
    """The constants of each instance are those of the whole box, as in a theorem's premises."""

    def __init__(self, method: Method, problem: Problem, over: Any, x1: Any) -> None:
        if not isinstance(over, Mapping):
            raise ModelError(f"over must be a dict {{parameter: (low, high)}}, not {over!r}.")
        self.template, self._method = problem, method
        statement, over = problem.statement, dict(over)
        inputs, shape, carried = statement.inputs, statement.x.shape, statement.layout.carried

        self._x1 = None if x1 is None else statement.point(x1, START).reshape(shape)
        self.fixed = Knobs.joined([])
        self._shared: dict[int, Problem] = {}
        self._constants: dict[Statement, dict[str, Any]] = {}
        if START in over and all(parameter.name() != START for parameter in inputs.parameters):
            if x1 is not None:
                raise ModelError("x1 is given and also in over; keep one of them.")
            low, high = _limits(START, shape, over.pop(START))
            self.fixed = Knobs.between(low.ravel(), high.ravel(), low.size)

        for key in over:
            if (name := key.name() if isinstance(key, cp.Parameter) else key) in carried:
                raise ModelError(
                    f"{name} is carried, so the decisions set it. Leave it out of over, and give "
                    "its first value in carry."
                )
        ranges = by_position(inputs.parameters, over)
        if not ranges and not self.fixed.size:
            raise ModelError("there is nothing to search; give over={parameter: (low, high)}.")
        kept = [p.name() for place, p in enumerate(inputs.parameters) if place not in ranges]
        if kept and problem.rows is None:
            raise DataError(
                f"parameter {kept[0]} varies, but has neither a range nor data. Add "
                f'"{kept[0]}": (low, high) to over.'
            )
        self._data = problem.rows if kept else None
        self.longest = problem.T if kept or problem.forecast_rows is not None else None
        self._entries = [
            (inputs.slices[place], _Entries(inputs.parameters[place], ranges[place]))
            for place in sorted(ranges)
        ]
        self.varying = Knobs.joined(entries.knobs for _, entries in self._entries)

    def rows(self, fixed: Array, values: Array, rounds: Indices) -> Array:
        width, used = self.template.statement.inputs.width, 0
        rows = np.empty((len(rounds), width)) if self._data is None else self._data[rounds]
        for place, entries in self._entries:
            rows[:, place] = entries.of(values[:, used : used + entries.knobs.size])
            used += entries.knobs.size
        return rows

    def instance(self, fixed: Array, values: Array) -> Instance:
        rows = self.rows(fixed, values, np.arange(len(values)))
        problem = self.posed(rows, self._constants_for(len(rows)) | self.template.assume)
        return Instance(problem, self._method, self._start(fixed) if fixed.size else self._x1)

    def posed(self, rows: Array, assume: dict[str, Any]) -> Problem:
        """The budgets are shared among these rounds, and any forecast stays as it was given."""
        forecast = self.template.forecast_rows
        forecast = None if forecast is None else forecast[: len(rows)]
        problem = self._over(len(rows)).with_rounds(rows, forecast, None)
        problem.assume = assume
        return problem

    def settled(self, instance: Instance) -> Instance:
        """The corners may have missed the worst data, so the instance's own constants count too."""
        rows, vouched = instance.problem.known_rows(), self.template.assume
        of_all = self._constants_for(len(rows))
        assume = derived(self.posed(rows, vouched), of_all)
        for name in assume.keys() - {"inner_ball"}:
            weaker = min if name in _LOWER_BOUNDS else max
            assume[name] = weaker(assume[name], of_all[name])
        return replace(instance, problem=self.posed(rows, assume | vouched))

    def _over(self, rounds: int) -> Problem:
        if rounds not in self._shared:
            self._shared[rounds] = self.template.over(rounds)
        return self._shared[rounds]

    def _constants_for(self, rounds: int) -> dict[str, Any]:
        """Those of a problem with a round for each corner of the box."""
        problem = self._over(rounds)
        if problem.statement not in self._constants:
            corners = extremes(self.varying)
            count = np.arange(max(len(corners), self.longest or 0))
            values, places = corners[count % len(corners)], count % (self.longest or 1)
            rows = self.rows(np.empty(0), values, places)
            found = derived(problem.with_rounds(rows, None, None), CONSTANTS)
            # Where the box holds a flat function, its other instances may still be curved.
            useful = {n: value for n, value in found.items() if value or n not in _LOWER_BOUNDS}
            self._constants[problem.statement] = useful
        return self._constants[problem.statement]

    def _start(self, point: Array) -> Array:
        """The nearest point of the domain. One that moves is left to the learner."""
        statement = self.template.statement
        if not statement.domain_moves:
            point = self._subproblems.hard.nearest(point, np.empty(0)).x
        return point.reshape(statement.x.shape)

    @cached_property
    def _subproblems(self) -> Subproblems:
        return Subproblems(self.template.statement, "auto")


class _Entries:
    """One Parameter's flat values as a function of knobs, such that they keep its attributes."""

    def __init__(self, parameter: cp.Parameter, limits: Any) -> None:
        declared, name = parameter.attributes, f"parameter {parameter.name()}"
        self._definite = declared["PSD"] or declared["NSD"]
        self._whole = bool(declared["integer"] or declared["boolean"])
        low, high = _limits(name, parameter.shape, limits, ordered=not self._definite)
        if self._whole:
            low, high = np.ceil(low), np.floor(high)
        stored = stored_entries(parameter)
        self._low, self._high = (
            parameter_value(parameter, np.where(stored, limit, 0.0)).ravel()
            for limit in (low, high)
        )
        if self._definite:
            # A box around definite matrices holds others too, but a segment between them does not.
            self.knobs = Knobs.between(0, 1, 1)
            return
        places = np.arange(parameter.size).reshape(parameter.shape)
        if declared["symmetric"]:
            places = np.minimum(places, places.T)
        free, self._source = np.unique(places.ravel(), return_inverse=True)
        self.knobs = Knobs.between(self._low[free], self._high[free], free.size)

    def of(self, values: Array) -> Array:
        if self._definite:
            return (1 - values) * self._low + values * self._high
        return (np.round(values) if self._whole else values)[:, self._source]


def _limits(
    name: str, shape: tuple[int, ...], limits: Any, *, ordered: bool = True
) -> tuple[Array, Array]:
    pair = isinstance(limits, tuple | list) or np.ndim(limits) > 0
    if not pair or len(limits) != 2:
        raise DataError(f"over needs a pair (low, high) for {name}, not {limits!r}.")
    low, high = (
        np.full(shape, as_array(limit, () if _is_number(limit) else shape, f"a limit of {name}"))
        for limit in limits
    )
    if ordered and (low > high).any():
        raise DataError(f"the low limit of {name} is above the high one; give (low, high).")
    return low, high


def _is_number(limit: Any) -> bool:
    return not sp.issparse(limit) and np.shape(np.array(limit, dtype=object)) == ()
