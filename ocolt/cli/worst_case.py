"""`ocolt worst-case`: search a problem's data for the instance on which a method does worst."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ocolt import theory
from ocolt.cli import options, searching
from ocolt.cli.claims import claim_named
from ocolt.cli.failures import note
from ocolt.cli.methods import method_from
from ocolt.cli.output import prepare_folder, print_json, print_table, shown, wants_progress
from ocolt.cli.text import match
from ocolt.cli.user_files import file_and_rest
from ocolt.online.metrics import MEASURES, PLAN_MEASURES
from ocolt.study.tables import write_csv
from ocolt.theory.catalogue import CLAIMS

_OF_HELP = "A metric such as static_regret, a claim's id, or file.py[:name] with your own Claim."


def worst_case(
    problem: options.ProblemName,
    method: Annotated[str, Option("--method", "-m", metavar="M", help=options.METHOD_HELP)],
    over: searching.Over,
    rounds: searching.Horizons,
    of: Annotated[str, Option("--of", metavar="NAME", help=_OF_HELP)] = "static_regret",
    x1: searching.Start = None,
    seed: searching.Seed = 0,
    seconds: searching.Seconds = 30,
    trials: searching.Trials = None,
    data: options.Data = None,
    settings: options.Settings = None,
    solver: options.Solver = "auto",
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Search a problem's data for the largest value of a metric, or the largest ratio of a claim.

    With --out, each horizon's instance goes there as a table, a figure and a stored result.
    """
    horizons = searching.horizons_from(rounds)
    posed, _ = searching.problem_from(problem, data, settings, horizons)
    arguments = (_subject(of), method_from(method), posed, searching.ranges_from(over), horizons)
    prepare_folder(out, force)
    try:
        cases = theory.worst_case(
            *arguments,
            x1=searching.start_from(x1),
            seed=seed,
            seconds=seconds,
            trials=trials,
            progress=wants_progress(),
            solver=solver,
        )
    except KeyboardInterrupt as interrupt:
        if isinstance(so_far := getattr(interrupt, "result", None), theory.WorstCases):
            _deliver(so_far, json, out, "was stopped")
        raise
    _deliver(cases, json, out, "converged" if cases[0].converged else "ran out of its budget")


def _deliver(cases: theory.WorstCases, json: bool, out: Path | None, ending: str) -> None:
    first = cases[0]
    if out is not None:
        _write(cases, out)
    if json:
        facts = {"of": first.name, "method": first.method.label, "exponent": cases.exponent}
        facts |= {"trials": first.trials, "converged": first.converged}
        print_json(facts | {"cases": list(map(_as_json, cases))})
        return
    print_table(["rounds", first.name], [[case.rounds, case.value] for case in cases])
    if len(cases) > 1:
        print(f"fitted exponent: {shown(round(cases.exponent, 3))}")
    note(f"The search {ending} after {first.trials:,} instances.")


def _subject(text: str) -> str | theory.Claim:
    if not file_and_rest(text)[0] and text not in CLAIMS:
        hint = "`ocolt list` shows the claims."
        return match("metric", text, MEASURES | PLAN_MEASURES, hint)
    return claim_named(text)[0]


def _as_json(case: theory.WorstCase) -> dict[str, Any]:
    data = {parameter.name(): values for parameter, values in case.problem.data.items()}
    return {"rounds": case.rounds, "value": case.value, "x1": case.x1, "data": data}


def _write(cases: theory.WorstCases, folder: Path) -> None:
    for case in cases:
        write_csv(case.to_frame(), folder / f"worst-{case.rounds}.csv")
        case.result.save(folder / f"worst-{case.rounds}.npz")
        _draw(case.plot(), folder / f"worst-{case.rounds}.png")
    if len(cases) > 1:
        _draw(cases.plot(), folder / "growth.png")


def _draw(figure: Any, path: Path) -> None:
    from matplotlib import pyplot

    figure.savefig(path, dpi=150)
    pyplot.close(figure)
