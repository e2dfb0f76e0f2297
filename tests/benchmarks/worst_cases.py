"""How near `worst_case` comes to OGD's true worst regret on boxes, and how quick its trials are.

python tests/benchmarks/worst_cases.py runs the first of a list of cases from ten seeds and each
other from one. With --random N [--seed S] it draws N cases instead. The truth comes from dynamic
programming, one coordinate at a time. Seconds are counted in CPU time. It exits with 1 if a search
ends below 99% of the truth.
"""

import argparse
import sys
import time
from typing import NamedTuple
from unittest import mock

import cvxpy as cp
import numpy as np

from ocolt import OGD, Claim, Problem, worst_case
from ocolt.theory.catalogue import CLAIMS
from ocolt.theory.search.climbing import Budget, Search
from ocolt.theory.search.goals import Metric, Ratio
from ocolt.theory.search.own_family import OwnFamily

GOOD = 0.99
ENOUGH = 0.998
SECONDS = (1, 3, 10, 30)
"""A longer search makes the same trials first, so one that has found enough is not repeated."""


class Case(NamedTuple):
    """The step of round t is step / t^fall."""

    rounds: int
    step: float
    fall: float
    box: list
    costs: tuple
    x1: list

    def step_in(self, t):
        return self.step / t**self.fall


CASES = [
    Case(100, 0.1, 0, [(-1, 1)], (-1, 1), [0]),
    Case(15, 0.05, 0, [(-1, 1)], (-1, 1), [0]),
    Case(60, 1.5, 0, [(-1, 1)], (-1, 1), [0]),
    Case(57, 0.13, 0, [(-1, 2)], (-2, 1), [0]),
    Case(100, 2, 0.5, [(-1, 1)], (-1, 1), [0]),
    Case(100, 0.5, 0.5, [(-1, 2)], (-2, 1), [0]),
    Case(100, 3, 1, [(-1, 1)], (-1, 1), [0]),
    Case(500, 1, 0.5, [(-1, 1)], (-1, 1), [0]),
    Case(80, 0.1, 0, [(-1, 1), (0, 3), (-2, 0.5)], (-1, 1), [0, 0, 0]),
    Case(2000, 0.05, 0, [(-3, 3)], (-0.5, 0.5), [0]),
]


def random_case(rng):
    def interval():
        low, high = rng.uniform(0.2, 3, 2).round(2).tolist()
        return (-high, high) if rng.random() < 0.4 else (-low, high)

    rounds, fall = round(10 * 50 ** rng.random()), float(rng.choice([0, 0, 0.5, 0.5, 0.75, 1]))
    step = 0.2 * 25 ** rng.random() / (1 if fall else np.sqrt(rounds))
    box = [interval() for _ in range(rng.integers(1, 4))]
    x1 = [float(rng.choice([0, *side, round(rng.uniform(*side), 2)])) for side in box]
    return Case(rounds, round(float(step), 3), fall, box, interval(), x1)


def grid(low, high, count):
    """Denser near the ends, where the worst runs stay."""
    return low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2


def true_worst(case):
    """The most that θ_t (x_t − y) can sum to, for y at either wall; exact up to the grid."""
    total, costs = 0.0, grid(*case.costs, 101)[:, None]
    for (low, high), x1 in zip(case.box, case.x1, strict=True):
        x, best = grid(low, high, 2001), []
        for y in (low, high):
            to_come = np.zeros(x.size)
            for step in map(case.step_in, range(case.rounds, 0, -1)):
                onto_walls = np.clip([(x - low) / step, (x - high) / step], *case.costs)
                to_come = np.maximum.reduce(
                    [
                        (theta * (x - y) + np.interp(x - step * theta, x, to_come)).max(axis=0)
                        for theta in (costs, onto_walls)
                    ]
                )
            best.append(np.interp(x1, x, to_come))
        total += max(best)
    return total


def posed(case):
    x, theta = cp.Variable(len(case.box)), cp.Parameter(len(case.box), name="theta")
    low, high = np.transpose(case.box)
    method = OGD(step=case.step_in if case.fall else case.step)
    return method, Problem(x, theta @ x, domain=[x >= low, x <= high]), {theta: case.costs}


def share_found(case, truth, seed):
    for seconds in SECONDS:
        with mock.patch("time.monotonic", time.process_time):
            options = {"x1": case.x1, "seed": seed, "seconds": seconds}
            found = worst_case("static_regret", *posed(case), case.rounds, **options)
        if found.converged or found.value >= ENOUGH * truth:
            break
    share = found.value / truth
    print(f"{share:.2%} of {truth:.5g} within {seconds} s, seed {seed}: {case}", flush=True)
    return share


def trials_a_second(goal):
    """In a climb at T = 5, where every trial is a whole run with its score."""
    budget = Budget(np.inf, None, lambda *_: None)
    search = Search(
        OwnFamily(*posed(CASES[0]), None), goal, "auto", budget, np.random.default_rng(0)
    )
    search.first_score(5, 1)
    started = time.process_time()
    search.climb(5, 10_000)
    return budget.trials / (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options, shares = parser.parse_args(), []
    rng = np.random.default_rng(options.seed)
    for case in [random_case(rng) for _ in range(options.random)] or CASES:
        truth = true_worst(case)
        shares += [share_found(case, truth, seed) for seed in range(10 if case is CASES[0] else 1)]
    print(f"The least share is {min(shares):.2%}.")
    if not options.random:
        own = Claim("own", "", lambda run: (run.worst_regret(), np.sqrt(run.t)))
        goals = {"static_regret": Metric("static_regret")}
        goals |= {claim.id: Ratio(claim) for claim in (CLAIMS["ogd-static"], own)}
        for name, goal in goals.items():
            print(f"T = 5, {name}: {trials_a_second(goal):.0f} trials a second")
    return int(min(shares) < GOOD)


if __name__ == "__main__":
    sys.exit(main())
