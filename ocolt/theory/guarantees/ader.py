"""The claims about `Ader`, which mixes experts that descend on the feasible set."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from ocolt.common.arrays import Array
from ocolt.methods import Ader
from ocolt.theory.guarantees.experts import Experts, descending
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import from_zero, half_squares
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.premises import STARTS_IN_K
from ocolt.theory.record import Record, once


@once
def _experts(run: Record) -> Experts:
    return descending(run, own_gradients=not run.method.surrogate)


@once
def _losses(run: Record) -> Array:
    """ℓ_{i,t}, less what the played point would be charged."""
    if run.method.surrogate:
        return _experts(run).linear_losses(run)
    points, f = _experts(run).points[:-1], run.problem.statement.f
    return np.hstack([f.values(y, run.rows) for y in points.swapaxes(0, 1)]) - run.loss[:, None]


def _scores(run: Record) -> Array:
    """ln w_{i,t} for t = 1 to T + 1."""
    penalties = run.tuned.rate * from_zero(np.cumsum(_losses(run), axis=0))
    return log_softmax(np.log(run.tuned.prior) - penalties, axis=1)


def _loss_error(run: Record) -> Array:
    """How far inexact experts and rounding can move the losses of a round."""
    rounding = 0.0 if run.method.surrogate else 2 * ROUNDING * np.abs(run.loss)
    return _experts(run).loss_error(run) + rounding


def _round(run: Record) -> list[Inequality]:
    rate, losses = run.tuned.rate, _losses(run)
    gap = logsumexp(_scores(run)[:-1] - rate * losses, axis=1) / rate
    bound, error = rate * np.ptp(losses, axis=1) ** 2 / 8, _loss_error(run) + ROUNDING / rate
    scale = _experts(run).steepest(run) * run.extent * run.t + 1 / rate
    return [run.at_most("mixability gap", gap, bound, error, scale=scale)]


def _regret(run: Record) -> list[Inequality]:
    experts, rate = _experts(run), run.tuned.rate
    hedging = rate * run.t * (experts.steepest(run) * run.need("diameter")) ** 2 / 8
    descent = experts.steps * np.cumsum(half_squares(experts.gradients), axis=0)
    offsets = descent + hedging[:, None] - _scores(run)[0] / rate
    return [experts.regret(run, offsets, losses=_losses(run), error=_loss_error(run))]


_CLAIMS = Claims(Ader(), STARTS_IN_K)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(lambda run: _experts(run).mixed(run, _scores(run))),
        _CLAIMS.bound(
            "round",
            "The played point loses at most ℓ_{i,t} + ln(w_{i,t+1}/w_{i,t})/β + βρ_t²/8, for each "
            "expert i, where ρ_t is the range of their losses.",
            _round,
        ),
        _CLAIMS.bound(
            "regret",
            "For each expert i, Reg_T <= (D² + 2D P_T)/(2η_i) + η_i Σ ‖d_t‖²/2 + ln(1/w_{i,1})/β + "
            "βTF²/8.",
            _regret,
        ),
        _CLAIMS.feasibility(),
    )
]
