"""The claims about `OnlineNewton`, which steps and projects in the metric of its gradients."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import OnlineNewton
from ocolt.theory.ceilings import by_models, loss_error
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.guarantees.violations import loss_range
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import FIXED_G, FIXED_X, STARTS_IN_K, not_above
from ocolt.theory.record import LEAST_ERROR, Record, dots, norms, unmet
from ocolt.theory.regret import RegretBound, doubling, worst_comparator
from ocolt.theory.step_check import Expected


def _outer_products(run: Record) -> Array:
    return run.gradients[:, :, None] * run.gradients[:, None, :]


def _step(run: Record) -> Expected:
    """x_{t+1} minimises (x − x_t)ᵀA_t (x − x_t) + 2 <d_t, x>/γ over K."""
    metrics = run.tuned.epsilon * np.eye(run.problem.dim) + np.cumsum(_outer_products(run), axis=0)
    values, vectors = np.linalg.eigh(metrics)
    largest, least = values[:, -1:], values[:, :1]
    roots = np.sqrt(values / largest)[:, :, None] * vectors.swapaxes(1, 2)
    push = run.gradients / run.tuned.gamma
    costs = 2 * (push - np.einsum("tij,tj->ti", metrics, run.x)) / largest
    rounding = LEAST_ERROR * (largest / least)[:, 0] * (run.size + norms(push / least))
    found = run.solved(run.programs.lowest_quadratic, roots, costs)
    return Expected(*found, rounding, remembers=True)


def _curved_enough(run: Record) -> bool:
    """Whether f_t(y) >= f_t(x_t) + <d_t, y − x_t> + γ <d_t, y − x_t>²/2 on K."""
    gamma, alpha = run.tuned.gamma, run.method.exp_concavity
    if not_above(gamma * run.steepest**2, run.constants.strong_convexity_f or 0.0):
        return True
    if alpha is None or not (
        not_above(2 * gamma, alpha) and not_above(2 * gamma * loss_range(run), 1)
    ):
        unmet(f"γ = {gamma:.6g} is above σ/G_f², and above ½ min(1/(G_f D), exp_concavity)")
    # The exp-concavity rests on the user's word, so it is held against the points that matter.
    prefixes: list[int] = doubling(run.T).tolist() if run.thorough else []
    fixed = [worst_comparator(run, n, None).y.x[0].ravel() for n in prefixes]
    for y in (run.following, *fixed):
        y = np.broadcast_to(y, run.x.shape)
        rise = dots(run.gradients, y - run.x)
        model = run.loss + rise + gamma * rise**2 / 2
        excess = model - run.problem.statement.f.values(y, run.rows)[:, 0]
        if (excess > loss_error(run, run.step_error)).any():
            unmet(f"the exp-concavity is given as {alpha:.6g}, but the losses are flatter")
    return True


def _regret(run: Record) -> list[Inequality]:
    gamma, epsilon = run.tuned.gamma, run.tuned.epsilon
    dim, D = run.problem.dim, run.need("diameter")
    volume = dim * np.log1p(run.t * run.steepest**2 / (dim * epsilon))
    prox_weight = gamma * (epsilon + run.t * run.steepest**2)
    error = np.cumsum(run.step_error * (run.steepest + 2 * prox_weight * D))
    bound = RegretBound(gamma * epsilon * D**2 / 2 + volume / (2 * gamma), error)
    return [bound.check(run, lambda: by_models(run, gamma * _outer_products(run)))]


_CLAIMS = Claims(OnlineNewton(), STARTS_IN_K)
FAMILIES = [
    _CLAIMS.family(
        _CLAIMS.step(_step, FIXED_X | FIXED_G),
        _CLAIMS.bound(
            "regret",
            "Against each feasible point, Reg_T <= γεD²/2 + p ln(1 + T G_f²/(pε))/(2γ).",
            _regret,
            {"losses that are exp-concave enough for γ": _curved_enough},
        ),
        _CLAIMS.feasibility(),
    )
]
