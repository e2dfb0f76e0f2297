"""Search against every true claim: claims_search.py [TRIALS FOR EACH] [PREFIX OF AN ID ...].

A claim is played with its own method, and with the other schedules that change its bounds. Its
trials are shared among two horizons, each on another of the families that can test it.
"""

import sys
import time
from collections import deque
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd

from ocolt import ModelError, Problem
from ocolt.theory.catalogue import CLAIMS, claims_about
from ocolt.theory.falsifying import families_for, search_for

REFUTED = {"vaze-thm1", "vaze-thm2", "vaze-lemma5", "vaze-lemma6", "vaze-lemma7"}
SCHEDULES = {"strong_convexity": 2.0, "doubling": True, "case": 2, "surrogate": False}
HORIZONS = (6, 24)
SECONDS = 600
"""Ample, so that the trials end each search and the result does not depend on the machine."""


def simplex():
    x, cost = cp.Variable(3, nonneg=True), cp.Parameter(3, name="cost")
    return Problem(x, cost @ x, domain=[cp.sum(x) == 1]), {cost: (-1, 1)}


def known_rounds():
    x, target, level = cp.Variable(2), cp.Parameter(2, name="target"), cp.Parameter(name="level")
    rows = [cp.sum(x) <= level, x[0] <= 0.5]
    parts = {"domain": [cp.abs(x) <= 1], "constraints": rows, "known": [target, level]}
    return Problem(x, cp.sum_squares(x - target), **parts), {target: (-2, 2), level: (-1, 1)}


OWN_FAMILIES = {
    "mirror-descent-regret": simplex,
    "greedy-regret": known_rounds,
    "greedy-violation": known_rounds,
}
"""For the claims whose premises no standard family meets."""


def methods(claim):
    """None stands for the claim's own method, whose parameters the search may then vary."""
    yield None
    if claim.id.endswith(("-regret", "-violation")):
        for name in sorted(SCHEDULES.keys() & claim.method.parameters.keys()):
            method = replace(claim.method, **{name: SCHEDULES[name]})
            if claim in claims_about(method):
                yield method


def families(claim, method):
    """The standard ones come in a seeded order that differs by claim."""
    if claim.id in OWN_FAMILIES:
        return families_for(claim, method, *OWN_FAMILIES[claim.id](), None)
    standard = families_for(claim, method, None, None, None)
    order = np.random.default_rng(list(claim.id.encode())).permutation(len(standard))
    return [standard[i] for i in order]


def outcomes(claim, method, trials):
    """One search a horizon. A family in which no instance meets the premises is passed over."""
    candidates, share = deque(families(claim, method)), trials // len(HORIZONS)
    for rounds in HORIZONS:
        while candidates:
            family = candidates.popleft()
            horizon = min(rounds, family.longest or rounds)
            try:
                outcome = search_for(claim, [family], horizon, 0, SECONDS, share, None, "auto")
            except ModelError:
                continue
            if outcome.interrupt:
                raise outcome.interrupt
            candidates.append(family)
            yield outcome
            break


def main(trials=500, *prefixes):
    rows = []
    for name, claim in CLAIMS.items():
        if name in REFUTED or not name.startswith(prefixes or ""):
            continue
        for method in methods(claim):
            started, found = time.process_time(), list(outcomes(claim, method, int(trials)))
            fell = [each.summary for each in found if each.counterexample is not None]
            tried = sum(each.tried for each in found)
            ratio = np.fmax.reduce([np.nan, *(each.ratio for each in found)])
            rows.append({"claim": name, "tried": tried, "ratio": ratio, "fell": bool(fell)})
            label, seconds = (method or claim.method).label, time.process_time() - started
            print(f"{name} ({label}): {tried}, {ratio:.4g}, {seconds:.1f} s", *fell, flush=True)
    table = pd.DataFrame(rows).groupby("claim").agg({"tried": "sum", "ratio": "max", "fell": "any"})
    print(
        f"{len(table)} claims, {table.tried.min()} to {table.tried.max()} instances each and "
        f"{table.tried.sum()} in all; {table.fell.sum()} fell; {time.process_time():.0f} s of CPU"
    )
    return int(table.fell.any() or not table.tried.all())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
