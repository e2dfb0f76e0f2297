"""`ocolt falsify`: search for a counterexample to a claim."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ocolt.cli import options, searching
from ocolt.cli.claims import CLAIM_HELP, claim_named
from ocolt.cli.failures import Status, note
from ocolt.cli.output import wants_progress
from ocolt.errors import ModelError
from ocolt.storage.archive import write_text
from ocolt.theory.falsifying import families_for, search_for


def falsify(
    claim: Annotated[str, Argument(metavar="CLAIM", help=CLAIM_HELP)],
    seed: searching.Seed = 0,
    seconds: searching.Seconds = 30,
    solver: options.Solver = "auto",
    problem: Annotated[
        str | None,
        Option("--problem", metavar="PROBLEM", help="Search this problem's data, with --over."),
    ] = None,
    over: searching.Over = None,
    rounds: searching.Horizons = None,
    x1: searching.Start = None,
    trials: searching.Trials = None,
    settings: options.Settings = None,
    latex: Annotated[
        Path | None, Option(metavar="FILE", help="Write the counterexample's table here as well.")
    ] = None,
) -> Status:
    """Search for an instance that meets a claim's premises and violates it.

    If there is one, prints a script that reproduces it and exits with 1.
    """
    chosen, preamble = claim_named(claim)
    horizons, posed = searching.horizons_from(rounds), None
    if (problem is None) != (over is None) or (problem is None and (x1 or settings)):
        raise ModelError("to search your own family, give both --problem and --over.")
    if problem is not None:
        posed, source = searching.problem_from(problem, None, settings, horizons)
        preamble += source
    ranges = searching.ranges_from(over) or None
    families = families_for(chosen, None, posed, ranges, searching.start_from(x1))
    outcome = search_for(
        chosen,
        families,
        horizons or None,
        seed,
        seconds,
        trials,
        wants_progress(),
        solver,
        preamble,
    )
    if outcome.counterexample is None:
        print(outcome.summary)
        return Status.INTERRUPTED if outcome.interrupt else Status.OK
    note(outcome.summary)
    print(outcome.counterexample.script, end="")
    if latex is not None:
        write_text(latex, outcome.counterexample.to_latex())
    return Status.VIOLATED
