"""Searching a problem's data for the instance on which a method does worst."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ocolt.common.parameters import Values
from ocolt.common.progress import Progress
from ocolt.errors import ModelError, OcoltError, OcoltWarning, unknown
from ocolt.exact.program import solver_name
from ocolt.methods import Method
from ocolt.model.problem import Problem, require_problem
from ocolt.online.checks import require_method
from ocolt.online.metrics import MEASURES, PLAN_MEASURES, baselines, measure
from ocolt.online.result import Result
from ocolt.online.running import run
from ocolt.theory.catalogue import CLAIMS, claim_from
from ocolt.theory.claim import Claim
from ocolt.theory.search.climbing import Search, Spent, trials_for
from ocolt.theory.search.family import SEED
from ocolt.theory.search.goals import Metric, Ratio
from ocolt.theory.search.horizons import GivenHorizons
from ocolt.theory.search.options import carrying, horizons_of, require_room, searching
from ocolt.theory.search.own_family import OwnFamily
from ocolt.theory.verifying import verify
from ocolt.theory.worst import WorstCase, WorstCases

_FIRST_EFFORT = 125
"""About how many rounds each horizon gets in the first sweep; each later sweep doubles that."""
_PATIENCE = 2
"""The search has converged when so many thorough sweeps in a row have gained nothing."""
_THOROUGH = 150
"""A sweep with fewer trials than this at the longest horizon is too short to count."""
_GAIN = 1e-5
"""A smaller relative gain counts as none."""


def worst_case(
    of: str | Claim | Callable[[Result], float],
    method: Method,
    problem: Problem,
    over: Values,
    rounds: int | Iterable[int],
    *,
    x1: Any = None,
    seed: int = 0,
    seconds: float = 30,
    trials: int | None = None,
    progress: Progress = None,
    solver: str = "auto",
) -> Any:
    """Search a problem's data for the largest value of a metric, or the largest ratio of a claim.

    The value is that of a fresh run on the instance returned, so the true worst case is at least
    as bad. The search ends when it has converged, or when its time or trials are used up. After
    Ctrl-C, the `KeyboardInterrupt` has what was found so far as its `result`.

    Args:
        of: A name from `Result.metrics`, a claim or its id, or a function of the `Result`.
        method: The method, such as `OGD(step=0.1)`.
        problem: The problem. It needs data only for varying Parameters that are not in `over`.
        over: Maps each Parameter to search, or its name, to `(low, high)`: numbers, or arrays of
            its shape. The key "x1" has the first decision searched too.
        rounds: The horizon, or a list of horizons.
        x1: The first decision, as in `run`.
        seed: The seed of the search. It alone decides the order of the trials.
        seconds: When to stop at the latest, for all horizons together.
        trials: The most instances to try. Unlike `seconds`, it gives one answer on any machine.
        progress: True for a bar on standard error, or a function called as `progress(done, 100)`.
        solver: The solver to try first.

    Returns:
        A `WorstCase`; for a list of horizons, `WorstCases` with one each and the fitted exponent.
    """
    require_method(method)
    require_problem(problem)
    of, horizons, solver = _subject(of, problem), horizons_of(rounds), solver_name(solver)
    family = OwnFamily(method, problem, over, x1)
    require_room(family, max(horizons))
    with searching(seed, seconds, trials, progress) as budget:
        goal = Ratio(of) if isinstance(of, Claim) else Metric(of)
        search = Search(family, goal, solver, budget, np.random.default_rng(seed))
        converged, interrupt = False, None
        try:
            with suppress(Spent):
                _until_converged(search, horizons)
                converged = True
        except KeyboardInterrupt as error:
            interrupt = error
        cases = [_replayed(of, search, T, converged) for T in horizons if T in search.worst]
    for case in cases:
        if not case.result.certified.all():
            message = f"the worst run of {case.rounds} rounds is not certified; see its result."
            warnings.warn(message, OcoltWarning, stacklevel=2)
    if interrupt and not cases:
        raise interrupt
    found = WorstCases(cases) if np.iterable(rounds) else cases[0]
    if interrupt:
        raise carrying(interrupt, found)
    return found


def _subject(of: Any, problem: Problem) -> str | Claim | Callable[[Result], float]:
    if isinstance(of, Claim) or callable(of):
        return of
    metrics = MEASURES | (PLAN_MEASURES if problem.statement.operational else {})
    if isinstance(of, str) and of in PLAN_MEASURES and of not in metrics:
        raise ModelError(
            f"{of} is for a problem with budgets, known or carried values. Without those the best "
            "plan plays each round's minimiser, so search dynamic_regret."
        )
    if not isinstance(of, str) or (of not in metrics and of not in CLAIMS):
        hint = unknown("metric", of, metrics)
        raise ModelError(f"{hint} A Claim, a claim's id or a function of the result will do too.")
    return of if of in metrics else claim_from(of)


def _until_converged(search: Search, horizons: Sequence[int]) -> None:
    for rounds in sorted(horizons):
        if not search.first_score(rounds, _THOROUGH):
            raise _blocked(search, rounds)
    search.budget.binding = True
    # Each horizon meets the usual suspects first, so that a small budget starves none of them.
    for rounds in sorted(horizons):
        search.best_of(search.moves.classics(rounds))
    given, idle, effort = GivenHorizons(search, horizons), 0, _FIRST_EFFORT
    while idle < _PATIENCE:
        before = _heights(search, horizons)
        list(given.sweep(effort))
        stalled = np.allclose(_heights(search, horizons), before, rtol=_GAIN, atol=_GAIN**2)
        idle = idle + 1 if stalled and trials_for(max(horizons), effort) >= _THOROUGH else 0
        effort *= 2


def _heights(search: Search, horizons: Sequence[int]) -> list[float]:
    return [search.worst[rounds].score.guide for rounds in horizons]


def _blocked(search: Search, rounds: int) -> Exception:
    assert search.obstacle is not None
    cause = search.obstacle.cause
    if isinstance(cause, OcoltError):
        return cause
    return ModelError(f"no instance of {rounds} rounds that was tried has a value: {cause}")


def _replayed(of: Any, search: Search, rounds: int, converged: bool) -> WorstCase:
    """The worst trial, run and measured afresh by the public functions."""
    game, solver = search.worst[rounds].game, search.arena.solver
    instance = search.family.settled(game.instance)
    method, problem = instance.method, instance.problem
    result = run(method, problem, x1=instance.x1, seed=SEED, solver=solver)
    report = None
    if isinstance(of, Claim):
        report = verify(method, problem, claims=of, x1=instance.x1, seed=SEED, solver=solver)
        name, value = of.id, report[of].ratio
    elif callable(of):
        name, value = getattr(of, "__name__", "value"), float(of(result))
    else:
        name, value = of, measure(result, baselines(problem, solver))[of]
    trials = round(search.budget.trials)
    return WorstCase(name, value, problem, method, game.x1, result, report, trials, converged)
