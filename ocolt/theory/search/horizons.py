"""Which horizons a search tries, and in what order."""

import math
from collections.abc import Iterator, Sequence

from ocolt.theory.search.climbing import RUNG, Search, Trial, ladder
from ocolt.theory.search.goals import LONGEST
from ocolt.theory.search.replanning import Replanner

_NEAR = 0.8
_LONG = 64
"""From this horizon on a climb cannot polish each round, so a ratio above `_NEAR` is replanned."""
_PATIENT = 1024
"""A premise may ask for a long run, so a family that has no score yet is tried up to here."""
_WITHIN_REACH = 2**15
"""The first sweep follows a rising ratio if it would reach 1 by this horizon."""
_SETTLED = 1000
"""From this horizon on, a ratio whose rise fades is given up unless it tends to `_CLEAR`."""
_CLEAR = 1.03
_WINDOW = 12
"""The horizon at which cycles are sought. Each period searched divides its half."""
_CYCLE_EFFORT = 5000
_PROMISING = 0.25
"""A short run is followed up if its `Heading` is above this."""
_TRUSTED = 500
"""A cycle that has lasted this long is only stretched, and in longer leaps."""
_MARGIN = 1.2
"""By this factor a run is made longer than the failure that is expected of it."""


class GivenHorizons:
    """Sweeps over these horizons. Shorter runs lend patterns, but their violations don't count."""

    def __init__(self, search: Search, horizons: Sequence[int]) -> None:
        self._search = search
        self._replanners = {rounds: Replanner(search, rounds) for rounds in horizons}

    def sweep(self, effort: int) -> Iterator[Trial]:
        """For each horizon, the best new trial and then the best of all."""
        search, enough = self._search, self._search.enough
        for rounds in ladder(self._replanners):
            search.enough = enough if rounds in self._replanners else math.inf
            if (best := search.climb(rounds, effort)) and rounds in self._replanners:
                yield search.polished(best, effort // 2)
                best = self._replanners[rounds].sweep(search.worst[rounds], effort)
                yield search.polished(best, effort // 2)
                enough = search.enough


def at_rising_horizons(search: Search, sweep: int, effort: int) -> Iterator[Trial]:
    """The best trial at 1, 4, 16, ... rounds, and on for as long as a violation draws nearer."""
    longest = search.family.longest or LONGEST
    always, reach = search.family.ordinary * 2**sweep, min(_WITHIN_REACH * RUNG**sweep, longest)
    rounds, heights = 1, []
    while True:
        if best := search.climb(rounds, effort):
            yield (best := search.polished(best, effort // 3))
            if rounds >= _LONG and best.score.guide > _NEAR:
                yield Replanner(search, rounds).sweep(best, effort)
        heights.append((rounds, best.score.guide if best else math.nan))
        waiting = not search.scored and rounds < _PATIENT
        if rounds >= longest:
            return
        if waiting or rounds * RUNG <= always:
            rounds = min(rounds * RUNG, longest)
        elif (crossing := _crossing(heights)) <= reach:
            further = max(math.ceil(_MARGIN * crossing), 2 * rounds)
            rounds = min(rounds * RUNG, further, longest)
        else:
            return


def _crossing(heights: list[tuple[int, float]]) -> float:
    """The horizon at which a ratio reaches 1 if it goes on rising as a power of the horizon.

    The ratio of a tight bound rises too, but ever more slowly, so that it levels off at 1.
    """
    if len(heights) < 2 or not 0 < heights[-2][1] < heights[-1][1] < 1:
        return math.inf
    (shorter, before), (rounds, now) = heights[-2:]
    gain = math.log(now / before)
    if rounds >= _SETTLED and 0 < (earlier := heights[-3][1]) < before:
        fading = gain / math.log(before / earlier)
        if fading < 1 and math.log(now) + gain * fading / (1 - fading) < math.log(_CLEAR):
            return math.inf
    steps = min(-math.log(now) / gain, math.log2(LONGEST))
    return rounds * (rounds / shorter) ** steps


def along_cycles(search: Search, attempts: int) -> Iterator[Trial]:
    """Seeks short periodic data that heads for a violation, and repeats it until it gets there."""
    for _ in range(attempts):
        rounds, expected = _WINDOW, _PROMISING
        best = search.started_afresh(rounds, _CYCLE_EFFORT)
        # A true cycle looks better at each longer horizon, and a slow transient does not.
        while best and best.score.guide > expected and rounds <= best.score.failure < LONGEST:
            if search.suffices(best):
                break
            enough = _WINDOW * math.ceil(_MARGIN * best.score.failure / _WINDOW)
            rounds = min(rounds * (RUNG if rounds < _TRUSTED else RUNG**2), enough)
            # While runs are short, it pays to look for a cycle that lasts and fails sooner.
            effort = 2 * _CYCLE_EFFORT if rounds < _TRUSTED else 0
            expected, best = max(2 * best.score.guide, 1.0), search.continued(best, rounds, effort)
            expected = 1.0 if rounds == enough else expected
        if best:
            yield best
