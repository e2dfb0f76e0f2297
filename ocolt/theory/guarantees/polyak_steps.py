"""The claims about `PolyakSteps`, in terms of K', the points of X with h <= −ρ."""

import math

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import PolyakSteps
from ocolt.theory.ceilings import by_models, furthest
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.violations import loss_range, violation_within, worst_constraint
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import BOUNDED_AND_FIXED, not_above, slater_margin, steepest_row
from ocolt.theory.record import LEAST_ERROR, Record, dots, norms, once
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected


@once
def _targets(run: Record) -> tuple[Array, Array]:
    """x_t − η d_t, and the move from there to the tightened linearisation of h."""
    (h, slopes), move = worst_constraint(run), -run.tuned.step * run.gradients
    excess = np.maximum(h + dots(slopes, move) + run.tuned.tightening, 0.0)
    squares = dots(slopes, slopes)
    share = np.divide(excess, squares, out=np.zeros(run.T), where=squares > 0)
    return run.x + move, -share[:, None] * slopes


def _step(run: Record) -> Expected:
    descended, back = _targets(run)
    found = run.solved(run.programs.hard.nearest, descended + back, run.step_rows)
    return Expected(*found, LEAST_ERROR * (norms(descended) + norms(back)))


def _margin(run: Record) -> float:
    """s, which is infinite without constraints."""
    return (slater_margin(run) or run.need("slater_margin")) if run.problem.m else math.inf


def _contraction(run: Record) -> float:
    """ξ = 1 − √(1 − min(1, s/(2D G_g))²)."""
    steepest = 2 * run.need("diameter") * steepest_row(run)
    ratio = _margin(run) / max(steepest, _margin(run)) if run.problem.m else 1.0
    return ratio**2 / (1 + math.sqrt(1 - ratio**2))


def _distances(run: Record, points: Array) -> tuple[Array, Array]:
    """The distance of each point from K', and its error."""
    margins = np.full((len(points), 1), run.tuned.tightening)
    onto = run.programs.tightened if run.problem.m else run.programs.hard
    nearest, error = run.solved(onto.nearest, points, margins)
    return norms(nearest - points), error


def _round(run: Record) -> list[Inequality]:
    (descended, back), D = _targets(run), run.need("diameter")
    # With p the whole move back, the first inequality is ‖back‖² + 2 <p, z − x_{t+1}> <= ‖p‖².
    pushed_back = descended - run.following
    worst, reach = furthest(run, pushed_back, margin=run.tuned.tightening)
    measured = dots(back, back) + 2 * dots(pushed_back, worst - run.following)
    error = 4 * (norms(pushed_back) + D) * run.step_error + 2 * norms(pushed_back) * reach
    squares = dots(pushed_back, pushed_back)
    nearer = run.at_most("squared move back", measured, squares, error, scale=D * run.extent)

    distances, reach = _distances(run, np.vstack([run.x[0], run.following]))
    bound = (1 - _contraction(run)) * distances[:-1] + run.tuned.step * norms(run.gradients)
    error = run.step_error + reach[1:] + reach[:-1]
    shrinking = run.at_most("distance from K'", distances[1:], bound, error, scale=run.extent)
    return [each.where(run.t < len(run.points)) for each in (nearer, shrinking)]


def _regret(run: Record) -> list[Inequality]:
    eta, D = run.tuned.step, run.need("diameter")
    each_round = eta * run.steepest**2 / 2 + loss_range(run) * run.tuned.tightening / _margin(run)
    offset = run.setting.reach**2 / (2 * eta) + run.t * each_round
    bound = RegretBound(offset, 2 * D / eta * np.cumsum(run.step_error))
    return [bound.check(run, lambda: by_models(run, 0.0))]


def _violation(run: Record) -> list[Inequality]:
    xi, first = _contraction(run), _distances(run, run.x[:1])[0][0]
    distance = (1 - xi) ** (run.t - 1) * first + run.tuned.step * run.steepest / xi
    tightened = worst_constraint(run)[0] + run.tuned.tightening
    return [violation_within(run, tightened, steepest_row(run) * distance, "tightened constraint")]


_CLAIMS = Claims(
    PolyakSteps(),
    {
        **BOUNDED_AND_FIXED,
        "a Slater margin s >= 2ρ": lambda run: not_above(2 * run.tuned.tightening, _margin(run)),
    },
)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step),
        _CLAIMS.bound(
            "round",
            "For each z in K', ‖x_{t+1} − z‖² + [h(x_t) + ρ − η <s_t, d_t>]₊²/‖s_t‖² <= "
            "‖x_t − η d_t − z‖². The distance from K' obeys δ_{t+1} <= (1 − ξ) δ_t + η ‖d_t‖.",
            _round,
        ),
        _CLAIMS.bound("regret", "Reg_T <= R²/(2η) + T (η G_f²/2 + Fρ/s).", _regret),
        _CLAIMS.bound(
            "violation", "h(x_t) + ρ <= G_g (1 − ξ)^(t−1) δ_1 + η G_f G_g/ξ.", _violation
        ),
    )
]
