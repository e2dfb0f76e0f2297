"""The user's choices about a table: its columns, its order, long form, and missing values."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ocolt.errors import DataError, unknown
from ocolt.tables.cells import GAP_REMEDY, as_text, at, warn

_USUAL_CODE = re.compile(r"-?99+\.(?:0|9+)")
_IF_LONG = "If a column names each row's series, pass long=True or its name."


def arrange(table: pd.DataFrame, columns: Any, long: Any, missing: str, codes: Any) -> pd.DataFrame:
    chosen = table[matching(columns, table) or list(table)].replace(codes, np.nan)
    series = series_column(table, long)
    return _without_gaps(chosen if series is None else _spread(chosen, series), missing)


def matching(wanted: Any, table: pd.DataFrame) -> list:
    """The columns so named in any letter case; failing that, all whose names hold that word."""
    found, names = [], table.columns.map(str).str.casefold()
    for name in pd.Series(wanted, dtype=object):
        word = str(name).casefold()
        partly = names.str.contains(rf"(?<!\w)(?<!adj\W){re.escape(word)}(?!\w)")
        match = next((m for m in (table.columns == name, names == word, partly) if m.any()), partly)
        if not match.any() and word != str(table.index.name).casefold():
            raise DataError(unknown("column", name, map(str, table)))
        found += table.columns[match].tolist()
    return list(dict.fromkeys(found))


def ordered(table: pd.DataFrame, key: pd.Series, sort: bool) -> pd.DataFrame:
    """Oldest first. `key` holds the cells behind the index."""
    index, forwards = table.index, table.index[0] <= table.index[-1]
    backwards = index[1:] < index[:-1] if forwards else index[1:] > index[:-1]
    for row in key.index[1:][backwards & (not sort)]:
        remedy = f"{_IF_LONG} If not, pass" if index.has_duplicates else "Correct it, or pass"
        raise DataError(f"{at(key, row)}, out of order. {remedy} sort=True.")
    for row in key.index[index.duplicated()][:1]:
        warn(f"{at(key, row)}, as does an earlier row. Each row counts as a round. {_IF_LONG}")
    return table.sort_index(kind="stable") if forwards or backwards.any() else table.iloc[::-1]


def series_column(table: pd.DataFrame, long: bool | str) -> pd.Series | None:
    """The column that `long` names or, for True, one of words that tells apart a date's rows."""
    if not isinstance(long, bool):
        return table[matching([long], table)[0]]
    for _, words in table.select_dtypes(exclude="number").items() if long else ():
        pairs = pd.MultiIndex.from_arrays([table.index, words])
        if pairs.is_unique and not (table.index.is_unique or words.is_unique):
            return words
    return None


def _spread(table: pd.DataFrame, series: pd.Series) -> pd.DataFrame:
    """A column for each series, or for each series and column of numbers; oldest first."""
    values = table.drop(columns=series.name, errors="ignore").select_dtypes("number")
    long = values.set_index(names := pd.Index(series.map(as_text)), append=True)
    for when, name in long.index[long.index.duplicated()]:
        raise DataError(f"{name!r} has two rows for {when}; keep one.")
    wide = long.unstack()[pd.MultiIndex.from_product([long, names.unique()])]
    return wide.set_axis([f"{a} {b}" if long.shape[1] > 1 else b for a, b in wide], axis=1)


def _without_gaps(table: pd.DataFrame, missing: str) -> pd.DataFrame:
    for name, column in table.select_dtypes("number").items():
        for end in filter(lambda v: _USUAL_CODE.fullmatch(f"{v}"), (column.min(), column.max())):
            others = column[column != end]
            # A code lies further from the real values than they lie from one another.
            if (others - end).abs().min() > others.max() - others.min():
                warn(f"column {name!r} holds {end:g}. If that is a gap, pass missing_code={end:g}.")
    if missing in ("drop", "carry"):
        table = table.dropna() if missing == "drop" else table.ffill()
    gaps = table.isna() & (missing != "keep") | table.isin([np.inf, -np.inf])
    for row, column in np.argwhere(gaps):
        when = f" on {table.index[row]}" if isinstance(table.index, pd.DatetimeIndex) else ""
        where = at(table.iloc[:, column].set_axis(range(1, len(table) + 1)), row + 1)
        raise DataError(f"data {where}{when}. {GAP_REMEDY}")
    if table.empty:
        raise DataError("every row has a gap. Leave out the emptiest with columns=.")
    return table
