"""Improving the worst run of one horizon by dynamic programming, one knob at a time."""

from contextlib import suppress

import numpy as np

from ocolt.theory.search.climbing import Search, Trial
from ocolt.theory.search.sketch import Sketch, can_be_sketched
from ocolt.theory.search.tallies import tallies_for

_TURN = 4
"""A knob gets its turn whenever the sweeps' efforts have added up to so many whole runs."""
_RARER = 4
"""After a turn for every knob has gained nothing, turns become so many times rarer."""
_GAIN = 1e-4
"""A smaller relative gain counts as none."""
_LONGEST = 2**14
"""Beyond this horizon a sketch's table would take over 100 MB."""


class Replanner:
    """Gives each knob in turn a new course through all rounds, while the others keep theirs."""

    def __init__(self, search: Search, rounds: int) -> None:
        self._search, self._rounds = search, rounds
        self._credit = self._turns = self._fruitless = 0

    def sweep(self, best: Trial, effort: int) -> Trial:
        """The best trial after the turns that the efforts so far have paid for."""
        search, knobs = self._search, self._search.family.varying.size
        if not (1 < self._rounds <= _LONGEST and search.arena.allows_greed):
            return best
        self._credit += effort
        for _ in range(knobs):
            cost = _TURN * self._rounds * _RARER ** (self._fruitless // knobs)
            if self._credit < cost or search.suffices(best):
                break
            before, best = best.score.guide, self._turn(best, self._turns % knobs)
            gained = best.score.guide > before + _GAIN * abs(before)
            self._fruitless = 0 if gained else self._fruitless + 1
            self._credit -= cost
            self._turns += 1
        return best

    def _turn(self, best: Trial, knob: int) -> Trial:
        search, plan = self._search, best.game.plan
        # A sketch also looks at points that no run reaches, where the loss may not be defined.
        with suppress(*search.tolerated), np.errstate(all="ignore"):
            if not can_be_sketched(best.run):
                return best
            sketch = Sketch(search.family, best.game, best.run, knob, search.budget.spend)
            # With the knob at either limit, other points are best in hindsight.
            extremes = (search.tried(plan.playing(sketch.constant(end))) for end in (0.0, 1.0))
            runs = [trial.run for trial in (best, *extremes) if trial]
            for tally in tallies_for(search.goal, runs):
                if trial := search.tried(plan.playing(sketch.best_values(tally))):
                    best = max(best, trial, key=search.height)
        return best
