"""`--data FILE:KEY=VALUE,...`: a data file with options for `read_table`."""

import inspect
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ocolt.cli.text import named_values
from ocolt.errors import DataError
from ocolt.tables import read_table

_OPTIONS = list(inspect.signature(read_table).parameters)[1:]
_BEFORE_OPTIONS = re.compile(r":(?=\s*[\w-]+\s*=)")
_SYNTAX = "On the command line, options follow the file's name, as in data.csv:missing=drop."


def file_and_options(text: str | Path) -> tuple[str, dict[str, Any]]:
    """The path and the options. A file that exists under the whole name has none."""
    path, *listed = _BEFORE_OPTIONS.split(str(text), maxsplit=1)
    if not listed or Path(text).exists():
        return str(text), {}
    options = named_values("option of a data file", listed[0], _OPTIONS)
    if isinstance(names := options.get("columns"), str):
        # Brackets that end a name, as in Price [EUR], are no list.
        inner = names[1:].removesuffix("]") if names.startswith("[") else names
        options["columns"] = [name.strip() for name in inner.split(",")]
    return path, options


def table_from(text: str | Path, **defaults: Any) -> pd.DataFrame:
    """The table that `text` describes; `defaults` are the options that it need not repeat."""
    path, options = file_and_options(text)
    try:
        return read_table(path, **defaults | options)
    except DataError as error:
        if re.search(rf"\b(?:{'|'.join(_OPTIONS)})(?:=| such as)", str(error)):
            raise DataError(f"{error} {_SYNTAX}") from None
        raise
