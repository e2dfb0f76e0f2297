"""`ocolt run`: play methods on a problem and print their metrics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from ocolt import online
from ocolt.cli import options
from ocolt.cli.failures import note
from ocolt.cli.methods import method_from, rescaled
from ocolt.cli.output import busy, prepare_folder, print_json, print_table, wants_progress
from ocolt.cli.problems import pose
from ocolt.methods import Method
from ocolt.model.problem import Problem
from ocolt.online import Result
from ocolt.study.folder import check_folder
from ocolt.study.runs import store_runs
from ocolt.study.tables import write_csv

_Measured = tuple[Result, dict[str, float]]
_UNFINISHED = "unfinished.csv"
_SIDE_BY_SIDE = 4
"""So many methods fit in 80 columns."""


def run(
    problem: options.ProblemName,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            metavar="M",
            help=f"{options.METHOD_HELP} Repeatable. By default yi, or coldq if the constraints "
            "change with t, or dual-descent with budgets, known or carried values.",
        ),
    ] = None,
    rescale: options.Rescale = False,
    data: options.Data = None,
    rounds: options.Rounds = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    solver: options.Solver = "auto",
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Play methods on a problem and print their metrics."""
    methods = [method_from(text) for text in method or ()]
    posed = pose(problem, data, rounds, seed, settings)
    if out:
        check_folder(out)
    prepare_folder(out, force)

    finished: list[_Measured] = []
    playing: Result | None = None
    try:
        for chosen in methods or [_default(posed.problem)]:
            if finished and posed.adversary:
                posed = pose(problem, data, rounds, seed, settings)
            chosen = rescaled(chosen) if rescale else chosen
            playing = online.run(chosen, **vars(posed), solver=solver, progress=wants_progress())
            with busy("finding the comparators"):
                finished.append((playing, playing.metrics()))
            playing = None
    except (Exception, KeyboardInterrupt) as error:
        if out:
            _store_unfinished(playing or getattr(error, "result", None), out)
        if finished:
            _deliver(finished, json, out)
        raise
    if out:
        (out / _UNFINISHED).unlink(missing_ok=True)
    _deliver(finished, json, out)


def _default(problem: Problem) -> Method:
    if problem.statement.operational:
        return method_from("dual-descent")
    return method_from("coldq" if problem.statement.moving else "yi")


def _deliver(runs: Sequence[_Measured], json: bool, out: Path | None) -> None:
    if json:
        print_json({"runs": [{"method": result.label, "metrics": own} for result, own in runs]})
    else:
        _print_metrics(runs)
    if out:
        with busy("writing the report"):
            report = store_runs(out, [result for result, _ in runs])
        note(f"wrote {report}")


def _print_metrics(runs: Sequence[_Measured]) -> None:
    result, names = runs[0]
    assert result.problem is not None
    problem = result.problem
    print(f"{problem.name}: T = {problem.T}, dim = {problem.dim}, m = {problem.m}")
    for first in range(0, len(runs), _SIDE_BY_SIDE):
        group = runs[first : first + _SIDE_BY_SIDE]
        print()
        print_table(
            ["metric", *(result.label for result, _ in group)],
            ([name, *(own[name] for _, own in group)] for name in names),
        )


def _store_unfinished(result: Result | None, out: Path) -> None:
    """The rounds alone: comparators and figures would keep a user who pressed Ctrl-C waiting."""
    if result is not None and len(result.loss):
        write_csv(result.to_frame(), out / _UNFINISHED)
        note(f"kept {len(result.loss)} rounds of {result.label} in {out / _UNFINISHED}")
