"""A model for each type of column that a fit accepts, which tests between all of its values."""

from datetime import date, time
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from c45spark import ID3Classifier

from .exports import Case

STEPS = np.arange(8)
TENTHS = (STEPS + 1) / 10
NANOSECONDS = pd.to_datetime(
    [-(10**18) - 100, -(10**18), -1100, -100, 900, 1600, 1_709_164_800_000_000_900, 2 * 10**18]
)
DAYS = [
    *(date(1, 1, 3), date(1900, 2, 28), date(1900, 3, 1), date(1969, 12, 31)),
    *(date(2000, 2, 29), date(2000, 3, 1), date(2025, 1, 1), date(9999, 12, 31)),
]
WAITS = pd.to_timedelta(STEPS * 100_001 + 10**14, "us").as_unit("ns")
BANDS = pd.cut(STEPS, range(-1, 8))
MONTHS = pd.period_range("2024-09", periods=8, freq="M")
DECIMALS = [
    Decimal(text) for text in ["-1.50", "0.00", "0.10", "0.25", "0.30", "1.00", "20.00", "100.10"]
]
# Eight values of each. A name that ends in "codes" is given in categoricalCols.
COLUMN_TYPES = {
    "text": ["NA", "0110", "110", "None", "1e3", "true", "null", " x"],
    "digits": ["0110", "110", "007", "7", "1.0", "1", "1e3", "1000"],
    "categories": pd.Categorical(list("abcdefgh")),
    "ordered": pd.Categorical(list("hgfedcba"), list("hgfedcba"), ordered=True),
    "ordered numbers": pd.Categorical(STEPS / 2, ordered=True),
    "booleans": pd.array(STEPS % 2 == 0, "boolean"),
    "bytes": pd.array(STEPS, "UInt8"),
    "whole": pd.array(STEPS - 3, "Int64"),
    "whole codes": pd.array(STEPS * 1000, "Int64"),
    "long codes": pd.array(STEPS + 2**60, "Int64"),
    "doubles": np.cumsum(TENTHS) / 3,
    "double codes": 10.0 ** (STEPS * 3 - 9),
    "sparse": pd.arrays.SparseArray(TENTHS),
    "32 bits": np.float32(TENTHS / 3),
    "32-bit codes": np.float32(TENTHS),
    "16 bits": np.float16(TENTHS),
    "16-bit codes": np.float16(TENTHS),
    "decimals": DECIMALS,
    "decimal codes": DECIMALS,
    "wide decimals": [Decimal(int(step) * 1234567 + 1) / 7 for step in STEPS + 10],
    "small decimal codes": [Decimal(int(step) * 10).scaleb(-9) for step in STEPS],
    "dates": DAYS,
    "days": pd.date_range("1969-12-28", periods=8).date,
    "categories of dates": pd.Categorical(DAYS),
    "seconds": pd.date_range("2024-02-28 23:59:57", periods=8, freq="s", unit="s"),
    "nanoseconds": NANOSECONDS,
    "zoned": pd.date_range("2024-11-03", periods=8, freq="1800250ms", tz="America/St_Johns"),
    "zoned nanoseconds": pd.to_datetime(STEPS * 1100 + 10**18 + 600, utc=True).tz_convert("CET"),
    "durations": WAITS,
    "duration codes": WAITS,
    "long durations": pd.to_timedelta(STEPS * 100_001 + 10**15 + 1, "us").as_unit("ns"),
    "nanosecond durations": pd.to_timedelta(STEPS * 300 - 700, "ns"),
    "times of day": [time(step * 3, 1, 2, 100_001 * step) for step in range(8)],
    "periods": MONTHS,
    "categories of periods": pd.Categorical(MONTHS),
    "bands": BANDS,
    "fractional bands": pd.cut(TENTHS, 8),
    "intervals": pd.IntervalIndex(BANDS),
    # Numbers and dates in text.
    "written whole": ["-12", "0", "3", " 4", "5 ", "+6", "10", "200"],
    "written numbers": ["-1,200.5", "\u22123", "1e-3", ".5", "2.", "999", "1 000", "1,234,567.25"],
    "written commas": ["-1.200,5", "0,1", "0,25", "1,5", "2", "999", "1.000", "1.234.567,25"],
    "written amounts": ["($5)", "-$4.50", "$0", "$0.25", "3", "$ 999", "$1,000", "$1,234,567"],
    "written years": ["1 year", *(f"{years} years" for years in (1.5, 2, 3, 10, 20, 30, 100))],
    "written dates": ["1850/2/9", *(day.isoformat() for day in DAYS[1:])],
    "written day first": [
        f"{day}/{day // 3}/{day + 85 - 100 * (day > 14):02}" for day in STEPS + 11
    ],
    "written month first": [f"{step + 1}-{20 - step}-2024" for step in STEPS],
    "written day and name": ["3-SEPT-1850", *(f"{day:%d %b %Y}" for day in DAYS[1:])],
    "written name and day": ["oct. 3 1850", *(f"{day:%B %d, %Y}" for day in DAYS[1:])],
    "written months": list(MONTHS.strftime("%Y %b")),
    "written named months": list(MONTHS.strftime("%B %Y")),
    "written times": [
        *(
            "1969-12-31 23:59:59.5",
            "2024-03-31 12:00 AM",
            "2024-03-31T02:30:00.000001",
            "2024-03-31 2:30:01",
        ),
        *("2024-03-31 12:05pm", "2024-03-31 1:05:59.9999999 PM", "2024-03-31 23:59", "2024-04-01"),
    ],
    "written moments": [
        f"2024-03-31T05:00:00{offset}"
        for offset in ("Z", "+01:00", "+0130", "+02", "-01:00", "-0330", "-09", ".25 UTC")
    ],
    "written clock": ["0:00", "00:01", "0:59", "1:00", "09:30", "12:00", "13:05", "23:59"],
    "written durations": [
        *("-1 days +23:00:00", "0:00:01", "0:00:01.5", "0:59:00", "01:30:00", "23:59:59"),
        *("1 day, 2:00:00", "100:00:00"),
    ],
}
# No database has durations finer than a microsecond.
IN_DATABASES = [name for name in COLUMN_TYPES if name != "nanosecond durations"]


@cache
def typed_case(name):
    """Neighbours differ in class, and each value has probabilities of its own."""
    values = pd.Series(COLUMN_TYPES[name])
    places = np.repeat(STEPS, STEPS + 2)
    table = pd.DataFrame({"x": values.take(places).array, "y": places % 2})
    learner = ID3Classifier(labelCol="y", featureCols=["x"], missing="learned", smoothing=1)
    model = learner.setCategoricalCols(["x"] if name.endswith("codes") else []).fit(table)
    assert model.numLeaves == values.nunique()
    rows = values.reindex(range(9)).to_frame("x")
    if name.startswith("written"):
        assert model._fitted.schema.features[0].from_text
        rows = pd.DataFrame({"x": [*COLUMN_TYPES[name], None, "?", " n/a", "NA", ".", ""]})
    return Case(model, rows)


def as_documented(cell):
    """What to send to a program that has no such type as pandas has."""
    if pd.isna(cell):
        return None
    if isinstance(cell, pd.Interval):
        return str(cell)
    if isinstance(cell, time):
        cell = pd.Timedelta(cell.isoformat())
    if isinstance(cell, pd.Timedelta):
        return int(cell.as_unit("ns").value) / 10**9
    return cell.item() if isinstance(cell, np.generic) else cell


def plain_cells(name):
    cells = list(map(as_documented, typed_case(name).rows.x.array))
    if "periods" not in name:
        return cells
    return [cell and (cell.start_time if name == "periods" else str(cell)) for cell in cells]


def database_table(name):
    """With the types that a database has."""
    column = typed_case(name).rows.x
    if any(word in name for word in ("periods", "bands", "intervals", "sparse", "categories")):
        cells = pa.array(plain_cells(name))
    else:
        cells = pa.array(column.astype("float32") if name.startswith("16") else column)
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return pa.table({"id": range(len(cells)), "x": cells})


def check_query(case, names, rows):
    found = pd.DataFrame(list(map(tuple, rows)), columns=names).sort_values("id")
    case.check(found.predictedLabel, found[["probability_0", "probability_1"]])
