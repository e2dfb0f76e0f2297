"""The one step that most methods take, and the inequalities that follow from it.

If x_{t+1} minimises <e, x> + ψ(x) + a ‖x − x_t‖² over a convex set, then each y in it has

    <e, x_{t+1} − y> + ψ(x_{t+1}) − ψ(y) <= a (Δ_t − ‖x_{t+1} − x_t‖²),

where Δ_t = ‖y − x_t‖² − ‖y − x_{t+1}‖². No other point has this property, so the inequality is
checked by solving for the minimiser. A method's module rebuilds e, ψ and a from the points that
were played, and shares no update with the method, so that it can catch a fault there.
"""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial

import numpy as np

from ocolt.common.arrays import Array, Columns
from ocolt.methods.arguments import Schedule, scheduled
from ocolt.theory.ceilings import Ceiling, Gains, round_gains, telescoped
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import following_g, steepest_row
from ocolt.theory.record import LEAST_ERROR, Record, dots, norms
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected

_ROOM = 1e3
"""A point so many times its error inside a constraint is inside it for certain."""


@dataclass(frozen=True, eq=False)
class ProximalStep:
    """x_{t+1} = argmin over X of <cost_t, x> + ψ_t(x) + prox_weight_t ‖x − x_t‖², for each round.

    All three terms are in the units of the loss. A projected step of size η has the proximal
    weight 1/(2η).

    Attributes:
        weights: ψ_t is <weights_t, g_t>, or with `hinge` <weights_t, [g_t]₊>; None for no ψ.
        queues: As for `Expected`, like `remembers`.
    """

    cost: Array
    prox_weight: Array
    _: KW_ONLY
    weights: Array | None = None
    hinge: bool = False
    queues: Columns = field(default_factory=dict)
    remembers: bool = False

    def expected(self, run: Record) -> Expected:
        inverse = np.divide(1.0, self.prox_weight, out=np.zeros(run.T), where=self.prox_weight > 0)
        cost = inverse[:, None] * self.cost
        if self.weights is None or not run.problem.m:
            found = run.solved(run.programs.hard.nearest, run.x - cost / 2, run.step_rows)
        else:
            solve = run.programs.hinge_prox if self.hinge else run.programs.linear_prox
            weights = inverse[:, None] * np.maximum(self.weights, 0.0)
            found = run.solved(solve, cost, weights, run.x, run.step_rows)
        rounding = LEAST_ERROR * inverse * self.slope_bound(run)
        return Expected(*found, rounding, self.queues, self.remembers)

    def error_effect(self, run: Record) -> Array:
        """How far inexact points can move the step inequality of each round."""
        # A hinge is never negative, so the bounds drop it, and its error with it.
        slope_bound = norms(self.cost) if self.hinge else self.slope_bound(run)
        return run.step_error * (slope_bound + 4 * self.prox_weight * run.need("diameter"))

    def slope_bound(self, run: Record) -> Array:
        """A bound on the slopes of the cost and of ψ, near x_{t+1}."""
        if self.weights is None:
            return norms(self.cost)
        weights, steepest = np.abs(self.weights), steepest_row(run)
        if self.hinge:  # It is flat where the constraint is met with room to spare.
            weights = weights * (following_g(run) > -_ROOM * steepest * run.step_error[:, None])
        return norms(self.cost) + steepest * weights.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Round:
    """<d_t, x_t − y> + drift_t <= a_t Δ_t + noise_t for each y in K_t, which a step implies.

    The first term is at least f_t(x_t) − f_t(y), so summing the rounds bounds the regret.

    Attributes:
        potential: The size of the numbers whose difference is the drift, for their rounding.
        nested: Whether y must also meet the constraints of all earlier rounds.
    """

    step: ProximalStep
    drift: Array | float
    noise: Array
    potential: Array | float = 0.0
    nested: bool = False

    def check(self, run: Record) -> list[Inequality]:
        """The inequality at the worst y of each round."""
        found = self._gains(run)
        error = found.error + self._error(run) + run.step_error * self.step.slope_bound(run)
        scale = run.extent * (run.steepest + self.step.prox_weight * run.extent)
        # The drift changes sides where it is negative, so that the ratio compares like with like.
        measured = found.attained + np.maximum(self.drift, 0.0)
        bound = self.noise + np.maximum(-np.asarray(self.drift), 0.0)
        stated = run.at_most("gain of the round", measured, bound, error, scale=scale)
        return [stated.where(run.t < len(run.points))]

    def static(
        self,
        run: Record,
        offset: Array,
        *,
        sigma: float = 0.0,
        distance_price: float = 0.0,
        extra: Array | float = 0.0,
        name: str = "regret",
    ) -> Inequality:
        """Reg_t + extra_t <= offset_t + distance_price ‖y − x_1‖², for each y feasible so far."""
        bound = RegretBound(offset, np.cumsum(self._error(run)), None, distance_price, extra, name)
        return bound.check(run, partial(self._ceiling, run, sigma, distance_price))

    def dynamic(
        self, run: Record, offset: Array, *, extra: Array | float = 0.0, name: str = "regret"
    ) -> Inequality:
        """Reg_t + extra_t <= a_t (D² + 2D P_t) + offset_t against each path with y_t in K_t."""
        prox_weight, diameter = self.step.prox_weight, run.need("diameter")
        offset, price = offset + prox_weight * diameter**2, 2 * diameter * prox_weight
        bound = RegretBound(offset, np.cumsum(self._error(run)), price, 0.0, extra, name)
        return bound.check(run, partial(self._ceiling, run, 0.0, 0.0))

    def _ceiling(self, run: Record, sigma: float, distance_price: float) -> Ceiling:
        return telescoped(
            run, self._gains(run), self.step.prox_weight, sigma=sigma, distance_price=distance_price
        )

    def _gains(self, run: Record) -> Gains:
        centers = np.vstack([run.x[0], run.following])
        arguments = (run, self.step.prox_weight, centers, run.gradients)
        return run.remembered(self, lambda: round_gains(*arguments, nested=self.nested))

    def _error(self, run: Record) -> Array:
        return self.step.error_effect(run) + ROUNDING * (self.potential + self.noise)


def projected_descent(run: Record, steps: Array) -> Expected:
    """The projection of x_t − η_t d_t on K_t."""
    moves = steps[:, None] * run.gradients
    found = run.solved(run.programs.nearest_feasible, run.x - moves, run.step_rows)
    return Expected(*found, LEAST_ERROR * norms(moves))


def by_round(run: Record, schedule: Schedule) -> Array:
    """A number, or a function of t, in each round."""
    return np.array([scheduled(schedule, t) for t in range(1, run.T + 1)], float)


def never_rise(steps: Array) -> bool:
    """Whether they are positive, and none is above the one before."""
    return bool(steps[-1] > 0 and (np.diff(steps) <= 0).all())


def gradient_noise(cost: Array, prox_weight: Array) -> Array:
    """‖e‖²/(4a), the most that <e, x_t − x_{t+1}> exceeds a ‖x_{t+1} − x_t‖²."""
    return np.divide(
        dots(cost, cost), 4 * prox_weight, out=np.zeros(len(cost)), where=prox_weight > 0
    )


def half_squares(vectors: Array) -> Array:
    """‖v‖²/2 of each row."""
    return dots(vectors, vectors) / 2


def weighted_slopes(run: Record, multipliers: Array) -> Array:
    """J_tᵀλ_t for each round."""
    return np.einsum("tj,tjp->tp", multipliers[: run.T], run.jacobians)


def from_zero(after: Array) -> Array:
    """A queue's values after each round, with the empty queue before them."""
    return np.concatenate([np.zeros_like(after[:1]), after])
