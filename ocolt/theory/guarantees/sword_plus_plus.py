"""The claims about `SwordPlusPlus`, whose experts and weights take the last gradient as a hint."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ocolt.common.arrays import Array
from ocolt.methods import SwordPlusPlus
from ocolt.theory.guarantees.experts import Experts, descending
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.steps import from_zero
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import STARTS_IN_K, not_above
from ocolt.theory.record import Record, dots, once
from ocolt.theory.step_check import Expected


class _Rounds(NamedTuple):
    """Before rounds 1 to T + 1: the z_i, the y_i, ln v_i, the hints m_i, and β."""

    anchors: Experts
    experts: Experts
    scores: Array
    hints: Array
    rates: Array


@once
def _rounds(run: Record) -> _Rounds:
    method, anchors, d = run.tuned, descending(run), run.gradients[:, None]
    # Each expert plays one more step ahead of its anchor, along the last gradient.
    targets = anchors.points[1:] - anchors.steps[:, None] * d
    rows = np.repeat(run.step_rows, len(anchors.steps), axis=0)
    ahead, error = run.solved(run.programs.nearest_feasible, targets.reshape(len(rows), -1), rows)
    points = np.concatenate([anchors.points[:1], ahead.reshape(targets.shape)])
    error = anchors.error + error.reshape(run.T, -1).max(axis=1)

    moves = np.diff(points, axis=0)
    corrections = from_zero(2 * method.smoothness * dots(moves, moves))
    losses = dots(points[:-1], d) + corrections[:-1]
    hints = from_zero(dots(points[1:], d)) + corrections
    if method.rate:
        rates = np.full(run.T + 1, method.rate)
    else:
        squares = 1 + np.cumsum(np.square(losses - hints[:-1]).max(axis=1))
        rates = np.append(method.max_rate, np.minimum(method.max_rate, squares**-0.5))
    scores = np.log(method.prior) - from_zero(np.cumsum(rates[:-1, None] * losses, axis=0))
    return _Rounds(anchors, anchors._replace(points=points, error=error), scores, hints, rates)


def _step(run: Record) -> Expected:
    rounds = _rounds(run)
    return rounds.experts.mixed(run, rounds.scores - rounds.rates[:, None] * rounds.hints)


def _short_steps(run: Record) -> list[int]:
    """The experts with η_i <= 1/(8L), whose steps pay for their corrections."""
    longest = 1 / (8 * run.tuned.smoothness)
    return [i for i, step in enumerate(run.tuned.steps) if not_above(step, longest)]


def _regret(run: Record) -> list[Inequality]:
    rounds, D = _rounds(run), run.need("diameter")
    anchors, rates = rounds.anchors, rounds.rates[:-1]
    changes = np.diff(from_zero(run.gradients), axis=0)
    variation = dots(changes, changes)
    # For a constant β this is ln(1/v_{i,1})/β.
    growth = np.diff(1 / rates, prepend=0.0)
    prior = -np.cumsum(growth[:, None] * log_softmax(rounds.scores[:-1], axis=1), axis=0)
    hedging = prior + np.cumsum(rates * variation)[:, None] * D**2 / 8
    offsets = np.outer(np.cumsum(variation), anchors.steps) + hedging
    losses, error = anchors.linear_losses(run), rounds.experts.loss_error(run)
    return [anchors.regret(run, offsets, losses=losses, error=error, among=_short_steps(run))]


_CLAIMS = Claims(SwordPlusPlus(), STARTS_IN_K)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step),
        _CLAIMS.bound(
            "regret",
            "With δ_t = ‖d_t − d_{t−1}‖ and for each expert with η_i <= 1/(8L), Reg_T <= (D² + 2D "
            "P_T)/(2η_i) + Σ (η_i + β_t D²/8) δ_t² + Σ (1/β_t − 1/β_{t−1}) ln(1/v_{i,t}).",
            _regret,
            {"a step of at most 1/(8L)": lambda run: bool(_short_steps(run))},
        ),
        _CLAIMS.feasibility(),
    )
]
