"""From a file to a DataFrame."""

from os import PathLike
from pathlib import Path

import pandas as pd

from ocolt.errors import DataError, unknown
from ocolt.tables.arranging import arrange, matching, ordered, series_column
from ocolt.tables.cells import as_text
from ocolt.tables.dates import row_labels
from ocolt.tables.formats import sheets_of
from ocolt.tables.layout import column_kinds, table_in
from ocolt.tables.numbers import decimal_mark, numbers

_MISSING = ("refuse", "drop", "carry", "keep")


def read_table(
    path: str | PathLike[str] | pd.DataFrame,
    *,
    columns: str | int | list | None = None,
    index: str | int | None = None,
    sheet: str | int | None = None,
    skip: int | list[int] | None = None,
    missing: str = "refuse",
    missing_code: float | str | list | None = None,
    sort: bool = False,
    long: bool | str = False,
    date_format: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A text, xlsx or npy file as a DataFrame with one row a round, oldest first.

    Args:
        path: The file. Without options, a DataFrame is returned as it is.
        columns: The name of the column to keep, or a list of them.
        index: The column of dates or numbers that labels the rows.
        sheet: The sheet's name; or the number, from 1, of the table among those in the file.
        skip: A row to leave out, as an editor counts it, or a list of them.
        missing: For a row with a gap: "refuse", "drop", "carry" the last value, or "keep" NaN.
        missing_code: A number or word that stands for a gap, or a list of them.
        sort: Whether to sort the rows by date.
        long: The column that names each row's series, or True for any that does.
        date_format: How the dates are written, such as "%d/%m/%y".
        decimal: The decimal mark, "." or ",".
    """
    if missing not in _MISSING:
        raise DataError(unknown("choice for missing", missing, _MISSING))
    if decimal not in (None, ".", ","):
        raise DataError(f'decimal must be "." or ",", not {decimal!r}.')
    codes = pd.Series(missing_code, dtype=object).tolist()
    if isinstance(path, pd.DataFrame):
        if columns is None and not (codes or sort or long) and missing == "refuse":
            return path
        table = path.sort_index(kind="stable") if sort else path
        return arrange(table, columns, long, missing, codes)
    if not isinstance(path, str | PathLike):
        raise DataError(f"expected the path of a data file, not {type(path).__name__}.")
    try:
        sheets, separator = sheets_of(Path(path).expanduser(), skip)
        if separator is None:
            return arrange(sheets[""], columns, long, missing, codes)
        cells = table_in(sheets, sheet, separator)
        kinds = column_kinds(cells)
        numeric = [name for name in matching(columns, cells) or cells if kinds[name] == "number"]
        mark = decimal or decimal_mark(cells[numeric], separator)
        key, labels = row_labels(cells, kinds, matching(index, cells), date_format, mark)
        table = cells.drop(columns=[] if key is None else key.name)
        words = table.drop(columns=numeric, errors="ignore").map(as_text)
        values = table.filter(numeric).apply(numbers, args=(mark, codes, missing != "refuse"))
        table = values.join(words)[list(table)].set_axis(labels)
        if key is not None and series_column(table, long) is None:
            table = ordered(table, key, sort)
        return arrange(table, columns, long, missing, codes)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}.") from None
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
