"""A run, and all that a claim may ask about it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property, partial, wraps
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ocolt.bounds.constants import Constants, constants
from ocolt.calculus import Function
from ocolt.common.arrays import EPS, Array
from ocolt.exact.accuracy import CERTIFIED
from ocolt.methods.base import Method
from ocolt.model.problem import Problem
from ocolt.model.setting import Setting
from ocolt.online.result import Result
from ocolt.oracle.comparator import Comparator, Trajectory, evaluated
from ocolt.oracle.minimizers import minimizers
from ocolt.theory.inequality import RESOLUTION, Inequality, at_most
from ocolt.theory.programs import Programs
from ocolt.theory.queues import QueueRule

_Found = TypeVar("_Found")

LEAST_ERROR = 1e-13
"""The relative error allowed to any point. Below it, `error` is not meant to be an estimate."""
_SAFETY = 10
"""A true error is at most so many times its estimate."""
_NOISE = 16 * EPS
"""Points that are this small beside the diameter may be nothing but rounding."""
_COARSE_RESOLUTION = 1e-2
"""Takes the place of `RESOLUTION` once the user has granted the points a tolerance."""


class Unmet(Exception):
    """A premise fails; the message says how."""


def unmet(detail: str) -> NoReturn:
    raise Unmet(detail)


class Record:
    """The `run` that a claim's functions receive. Points are flat, and row 0 is round 1.

    Everything is computed when first asked for, the run included, so a method is never played
    for a claim whose premises already fail on the problem.

    Attributes:
        method: The method, as it was given.
        problem: The problem, with the rounds that are played.
        known: The problem as the method knew it in advance: without an adversary's rounds.
        programs: Solves what the claims need.
        tolerance: How far a point may lie from the method's step, beyond rounding.
        thorough: Whether to settle every doubt. A search turns it off, and then no program is
            compiled for this run alone.
        queue_rule: How the built-in claims rebuild a queue.
    """

    thorough = True
    queue_rule = QueueRule()

    def __init__(
        self,
        method: Method,
        problem: Problem,
        play: Callable[[], Result],
        programs: Programs,
        tolerance: float = 0.0,
    ) -> None:
        self.method: Any = method
        self.problem = self.known = problem
        self.programs, self.tolerance = programs, tolerance
        self.T, self.solver = len(problem.known_rows()), programs.programs.solver
        self.t = np.arange(1, self.T + 1)
        self.memory: dict[Hashable, Any] = {}
        self._play = play

    @cached_property
    def result(self) -> Result:
        return self._play()

    @cached_property
    def tuned(self) -> Any:
        """The method with its defaults filled in."""
        return replace(self.method, **self.result.parameters)

    @cached_property
    def constants(self) -> Constants:
        return constants(self.problem)

    @cached_property
    def setting(self) -> Setting:
        """What the method knew in advance."""
        constant = partial(getattr, constants(self.known))
        name = type(self.method).__name__
        return Setting(name, self.programs, self.x[0], self.T, self.result.seed, constant)

    @cached_property
    def rows(self) -> Array:
        """The values of the parameters in each round: the data, then the carried ones."""
        rows = self.problem.known_rows()
        if not self.problem.statement.carried:
            return rows
        return np.hstack(
            [rows, *(each.reshape(self.T, -1) for each in self.result.carried.values())]
        )

    @cached_property
    def next_rows(self) -> Array:
        """Those of rounds 2 to T + 1. The last keeps the data of round T."""
        statement, last = self.problem.statement, self.rows[-1].copy()
        if statement.carried:
            last[statement.inputs.width :] = statement.carry.value(self.x[-1], last)
        return np.vstack([self.rows[1:], last])

    @cached_property
    def step_rows(self) -> Array:
        """For each step, its round's functions with the next round's hard set."""
        if not self.problem.statement.domain_moves:
            return self.rows
        return np.array(list(map(self.programs.paired, self.rows, self.next_rows)))

    @property
    def x(self) -> Array:
        """x_1 to x_T."""
        return self.result.x.reshape(self.T, -1)

    @cached_property
    def points(self) -> Array:
        """`x`, followed by x_{T+1} if that is known."""
        last = self.result.next_x.ravel()
        return self.x if np.isnan(last).any() else np.vstack([self.x, last])

    @cached_property
    def following(self) -> Array:
        """x_2 to x_{T+1}; if the method cannot take its last step, x_T stands in for that."""
        last = self.result.next_x.ravel()
        return np.vstack([self.x[1:], self.x[-1] if np.isnan(last).any() else last])

    @property
    def loss(self) -> Array:
        """f_t(x_t)."""
        return self.result.loss

    @property
    def g(self) -> Array:
        """g_t(x_t), one row a round."""
        return self.result.g

    @cached_property
    def gradients(self) -> Array:
        """d_t, a subgradient of f_t at x_t."""
        return self.slopes(self.problem.statement.f, self.x)

    @cached_property
    def jacobians(self) -> Array:
        """J_t, a subgradient of each constraint at x_t, of shape (T, m, dim)."""
        if not self.problem.m:
            return np.empty((self.T, 0, self.problem.dim))
        return np.array(list(map(self.problem.statement.g.jacobian, self.x, self.rows)))

    @cached_property
    def steepest(self) -> float:
        """The largest ‖d_t‖."""
        return float(norms(self.gradients).max())

    @cached_property
    def minimizers(self) -> Comparator:
        """x_t*, with its loss, constraint values and path length."""
        if self.thorough or self.problem.statement.operational:
            return minimizers(self.problem, solver=self.solver)
        return self.minimizers_by_round

    @cached_property
    def minimizers_by_round(self) -> Comparator:
        """The same from `programs`, as a method finds them; it compiles nothing twice."""
        previous, answers = np.zeros(self.problem.dim), []
        for row in self.rows:
            answers.append(self.programs.minimizer(previous, row))
            previous = answers[-1].x
        points, accuracies = zip(*answers, strict=True)
        return evaluated(self.problem, np.array(points), *np.array(accuracies).T)

    def worst_regret(self, price: Any = None) -> Array:
        """For each prefix of the run, the largest regret against a fixed feasible point.

        Args:
            price: What a comparator pays for a unit of path length, as one number or one for each
                prefix. The result is then the largest regret less price × P over feasible paths.
        """
        from ocolt.theory.worst_regret import bracket  # It builds on this class.

        return bracket(self, price).value.copy()

    def need(self, name: str) -> Any:
        """The constant `name`. Without one, the claim's premises are unmet."""
        value = getattr(self.constants, name)
        if value is None:
            unmet(f'{name} could not be derived; vouch for it with assume={{"{name}": ...}}')
        return value

    def slopes(self, function: Function, points: Array) -> Array:
        """The gradients of a scalar function of each round, at that round's point."""
        return np.array(list(map(function.gradient, points, self.rows))).reshape(points.shape)

    def remembered(self, key: Hashable, compute: Callable[[], _Found]) -> _Found:
        """What `compute` gives, computed once for all the claims on this run."""
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def solved(
        self, solve: Callable[..., Any], *arguments: Iterable[Any], for_value: bool = False
    ) -> tuple[Array, Array]:
        """Maps `solve`, which gives a point and its accuracy, over the arguments.

        Returns the points, and how far each may lie from the exact one; see `error_radii`.
        """
        answers = [solve(*each) for each in zip(*arguments, strict=True)]
        points = np.array([answer[0] for answer in answers]).reshape(-1, self.problem.dim)
        residual, error = np.array([answer[1] for answer in answers]).reshape(-1, 2).T
        return points, self.error_radius(points, residual, residual if for_value else error)

    def error_radius(self, points: Array, residual: ArrayLike, error: ArrayLike) -> Array:
        """How far points that were solved to this accuracy may lie from the exact ones."""
        relative = np.maximum(_SAFETY * np.asarray(error), LEAST_ERROR)
        # Without a small residual the active constraints may be wrong, and the estimate with
        # them. The distance can then be the square root of the residual.
        unsure = np.sqrt(residual) * np.greater(residual, CERTIFIED)
        return np.maximum(norms(points), self.size) * np.maximum(relative, unsure)

    def error_radii(self, solved: Trajectory, *, for_value: bool = False) -> Array:
        """`error_radius` for each round of a comparator.

        Near a tie a minimiser is ill-determined, but the least value is not. If only that is used,
        `for_value` gives the distance from a point that is as good, which the residual measures.
        """
        error = solved.residual if for_value else solved.error
        return self.error_radius(solved.x.reshape(len(solved.x), -1), solved.residual, error)

    @cached_property
    def solve_error(self) -> Array:
        """How far each of `points` may lie from the exact answer of the solves that gave it."""
        result, count = self.result, len(self.points)
        residual = np.append(result.residual, result.next_residual)[:count]
        return self.error_radius(
            self.points, residual, np.append(result.error, result.next_error)[:count]
        )

    @cached_property
    def accuracy(self) -> Array:
        """How far each of `points` may lie from the exact step that follows the one before it."""
        return self.solve_error + self.tolerance

    @cached_property
    def step_error(self) -> Array:
        """The `accuracy` of each round's two points, x_t and x_{t+1}, added."""
        return self.accuracy[: self.T] + np.append(self.accuracy[1:], 0.0)[: self.T]

    @cached_property
    def outside(self) -> Array:
        """For each round, the distance of x_t from the hard set, or 0 if it counts as inside."""
        return np.where(self.result.outside > self.tolerance, self.result.outside, 0.0)

    @cached_property
    def size(self) -> float:
        """The scale to which the errors of points are relative: that of the largest point."""
        largest = float(norms(self.points).max())
        diameter = self.constants.diameter or 1.0
        if not largest:
            return min(diameter, 1.0)
        return largest if largest > _NOISE * diameter else diameter

    @cached_property
    def extent(self) -> float:
        """The scale of distances between points, which is below `size` in a set far from 0."""
        return min(self.size, self.constants.diameter or np.inf)

    def at_most(
        self, name: str, measured: ArrayLike, bound: ArrayLike, error: ArrayLike, **options: Any
    ) -> Inequality:
        """`inequality.at_most`, at the resolution that suits this run."""
        resolution = _COARSE_RESOLUTION if self.tolerance else RESOLUTION
        return at_most(name, measured, bound, error, resolution=resolution, **options)


def once(function: Callable[[Record], _Found]) -> Callable[[Record], _Found]:
    """Makes a function of a run remember its value, for the other claims on that run."""

    @wraps(function)
    def remembering(run: Record) -> _Found:
        return run.remembered(function, partial(function, run))

    return remembering


def norms(vectors: Array) -> Array:
    """The length of each row."""
    return np.sqrt(dots(vectors, vectors))


def dots(left: Array, right: Array) -> Array:
    """The inner product of each pair of rows."""
    return (left * right).sum(axis=-1)


def path_lengths(points: Array) -> Array:
    """P_t, the length of the path up to each of its points."""
    return np.cumsum(norms(np.diff(points, axis=0, prepend=points[:1])))
