"""The claims about `SAOL`, whose expert k starts afresh every 2^k rounds."""

import numpy as np
from scipy.special import softmax

from ocolt.common.arrays import Array, Indices
from ocolt.methods import SAOL
from ocolt.theory.ceilings import by_models
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import STARTS_IN_K, bounds_slope, not_above
from ocolt.theory.record import Record, dots, unmet
from ocolt.theory.regret import RegretBound
from ocolt.theory.step_check import Expected, first_point


def _lifetimes_and_rates(run: Record) -> tuple[Indices, Array]:
    """2^k and η_k."""
    lifetimes = 2 ** np.arange((run.T + 1).bit_length(), dtype=np.intp)
    return lifetimes, np.minimum(1 / 2, lifetimes**-0.5)


def _step(run: Record) -> Expected:
    """The experts are not in a trajectory, so they are recomputed from its losses."""
    method, f, start = run.tuned, run.problem.statement.f, first_point(run)
    lifetimes, rates = _lifetimes_and_rates(run)
    experts, squares = np.tile(start, (len(lifetimes), 1)), np.ones(len(lifetimes))
    scores, points, errors = np.where(lifetimes == 1, np.log(rates), -np.inf), [], []
    rounds = zip(run.t, run.x, run.loss, run.rows, run.step_rows, strict=True)
    for t, x, loss, row, step_row in rounds:
        reborn = (t + 1) % lifetimes == 0
        alive = np.flatnonzero((lifetimes <= t) & ~reborn)
        here = experts[alive]
        gains = (loss - np.array([f.value(y, row)[0] for y in here])) / method.loss_range
        scores[alive] += np.log1p(rates[alive] * np.clip(gains, -1.0, 1.0))
        slopes = np.array([f.gradient(y, row) for y in here]).reshape(here.shape)
        slopes *= method.step / method.loss_range
        squares[alive] += dots(slopes, slopes)
        targets = here - method.step * slopes / np.sqrt(squares[alive, None])
        experts[alive], error = run.solved(
            run.programs.nearest_feasible, targets, [step_row] * len(here)
        )
        experts[reborn] = x if method.warm_start else start
        squares[reborn], scores[reborn] = 1.0, np.log(rates[reborn])
        points.append(softmax(scores) @ experts)
        errors.append(error.max(initial=0.0))
    rounding = ROUNDING * run.extent * np.abs(run.loss) / method.loss_range
    return Expected(np.array(points), np.array(errors), rounding, remembers=True)


def _never_clips(run: Record) -> bool:
    G, F = run.need("lipschitz_f"), run.tuned.loss_range
    if not not_above(widest := G * run.need("diameter"), F):
        unmet(f"F = {F:.6g}, but G_f D = {widest:.6g}")
    return bounds_slope(run, "G_f", G, run.steepest)


def _regret(run: Record) -> list[Inequality]:
    """The first lives of the experts, rounds 2^k to 2^(k+1) − 1, cover each prefix."""
    (lifetimes, rates), t = _lifetimes_and_rates(run), run.t[:, None]
    F, a, G, D = run.tuned.loss_range, run.tuned.step, run.need("lipschitz_f"), run.need("diameter")
    lived = np.clip(t + 1 - lifetimes, 0, lifetimes)
    weights = np.log(2 * t) / rates + rates * lived
    descent = (1 + D**2 / (2 * a**2)) * np.sqrt(1 + lived * (a * G / F) ** 2)
    offset = F * np.sum(weights + descent, axis=1, where=lived > 0)
    bound = RegretBound(offset, G * np.cumsum(run.step_error))
    return [bound.check(run, lambda: by_models(run, 0.0))]


_CLAIMS = Claims(SAOL(), STARTS_IN_K)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step),
        _CLAIMS.bound(
            "regret",
            "Against each feasible point, Reg_T <= F Σ_k (ln(2T)/η_k + η_k τ_k + (1 + D²/(2a²)) "
            "√(1 + τ_k a²G_f²/F²)), where τ_k > 0 of the rounds lie in [2^k, 2^(k+1)).",
            _regret,
            {"a loss range F >= G_f D": _never_clips},
        ),
        _CLAIMS.feasibility(),
    )
]
