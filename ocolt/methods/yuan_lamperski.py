"""The algorithm of Yuan and Lamperski (2018)."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ocolt.common.checks import check_number
from ocolt.methods.base import Method
from ocolt.methods.states import PointState
from ocolt.model.feedback import Feedback
from ocolt.model.setting import Setting

_BETA = 0.5


@dataclass(frozen=True, kw_only=True)
class YuanLamperski(Method):
    """Gradient descent with a multiplier proportional to the present violation, and no memory.

    Update:
        λ_t = [g(x_t)]₊/((m + 1) G² η_t) and x_{t+1} = Proj(x_t − η_t (d_t + J_tᵀλ_t), X), where
        η_t = 1/(T^β G √((m + 1) R)) in every round.

    Guarantee:
        Static regret O(T^max(β, 1−β)); each Σ [g_j(x_t)]₊ is O(T^(1−β/2)), and the sum of their
        squares O(T^(1−β)). For strongly convex losses the first two are O(log T) and O(√(T log T)).

    Reference:
        Yuan and Lamperski, "Online convex optimization for cumulative constraints", in the
        [proceedings of NeurIPS 2018](https://papers.neurips.cc/paper_files/paper/2018). The rates
        are checked against its abstract and the slides of Yi et al., and the form of the update
        against the code of the COLDQ authors; the update is not checked against the paper.

    Args:
        beta: β, in (0, 1); 1/2 by default.
        strong_convexity: σ, which selects η_t = 1/(σ (t + 1)).

    Examples:
        >>> from ocolt.problems import online_qp
        >>> problem = online_qp.build(rounds=100)
        >>> result = ocolt.run(ocolt.YuanLamperski(), problem)
        >>> result.next_x.round(3)
        array([0.173, 0.14 ])
    """

    beta: float | None = None
    strong_convexity: float | None = None

    name = "yuan-lamperski"
    sees = ("gradient", "constraint-gradients")
    fixed_constraints = True
    assumes = "convex losses; the horizon, unless strongly convex"
    guarantee = "static regret O(T^max(β, 1−β)), cumulative violation O(T^(1−β/2))"

    def _check(self) -> None:
        check_number("beta", self.beta, below=1)
        check_number("strong_convexity", self.strong_convexity)
        self._one_schedule(("beta",), ("strong_convexity",))

    def tuned(self, setting: Setting) -> Self:
        return self if self.strong_convexity else replace(self, beta=self.beta or _BETA)

    def start(self, setting: Setting) -> PointState:
        self._theta_and_eta(1, setting)
        return PointState(x=setting.x1)

    def update(self, state: PointState, seen: Feedback) -> dict[str, Any]:
        theta, eta = self._theta_and_eta(seen.t, seen.setting)
        g, jacobian = seen.linearized()
        multiplier = np.maximum(g, 0.0) / theta
        state.x = seen.project(state.x - eta * (seen.gradient + multiplier @ jacobian))
        return {"multiplier": multiplier}

    def _theta_and_eta(self, t: int, setting: Setting) -> tuple[float, float]:
        (G,) = setting.bounds("lipschitz")
        if self.strong_convexity:
            eta = 1 / (self.strong_convexity * (t + 1))
        else:
            T, R = setting.bounds("horizon", "reach")
            eta = 1 / (T ** (self.beta or _BETA) * G * math.sqrt((setting.m + 1) * R))
        return (setting.m + 1) * G**2 * eta, eta
