"""The call of OPTIMIZE(h, I, μ, b) in each round of Vaze's method, and what it contracts to."""

from dataclasses import dataclass

import numpy as np

from ocolt.calculus import Function
from ocolt.common.arrays import Array, length
from ocolt.exact.accuracy import EXACT, Accuracy, Answer
from ocolt.model.projection import TANGENT
from ocolt.theory.ceilings import optima
from ocolt.theory.inequality import Inequality, tightest
from ocolt.theory.premises import not_above
from ocolt.theory.record import Record, norms

_STEPS_ON_G = ("infeasible-gradient", "infeasible-empty")


@dataclass(frozen=True)
class _Call:
    """One round's OPTIMIZE.

    Attributes:
        h: The function that it descends.
        b: Its starting point.
        rate: √(1 − αν/μ), or NaN if μ is below the smoothness of h.
        lowest: The minimiser of h over I.
        holds_optimum: Whether x_t* lies in I.
    """

    h: Function
    b: Array
    rate: float
    lowest: Array
    holds_optimum: bool


def _call(run: Record, i: int) -> tuple[_Call, Accuracy]:
    method, statement, programs = run.tuned, run.problem.statement, run.programs
    a, row, best, branch = run.x[i], run.rows[i], optima(run)[i], run.result.state["branch"][i]
    if branch in _STEPS_ON_G:
        mu = method.smoothness_g
        if branch == "infeasible-empty":
            printed = length(statement.g.jacobian(a, row)[0]) / method.dist
            mu = printed if method.variant == "printed" else max(printed, mu)
        progress = run.need("strong_convexity_g") / mu
        rate = _rate(method.alpha * progress) if not_above(method.smoothness_g, mu) else np.nan
        lowest, accuracy = programs.deepest(row)
        return _Call(statement.g, a, rate, lowest, True), accuracy

    # Every step on f is taken in K_t within some radius of a, from the point there nearest to a.
    delta = abs(run.g[i, 0]) / (2 * method.lipschitz_g)
    radius = delta if branch == "feasible-ball" else method.dist
    entry = programs.feasible.nearest(a, row) if branch == "infeasible-local" else Answer(a, EXACT)
    b = entry.x
    rate = _rate(method.alpha * run.need("strong_convexity_f") / (2 * method.smoothness_f))
    if length(best - a) <= radius:
        return _Call(statement.f, b, rate, best, True), entry.accuracy
    tangent = length(b - a) - radius >= -TANGENT * (radius + length(a))
    lowest, accuracy = entry if tangent else programs.minimizer_in_ball(a, radius, row)
    return _Call(statement.f, b, rate, lowest, False), accuracy.worst(entry.accuracy)


def _rate(progress: float) -> float:
    return float(np.sqrt(max(1 - progress, 0.0)))


def contraction(run: Record, *, below_the_step: bool) -> list[Inequality]:
    """‖b⁺ − z‖ <= √(1 − αν/μ) ‖b − z‖ in the rounds with μ >= L.

    Here z is the minimiser of h over I. With `below_the_step` it is also the undamped step, and
    x_t* wherever that lies in I and h is no higher there than at the undamped step.
    """
    following = run.points[1:]
    count = len(following)
    calls, accuracies = zip(*(_call(run, i) for i in range(count)), strict=True)
    lowest = np.array([call.lowest for call in calls])
    reach = (
        run.error_radius(lowest, *np.array(accuracies).T) + run.error_radii(run.minimizers)[:count]
    )
    b, rate = np.array([call.b for call in calls]), np.array([call.rate for call in calls])
    error = (run.step_error[:count] + 2 * reach) / run.tuned.alpha

    def towards(z: Array, applies: Array | bool = True) -> Inequality:
        before = norms(b - z)
        name, unit = "distance after OPTIMIZE", (1 - rate) * before
        after, bound = norms(following - z), np.nan_to_num(rate * before)
        found = run.at_most(name, after, bound, error, unit=unit, scale=run.extent)
        return found.where(np.isfinite(rate) & applies)

    cases = [towards(lowest)]
    if below_the_step:
        undamped, best = b + (following - b) / run.tuned.alpha, optima(run)[:count]
        lower = [
            call.holds_optimum and call.h.value(y, row).item() <= call.h.value(step, row).item()
            for call, y, step, row in zip(calls, best, undamped, run.rows, strict=False)
        ]
        cases += [towards(undamped), towards(best, np.array(lower))]
    return [tightest(cases)]
