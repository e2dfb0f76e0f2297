"""Finding a table among titles and footnotes: its header, its rows, its columns' kinds."""

import re
from itertools import takewhile

import pandas as pd

from ocolt.errors import DataError, unknown
from ocolt.tables.cells import as_text, at, kind_of, warn

_SAMPLE = 200  # The kinds of the columns are judged from about this many rows.
_VALUES = ["number", "date"]
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|average|mean):?", re.IGNORECASE)


def column_kinds(grid: pd.DataFrame) -> pd.Series:
    """The commonest kind of cell in each column, among the rows that hold a value."""
    sample = grid.iloc[:: 1 + len(grid) // _SAMPLE].map(kind_of)
    sample = sample[sample.isin(_VALUES).any(axis=1)]
    counts = pd.DataFrame({kind: (sample == kind).sum() for kind in [*_VALUES, "text"]})
    kinds = counts.idxmax(axis=1).astype(object)
    return kinds.where(counts.any(axis=1) | (sample == "broken").any(), "empty")


def table_in(sheets: dict, sheet: str | int | None, separator: str) -> pd.DataFrame:
    """The first table of the sheet so named, or the table of that number among all."""
    if isinstance(sheet, str) and sheet not in sheets:
        raise DataError(unknown("sheet", sheet, filter(None, sheets)))
    grids, count = [sheets[sheet]] if isinstance(sheet, str) else list(sheets.values()), 0
    while grids := list(filter(_holds_numbers, grids)):
        table, grids[0] = _first_table(grids[0], separator)
        count += 1
        if sheet is None and any(map(_holds_numbers, grids)):
            warn("a file has several tables; reading the first. Choose with sheet=1, 2 or a name.")
        if sheet == count or not isinstance(sheet, int):
            return table
    raise DataError(f"it has {count} tables." if count else "it is empty or holds no numbers.")


def _holds_numbers(grid: pd.DataFrame) -> bool:
    return any(kind_of(cell) == "number" for cell in grid.to_numpy().flat)


def _first_table(grid: pd.DataFrame, separator: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first table, under its columns' names, and the grid that follows it."""
    rows = _roles(grid)
    header = _header(grid, rows)
    body = grid[(grid.index > max(header, default=0)) & ~rows.footnote]
    if body.empty:
        raise DataError(f"there are no rows below the header in row {max(header, default=1)}.")
    if len(header) == 1 and rows.title[header[0]]:
        if separator == "," and body.shape[1] == 2 and "." not in body.to_csv():
            cause = "the comma below it could be a decimal mark or a separator"
            raise DataError(f"row {header[0]} has one name, so {cause}. Name both, or use points.")
        header = []
    if not header and _is_numbered(body):
        header, body = [body.index[0]], body.iloc[1:]
    # A heading after an empty row begins another table, or the footnotes.
    beyond = (rows.heading[body.index] & (body.index.diff() > 1)).cummax()
    return _named(body[~beyond], grid.loc[header]), body[beyond]


def _roles(grid: pd.DataFrame) -> pd.DataFrame:
    """What each row could be, judged by the kinds of its cells and of their columns."""
    cells, kinds = grid.map(kind_of), column_kinds(grid)
    valued, used, text = kinds.isin(_VALUES), kinds != "empty", cells == "text"
    fits = (cells == kinds) & valued
    worded = (text & valued | (cells == "date") & (kinds == "number")).any(axis=1)
    rows = pd.DataFrame({"data": 2 * fits.sum(axis=1) > valued.sum()})
    top = pd.to_numeric(grid.loc[rows.data.idxmax(), valued], errors="coerce")
    years = len(top) > 2 and top.between(1900, 2100).all() and set(top.diff()[1:]) in ({1}, {-1})
    worded[rows.data.idxmax()] |= years  # Like dates, a run of years along a row names the columns.
    # Both have words where values belong. Names may be whole numbers, and a dash is no unit.
    rows["names"] = worded & grid.where(fits, "0")[worded].map(as_text).map(str.isdigit).all(axis=1)
    rows["heading"] = worded & (text | grid.isin(["", "-"])).all(axis=1)
    rows["remark"] = text.any(axis=1) & ((cells != "empty").sum(axis=1) == 1)
    # A lone name further right is a header, as pandas leaves the first name blank.
    rows["title"] = rows.remark & text.loc[:, : used.idxmax()].any(axis=1) & (valued.sum() > 1)
    notes = rows.remark & grid[rows.remark].map(lambda cell: not cell[:1].isdigit()).all(axis=1)
    rows["footnote"] = notes[::-1].cummin() & (used.sum() > 1)
    return rows


def _header(grid: pd.DataFrame, rows: pd.DataFrame) -> list[int]:
    """The rows of the header, or of a title that stands in its place."""
    # The first row that looks like data is a candidate too.
    candidates = rows.names & ~rows.footnote & (rows.index <= rows.data.idxmax())
    names = {row: cells[cells != ""] for row, cells in grid[candidates].iterrows()}
    if not (best := min(names, default=0)):
        return []
    for row in names:
        # It has most names. Of equals, a later one wins only over what looks like a title.
        gain = names[row].nunique() - names[best].nunique()
        if gain > 0 or (gain == 0 and (rows.remark[best] or row > best + 1)):
            best = row
    upper = [best - 1] if best - 1 in names and not names[best].is_unique else []
    return [*upper, best, *takewhile(rows.heading.get, rows.loc[best + 1 :].index)]


def _is_numbered(body: pd.DataFrame) -> bool:
    """Whether the first row is 0, 1, 2, ..., which pandas writes for columns without names."""
    first = [as_text(cell) for cell in body.iloc[0]]
    names = first[1:] if first[0] == "" else first
    if len(body) == 1 or names != [str(place) for place in range(len(names))]:
        return False
    fractions = bool(re.search("[.,]", "".join(map(as_text, body.iloc[1:_SAMPLE].to_numpy().flat))))
    if first[0] and fractions and len(names) < 3:
        raise DataError(f"row {body.index[0]} could be a header or data. Put names above the data.")
    return fractions or not first[0]


def _named(body: pd.DataFrame, header: pd.DataFrame) -> pd.DataFrame:
    """The columns that have a name or a value. The names in several rows are joined."""
    used = (body != "").any() | (header != "").any()
    table, parts = body.loc[:, used], header.loc[:, used].map(as_text)
    if len(parts) > 1:  # A merged cell names the columns to its right too.
        parts.iloc[0] = parts.iloc[0].mask(parts.iloc[0] == "").ffill().fillna("")
    names = pd.Index([" ".join(filter(None, parts[place])) for place in parts], dtype=object)
    table = table.set_axis(names if len(header) else range(len(names)), axis=1)
    if len(header) and len(names) > 1 and names[-1] == "":
        for row, cell in table.iloc[:, -1][table.iloc[:, -1] != ""].map(as_text).items():
            cause = f"row {row} has {cell!r} in a column without a name"
            raise DataError(f"{cause}. Name every column, or see if a number holds the separator.")
    for name in table.columns[table.columns.duplicated()]:
        raise DataError(f"{(names == name).sum()} columns are named {name!r}; rename them.")
    first, row = table.iloc[:, 0], table.index[-1]
    if _TOTAL.fullmatch(as_text(first[row])) and (first == first[row]).sum() == 1:
        raise DataError(f"{at(first, row)}, so the row seems to sum up. Pass skip={row}.")
    return table
