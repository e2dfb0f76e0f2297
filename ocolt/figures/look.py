"""The user's choices of what a report or a figure shows, and how."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ocolt.common.checks import check_number
from ocolt.errors import ModelError, unknown
from ocolt.figures.text import checked_latex

WIDTH = 4.8
"""Inches. At this size the lettering stays legible on a phone."""
_NAMED_WIDTHS = {"column": 3.25, "page": 6.75}
"""A column and the whole text of a two-column paper, in inches."""
_PER_INCH = {"": 1.0, "in": 1.0, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_NARROWEST, _WIDEST = 1.5, 20.0


@dataclass(frozen=True)
class Look:
    """The options of `write_report`, checked. An empty list stands for the default."""

    methods: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    at: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    log: str = ""
    width: float = WIDTH
    highest: list[str] = field(default_factory=list)
    theory: dict[str, dict[str, float]] = field(default_factory=dict)
    against: str = ""
    title: str = ""

    def label(self, name: str, default: str | None = None) -> str:
        """What is written for a method, a metric, a variable or a key of the grid."""
        return self.labels.get(name, name if default is None else default)

    def chosen_methods(self, known: Iterable[str]) -> list[str]:
        known = list(known)
        require_known("method", self.methods, known)
        chosen = self.methods or known
        shown = [self.label(method) for method in chosen]
        if len(set(shown)) < len(shown):
            twice = max(shown, key=shown.count)
            raise ModelError(
                f"two methods would both be labelled {twice}; give each its own label."
            )
        return chosen


OPTIONS = (*(option.name for option in fields(Look)), "latex")


def look_from(*layers: Mapping[str, Any]) -> Look:
    """The `Look` for options as users give them, of which later layers replace earlier ones.

    None leaves an option as it is. Labels are replaced one by one, and `latex` speaks only of
    those in its own layer.
    """
    given: dict[str, Any] = {}
    labels: dict[str, str] = {}
    for layer in layers:
        require_known("option", layer, OPTIONS)
        stated = {name: value for name, value in layer.items() if value is not None}
        given |= stated
        labels |= _labels(stated)
    if (log := given.get("log", "")) not in ("", "x", "y", "xy"):
        raise ModelError(f'log must be "x", "y" or "xy", not {log!r}.')
    return Look(
        methods=_names("methods", given),
        metrics=_names("metrics", given),
        at=_table("at", given),
        labels=labels,
        log=log,
        width=_inches(given.get("width", WIDTH)),
        highest=_names("highest", given),
        theory=checked_theory(_table("theory", given)),
        against=_text("against", given),
        title=_text("title", given),
    )


def checked_theory(theory: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    for method, exponents in theory.items():
        if not isinstance(exponents, Mapping):
            raise ModelError(f"write the theory of {method} as {{ static_regret = 0.5, ... }}.")
        for name, exponent in exponents.items():
            check_number(f"the exponent of {name}", exponent, above=-math.inf)
    return {method: dict(exponents) for method, exponents in theory.items()}


def _labels(given: Mapping[str, Any]) -> dict[str, str]:
    if not isinstance(latex := given.get("latex", False), bool):
        raise ModelError(f"latex must be true or false, not {latex!r}.")
    labels = _table("labels", given)
    for name, text in labels.items():
        if not isinstance(text, str):
            raise ModelError(f"the label of {name} must be text, not {text!r}.")
    return {name: checked_latex(text) if latex else text for name, text in labels.items()}


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ModelError(unknown(kind, name, known))


def _names(option: str, given: Mapping[str, Any]) -> list[str]:
    value = given.get(option, [])
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    # A method stands for its label.
    names = [getattr(name, "label", name) for name in names]
    if not all(isinstance(name, str) for name in names):
        raise ModelError(f"{option} must be a list of names, not {value!r}.")
    return list(dict.fromkeys(names))


def _text(option: str, given: Mapping[str, Any]) -> str:
    if not isinstance(value := given.get(option, ""), str):
        raise ModelError(f"{option} must be text, not {value!r}.")
    return value


def _table(option: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(value := given.get(option, {}), Mapping):
        raise ModelError(f"{option} must be a dict by name, not {value!r}.")
    return dict(value)


def _inches(width: Any) -> float:
    if isinstance(width, str):
        if length := re.fullmatch(r"(\d+\.?\d*) *(in|cm|mm|pt|)", width):
            width = float(length[1]) / _PER_INCH[length[2]]
        elif width in _NAMED_WIDTHS:
            width = _NAMED_WIDTHS[width]
        else:
            raise ModelError(
                f'width must be "column", "page", inches, or a length such as "8.5cm" or "241pt", '
                f"not {width!r}."
            )
    check_number("the width in inches", width, above=_NARROWEST, below=_WIDEST, closed="both")
    return float(width)
