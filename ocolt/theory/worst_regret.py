"""Each prefix's regret against its worst comparator, for claims that users write.

For quadratic losses on a fixed set, one small solve a round gives it exactly. Otherwise a prefix
costs a solve of its own size. A long run therefore keeps each prefix between the regret against
the comparators found so far and a ceiling, and solves one only if a verdict depends on it.
"""

from typing import Any

import numpy as np

from ocolt.common.arrays import Array
from ocolt.errors import ModelError
from ocolt.theory.ceilings import (
    Ceiling,
    by_minimizers,
    by_models,
    exact_static,
    lowest,
    round_gains,
    telescoped,
)
from ocolt.theory.floors import path_floors, static_floor
from ocolt.theory.record import Record, path_lengths, unmet
from ocolt.theory.regret import EXTRA_SOLVES, doubling, worst_comparator

_SHORT = 32
"""In a run of at most so many rounds, every prefix is solved."""


class Bracket:
    """The worst regret of each prefix, less the comparator's charge.

    Attributes:
        value: What some comparator attains.
        ceiling: What none exceeds. A search does not ask, so there it is the value.
        error: How far inexact solves and rounding can move either.
    """

    def __init__(self, run: Record, price: Array | None) -> None:
        self._run, self._price = run, price
        plain = not run.problem.statement.operational
        if plain and (not run.thorough or (price is None and exact_static(run))):
            floors = [static_floor(run)] if price is None else path_floors(run, price)
            self.value = self.ceiling = np.max([each.value for each in floors], axis=0)
            self.error = np.max([each.error for each in floors], axis=0)
            return
        self.value, self.ceiling = np.full(run.T, -np.inf), np.full(run.T, np.inf)
        self.error = np.zeros(run.T)
        # Comparators of budgets and carried values do not serve other prefixes than their own.
        if not plain and run.T > EXTRA_SOLVES:
            unmet(
                f"needs at most {EXTRA_SOLVES} rounds: with budgets, known or carry, worst_regret "
                "solves each prefix anew"
            )
        self._sharing = plain and run.T > _SHORT
        if self._sharing:
            self.ceiling, self.error, _ = self._first_ceiling()
        for n in doubling(run.T) if self._sharing else run.t:
            self.solve(int(n))

    @property
    def open(self) -> Array:
        """The prefixes whose value is not known to within its error."""
        return self._run.t[self.ceiling - self.value > self.error]

    def solve(self, n: int) -> None:
        """Close the bracket of prefix n, and narrow the others."""
        run, price = self._run, None if self._price is None else self._price[n - 1]
        found = worst_comparator(run, n, price)
        if self._sharing:
            self._raise_values(found.y.x.reshape(n, -1))
            self._lower_ceilings(n, found.regret - found.charge)
            self.error[n:] = np.maximum(self.error[n:], found.error)
        self.value[n - 1] = self.ceiling[n - 1] = found.regret - found.charge
        self.error[n - 1] = max(self.error[n - 1], found.error)

    def _raise_values(self, y: Array) -> None:
        """A comparator serves every shorter prefix, and longer ones if it can stay where it is."""
        run, statement = self._run, self._run.problem.statement
        if not statement.moving:
            y = np.vstack([y, np.broadcast_to(y[-1], (run.T - len(y), y.shape[1]))])
        n = len(y)
        regret = np.cumsum(run.loss[:n] - statement.f.values(y, run.rows[:n])[:, 0])
        charge = 0.0 if self._price is None else self._price[:n] * path_lengths(y)
        self.value[:n] = np.fmax(self.value[:n], regret - charge)

    def _lower_ceilings(self, n: int, value: float) -> None:
        """After round n, no comparator gains more than the minimisers do."""
        best = by_minimizers(self._run).value
        dearer = True if self._price is None else self._price[n:] >= self._price[n - 1]
        onward = np.where(dearer, value + best[n:] - best[n - 1], np.inf)
        self.ceiling[n:] = np.minimum(self.ceiling[n:], onward)

    def _first_ceiling(self) -> Ceiling:
        run, price, diameter = self._run, self._price, self._run.constants.diameter
        found = [by_minimizers(run)]
        if diameter and price is None and not run.problem.statement.moving:
            found.append(by_models(run, run.constants.strong_convexity_f or 0.0))
        elif diameter and (price is None or (np.diff(price) >= 0).all()):
            # Any proximal weight that does not fall serves; for a fixed point, take that of OGD.
            tuned = run.steepest * np.sqrt(run.t) / (2 * diameter)
            prox_weight = tuned if price is None else price / (2 * diameter)
            rounds = round_gains(run, prox_weight, run.points, run.gradients)
            found.append(telescoped(run, rounds, prox_weight))
        return lowest(found)


def bracket(run: Record, price: Any) -> Bracket:
    """The run's bracket at this price, made once."""
    prices = None if price is None else _checked(price, run.T)
    key = (Bracket, None if prices is None else prices.tobytes())
    return run.remembered(key, lambda: Bracket(run, prices))


def _checked(price: Any, rounds: int) -> Array:
    rule = f"the price of worst_regret must be a number, or have the shape ({rounds},) by prefix"
    try:
        prices = np.asarray(price, float)
    except (TypeError, ValueError):
        raise ModelError(f"{rule}, not {price!r}.") from None
    if prices.shape not in ((), (1,), (rounds,)):
        raise ModelError(f"{rule}, not {prices.shape}.")
    if not (np.isfinite(prices) & (prices >= 0)).all():
        raise ModelError("the price of worst_regret must be finite and not negative.")
    return np.broadcast_to(prices, rounds)
