import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mturk_pipeline.files.cell_types import typed_value
from mturk_pipeline.files.tables import read_table
from mturk_pipeline.files.writing import write_table
from tests.campaign.samples import assert_each, problems

FULL = {
    "id": "007",
    "count": 2**60 + 1,
    "share": 0.25,
    "ok": True,
    "price": Decimal("1.50"),
    "day": date(2024, 1, 31),
    "at": datetime.fromisoformat("2024-01-31 10:00:00.5"),
    "hour": time(9, 30),
    "took": timedelta(days=1, seconds=1.5),
    "tags": ["a", "é"],
    "span": {"start": 1},
}
RECORDS = [FULL, dict.fromkeys(FULL) | {"id": "b"}]


def saved(table, folder, **options):
    pq.write_table(table, folder / "a.parquet", **options)
    return folder / "a.parquet"


def cells(source):
    return [row for _, row in read_table(source)]


SOURCES = {
    "dicts": lambda _: RECORDS,
    "arrow": lambda _: pa.Table.from_pylist(RECORDS),
    "parquet": lambda folder: saved(pa.Table.from_pylist(RECORDS), folder),
    "polars": lambda _: pl.DataFrame(RECORDS),
    "lazy polars": lambda _: pl.LazyFrame(RECORDS),
    "pandas": lambda _: pa.Table.from_pylist(RECORDS).to_pandas(integer_object_nulls=True),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_columns_that_came_in_typed_go_out_typed(tmp_path, kind):
    table = read_table(SOURCES[kind](tmp_path))
    types = json.loads(json.dumps(table.types))
    rows = [list(map(typed_value, row, map(types.get, table.header))) for _, row in table]
    write_table(table.header, rows, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == RECORDS


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (pa.array([0.1], pa.float32()), "0.1"),
        (pa.array([100], pa.float32()), "100"),
        (pa.array([np.nan], pa.float32()), ""),
        (pa.array(np.array([0.5], "float16")), "0.5"),
        (pa.array([[0.1]], pa.list_(pa.float32())), "[0.1]"),
        (pa.array([1_000_000_001], pa.timestamp("ns")), "1970-01-01 00:00:01.000000001"),
        (pa.array([1], pa.time64("ns")), "00:00:00.000000001"),
        (pa.array([2_932_897], pa.date32()), "10000-01-01"),
        (pa.array([253_402_300_800_000], pa.timestamp("ms")), "10000-01-01"),
        (pa.array([{"on": 2_932_897}], pa.struct({"on": pa.date32()})), '{"on": "10000-01-01"}'),
        (pa.array([Decimal("0.00000001")]), "0.00000001"),
        (pa.array(["a"]).dictionary_encode(), "a"),
        (pa.array([[("k", "v")]], pa.map_(pa.string(), pa.string())), '[["k", "v"]]'),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_a_parquet_value_is_read_exactly(tmp_path, array, text):
    assert cells(saved(pa.table({"id": ["a"], "x": array}), tmp_path)) == [["a", text]]


def test_a_time_keeps_its_zone_and_what_python_cannot_hold_stays_text():
    moment = datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Paris"))
    table = read_table(pa.table({"at": [moment]}))
    value = typed_value(next(iter(table))[1][0], table.types["at"])
    assert (value, value.tzinfo) == (moment, moment.tzinfo)
    for text in ("10000-01-01", "1970-01-01 00:00:01.000000001"):
        assert typed_value(text, "datetime") == text


def test_pandas_gaps_are_empty_and_a_named_index_is_a_column():
    frame = pd.DataFrame(
        {0: pd.array([1, None], "Int64"), "x": np.array([0.1, np.nan], "float32")},
        index=pd.Index(["a", "b"], name="id"),
    )
    assert read_table(frame).header == ("id", "0", "x")
    assert cells(frame) == [["a", "1", "0.1"], ["b", "", ""]]


def test_a_hugging_face_dataset_is_read_as_it_was_selected():
    rows = datasets.Dataset.from_list([{"id": "a", "n": 1}, {"id": "b", "n": 2}])
    assert cells(rows.select([1, 0])) == [["b", "2"], ["a", "1"]]
    assert_each(problems(read_table, datasets.DatasetDict(train=rows)), ("splits", "'train'"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (3, "<int>: this is not a table"),
        (["a sentence"], "not a table"),
        ([], "empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
    ],
)
def test_what_is_no_table_is_explained(source, cause):
    assert_each(problems(read_table, source), (cause,))


@pytest.mark.parametrize("form", ["column", "list"])
def test_a_small_parquet_file_that_unpacks_past_the_limit_is_refused(tmp_path, form):
    column = pa.DictionaryArray.from_arrays(np.zeros(40_000, "int32"), ["a" * 100_000])
    if form == "list":
        column = pa.ListArray.from_arrays([0, 40_000], column)
    path = saved(pa.table({"text": column}), tmp_path, store_schema=False)
    assert path.stat().st_size < 100_000
    assert_each(problems(read_table, path), ("unpacked", "limit of 512 MB"))


def test_delta_encoded_text_counts_at_its_full_size(tmp_path, monkeypatch):
    table = pa.table({"text": ["a" * 1000] * 1000})
    path = saved(table, tmp_path, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert len(cells(path)) == 1000
    monkeypatch.setattr("mturk_pipeline.files.formats.MAX_UNPACKED_BYTES", 500_000)
    assert_each(problems(read_table, path), ("unpacked",))


@pytest.mark.parametrize(
    ("source", "values"),
    [
        (pd.DataFrame({"a": pd.Categorical([1, None]), "b": "x"}), [1, None]),
        (pa.table({"a": pa.array([True]).dictionary_encode()}), [True]),
        (pd.DataFrame({"a": pd.arrays.SparseArray([0, 1])}), [0, 1]),
        (pd.DataFrame({"a": [{"y", "x"}, set()]}), [["x", "y"], []]),
        ([{"a": 1}, {"a": pd.NA, "b": "x"}, {"a": pd.NaT, "b": "x"}], [1, None, None]),
    ],
)
def test_categories_sets_and_pandas_gaps_keep_their_values(source, values):
    table = read_table(source)
    assert [typed_value(row[0], table.types["a"]) for _, row in table] == values


def test_a_time_zone_without_a_slash_is_kept():
    table = read_table(pd.DataFrame({"a": [datetime(2024, 7, 1, tzinfo=ZoneInfo("CET"))]}))
    ((_, (cell,)),) = table
    assert typed_value(cell, table.types["a"]).tzinfo == ZoneInfo("CET")


def test_the_levels_of_a_columns_name_are_joined():
    frame = pd.DataFrame({"id": [1], "n": [2]}).groupby("id").agg({"n": ["min", "max"]})
    assert (
        read_table(frame).header
        == read_table(frame.reset_index()).header
        == ("id", "n_min", "n_max")
    )


def test_a_class_label_is_read_as_its_name():
    dataset = datasets.Dataset.from_dict({"id": [1, 2, 3], "label": [1, 0, -1]})
    named = dataset.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    assert cells(named.select([2, 0, 1])) == [["3", ""], ["1", "good"], ["2", "bad"]]
    sets = datasets.Dataset.from_dict({"label": [[1, 0]]})
    assert cells(sets.cast_column("label", datasets.List(named.features["label"]))) == [
        ['["good", "bad"]']
    ]
