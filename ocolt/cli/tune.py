"""`ocolt tune`: play a method with each combination of some arguments, and name the best."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from ocolt.cli import options
from ocolt.cli.failures import note
from ocolt.cli.methods import KNOBS, method_from, rescaled
from ocolt.cli.output import print_json, print_table, wants_progress
from ocolt.cli.problems import pose
from ocolt.cli.studies import read_metrics
from ocolt.cli.text import assignments, match
from ocolt.errors import ModelError
from ocolt.methods import Rescaled
from ocolt.online.shown_metrics import headline
from ocolt.study.arguments import arguments_of
from ocolt.study.plan import planned
from ocolt.study.sweeping import conduct
from ocolt.study.tuning import Goal, at_edges, best_of, candidates, checked_goal, scores

_SCALES = [0.1, 0.3, 1.0, 3.0, 10.0]
"""The values of `Rescaled`'s arguments that are tried if no grid is given."""


def tune(
    problem: options.ProblemName,
    method: Annotated[str, Option("--method", "-m", metavar="M", help=options.METHOD_HELP)],
    grid: Annotated[
        list[str] | None,
        Option(
            "--grid",
            metavar="KEY=[VALUES]",
            help="An argument of the method and its values, as in step=[0.1,1]; repeatable. "
            "With --rescale, by default loss and constraints from 0.1 to 10.",
        ),
    ] = None,
    by: Annotated[
        str, Option("--by", metavar="METRIC", help="What to make least; or file.py:function.")
    ] = "loss",
    limits: Annotated[
        list[str] | None,
        Option("--limit", metavar="METRIC=MOST", help="The most that a metric may be; repeatable."),
    ] = None,
    rescale: options.Rescale = False,
    data: options.Data = None,
    rounds: options.Rounds = None,
    seed: options.Seed = None,
    seeds: Annotated[
        int, Option("--seeds", metavar="N", min=1, help="Average over so many seeds, from --seed.")
    ] = 1,
    settings: options.Settings = None,
    jobs: options.Jobs = 1,
    solver: options.Solver = "auto",
    json: options.Json = False,
) -> None:
    """Play a method with each combination of some arguments, and name the best."""
    base = rescaled(method_from(method)) if rescale else method_from(method)
    posed, most = pose(problem, data, rounds, seed, settings), assignments(limits or ())
    arguments = arguments_of(base)
    values = {match("argument", k, arguments): v for k, v in assignments(grid or ()).items()}
    if not values and not isinstance(base, Rescaled):
        raise ModelError("give the values to try, as in --grid step=[0.1,1], or add --rescale.")
    knobs = KNOBS if posed.problem.m else ("loss",)
    tried = candidates(base, values or dict.fromkeys(knobs, _SCALES))

    _, own = read_metrics([by, *most])
    names = {text: read_metrics([text])[0][0] for text in (by, *most)}
    goal = checked_goal(names[by], {names[text]: most[text] for text in most}, own)
    methods = {label: candidate.method for label, candidate in tried.items()}
    others = [text for text in settings or () if text.partition("=")[0].strip() != "seed"]
    build = partial(_built, problem, data, others, rounds is not None)
    drawn = range(posed.seed, posed.seed + seeds)
    plan = planned(build, methods, {"rounds": [posed.rounds]}, drawn, solver, own)
    records = conduct(plan, None, jobs=jobs, progress=wants_progress())

    table = scores(tried, records, goal)
    if not json:
        _print(table, goal)
    best = best_of(tried, records, goal).method
    if json:
        print_json({"method": best.label, "table": table.to_dict("records")})
    else:
        print(f"\nbest: {best.label}")
    for name in at_edges(list(tried.values()), table["best"].argmax()):
        note(f"the best {name} is at the edge of the grid; a value beyond it may be better")


def _built(
    name: str, data: Path | None, settings: list[str], cut: bool, *, seed: int, rounds: int
) -> Any:
    """The sweep takes its horizon from `rounds`; `build` gets it only if the user `cut` it."""
    posed = pose(name, data, rounds if cut else None, seed, settings)
    return (posed.problem, posed.adversary) if posed.adversary else posed.problem


def _print(table: pd.DataFrame, goal: Goal) -> None:
    usual = [name for name in headline(table.columns) if table[name].notna().any()]
    names = [*dict.fromkeys([goal.by, *goal.limits, *usual])][: max(3, 1 + len(goal.limits))]
    columns = ["method", *(name for name in names if name in table)]
    columns += ["within_limits"] * bool(goal.limits)
    print_table(columns, table[columns].astype(object).to_numpy().tolist())
