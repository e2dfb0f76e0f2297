"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ocolt.exact.limits import ROUNDS

ProblemName = Annotated[
    str,
    Argument(metavar="PROBLEM", help="A name from `ocolt list`, or a .py file with build(...)."),
]
Data = Annotated[
    Path | None,
    Option(
        "--data",
        metavar="FILE",
        help="The problem's data: a CSV, TSV, xlsx or npy file. Options may follow, as in "
        "a.csv:columns=[Oak,Elm],missing=drop; the others are index, sheet, skip, missing_code, "
        "sort, long, date_format and decimal.",
    ),
]
Rounds = Annotated[
    int | None, Option("--rounds", metavar="T", min=1, max=ROUNDS, help="The number of rounds.")
]
Seed = Annotated[
    int | None,
    Option("--seed", metavar="S", min=0, help="The seed of the problem and of the method."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An argument of the problem's build; repeatable."),
]
Solver = Annotated[
    str,
    Option(
        "--solver",
        metavar="NAME",
        parser=lambda name: name.lower(),
        help="The solver to try first: clarabel, osqp or daqp.",
    ),
]
Rescale = Annotated[
    bool, Option("--rescale", help="Play each method in units that suit its defaults.")
]
Jobs = Annotated[
    int, Option("--jobs", "-j", metavar="N", help="Local processes; -1 for one on each core.")
]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="A folder for the results.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results in the --out folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]

METHOD_HELP = "A name from `ocolt list` or file.py:Class, with parameters as in yi:alpha0=2,c=0.4."
