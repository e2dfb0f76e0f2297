"""The file formats: from a file to a grid of cells for each sheet, or to an array."""

import csv
import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from ocolt.errors import DataError

# The comma comes late because it is also a decimal mark, and the space because it is in dates.
_SEPARATORS = "\t;|, "
# A label and index:value pairs, the last of which is not a time of day.
_PAIRS = re.compile(r"[-+.\d]+(?:[ \t]+\w+:[-+.\de]+)*[ \t]+\d+:(?![0-5]\d\s)[-+.\de]+\s")
_MEGABYTES = {".npy": 2000, ".xlsx": 50, ".xlsm": 50, "text": 250}
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".npz", ".mat", ".parquet", ".json", ".pkl")


def sheets_of(file: Path, skip: int | list | None) -> tuple[dict[str, pd.DataFrame], str | None]:
    """The sheets by name, and the separator, which is None where the cells need no reading."""
    suffix, size = file.suffix.lower(), file.stat().st_size / 1e6
    if suffix in _OTHER_FORMATS:
        raise DataError(f"{suffix} files are not read; save it as CSV, xlsx or npy.")
    if size > (limit := _MEGABYTES.get(suffix, _MEGABYTES["text"])):
        cause = f"it has {size:.0f} MB and the limit for its format is {limit} MB"
        raise DataError(f"{cause}. Load it yourself and pass the array to Problem(data=...).")
    skipped = np.ravel([] if skip is None else skip)
    if skipped.size and (suffix == ".npy" or skipped.dtype.kind not in "iu"):
        raise DataError("skip takes a row's number or a list of them, in a text or xlsx file only.")
    if suffix == ".npy":
        return {"": _read_array(file)}, None
    sheets, separator = (_read_workbook(file), "") if suffix in _MEGABYTES else _read_text(file)
    return {name: _grid(sheet, skipped) for name, sheet in sheets.items()}, separator


def _read_text(file: Path) -> tuple[dict[str, pd.DataFrame], str]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise DataError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV.")
    if _PAIRS.match(text):
        raise DataError("it holds index:value pairs (LIBSVM). Load them with scikit-learn instead.")
    # numpy writes its header as the last of the opening comments.
    text = re.sub(r"\A((?:#.*\n)*)# +(?![-+.\d ])", r"\1", text)
    separator = _separator(text[:1_000_000])
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return {"": pd.DataFrame([dict(enumerate(row)) for row in reader]).fillna("")}, separator
    except csv.Error as error:
        raise DataError(f"row {reader.line_num}: {error}; is a quote left open?") from None


def _separator(text: str) -> str:
    """The first mark that, outside quotes, splits most of the opening lines that hold a digit."""
    lines = [line.strip(" ") for line in re.split("[\r\n]", text) if re.search(r"\d", line)]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines[:200]]
    return next((m for m in _SEPARATORS if 2 * sum(m in line for line in bare) > len(bare)), ",")


def _read_workbook(file: Path) -> dict[str, pd.DataFrame]:
    try:
        # The warnings are about styles.
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(file, "openpyxl") as book:
            sheets = book.parse(None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # Damage surfaces as zip, zlib, XML and type errors alike.
        raise DataError(f"it is not an xlsx workbook ({error}); save it again.") from None
    return {name: sheet.fillna("#ERROR!") for name, sheet in sheets.items()}


def _read_array(file: Path) -> pd.DataFrame:
    """One row a round; further axes are flattened."""
    try:
        array = np.array(np.lib.format.open_memmap(file, "r"))  # It never unpickles.
    except (ValueError, EOFError) as error:
        raise DataError(f"it is not an npy array of numbers ({error}).") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise DataError(f"it holds {array.dtype} of shape {array.shape}; give rows of numbers.")
    return pd.DataFrame(array.reshape(len(array), -1), dtype=float)


def _grid(sheet: pd.DataFrame, skipped: np.ndarray) -> pd.DataFrame:
    """The rows that are not empty, indexed as an editor counts them."""
    cells = sheet.map(lambda cell: float(cell) if type(cell) in (int, float) else str(cell).strip())
    grid = cells.astype(object).set_axis(sheet.index + 1)
    return grid[(grid != "").any(axis=1) & ~grid.index.isin(skipped)]
