"""The claims about `Scream`, whose weights also charge each expert for moving."""

import numpy as np
from scipy.special import log_softmax

from ocolt.common.arrays import Array
from ocolt.methods import Scream
from ocolt.theory.guarantees.experts import Experts, descending
from ocolt.theory.guarantees.family import Claims, Family
from ocolt.theory.guarantees.steps import from_zero
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import STARTS_IN_K
from ocolt.theory.record import Record, norms, once, path_lengths


@once
def _experts(run: Record) -> Experts:
    return descending(run)


def _scores(run: Record) -> Array:
    """ln w_{i,t} for t = 1 to T + 1."""
    method, experts = run.tuned, _experts(run)
    moves = norms(np.diff(experts.points[:-1], axis=0, prepend=experts.points[:1]))
    losses = experts.linear_losses(run) + method.switching_cost * moves
    rates = method.rate / np.sqrt(run.t if method.decay else np.ones(run.T))
    penalties = from_zero(np.cumsum(rates[:, None] * losses, axis=0))
    return log_softmax(np.log(method.prior) - penalties, axis=1)


def _regret(run: Record) -> list[Inequality]:
    experts, c, rate = _experts(run), run.tuned.switching_cost, run.tuned.rate
    D, slopes = run.need("diameter"), norms(run.gradients)
    # An expert pays for its descent and its moves; the weights for Hoeffding's lemma and theirs.
    descent, spread = np.cumsum(slopes**2 / 2 + c * slopes), (run.steepest + c) * D
    hedging = rate * run.t * spread * (spread + 2 * c * D) / 8
    offsets = np.outer(descent, experts.steps) + hedging[:, None] - _scores(run)[0] / rate
    found = experts.regret(
        run,
        offsets,
        losses=experts.linear_losses(run),
        error=experts.loss_error(run) + 2 * c * (run.step_error + np.cumsum(experts.error)),
        extra=c * path_lengths(run.x),
        name="regret with the switching cost",
    )
    return [found]


_CLAIMS = Claims(Scream(), STARTS_IN_K)
_STEP = _CLAIMS.step(lambda run: _experts(run).mixed(run, _scores(run)))
_REGRET = _CLAIMS.bound(
    "regret",
    "With ρ = (G_f + c) D and for each expert i, Reg_T + c Σ ‖x_t − x_{t−1}‖ <= (D² + 2D P_T)/"
    "(2η_i) + η_i Σ (‖d_t‖²/2 + c ‖d_t‖) + ln(1/w_{i,1})/β + βTρ (ρ + 2cD)/8.",
    _regret,
    {"no decay": lambda run: not run.method.decay},
)
FAMILIES = [
    Family(Scream, [_STEP, _REGRET, _CLAIMS.feasibility()], {_REGRET: lambda m: not m.decay})
]
