"""Columns of numbers, written with a decimal point or a decimal comma."""

from contextlib import suppress
from itertools import islice
from statistics import mode

import numpy as np
import pandas as pd

from ocolt.errors import DataError
from ocolt.tables.cells import GAP, GAP_REMEDY, as_number, at, marks_that_fit

_VOTES = 1000  # So many numbers outvote any stray one.


def decimal_mark(table: pd.DataFrame, separator: str) -> str:
    """The file's one decimal mark, as shown by numbers that can be read only one way."""
    readings = map(_possible_marks, table.to_numpy().flat)
    if votes := list(islice((marks[0] for marks in readings if len(marks) == 1), _VOTES)):
        return mode(votes)
    for _, column in table.items():
        for row, cell in column[column.map(_possible_marks).astype(bool)].items():
            # Every marked number is like 1.234 or 1,234. Semicolons go with decimal commas.
            mark = "," if "," in cell else "."
            if (mark == ",") == (separator == ";") or all("." in str(each) for each in column):
                return mark
            doubt = f'where {mark!r} could mark decimals or thousands. Pass decimal="." or ",".'
            raise DataError(f"{at(column, row)}, {doubt}")
    return "."


def numbers(column: pd.Series, mark: str, codes: list, gaps: bool) -> pd.Series:
    """The floats nearest to what is written, with NaN for gaps if `gaps` are allowed."""
    if mark == "." and "_" not in "".join(map(str, column.tolist())):  # Python reads 1_0 as 10.
        with suppress(ValueError):
            if np.isfinite(plain := column.astype(float)).all():
                return plain
    values = column.map(lambda cell: as_number(cell, mark)).astype(float)
    for row, cell in column[~np.isfinite(values)].items():
        if np.isnan(values[row]) and marks_that_fit(cell):
            raise DataError(f"{at(column, row)}, but the file's decimal mark is {mark!r}. Use one.")
        if cell not in codes and not GAP.fullmatch(str(cell)):
            remedy = f"Pass missing_code={cell!r}, skip={row}, or columns= without this one."
            raise DataError(f"{at(column, row)}, which is not a finite number. {remedy}")
        if not gaps:
            raise DataError(f"{at(column, row)}. {GAP_REMEDY}")
    return values


def _possible_marks(cell: str | float) -> list[str]:
    return marks_that_fit(cell) if isinstance(cell, str) and ("." in cell or "," in cell) else []
