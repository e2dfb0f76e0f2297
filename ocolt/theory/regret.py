"""Regret bounds that hold for every comparator, checked at every prefix of a run.

The worst comparator of one prefix costs a solve as large as the prefix. So each prefix first gets
a ceiling, which the regret against no comparator exceeds and which costs one small solve a round.
Exact solves go to rounds 1, 2, 4, ..., T and to the prefixes whose ceiling breaks the bound.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ocolt.common.arrays import Array, Indices, length
from ocolt.model.problem import Problem
from ocolt.model.statement import flat
from ocolt.oracle.comparator import Comparator, comparator
from ocolt.oracle.hindsight import best_fixed, best_path
from ocolt.theory.ceilings import Ceiling, comparators_exist, loss_error
from ocolt.theory.floors import path_floors, static_floor
from ocolt.theory.inequality import Inequality, tightest
from ocolt.theory.record import Record

EXTRA_SOLVES = 64
"""At most so many prefixes that the ceiling leaves open are solved, the earliest first."""


class Worst(NamedTuple):
    """The worst comparator `y` of a prefix, the regret against it, and what it pays."""

    y: Comparator
    regret: float
    charge: float
    error: float


@dataclass(frozen=True)
class RegretBound:
    """Reg_n(y) + extra_n <= offset_n + price_n P_n(y) + distance_price ‖y − x_1‖², for each n.

    Attributes:
        error: How far inexact steps can move the margin.
        price: None if y is one point, feasible in the whole prefix; else y_t is any point of K_t.
        distance_price: Only for a fixed y.
    """

    offset: Array
    error: Array
    price: Array | None = None
    distance_price: float = 0.0
    extra: Array | float = 0.0
    name: str = "regret"

    def check(self, run: Record, ceiling: Callable[[], Ceiling]) -> Inequality:
        """The bound on this run. `ceiling` bounds the regret less the comparator's charge."""
        if run.thorough:
            return self._solved(run, self._against(run, ceiling()._replace(charge=0.0)))
        if self.price is None:
            return self._against(run, static_floor(run, self.distance_price))
        return tightest([self._against(run, each) for each in path_floors(run, self.price)])

    def _against(self, run: Record, found: Ceiling) -> Inequality:
        measured = found.value + found.charge + self.extra
        played = run.steepest * np.cumsum(run.accuracy[: run.T])
        error = self.error + found.error + played
        # Losses without a slope have no range of their own.
        scale = run.steepest * run.extent or self.distance_price * run.extent**2
        return run.at_most(self.name, measured, self.offset + found.charge, error, scale=scale)

    def _solved(self, run: Record, rough: Inequality) -> Inequality:
        still_open, solved = rough.violated | rough.in_doubt, np.zeros(run.T, dtype=bool)
        value, charge = rough.measured - self.extra, np.zeros(run.T)
        error = np.full(run.T, np.inf)

        def solve(prefixes: Indices) -> Inequality:
            for n in prefixes:
                price = None if self.price is None else self.price[n - 1]
                found = worst_comparator(run, int(n), price, self.distance_price)
                value[n - 1], charge[n - 1] = found.regret - found.charge, found.charge
                error[n - 1], solved[n - 1] = found.error, True
            return self._against(run, Ceiling(value, error, charge))

        exact = solve(np.unique([*doubling(run.T), rough.margin.argmin() + 1]))
        first_broken = min(run.t[exact.violated], default=run.T)
        for n in run.t[still_open & ~solved & (run.t < first_broken)][:EXTRA_SOLVES]:
            if (exact := solve(np.array([n]))).violated[n - 1]:
                first_broken = n
                break
        unsolved = still_open & ~solved & (run.t < first_broken)
        if unsolved.any():
            doubt = f"{unsolved.sum()} prefixes are too near the bound to pass without a solve each"
            exact = replace(exact, doubt=doubt)
        # A prefix that its ceiling settles is in no doubt, however its exact solve went.
        settled = solved & ~still_open & exact.in_doubt
        return tightest([exact.where((unsolved | solved) & ~settled), rough.where(settled)])


def worst_comparator(
    run: Record, n: int, price: float | None, distance_price: float = 0.0
) -> Worst:
    """The fixed point, or with a price the path, that is worst for the first n rounds."""

    def solve() -> Worst:
        prefix = run.problem.first(n)
        if price is None:
            y = solved = best_fixed(
                _regularized(prefix, distance_price / n, run.x[0]), solver=run.solver
            )
            charge = distance_price * length(y.x[0].ravel() - run.x[0]) ** 2
            y = comparator(prefix, y.x) if distance_price else y
        else:
            y = solved = best_path(prefix, price=price, solver=run.solver)
            charge = price * y.path_length
        reach = run.error_radii(solved, for_value=True).max()
        error = loss_error(run, reach)[:n].sum() + 2 * (price or 0.0) * n * reach
        return Worst(y, float(np.sum(run.loss[:n] - y.loss)), charge, float(error))

    with comparators_exist():
        return run.remembered((worst_comparator, n, price, distance_price), solve)


def doubling(rounds: int) -> Indices:
    """1, 2, 4, ... and `rounds`."""
    return np.unique([*2 ** np.arange(rounds.bit_length()), rounds])


def _regularized(problem: Problem, weight: float, point: Array) -> Problem:
    """The problem with weight ‖x − point‖² added to each loss."""
    if not weight:
        return problem
    statement = problem.statement
    data = dict(zip(statement.parameters, problem.data.values(), strict=True))
    regularized = Problem(
        statement.x,
        statement.loss + weight * cp.sum_squares(flat(statement.x) - point),
        domain=statement.domain,
        constraints=statement.constraints,
        data=data,
    )
    return regularized.first(problem.T)
