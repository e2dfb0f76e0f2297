"""The online Frank-Wolfe method of Hazan and Kale (2012)."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.common.checks import check_number
from ocolt.methods.base import Method, State, Tuned
from ocolt.model.feedback import Feedback
from ocolt.model.setting import Setting


class FrankWolfeState(State):
    x: Array
    gradient_sum: Array


@dataclass(frozen=True, kw_only=True)
class FrankWolfe(Method):
    """Moves towards the minimiser of a linear function, and never projects.

    Update:
        v = argmin over K of <x_t − x_1 + η Σ_{τ<=t} d_τ, v>, any one on a tie, and
        x_{t+1} = x_t + κ (v − x_t).

    Guarantee:
        Static regret at most 4 G_f D (T/3)^(3/4). No violation.

    Reference:
        Hazan and Kale, [Projection-free online learning](https://arxiv.org/abs/1206.4657), ICML
        2012, as tuned by [Weibel, Gaillard, Koolen and Taylor](https://arxiv.org/abs/2506.05855).
        The update, the defaults and the bound are checked against PEPit's example, not the papers.

    Args:
        step: η; by default (3/T)^(3/4) D/(2 G_f).
        mixing: κ, in (0, 1]; by default min(1, √(3/T)).

    Examples:
        >>> from ocolt.problems import online_qp
        >>> problem = online_qp.build(rounds=100)
        >>> result = ocolt.run(ocolt.FrankWolfe(), problem)
        >>> result.next_x.round(3)
        array([0.397, 0.27 ])
    """

    step: Tuned[float] = None
    mixing: Tuned[float] = None

    name = "frank-wolfe"
    sees = ("gradient", "constraints")
    fixed_constraints = True
    starts_feasible = True
    assumes = "convex losses; the horizon"
    guarantee = "static regret O(T^¾); no violation"

    def _check(self) -> None:
        check_number("step", self.step)
        check_number("mixing", self.mixing, below=1, closed="high")

    def tuned(self, setting: Setting) -> Self:
        step, mixing = self.step, self.mixing
        if step is None:
            T, D, G_f = setting.bounds("horizon", "diameter", "lipschitz_f", argument="step")
            step = (3 / T) ** 0.75 * D / (2 * G_f)
        if mixing is None:
            mixing = min(1.0, math.sqrt(3 / setting.need("horizon", argument="mixing")))
        return replace(self, step=step, mixing=mixing)

    def start(self, setting: Setting) -> FrankWolfeState:
        return FrankWolfeState(x=setting.x1, gradient_sum=np.zeros(setting.dim))

    def update(self, state: FrankWolfeState, seen: Feedback) -> None:
        state.gradient_sum += seen.gradient
        cost = state.x - seen.setting.x1 + self.step * state.gradient_sum
        size = length(cost)
        if size or (seen.g > 0).any():  # Otherwise every point of K ties, and x_t is one.
            vertex = seen.argmin(_linear, cost=cost / (size or 1.0))
            state.x = state.x + self.mixing * (vertex - state.x)


def _linear(x: Any, cost: Any, g: Any) -> Any:
    return cost @ x, [g <= 0]
