"""What the methods share that mix copies of OGD with different steps."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ocolt.common.arrays import Array
from ocolt.theory.ceilings import Ceiling, round_gains, telescoped
from ocolt.theory.inequality import ROUNDING, Inequality, tightest
from ocolt.theory.record import LEAST_ERROR, Record, dots, norms
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected, first_point


class Experts(NamedTuple):
    """Copies of OGD. A trajectory does not hold them, so they follow from its gradients.

    Attributes:
        steps: The η_i.
        points: Before rounds 1 to T + 1, of shape (T + 1, N, dim).
        gradients: Those that they descended.
        error: How far the solves of each round may leave one from its exact step.
    """

    steps: Array
    points: Array
    gradients: Array
    error: Array

    def mixed(self, run: Record, scores: Array) -> Expected:
        """Their mixture by the weights exp(scores), which are given before rounds 1 to T + 1."""
        points = np.einsum("ti,tip->tp", softmax(scores[1:], axis=1), self.points[1:])
        # A score is a sum, and its rounding is a relative error of its weight.
        rounding = ROUNDING * run.extent * np.abs(np.diff(scores, axis=0)).max(axis=1)
        return Expected(points, self.error, rounding, remembers=True)

    def linear_losses(self, run: Record) -> Array:
        """<d_t, x_{i,t} − x_t>, by round and expert."""
        return dots(self.points[:-1] - run.x[:, None], run.gradients[:, None])

    def steepest(self, run: Record) -> float:
        """G_f, as the largest gradient at an expert or a point played."""
        return max(run.steepest, float(norms(self.gradients).max()))

    def loss_error(self, run: Record) -> Array:
        """How far inexact points can move the losses of a round."""
        return self.steepest(run) * (run.accuracy[: run.T] + np.cumsum(self.error))

    def regret(
        self,
        run: Record,
        offsets: Array,
        *,
        losses: Array,
        error: Array,
        among: Iterable[int] | None = None,
        extra: Array | float = 0.0,
        name: str = "regret",
    ) -> Inequality:
        """Reg_t + extra_t <= (D² + 2D P_t)/(2η_i) + offset_{t,i}, for each expert and path.

        Args:
            run: The run.
            offsets: The rest of the bound, by round and expert.
            losses: By round and expert, at most how much more it lost than the point played.
            error: How far the terms of each round may be off.
            among: The experts for which it is claimed; by default all.
            extra: As for `RegretBound`.
            name: What is measured.
        """
        D = run.need("diameter")

        def ceiling(i: int, weight: Array) -> Ceiling:
            """The regret against this expert, plus the expert's own."""
            gains = round_gains(run, weight, self.points[:, i], self.gradients[:, i])
            own = telescoped(run, gains, weight)
            return own._replace(value=own.value - np.cumsum(losses[:, i]))

        cases = []
        for i in range(len(self.steps)) if among is None else among:
            weight = np.full(run.T, 1 / (2 * self.steps[i]))
            offset, price = weight * D**2 + offsets[:, i], 2 * D * weight
            summed_error = np.cumsum(error + 4 * D * weight * self.error)
            bound = RegretBound(offset, summed_error, price, extra=extra, name=name)
            cases.append(bound.check(run, partial(ceiling, i, weight)))
        return tightest(cases)


def descending(run: Record, *, own_gradients: bool = False) -> Experts:
    """One expert for each of the method's steps. All descend d_t, unless `own_gradients`."""
    steps = np.array(run.tuned.steps)
    points, gradients, errors = [np.tile(first_point(run), (len(steps), 1))], [], []
    f, nearest = run.problem.statement.f, run.programs.nearest_feasible
    for shared, row, step_row in zip(run.gradients, run.rows, run.step_rows, strict=True):
        here = points[-1]
        gradients.append([f.gradient(y, row) if own_gradients else shared for y in here])
        moves = steps[:, None] * np.array(gradients[-1])
        there, error = run.solved(nearest, here - moves, [step_row] * len(steps))
        points.append(there)
        errors.append((error + LEAST_ERROR * norms(moves)).max())
    return Experts(steps, np.array(points), np.array(gradients), np.array(errors))
