"""A cvxpy problem, compiled once and solved exactly for any values of its parameters."""

import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np

from ocolt.common.arrays import EPS, Array, Indices, length
from ocolt.common.parameters import (
    Values,
    by_position,
    current_value,
    parameter_value,
)
from ocolt.common.trees import leaves_first, parameters_in, variables_in
from ocolt.errors import DataError, ModelError, OcoltError, OcoltWarning, unknown
from ocolt.exact.accuracy import Accuracy, Answer, uncertified
from ocolt.exact.compiler import Compiler
from ocolt.exact.data import ConeData
from ocolt.exact.engine import SOLVERS, Engine
from ocolt.exact.point import Point
from ocolt.exact.readout import Readout
from ocolt.exact.sensitivity import is_sensitive
from ocolt.exact.ties import TieBreaker

_ONE = np.ones(1)


def solver_name(solver: str) -> str:
    """One of `SOLVERS`, from any letter case, since cvxpy's own names are in capitals."""
    if (name := str(solver).lower()) not in SOLVERS:
        raise ModelError(unknown("solver", solver, SOLVERS))
    return name


class Solution:
    """One answer of a `Program`. `solution[variable]` is that variable's value.

    Attributes:
        objective: The optimal value.
        residual: The largest scaled error in the optimality conditions, computed from the data.
        error: The estimated distance from a true minimiser, relative to the answer's scale.
    """

    def __init__(self, y: Array, objective: float, accuracy: Accuracy, readout: Readout) -> None:
        self.objective = objective
        self.residual, self.error = self._accuracy = accuracy
        self._y, self._readout = y, readout

    @property
    def certified(self) -> bool:
        """Whether the residual is at most 1e-10 and the error at most 1e-9."""
        return self._accuracy.certified

    def __getitem__(self, variable: cp.Variable) -> Array:
        return _entries(self._y, self._readout.columns(variable)).reshape(variable.shape)

    def dual(self, constraint: cp.Constraint) -> Any:
        """The constraint's multiplier, with the shape and sign of cvxpy's `dual_value`."""
        return self._readout.dual(constraint, self._y)

    def __repr__(self) -> str:
        return f"<Solution objective={self.objective:.12g}, residual={self.residual:.1e}>"


class Program:
    """The engine: compiles a convex cvxpy problem once, then solves, refines and certifies.

    The values and duals of the given objects never change.

    Args:
        cvxpy_problem: Any DCP problem without integer variables.
        solver: The solver to try first: "auto", "clarabel", "osqp" or "daqp".

    Attributes:
        problem: The cvxpy problem.
    """

    def __init__(self, cvxpy_problem: cp.Problem, *, solver: str = "auto") -> None:
        if not isinstance(cvxpy_problem, cp.Problem) or not variables_in(cvxpy_problem):
            raise ModelError("Program takes a cvxpy Problem with at least one Variable.")
        variables, parameters = variables_in(cvxpy_problem), parameters_in(cvxpy_problem)
        self._prepare(cvxpy_problem, variables, parameters, solver, "the feasible set")

    def _prepare(
        self,
        problem: cp.Problem,
        primary: Sequence[cp.Variable],
        parameters: Sequence[cp.Parameter],
        solver: str,
        subject: str,
        told: set[str] | None = None,
        stepwise: bool = False,
    ) -> None:
        solver = solver_name(solver)
        self.problem, self._primary, self._parameters = problem, primary, parameters
        self._arguments = (problem, primary, parameters, solver, subject)
        self._told = set() if told is None else told
        self._compiler = Compiler(problem, primary, parameters, stepwise=stepwise, told=self._told)
        self._data = self._compiler.quickest()
        self._rounds_products = self._compiler.compiled.epigraphs.compound and not stepwise
        self._engine = Engine(solver, subject)
        self._lock, self._warned = threading.Lock(), False

    def solve(self, values: Values | None = None) -> Solution:
        """Solve for {parameter or its name: value}; the other parameters keep their `.value`."""
        given = by_position(self._parameters, {} if values is None else values)
        parts = []
        for place, parameter in enumerate(self._parameters):
            value = given[place] if place in given else current_value(parameter)
            if value is None:
                raise DataError(f"parameter {parameter.name()} has no value; pass one to solve.")
            parts.append(parameter_value(parameter, value).ravel())
        theta = np.concatenate([*parts, _ONE])
        with self._lock:
            program, data, point = self._solve(theta)
            compiled = program._compiler.compiled
            accuracy = compiled.agreement.judged(point.y, theta, point.accuracy)
        if not point.accuracy.certified and not self._warned:
            self._warned = True
            warnings.warn(uncertified("a solution", accuracy), OcoltWarning, stacklevel=2)
        sign = 1 if isinstance(self.problem.objective, cp.Minimize) else -1
        return Solution(point.y, sign * data.objective(point.y), accuracy, compiled.readout)

    def _solve(self, theta: Array) -> tuple[Self, ConeData, Point]:
        """The answer, after the program that gave it and that program's data."""
        data = self._data(theta)
        point = self._engine.solve(data)
        if self._rounds_products and is_sensitive(data, point):
            with suppress(OcoltError):
                twin, twin_data, twin_point = self._stepwise._solve(theta)
                if twin_point.accuracy.certified:
                    return twin, twin_data, twin_point
        return self, data, point

    @cached_property
    def _stepwise(self) -> Self:
        """The same program without the rounding of products, such as A @ c in A @ (x - c)."""
        twin = object.__new__(type(self))
        twin._prepare(*self._arguments, self._told, stepwise=True)
        return twin

    def __getstate__(self) -> tuple[Any, ...]:
        return leaves_first(self.problem), self._arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._prepare(*state[1])

    def __repr__(self) -> str:
        names = ", ".join(parameter.name() for parameter in self._parameters)
        return f"<Program with parameters ({names})>"


class FlatProgram(Program):
    """The quick way in for ocolt's own loops: flat, already checked values in, a flat `x` out.

    It serves one thread and does not warn; its caller accounts for the residuals.

    Args:
        parameters: The order of the values. It may list parameters that the problem lacks.
        subject: The name of the feasible set, for error messages.
        told: The warnings that other programs of the same run have given.
    """

    def __init__(
        self,
        problem: cp.Problem,
        x: cp.Variable,
        parameters: Sequence[cp.Parameter],
        *,
        solver: str = "auto",
        subject: str = "the feasible set",
        told: set[str] | None = None,
    ) -> None:
        self._prepare(problem, [x], parameters, solver, subject, told)

    def _prepare(self, *arguments: Any, **options: Any) -> None:
        super()._prepare(*arguments, **options)
        self._ties = TieBreaker(self._engine.solver)
        compiled = self._compiler.compiled
        self._columns = compiled.readout.columns(self._primary[0])
        self._sparse = bool((self._columns < 0).any())
        self._check_period = compiled.agreement.period
        self._until_check = 1 if compiled.agreement.needed else -1

    def minimizer(self, values: Sequence[Array]) -> Answer:
        """A minimiser."""
        theta = np.concatenate((*values, _ONE))
        program, _, point = self._solve(theta)
        return program._answer(point, theta)

    def nearest_minimizer(self, values: Sequence[Array], target: Array) -> Answer:
        """The minimiser nearest to `target`."""
        theta = np.concatenate((*values, _ONE))
        stored = self._columns >= 0 if self._sparse else slice(None)
        program, data, point = self._solve(theta)
        point = program._ties.nearest(data, point, self._columns[stored], target[stored])
        x, accuracy = program._answer(point, theta)
        # A minimiser that has not moved must add no path length, however long the run.
        return Answer(target if length(x - target) <= 8 * EPS * length(x) else x, accuracy)

    def _answer(self, point: Point, theta: Array) -> Answer:
        y, accuracy = point.y, point.accuracy
        self._until_check -= 1
        if not self._until_check or point.judged:
            agreement = self._compiler.compiled.agreement
            accuracy = agreement.judged(y, theta, accuracy)
            self._until_check = self._check_period if accuracy.certified else 1
        x = _entries(y, self._columns) if self._sparse else y.take(self._columns)
        return Answer(x, accuracy)


def _entries(y: Array, columns: Indices) -> Array:
    return np.where(columns >= 0, y[columns], 0.0)
