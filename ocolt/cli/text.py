"""Names and values as users type them."""

import ast
import re
from collections.abc import Collection, Iterable
from typing import Any

from ocolt.errors import ModelError, unknown

_WORDS = {"true": True, "false": False, "none": None}
_BETWEEN_ASSIGNMENTS = re.compile(r",(?=\s*[\w-]+\s*=)")


def match(kind: str, name: str, known: Collection[str], hint: str = "") -> str:
    """The known name that is meant, whatever its letter case, hyphens and underscores."""
    if name in known:
        return name
    for option in known:
        if _bare(option) == _bare(name):
            return option
    raise ModelError(f"{unknown(kind, name, known)} {hint}".rstrip())


def assignments(items: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as a dict. A value is a Python literal, or else stays text."""
    values: dict[str, Any] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise ModelError(f"expected KEY=VALUE, not {item!r}.")
        if key in values:
            raise ModelError(f"{key} is given twice; keep one value.")
        if re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", value):
            raise ModelError(
                f"{item} could be one number or several. Write a decimal point and no thousands "
                f"marks, or a list as {key}=[{value}]."
            )
        values[key] = _literal(value)
    return values


def named_values(kind: str, listed: str, known: Collection[str]) -> dict[str, Any]:
    """`a=1,b=[2,3]` as a dict under the known names. Only a comma before a KEY= divides."""
    typed = assignments(_BETWEEN_ASSIGNMENTS.split(listed) if listed else ())
    return {match(kind, key, known): value for key, value in typed.items()}


def _bare(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
