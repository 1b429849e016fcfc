"""Read and write Parquet files, a batch of rows at a time."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import narwhals as nw

from mturk_pipeline.errors import import_extra
from mturk_pipeline.files.cell_types import Value, cell_text
from mturk_pipeline.files.formats import RawTable, Rows, limit_unpacked
from mturk_pipeline.files.frames import BATCH_ROWS, column_types, text_rows
from mturk_pipeline.files.sources import MEGABYTE, InputFile

MAX_ROWS = 100_000_000
BATCH_BYTES = 8 * MEGABYTE
GROUP_ROWS = 16_384


def read_parquet(source: InputFile) -> RawTable:
    with _parquet_file(source) as file:
        schema, metadata = file.schema_arrow, file.metadata
    if metadata.num_rows > MAX_ROWS:
        raise source.refusal(f"the file is over the limit of {MAX_ROWS:,} rows. Split it.")
    if len(set(schema.names)) < len(schema.names):
        raise source.refusal("more than one column has the same name. Rename one.")
    size = 1
    for more in _unpacked_sizes(source, metadata):
        limit_unpacked(source, size := size + more)
    batch_rows = max(1, min(BATCH_ROWS, BATCH_BYTES * metadata.num_rows // size))

    def rows() -> Rows:
        with _parquet_file(source) as file:
            for group in range(metadata.num_row_groups):
                for batch in file.iter_batches(batch_rows, [group], use_threads=False):
                    yield from text_rows(_as_frame(_arrow().Table.from_batches([batch])))

    return RawTable(rows, tuple(schema.names), types=column_types(_as_frame(schema.empty_table())))


def _arrow(module: str = "pyarrow") -> Any:
    return import_extra(module, extra="parquet", needed_for="Parquet")


@contextmanager
def _parquet_file(source: InputFile, **options: object) -> Iterator[Any]:
    reader = _arrow("pyarrow.parquet")
    try:
        with source.open() as stream:
            # In nanoseconds, Spark's timestamps would wrap around after the year 2262.
            yield reader.ParquetFile(
                stream, buffer_size=MEGABYTE, coerce_int96_timestamp_unit="us", **options
            )
    except (_arrow().ArrowException, OSError, ValueError, OverflowError) as error:
        raise source.refusal(
            f"this Parquet file is damaged or cannot be read ({error}). Write it again."
        ) from error


def _as_frame(table: Any) -> nw.DataFrame[Any]:
    """With the values inside lists and structs, too, in types that Python holds exactly."""
    arrow = _arrow()

    def exact(kind: Any, as_float: Any) -> Any:
        if arrow.types.is_struct(kind):
            return arrow.struct([each.with_type(exact(each.type, as_float)) for each in kind])
        if arrow.types.is_nested(kind) and hasattr(kind, "value_type"):
            return arrow.large_list(exact(kind.value_type, as_float))
        if kind == arrow.float32():
            return as_float
        return arrow.string() if arrow.types.is_temporal(kind) else kind

    for at, field in enumerate(table.schema):
        column = table.column(at)
        if arrow.types.is_nested(field.type):
            column = column.cast(exact(field.type, arrow.string()))
            table = table.set_column(
                at, field.name, column.cast(exact(field.type, arrow.float64()))
            )
        elif field.type == arrow.float16():
            table = table.set_column(at, field.name, column.cast(arrow.float32()))
    frame: nw.DataFrame[Any] = nw.from_native(table, eager_only=True)
    return frame


def _unpacked_sizes(source: InputFile, metadata: Any) -> Iterator[int]:
    """Bytes, piece by piece. A repeated value is stored once, but counts each time it is used."""
    repeating = []
    for group in range(metadata.num_row_groups):
        for at in range(metadata.num_columns):
            chunk = metadata.row_group(group).column(at)
            width = max(metadata.schema.column(at).length or 0, 1)
            yield max(chunk.total_uncompressed_size, chunk.num_values * width)
            encodings = " ".join(chunk.encodings)
            if chunk.physical_type == "BYTE_ARRAY" and re.search("DICT|DELTA_BYTE", encodings):
                repeating.append((group, at, chunk, "DELTA" in encodings))
    for group, at, chunk, is_delta in repeating:
        yield -chunk.total_uncompressed_size  # counted above, and again below
        # As a dictionary, values are measured without being repeated. Delta encoding cannot be
        # read so, and is taken a few rows at a time.
        as_dictionary = None if is_delta else [chunk.path_in_schema]
        with _parquet_file(source, metadata=metadata, read_dictionary=as_dictionary) as file:
            rows = 64 if is_delta else 16 * BATCH_ROWS
            for batch in file.reader.iter_batches(rows, [group], [at], use_threads=False):
                yield sum(map(_bytes_in, batch.columns))


def _bytes_in(array: Any) -> int:
    types, compute = _arrow().types, _arrow("pyarrow.compute")
    if types.is_struct(array.type):
        return sum(map(_bytes_in, array.flatten()))
    if types.is_nested(array.type):
        return _bytes_in(array.values)
    if types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    return int(array.nbytes)


def write_parquet(stream: BinaryIO, header: Sequence[str], rows: Iterator[Sequence[Value]]) -> None:
    """A column's type is known only after its last row, so batches wait in a temporary file."""
    arrow, waiting = _arrow(), []
    with tempfile.TemporaryFile() as spool:
        while group := list(islice(rows, GROUP_ROWS)):
            table = arrow.table(list(map(_as_array, zip(*group, strict=True))), list(header))
            waiting.append((spool.tell(), table.schema.types))
            with arrow.ipc.new_stream(spool, table.schema) as spooler:
                spooler.write_table(table)
        kinds = [_common_type(each[at] for _, each in waiting) for at in range(len(header))]
        schema = arrow.schema(zip(header, kinds, strict=True))
        with _arrow("pyarrow.parquet").ParquetWriter(stream, schema) as writer:
            for position, _ in waiting:
                spool.seek(position)
                columns = arrow.ipc.open_stream(spool).read_all().columns
                writer.write_table(
                    arrow.table(list(map(_converted, columns, kinds)), schema=schema)
                )


def _as_array(values: Sequence[Value]) -> Any:
    """Values with no type in common are written as text."""
    try:
        return _arrow().array(values)
    except (_arrow().ArrowException, OverflowError):
        return _as_text(values)


def _as_text(values: Iterable[object]) -> Any:
    texts = [None if value is None else cell_text(value) for value in values]
    return _arrow().array(texts, "string")


def _common_type(kinds: Iterable[Any]) -> Any:
    arrow = _arrow()
    schemas = [arrow.schema([("", kind)]) for kind in {arrow.null(), *kinds}]
    try:
        kind = arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except arrow.ArrowException:
        return arrow.string()
    return arrow.string() if "struct<>" in str(kind) else kind  # which Parquet cannot hold


def _converted(column: Any, kind: Any) -> Any:
    if column.type == kind:
        return column
    values = column.to_pylist()
    return _as_text(values) if kind == "string" else _arrow().array(values, kind)
