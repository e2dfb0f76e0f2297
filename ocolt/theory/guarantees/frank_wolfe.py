"""The claims about `FrankWolfe`, which moves towards the minimiser of a linear function."""

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.exact.accuracy import Answer
from ocolt.methods import FrankWolfe
from ocolt.theory.ceilings import by_models
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import FIXED_G, FIXED_X, STARTS_IN_K, bounds_slope
from ocolt.theory.record import Record, norms
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected


def _step(run: Record) -> Expected:
    """On a tie any minimiser is right, so the one nearest to the run's own is expected."""

    def vertex(cost: Array, cost_error: float, own: Array) -> Answer:
        if length(cost) > cost_error:
            return run.programs.nearest_furthest(-cost / length(cost), own)
        return run.programs.feasible.nearest(own, run.rows[0])  # Only rounding breaks this tie.

    step, mixing = run.tuned.step, run.tuned.mixing
    costs = run.x - run.x[0] + step * np.cumsum(run.gradients, axis=0)
    cost_errors = ROUNDING * (run.size + step * np.cumsum(norms(run.gradients)))
    own = run.x + (run.following - run.x) / mixing
    vertices, error = run.solved(vertex, costs, cost_errors, own)
    return Expected(run.x + mixing * (vertices - run.x), error, remembers=True)


def _is_tuned(run: Record) -> bool:
    default = FrankWolfe().tuned(run.setting)
    if not np.allclose([run.tuned.step, run.tuned.mixing], [default.step, default.mixing], atol=0):
        return False
    return bounds_slope(run, "G_f", run.setting.bounds("lipschitz_f")[0], run.steepest)


def _regret(run: Record) -> list[Inequality]:
    G, D = run.setting.bounds("lipschitz_f", "diameter")
    offset = np.full(run.T, 4 * G * D * (run.T / 3) ** 0.75)
    bound = RegretBound(offset, G * np.cumsum(run.step_error) / run.tuned.mixing)
    return [bound.check(run, lambda: by_models(run, 0.0))]


_CLAIMS = Claims(FrankWolfe(), STARTS_IN_K)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step, FIXED_X | FIXED_G),
        _CLAIMS.bound(
            "regret",
            "Against each feasible point, Reg_t <= 4 G_f D (T/3)^¾.",
            _regret,
            {"the default step and mixing": _is_tuned},
        ),
        _CLAIMS.feasibility(),
    )
]
