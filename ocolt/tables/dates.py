"""What labels the rows: dates in any usual spelling, or a counter."""

import re

import pandas as pd

from ocolt.errors import DataError
from ocolt.tables.cells import as_text, at, warn
from ocolt.tables.numbers import numbers

_DAY_AND_MONTH = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(?=\d\d)"
_MONTH_AND_NUMBER = r"^([A-Za-z]+)\W+(\d\d)$"
_END_OF_PERIOD = r"(?:(?<=:\d\d)(?: \(\w+\))? +[-–] +|(?: +[-–] +| to |/)(?=\d+[-./]\d+[-./]\d)).*"
_ZONE_BEFORE_OFFSET = r"(?:UTC|GMT) ?(?=[-+]\d)"  # pandas takes UTC+2 as behind UTC, like POSIX.
_LAST_YEAR = pd.Timestamp.now().year + 20  # A later year of two digits is in the last century.
_REMEDY = 'Write YYYY-MM-DD, or pass a date_format such as "%d/%m/%y".'
_COUNTER = re.compile(r"|round|t|time|day|week|month|year|step|period|index|unnamed: 0", re.I)
_DATE_NAME = re.compile(r"date|datum|datetime|timestamp", re.I)
_LIKE_A_DATE = r".*[^\d:](?:19|20)\d\d\b.*|(?:19|20)\d\d(?:\D.*|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?"


def row_labels(
    cells: pd.DataFrame, kinds: pd.Series, chosen: list, date_format: str | None, mark: str
) -> tuple[pd.Series | None, pd.Index]:
    """The column that labels the rows, which may be `chosen`, and the index."""
    dated, numeric = (list(kinds.index[kinds == kind]) for kind in ("date", "number"))
    named = [*chosen, *dated, *(name for name in cells if _DATE_NAME.fullmatch(str(name)))]
    if date_format or not {*(chosen or dated)} <= {*numeric}:
        key = cells[[*named, *cells][0]]
        return key, pd.Index(_dates(key, date_format)).rename(key.name or None)
    named = [name for name in named if name in numeric]
    if len(numeric) > 1 and (named or _COUNTER.fullmatch(str(numeric[0]))):
        key = cells[(named or numeric)[0]]
        counts = pd.Index(numbers(key, mark, [], gaps=False)).rename(key.name or None)
        whole = not (counts % 1).any()
        if named or (whole and _is_steady(counts) and counts.is_unique):
            return key, counts.astype(int) if whole and abs(counts).max() < 2**63 else counts
    first = numeric[:1] if len(numeric) > 1 and _is_steady(cells[numeric[0]].map(as_text)) else []
    for name in [*first, *kinds.index[kinds == "text"]]:
        if all(re.fullmatch(_LIKE_A_DATE, as_text(cell)) for cell in cells[name]):
            remedy = f"Pass index={name!r} with a date_format such as '%Y%m'."
            warn(f"{at(cells[name], cells.index[0])}, which is not read as a date. {remedy}")
    return None, pd.RangeIndex(len(cells))


def _dates(column: pd.Series, date_format: str | None) -> pd.Series:
    """Times that name a zone are given in UTC, and periods by their start."""
    texts = column.map(as_text)
    spellings = [texts] if date_format else _spellings(texts)
    readings = [_parsed(spelling, date_format or "mixed") for spelling in spellings]
    likeliest, other = min(readings, key=_oddness), max(readings[::-1], key=_oddness)
    for row in column.index[likeliest.isna()]:
        raise DataError(f"{at(column, row)}, which is not a date. {_REMEDY} Or pass skip={row}.")
    if _oddness(likeliest)[:2] == _oddness(other)[:2] and not likeliest.equals(other):
        row = (likeliest != other).idxmax()
        choice = "the day or the month first" if texts[row][0].isdigit() else "the year or the day"
        doubt = f"{at(column, row)}, which could have {choice}"
        if not likeliest.rank().equals(other.rank()):
            raise DataError(f"{doubt}; the rows' order depends on it. {_REMEDY}")
        warn(f"{doubt}; taking it as {likeliest[row].date()}. {_REMEDY}")
    return likeliest


def _spellings(texts: pd.Series) -> list[pd.Series]:
    """Each possible meaning, in the spelling that pandas reads so."""
    texts = texts.replace([_END_OF_PERIOD, _ZONE_BEFORE_OFFSET], "", regex=True)
    texts = texts.str.replace("-?[Qq]([1-4])$", lambda q: f"-{3 * int(q[1]) - 2}", regex=True)
    if texts.str.match(_MONTH_AND_NUMBER).all():  # The number could be the year or the day.
        return [texts.str.replace(_MONTH_AND_NUMBER, r"\1/1/\2", regex=True), texts]
    first, second = texts.str.extract(_DAY_AND_MONTH).astype(float).max()
    day_first = texts.str.replace(_DAY_AND_MONTH, r"\2/\1/", regex=True)
    if first > 12 or (second <= 12 and texts.str.match(r"\d\d?\.").any()):
        return [day_first]
    return [day_first, texts] if second <= 12 else [texts]


def _parsed(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        parsed = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise DataError(f"date_format is not understood: {error}.") from None
    parsed = parsed.dt.tz_localize(None).dt.as_unit("us")
    too_late = (parsed.dt.year > _LAST_YEAR) & ~texts.str.contains(r"\d{4}")
    return parsed.mask(too_late, parsed[too_late] - pd.DateOffset(years=100))


def _is_steady(values: pd.Series | pd.Index) -> bool:
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


def _oddness(reading: pd.Series) -> tuple[int, bool, pd.Timedelta]:
    """Unread cells count most against a reading, then disorder, then its longest step."""
    return reading.isna().sum(), not _is_steady(reading), reading.sort_values().diff().max()
