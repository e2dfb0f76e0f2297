"""The steps of the bandit methods. Their bounds are on expectations, which no run can test."""

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods import BanSaP
from ocolt.theory.guarantees.family import Claims
from ocolt.theory.premises import FIXED_X
from ocolt.theory.record import LEAST_ERROR, Record, norms
from ocolt.theory.step_check import Expected


def _probes(run: Record, probe: float) -> tuple[Array, Array, Array]:
    """The centres z_t, the points z_t ± probe u_t that were to be played, and u_t."""
    state = run.result.state
    centers, directions = state["center"].reshape(run.T, -1), state["direction"]
    signs = np.array([1.0, -1.0])[: state["queries"].shape[1], None, None]
    return centers, centers + signs * (probe * directions), directions


def _stepped(
    run: Record, centers: Array, moves: Array, probe: float, multiplier: Array
) -> Expected:
    """Each centre plus its move, projected on X shrunk so far that the probes stay inside."""
    middle, radius = run.setting.need("inner_ball")
    shrink = 1 - probe / radius
    targets = middle + (centers + moves - middle) / shrink
    points, error = run.solved(run.programs.hard.nearest, targets, run.rows)
    points, queues = middle + shrink * (points - middle), {"multiplier": multiplier}
    return Expected(
        points, error, LEAST_ERROR * norms(moves), queues, start=centers[0], given=centers
    )


def _bansap_step(run: Record) -> Expected:
    method, statement = run.tuned, run.problem.statement
    centers, queries, directions = _probes(run, method.probe)
    losses = np.array([list(map(statement.f.value, side, run.rows)) for side in queries])
    rise = losses[0] if method.points == 1 else (losses[0] - losses[1]) / 2
    estimates = run.problem.dim * rise / method.probe * directions
    g = np.array(list(map(statement.g.value, centers, run.rows)))
    jacobians = np.array(list(map(statement.g.jacobian, centers, run.rows)))
    moved = np.diff(centers, axis=0, append=centers[-1:])
    arrivals = method.dual_step * (g + np.einsum("tjp,tp->tj", jacobians, moved))
    multiplier = run.queue_rule.queue(arrivals)
    costs = estimates + np.einsum("tj,tjp->tp", multiplier[:-1], jacobians)
    return _stepped(run, centers, -method.step * costs, method.probe, multiplier)


def bandit_cao_liu_step(run: Record) -> Expected:
    statement, eta, dim = run.problem.statement, run.tuned.step, run.problem.dim
    probe = run.setting.need("inner_ball")[1] * min(1 / 2, 1 / run.T)
    centers, queries, directions = _probes(run, probe)
    f = np.array([list(map(statement.f.value, side, run.rows)) for side in queries])[..., 0]
    g = np.array([list(map(statement.g.value, side, run.rows)) for side in queries])
    h = g.max(axis=2) if run.problem.m else np.zeros_like(f)
    leak = eta * (4 * dim**2 * run.setting.bounds("lipschitz")[0] ** 2 + 1)
    multiplier = run.queue_rule.queue(eta * h.mean(axis=0), kept=1 - eta * leak)
    slopes = dim * (f[0] - f[1] + multiplier[:-1] * (h[0] - h[1])) / (2 * probe)
    return _stepped(run, centers, -eta * slopes[:, None] * directions, probe, multiplier)


_CLAIMS = Claims(BanSaP(), {})
FAMILIES = [_CLAIMS.family(_CLAIMS.step(_bansap_step, FIXED_X))]
