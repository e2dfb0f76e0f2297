"""Checks on the arguments and tables that the problems take."""

import warnings
from numbers import Integral, Real
from os import PathLike
from typing import TypeAlias

import pandas as pd

import ocolt

Data: TypeAlias = str | PathLike[str] | pd.DataFrame


def require_counts(least: int = 1, **counts: int | None) -> None:
    for name, count in counts.items():
        whole = isinstance(count, Integral) and not isinstance(count, bool)
        if count is not None and not (whole and count >= least):
            raise ocolt.ModelError(
                f"{name} must be a whole number of at least {least}, not {count!r}."
            )


def require_nonnegative(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, Real) and 0 <= number < float("inf")):
            raise ocolt.ModelError(f"{name} must be a number of at least 0, not {number!r}.")


def numeric(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers. Remarks are left out; text with digits may be a misread value."""
    text = table.select_dtypes(exclude="number").astype(str)
    for name, column in text.items():
        if len(suspect := column[column.str.contains(r"\d")]) or text.shape == table.shape:
            raise ocolt.DataError(
                f"column {name!r} holds text such as {[*suspect, *column][0]!r}. Read the file "
                "with columns= to leave it out or, if these are the dates, with index=."
            )
        message = f"column {name!r} holds no numbers and is left out."
        warnings.warn(message, ocolt.OcoltWarning, stacklevel=2)
    return table.drop(columns=text.columns)


def require_cells(table: pd.DataFrame, valid: pd.DataFrame, rule: str) -> None:
    """Name the first cell that is not valid."""
    for row, column in zip(*(~valid).to_numpy().nonzero(), strict=True):
        dated = isinstance(table.index, pd.DatetimeIndex)
        when = f" ({str(table.index[row]).removesuffix(' 00:00:00')})" if dated else ""
        raise ocolt.DataError(
            f"data row {row + 1}{when}, column {table.columns[column]!r} holds "
            f"{table.iat[row, column]:g}, but {rule}."
        )
