"""Faulty versions of any method, and a problem on which each fault changes what is played."""

import cvxpy as cp
import numpy as np

from ocolt import Problem

QUEUES = ("queue", "multiplier", "queues", "log_weights", "gradient_sum", "curvature", "overspent")
"""The entries of a state that sum up the past."""


def _altered(method, update):
    kind = type(method)
    return type(kind.__name__, (kind,), {"update": update})(**method.parameters)


def moving_by(share, method):
    """Each move is this share of the right one."""

    def update(self, state, seen):
        before = state.x.copy()
        notes = type(method).update(self, state, seen)
        state.x = before + share * (state.x - before)
        if share > 1:
            state.x = seen.project(state.x)
        return notes

    return _altered(method, update)


class _Misread:
    """Feedback whose values of g pass through `read`."""

    def __init__(self, seen, read):
        self._seen, self._read = seen, read

    def __getattr__(self, name):
        return getattr(self._seen, name)

    @property
    def g(self):
        return self._read(self._seen.g)

    def linearized(self):
        g, jacobian = self._seen.linearized()
        return self._read(g), jacobian

    def worst_constraint(self):
        h, slope = self._seen.worst_constraint()
        return self._read(h), slope


def misreading_g(method, *, factor=1.0, lag=0):
    """The values of g are scaled, or those of `lag` rounds before."""
    history = {}

    def update(self, state, seen):
        def read(g):
            history[seen.t] = g
            return factor * history.get(seen.t - lag, 0 * g)

        return type(method).update(self, state, _Misread(seen, read))

    return _altered(method, update)


def leaking(method):
    """The first of its queues loses a tenth in each round."""

    def update(self, state, seen):
        name = next(name for name in QUEUES if hasattr(state, name))
        setattr(state, name, 0.9 * getattr(state, name))
        return type(method).update(self, state, seen)

    return _altered(method, update)


def pulled_outside(method, rounds=12, seed=0):
    """Targets beyond a half-plane, which jumps about if the method allows, and a start."""
    rng, x = np.random.default_rng(seed), cp.Variable(2)
    target, level = cp.Parameter(2, name="target"), cp.Parameter(name="level")
    data = {target: rng.normal(2.4, 0.7, (rounds, 2))}
    if method.fixed_constraints or method.starts_feasible:
        level.value = 4.0
    else:
        data[level] = rng.uniform(2.5, 4.5, rounds)
    loss, rows = cp.sum_squares(x - target) / 4, [cp.sum_squares(x) / 2 <= level]
    problem = Problem(x, loss, domain=[x >= 0.5, x <= 3], constraints=rows, data=data)
    return problem, [1.0, 2.0] if method.starts_feasible else [2.8, 2.6]
