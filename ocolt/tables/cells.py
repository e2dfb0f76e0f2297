"""What a cell holds: text as it was typed, or a spreadsheet's float."""

import re
import warnings
from typing import Literal

import pandas as pd

from ocolt.errors import OcoltWarning

GAP = re.compile(r"[-–—?.:]*|#?n/?a|nan|null|none|#\S+[!?]", re.IGNORECASE)
GAP_REMEDY = 'Pass missing="drop", missing="carry" after the first row, or columns= without it.'
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""\d{{1,4}}([-/.])\ ?\d\d?\1\ ?(?:\d{{4}}|\d\d?)(?!\d)  # 2024-01-31, 31.1.24
    | \d{{4}}[-/]\d\d?$ | \d\d?[-/]\d{{4}}$ | \d{{8}}T\d      # 2024-01, 1/2024, 20240131T09
    | .*\b{_MONTH}\W+\d | \d+\W*{_MONTH}\W*\d | \d{{4}}-?Q\d$  # Jan 31 2024, 31JAN24, 2024-Q1""",
    re.IGNORECASE | re.VERBOSE,
)
_WHOLE = r"\d+|[1-9]\d{0,2}(?:(?:,\d\d)*|(?:,\d{3})*),\d{3}"  # In India, 100,000 is 1,00,000.
_NUMBER = re.compile(rf"[-+]?(?:(?:{_WHOLE})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+|%)?")
_BROKEN = re.compile(rf"[-+]?(?:\d+[.,]\d.*|nan|inf|infinity)|{GAP.pattern}", re.IGNORECASE)
_PLAIN = {".": str.maketrans("−–", "--", "$€£¥"), ",": str.maketrans("−–,.", "--.,", "$€£¥")}
_PADDING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))|\s+(?=%)|(?<=[-+])\s+|^'")


def kind_of(cell: str | float) -> Literal["number", "date", "text", "broken", "empty"]:
    """A broken cell stands where a number should: NaN, #N/A, 1.5x."""
    if isinstance(cell, float) or _NUMBER.fullmatch(cell) or marks_that_fit(cell):
        return "number"
    if _DATE.match(cell):
        return "date"
    return "empty" if not cell else "broken" if _BROKEN.fullmatch(cell) else "text"


def as_text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else str(cell).removesuffix(".0")


def as_number(cell: str | float, mark: str) -> float:
    """The float nearest to what is written with this decimal mark, or else NaN."""
    if isinstance(cell, float):
        return cell
    text = _PADDING.sub("", cell.translate(_PLAIN[mark]).strip())
    text = re.sub(r"^\((.*)\)$", r"-\1", text)  # Accountants' negatives.
    return float(text.replace(",", "").replace("%", "e-2") if _NUMBER.fullmatch(text) else "nan")


def marks_that_fit(cell: str | float) -> list[str]:
    return [mark for mark in ".," if pd.notna(as_number(cell, mark))]


def at(column: pd.Series, row: int) -> str:
    """The start of a message about one cell. Without a header, columns are named from 0."""
    name = repr(column.name) if isinstance(column.name, str) else column.name + 1
    cell = column[row]
    shown = repr(cell[:60]) if isinstance(cell, str) else as_text(cell)
    return f"row {row}, column {name} " + ("is empty" if cell == "" else f"holds {shown}")


def warn(message: str) -> None:
    warnings.warn(message, OcoltWarning, stacklevel=2)
