"""`ocolt report`: write a stored folder's page again."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ocolt.cli.text import assignments
from ocolt.errors import ModelError
from ocolt.study import write_report

_VALUE = r"(?:\[[^]]*]|\([^)]*\)|[^=,])+"
_LABEL = re.compile(rf"(?P<name>[^=]*:\w+={_VALUE}(?:,\w+={_VALUE})*|[^=]+)=(?P<text>.*)")
_THEORY = re.compile(
    r"(?P<method>.+):(?P<metric>[^:=]+)=(?P<exponent>-?(?:\d+/[1-9]\d*|\d*\.?\d+))"
)


def _repeatable(flag: str, metavar: str, text: str, *short: str) -> Any:
    return Option(flag, *short, metavar=metavar, help=f"{text}; repeatable.")


def report(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A folder from `ocolt sweep` or `ocolt run --out`.")
    ],
    methods: Annotated[
        list[str] | None, _repeatable("--method", "NAME", "A method to show, in this order", "-m")
    ] = None,
    metrics: Annotated[
        list[str] | None, _repeatable("--metric", "NAME", "A metric to show, in this order")
    ] = None,
    at: Annotated[
        list[str] | None,
        _repeatable("--at", "KEY=VALUE", "Only this value, or [list], of the grid"),
    ] = None,
    labels: Annotated[
        list[str] | None,
        _repeatable("--label", "NAME=TEXT", "What to write for a method, a metric or a key"),
    ] = None,
    latex: Annotated[bool, Option("--latex", help="Read the labels as LaTeX.")] = False,
    log: Annotated[
        str | None, Option("--log", metavar="AXES", help="The logarithmic axes: x, y or xy.")
    ] = None,
    width: Annotated[
        str | None,
        Option("--width", metavar="W", help="Each figure's: column, page, or such as 8.5cm."),
    ] = None,
    highest: Annotated[
        list[str] | None, _repeatable("--highest", "NAME", "A metric of which more is better")
    ] = None,
    theory: Annotated[
        list[str] | None,
        _repeatable("--theory", "METHOD:METRIC=A", "A theorem's exponent, for the plot of rates"),
    ] = None,
    against: Annotated[
        str | None,
        Option("--against", metavar="NAME", help="The key or metric to fit rates against."),
    ] = None,
    title: Annotated[str | None, Option("--title", metavar="TEXT", help="The title.")] = None,
) -> None:
    """Write the HTML report of a stored folder, with its tables and figures for a paper."""
    options: dict[str, Any] = {"methods": methods, "metrics": metrics, "highest": highest}
    options |= {"at": assignments(at) if at else None, "log": log, "width": width}
    options |= {"labels": dict(map(_name_and_text, labels or ())), "latex": latex}
    options |= {"theory": _exponents(theory or []), "against": against, "title": title}
    print(write_report(folder, **options))


def _exponents(items: list[str]) -> dict[str, dict[str, float]] | None:
    theory: dict[str, dict[str, float]] = {}
    for item in items:
        if not (found := _THEORY.fullmatch(item)):
            raise ModelError(f"expected --theory such as yi:static_regret=1/2, not {item!r}.")
        theory.setdefault(found["method"], {})[found["metric"]] = float(Fraction(found["exponent"]))
    return theory or None


def _name_and_text(label: str) -> tuple[str, str]:
    """`NAME=TEXT`, where a method's name may hold equals signs of its own: `yi:c=0.4=Ours`."""
    if not (found := _LABEL.fullmatch(label)):
        raise ModelError(f"expected --label NAME=TEXT, not {label!r}.")
    return found["name"], found["text"]
