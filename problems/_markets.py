"""Price relatives, each price over the one before, from a user's table or made up."""

import re
import warnings

import numpy as np
import pandas as pd

import ocolt
from ocolt.problems._inputs import Data, numeric, require_cells

_WHOLE = {"returns": 1, "percent": 100}
_QUOTES = re.compile(r"(?<![a-z])(?:(?:adj[a-z]*[ ._]*)?close|open|high|low|volume|vol\.)(?![a-z])")
_DATE = re.compile(r"(?:19|20)\d\d(?:$|[-/qmw])|\d\d?[-/.]\d\d?[-/.]\d\d")
_LABEL = re.compile(r"(?:|unnamed: 0|index|year|month|week|day|round|unix|time)(?: |$)", re.I)
_SECONDS_TO_1990 = 631_152_000
"""Unix times are larger, and they change by little from row to row."""
_WIDEST_DAY = 1.2
"""On a usual day, an asset's high is less than this multiple of its low."""
_ENOUGH_DAYS = 50
"""Over so many days a price is close to the day before's, and a relative is not."""


def relatives_of(
    data: Data | None, values: str, rounds: int, assets: int, seed: int
) -> pd.DataFrame:
    """A column for each asset and a row for each round. The last three arguments replace data."""
    if values not in ("prices", "relatives", *_WHOLE):
        raise ocolt.ModelError(
            f"values must be 'prices' or 'relatives', or 'returns' or 'percent', not {values!r}."
        )
    if data is None:
        return _synthetic(rounds, assets, seed)
    table = _assets(data)
    if whole := _WHOLE.get(values):
        remedy = '. If these are percentages, set values="percent"' if whole == 1 else ""
        require_cells(table, table > -whole, f"no asset loses more than all of its value{remedy}")
        return 1 + table / whole
    remedy = (
        'If these are returns, set values="returns" or "percent". If it stands for a gap, read '
        "the file with missing_code="
    )
    require_cells(table, table > 0, f"{values} must be positive. {remedy}")
    if values == "relatives":
        return table
    if len(table) < 2:
        raise ocolt.DataError("one row of prices makes no round; give at least two.")
    _warn_of_relatives(table)
    return (table / table.shift()).iloc[1:]


def _synthetic(rounds: int, assets: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    growth, volatility = rng.normal(3e-4, 5e-4, assets), rng.uniform(0.01, 0.03, assets)
    return pd.DataFrame(rng.lognormal(growth, volatility, (rounds, assets)))


def _assets(data: Data) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame) and len(dated := data.select_dtypes("datetime").columns):
        data = data.set_index(dated[0])
    table = ocolt.read_table(data, long=True)
    names = table.select_dtypes("number").columns.map(str).str.lower()
    if len(names) > 2 and all(map(_DATE.match, names)):
        raise ocolt.DataError(
            "the dates run along the header, but a round must be a row. Transpose the file, or "
            'pass read_table(file).select_dtypes("number").T as the data.'
        )
    _refuse_quotes(names)
    table = numeric(table).astype(float)
    _refuse_labels(table)
    _warn_of_quotes(table)
    return table


def _refuse_quotes(names: pd.Index) -> None:
    quotes = {word for name in names for word in _QUOTES.findall(name)}
    # LOW and OPEN are tickers too, so they do not give a file away on their own.
    if (len(quotes) > 1 and quotes != {"low", "open"}) or quotes == {"volume"}:
        price = max((word for word in quotes if "close" in word), key=len, default="price")
        raise ocolt.DataError(
            f"the columns are quotes of an asset ({', '.join(sorted(quotes))}), not one price for "
            f"each asset. Choose the price with read_table(file, columns={price!r}), or --data "
            f"'FILE:columns={price}'."
        )


def _refuse_labels(table: pd.DataFrame) -> None:
    """A column that counts the rows or tells the time would be traded as an asset."""
    for name, column in table.items():
        steps = column.diff().dropna()
        counts = _LABEL.match(str(name)) and (steps == steps.median()).mean() > 0.5
        seconds = column.min() > _SECONDS_TO_1990 and steps.abs().max() < column.min() / 10
        if (counts or seconds) and not (column % 1).any():
            remedy = f"index={name!r}" if isinstance(table.index, pd.RangeIndex) else "columns="
            raise ocolt.DataError(
                f"column {name!r} seems to label the rows, so it is no asset. Read the file with "
                f"{remedy}, as an argument of read_table or after a colon in --data."
            )


def _warn_of_quotes(table: pd.DataFrame) -> None:
    """Whatever their names, an open and a close lie between the high and the low beside them."""
    for first in range(table.shape[1] - 3 if len(table) > 2 else 0):
        four = table.iloc[:, first : first + 4]
        high, low = four.iloc[:, 1], four.iloc[:, 2]
        enclosed = high.equals(four.max(axis=1)) and low.equals(four.min(axis=1))
        if enclosed and 1 < (high / low).median() < _WIDEST_DAY:
            message = f"columns {list(four)} look like one asset's open, high, low and close."
            remedy = "If so, choose one with columns=."
            warnings.warn(f"{message} {remedy}", ocolt.OcoltWarning, stacklevel=5)
            return


def _warn_of_relatives(prices: pd.DataFrame) -> None:
    near_one = (prices.mean() - 1).abs().max() < 0.05
    # Independent values differ from the day before's by √2 of their spread; prices by far less.
    if len(prices) >= _ENOUGH_DAYS and near_one and (prices.diff().std() > prices.std()).all():
        warnings.warn(
            "these prices scatter around 1, as relatives do. If each is a price over the one "
            'before, set values="relatives".',
            ocolt.OcoltWarning,
            stacklevel=4,
        )
