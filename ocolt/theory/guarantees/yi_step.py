"""The steps of Yi et al.'s two algorithms, rebuilt from the points that were played.

This follows the slides' indices and shares no update with `Yi` or `YiExperts`, so that it can
catch a fault in them.
"""

import numpy as np
from scipy.special import softmax

from ocolt.common.arrays import Array
from ocolt.methods.yi_experts import YiExperts
from ocolt.theory.guarantees.steps import ProximalStep
from ocolt.theory.record import Record
from ocolt.theory.step_check import Expected, first_point


def step_sizes(run: Record) -> Array:
    """α_1 to α_{T+1}, one row for each expert; Algorithm 1 is a single expert."""
    t = np.arange(1, run.T + 2)
    if isinstance(run.method, YiExperts):
        return np.outer(2.0 ** np.arange(run.tuned.n), t**-0.5)
    return np.array([[run.method.alpha(int(each)) for each in t]])


def first_weights(n: int) -> Array:
    """w_{i,1} = (N + 1)/(i (i + 1) N)."""
    return -np.diff(1 / np.arange(1, n + 2)) * (n + 1) / n


def rebuilt(run: Record) -> Expected:
    return _mixtures(run) if isinstance(run.method, YiExperts) else _algorithm_1(run).expected(run)


def _algorithm_1(run: Record) -> ProximalStep:
    alphas = step_sizes(run)[0, 1:]
    gammas = run.tuned.gamma0 / np.sqrt(alphas[:, None])
    arrivals = gammas * run.queue_rule.excess(run.g)
    queue = run.queue_rule.queue(arrivals)
    weights, queues = gammas * (queue[1:] + arrivals), {"queue": queue}
    return ProximalStep(run.gradients, 1 / alphas, weights=weights, hinge=True, queues=queues)


def _mixtures(run: Record) -> Expected:
    """Algorithm 2: the experts are not recorded, so they follow from the gradients at x_t."""
    n, g = run.tuned.n, run.problem.statement.g
    experts, queues = np.tile(first_point(run), (n, 1)), np.zeros((n, run.problem.m))
    scores, points, errors = np.log(first_weights(n)), [], []
    rounds = zip(step_sizes(run).T[1:], run.gradients, run.x, run.rows, run.step_rows, strict=True)
    for alphas, d, x, row, step_row in rounds:
        scores = scores - run.tuned.beta * (experts - x) @ d
        gammas = run.tuned.gamma0 / np.sqrt(alphas)
        arrivals = gammas[:, None] * np.maximum([g.value(y, row) for y in experts], 0.0)
        queues = queues + arrivals
        costs, weights = np.outer(alphas, d), (alphas * gammas)[:, None] * (queues + arrivals)
        experts, error = run.solved(
            run.programs.hinge_prox, costs, weights, experts, [step_row] * n
        )
        points.append(softmax(scores) @ experts)
        errors.append(error.max())
    return Expected(np.array(points), np.array(errors), remembers=True)
