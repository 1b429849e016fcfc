"""Read tables that are in memory: data frames, through narwhals, and lists of dicts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw

from mturk_pipeline.files.cell_types import ColumnTypes, cell_text, type_of_values
from mturk_pipeline.files.formats import RawTable, Rows
from mturk_pipeline.files.sources import InputFile
from mturk_pipeline.tabular import Tabular

BATCH_ROWS = 8192

_TYPES = {
    nw.Boolean: "boolean",
    nw.Decimal: "decimal",
    nw.Date: "date",
    nw.Time: "time",
    nw.Duration: "duration",
}
_TRAILING_ZEROS = re.compile(r"(\.\d*[1-9])0+(?!\d)|\.0+(?!\d)")


def in_memory(table: Any, source: InputFile) -> RawTable:
    """A data frame, an Arrow table, a Hugging Face dataset, a list of dicts or a result."""
    table = _as_dicts(table) if isinstance(table, Tabular) else table
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        return _records(table)
    if isinstance(table, Mapping) and hasattr(table, "with_format"):
        raise source.refusal(f"this holds several splits. Choose one of {list(table)}.")
    if hasattr(table, "with_format") and hasattr(table, "num_rows"):
        table = _dataset_rows(table)
    if nw.dependencies.is_pandas_series(table):
        table = table.to_frame()
    if nw.dependencies.is_pandas_dataframe(table):
        table = table.set_axis(list(map(_header, table.columns)), axis="columns")
        named = [name for name in table.index.names if name and name not in table.columns]
        table = (table.reset_index(named) if named else table).rename(columns=str)
    try:
        frame = nw.from_native(table)
    except nw.exceptions.DuplicateError:
        raise source.refusal("more than one column has the same name. Rename one.") from None
    except TypeError:
        raise source.refusal(
            "this is not a table. Give a path, a pandas or polars frame, an Arrow table, "
            "a Hugging Face dataset or a list of dicts."
        ) from None
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame

    def rows() -> Rows:
        for start in range(0, len(frame), BATCH_ROWS):
            yield from text_rows(frame[start : start + BATCH_ROWS])

    return RawTable(rows, header=tuple(frame.columns), types=column_types(frame))


def _dataset_rows(dataset: Any) -> Any:
    """As selected or shuffled. A ClassLabel is its name, and -1, which marks none, is a gap."""
    table = dataset.with_format("arrow")[:]
    for at, header in enumerate(table.column_names):
        feature = dataset.features[header]
        if names := dict(enumerate(getattr(getattr(feature, "feature", feature), "names", ()))):
            cells = table[at].to_pylist()
            named = [[*map(names.get, e)] if isinstance(e, list) else names.get(e) for e in cells]
            table = table.set_column(at, header, [named])
    return table


def _header(name: object) -> str:
    """`groupby` and `pivot` give a column a name on each of several levels."""
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _as_dicts(result: Tabular) -> list[dict[str, Any]]:
    header, rows = result.table()
    return [dict(zip(header, row, strict=True)) for row in rows]


def _records(records: Sequence[Mapping[Any, object]]) -> RawTable:
    kinds: dict[object, set[type]] = defaultdict(set)
    for record in records:
        for key, value in record.items():
            kinds[key].add(type(value))
    types = {str(key): found for key, each in kinds.items() if (found := type_of_values(each))}

    def rows() -> Rows:
        return ([cell_text(record.get(key)) for key in kinds] for record in records)

    return RawTable(rows, header=tuple(map(str, kinds)), types=types)


def text_rows(frame: nw.DataFrame[Any]) -> Iterator[list[str]]:
    return map(list, zip(*map(_texts, frame.iter_columns()), strict=True))


def _texts(column: nw.Series[Any]) -> list[str]:
    # Python's own types would turn a float32's 0.1 into 0.10000000149, lose nanoseconds, and
    # refuse years past 9999. The frame's library prints them exactly.
    is_printed = column.dtype in (nw.Float32, nw.Date, nw.Datetime, nw.Time)
    values = (column.cast(nw.String) if is_printed else column).to_list()
    if column.null_count():
        values = [None if gap else each for each, gap in zip(values, column.is_null(), strict=True)]
    if is_printed:
        return [_shortest(text or "") for text in values]
    return list(map(cell_text, values))


def _shortest(printed: str) -> str:
    if printed.lower() == "nan":
        return ""
    return _TRAILING_ZEROS.sub(r"\1", printed).removesuffix(" 00:00:00")


def column_types(frame: nw.DataFrame[Any]) -> ColumnTypes:
    types = {column.name: _column_type(column) for column in frame.iter_columns()}
    return {name: found for name, found in types.items() if found}


def _column_type(column: nw.Series[Any]) -> str | None:
    dtype = column.dtype
    if dtype in (nw.Object, nw.Categorical, nw.Enum, nw.Unknown):
        return type_of_values(set(map(type, column.drop_nulls().to_list())))
    if dtype == nw.Datetime:
        return f"datetime {getattr(dtype, 'time_zone', None) or ''}".strip()
    if dtype.is_integer() or dtype.is_float():
        return "integer" if dtype.is_integer() else "float"
    if dtype.is_nested():
        return "json"
    return next((name for kind, name in _TYPES.items() if dtype == kind), None)
