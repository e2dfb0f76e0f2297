"""From `yi:alpha0=2,c=0.4`, `rescaled:yi:loss=3` or `file.py:Class:step=0.1` to a method."""

import inspect
import re
from pathlib import Path

from ocolt.cli.text import match, named_values
from ocolt.cli.user_files import file_and_rest, names_in
from ocolt.errors import ModelError
from ocolt.methods import METHODS, Method, Rescaled

_SYNTAX = "Give one method at a time, with its parameters as in yi:alpha0=2,c=0.4."
KNOBS = ("loss", "constraints")
"""The arguments of `Rescaled`."""


def method_from(text: str, beside: Path = Path()) -> Method:
    """A method's file is looked for in the folder `beside`."""
    first, _, inner = text.partition(":")
    wrapped = first.strip().lower() == Rescaled.name
    if wrapped and not inner:
        raise ModelError("rescaled needs a method to rescale, as in rescaled:yi.")
    file, rest = file_and_rest(inner if wrapped else text)
    name, _, listed = rest.partition(":")
    known = _methods_in(beside / Path(file).expanduser()) if file else METHODS
    if file and not name and len(known) == 1:
        [name] = known
    kind = known[match("method", name, known, _SYNTAX if re.search("[,(=]", name) else "")]

    parameters = inspect.signature(kind).parameters
    names = [*parameters, *(KNOBS if wrapped else ())]
    given = named_values(f"{kind.name} parameter", listed, names)
    knobs = {key: given.pop(key) for key in KNOBS if wrapped and key in given}
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in given:
            example = f"{text}{',' if listed else ':'}{key}=VALUE"
            raise ModelError(f"{kind.name} needs {key}; write --method {example}.")
    return Rescaled(kind(**given), **knobs) if wrapped else kind(**given)


def rescaled(method: Method) -> Method:
    return method if isinstance(method, Rescaled) else Rescaled(method)


def _methods_in(file: Path) -> dict[str, type[Method]]:
    found = {
        name: value
        for name, value in names_in(file).items()
        if isinstance(value, type) and issubclass(value, Method) and value not in (Method, Rescaled)
    }
    if not found:
        raise ModelError(f"{file} defines no subclass of ocolt.Method.")
    return found
